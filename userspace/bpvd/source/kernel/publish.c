// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The kernel's `alerts` group, as one more destination of the outbox. */
#include <math.h>
#include <string.h>

#include "source/kernel/kernel.h"
#include "input/netlink/alert.h"
#include "output/outbox.h"

static enum bpv_alert_verdict verdict_of(const json_t *event)
{
	const char *name = bpv_text_at(event, "verdict");

	if (!name)
		return BPV_ALERT_NO_VERDICT;
	if (g_str_equal(name, "nominal"))
		return BPV_ALERT_NOMINAL;
	return g_str_equal(name, "anomalous") ? BPV_ALERT_ANOMALOUS : BPV_ALERT_INCONCLUSIVE;
}

/* Leaves out what grows with the number of devices or boots, if it must. */
static char *fitted_json(const json_t *event)
{
	static const char *const dispensable[] = { "devices", "notes",	"findings",
						   "message", "status", NULL };
	g_autoptr(json_t) copy = json_copy((json_t *)event);
	char *text = json_dumps(copy, JSON_COMPACT | JSON_REAL_PRECISION(12));

	for (const char *const *key = dispensable; *key && strlen(text) >= BPV_ALERT_JSON_SIZE;
	     key++) {
		json_object_del(copy, *key);
		g_free(text);
		text = json_dumps(copy, JSON_COMPACT | JSON_REAL_PRECISION(12));
	}
	return text;
}

static bool publish(struct bpv_netlink *netlink, const json_t *event, GError **error)
{
	g_autofree char *json = fitted_json(event);
	const struct bpv_alert alert = {
		.id = bpv_text_at(event, "id"),
		.device = bpv_text_at(event, "device"),
		.code = bpv_text_at(event, "code"),
		.severity = bpv_text_at(event, "severity"),
		.boot = bpv_text_at(event, "boot"),
		.time_us = bpv_time_at(event, "time"),
		.verdict = verdict_of(event),
		.score = bpv_number_at(event, "score", NAN),
		.early = json_is_false(json_object_get(event, "final")),
		.text = bpv_text_at(event, "message"),
		.json = json,
	};

	return bpv_netlink_publish(netlink, &alert, error);
}

static void send_events(void *destination, struct bpv_outbox *outbox, const json_t *events)
{
	struct kernel *kernel = *(struct kernel **)destination;
	g_autoptr(GError) error = NULL;
	size_t sent = 0;

	while (kernel->netlink && sent < json_array_size(events) &&
	       publish(kernel->netlink, json_array_get(events, sent), &error))
		sent++;
	if (sent)
		bpv_outbox_delivered(outbox, sent);
	else
		bpv_outbox_failed(outbox, error ? error->message : "bpv.ko cannot be used");
}

void kernel_add_output(struct bpvd_source *source, struct bpv_outputs *outputs)
{
	static const struct bpv_destination_ops ops = { .send = send_events };
	struct kernel *kernel = (struct kernel *)source, **destination;

	kernel->outbox = NULL;
	if (!kernel->netlink && !kernel_is_needed(kernel))
		return;
	destination = g_atomic_rc_box_new0(struct kernel *);
	*destination = kernel;
	kernel->outbox = bpv_outputs_add(outputs, "netlink", &ops, destination);
}
