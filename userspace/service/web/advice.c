// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "web/advice.h"

#include <string.h>

#include "web/event.h"

enum situation {
	ANOMALOUS = 1 << 0,
	ROLLBACK = 1 << 1,
	OPEN = 1 << 2, /* either of those, and no one has acknowledged it */
	INCONCLUSIVE = 1 << 3,
	UPDATING = 1 << 4,
	CANDIDATE = 1 << 5,
	LATE = 1 << 6, /* it matches a type's model until the unit's own loads come on */
};

enum operand {
	DEVICE = 1 << 0,
	BOOT = 1 << 1,
};

static const struct step {
	unsigned int situations, operands;
	const char *text, *command;
	const char *last_operand;
} steps[] = {
	{ ANOMALOUS | ROLLBACK, BOOT,
	  "If no one changed the device, treat it as tampered with: isolate it, and keep the evidence.",
	  .command = "export -o evidence" },
	{ ROLLBACK, DEVICE,
	  "If it was meant to go back to that firmware, find the firmware's model here, and give its "
	  "number to bpv revert.",
	  .command = "models" },
	{ ANOMALOUS, DEVICE,
	  "If its firmware was updated, plan the update under the new name. Its next boots are learned.",
	  .command = "update", .last_operand = "NEW-FIRMWARE" },
	{ ANOMALOUS, DEVICE | BOOT, "If its power supply or sensor was replaced, adapt the model.",
	  .command = "rebase" },
	{ ANOMALOUS, DEVICE | BOOT,
	  "If you know that this boot was good, have boots like it pass from now on.",
	  .command = "accept" },
	{ OPEN, DEVICE,
	  "Once it is dealt with, close the device's alarms. This does not call the boot good.",
	  .command = "ack --note 'WHAT WAS DONE'" },
	{ INCONCLUSIVE, DEVICE,
	  "This boot was not verified. Remove the cause given above, restart the device, and see that it is.",
	  .command = "status" },
	{ LATE, DEVICE | BOOT,
	  "If this unit's ports or configuration explain that, adopt the boot.",
	  .command = "accept" },
	{ UPDATING, DEVICE,
	  "If this is the planned update, confirm it once enough of its boots are learned.",
	  .command = "confirm" },
	{ UPDATING, DEVICE,
	  "If no one has installed it yet, this is other firmware. Give up the plan.",
	  .command = "cancel" },
	{ CANDIDATE, DEVICE | BOOT, "If this was a boot, and not a step in load, have it learned.",
	  .command = "accept" },
};

static unsigned int situation_of(const json_t *event)
{
	const json_t *review = json_object_get(event, "review");
	unsigned int open = review ? 0 : OPEN;

	if (g_str_equal(bpv_field(review, "action"), "accept"))
		return 0;
	if (bpv_event_is(event, BPV_EVENT_BOOT_ANOMALOUS))
		return ANOMALOUS | open;
	if (bpv_event_is(event, BPV_EVENT_BOOT_ROLLBACK))
		return ROLLBACK | open;
	if (bpv_event_is(event, BPV_EVENT_BOOT_UPDATING))
		return UPDATING;
	if (bpv_event_is(event, BPV_EVENT_BOOT_CANDIDATE))
		return CANDIDATE;
	if (!bpv_event_is(event, BPV_EVENT_BOOT_INCONCLUSIVE))
		return 0;
	return g_str_equal(bpv_field(json_array_get(json_object_get(event, "findings"), 0), "kind"),
			   "late") ?
		       LATE :
		       INCONCLUSIVE;
}

bool bpv_has_advice(const json_t *event)
{
	return situation_of(event);
}

/* It will be pasted into a shell, and at a hub it is a gateway's word. */
static void add_operand(GString *page, const char *word)
{
	g_autofree char *quoted = g_shell_quote(word);
	bool plain = !word[strspn(word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-")];

	bpv_markup(page, " %s", plain ? word : quoted);
}

static void add_step(GString *page, const struct step *step, const json_t *event)
{
	const char *device = bpv_field(event, "device"), *boot = bpv_field(event, "boot");

	bpv_markup(page, "<li>%s<pre>bpv %s%s", step->text, step->command,
		   *device == '-' || *boot == '-' ? " --" : "");
	if (step->operands & DEVICE)
		add_operand(page, device);
	if (step->operands & BOOT)
		add_operand(page, boot);
	if (step->last_operand)
		add_operand(page, step->last_operand);
	g_string_append(page, "</pre>\n");
}

void bpv_page_advice(GString *page, const json_t *event)
{
	unsigned int situation = situation_of(event);

	if (!situation)
		return;
	bpv_markup(page,
		   "<h2 id=\"next\">What to do next</h2>\n"
		   "<p>Run these on the gateway <b>%s</b>, as root or in the group bpv.</p>\n<ul>",
		   bpv_field(event, "gateway"));
	for (size_t i = 0; i < G_N_ELEMENTS(steps); i++)
		if (steps[i].situations & situation)
			add_step(page, &steps[i], event);
	g_string_append(page, "</ul>\n");
}
