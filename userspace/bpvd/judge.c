// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "judge.h"

#include <math.h>

#include "doubt.h"
#include "learn.h"
#include "scale.h"
#include "update.h"

#define event_for(device, code, ...) \
	bpv_event_new((code), (device)->daemon->name, (device)->name, __VA_ARGS__)

/* A verdict, and whose it is. */
struct ruling {
	struct bpv_verdict verdict;
	const struct bpvd_model *by;
	const char *firmware;
};

static json_t *with_ruling(json_t *event, const struct ruling *ruling)
{
	json_object_update_new(event, bpv_verdict_to_json(&ruling->verdict,
							  ruling->by ? ruling->by->model : NULL));
	if (ruling->by)
		json_object_update_new(
			event,
			json_pack("{sI ss? sb si}", "model", (json_int_t)ruling->by->number,
				  "firmware", ruling->firmware, "provisional",
				  bpv_flag_at(ruling->by->about, "provisional"), "threshold", 1));
	return event;
}

static json_t *verdict_event(const struct bpvd_device *device, const struct ruling *ruling)
{
	static const enum bpv_event_code codes[] = {
		[BPV_INCONCLUSIVE] = BPV_EVENT_BOOT_INCONCLUSIVE,
		[BPV_NOMINAL] = BPV_EVENT_BOOT_NOMINAL,
		[BPV_ANOMALOUS] = BPV_EVENT_BOOT_ANOMALOUS,
	};
	const struct bpv_verdict *verdict = &ruling->verdict;
	g_autofree char *reason = bpv_verdict_reason(verdict);
	g_autoptr(GString) text = g_string_new(bpv_result_name(verdict->result));

	if (verdict->result != BPV_INCONCLUSIVE)
		g_string_append_printf(text, " (score %.2f%s)", verdict->score,
				       device->record.provisional ? ", provisional model" : "");
	if (verdict->result == BPV_NOMINAL && ruling->firmware)
		g_string_append_printf(text, ": firmware %s", ruling->firmware);
	else if (*reason)
		g_string_append_printf(text, ": %s", reason);
	return with_ruling(event_for(device, codes[verdict->result], "%s", text->str), ruling);
}

static json_t *fault_event(const struct bpvd_device *device, const struct bpv_finding *fault)
{
	struct ruling ruling = {
		.verdict = { .score = NAN, .mode = -1, .finding_count = 1, .findings = { *fault } },
	};

	return verdict_event(device, &ruling);
}

json_t *bpvd_inconclusive(const struct bpvd_device *device, const char *kind, const char *text)
{
	struct bpv_finding fault = { .kind = kind, .text = "nothing could be judged" };
	json_t *event = fault_event(device, &fault);

	json_object_set_new(event, "reason", bpv_json_text(text));
	json_object_set_new(event, "message",
			    json_sprintf("inconclusive: %s", bpv_text_at(event, "reason")));
	return event;
}

/* False if the model is damaged or not there. */
static bool rule(const struct bpvd_device *device, int64_t number, const char *firmware,
		 const struct bpv_boot *boot, struct ruling *ruling)
{
	ruling->by = bpvd_device_find_model(device, number);
	ruling->firmware = firmware;
	if (!ruling->by || !ruling->by->model)
		return false;
	bpv_judge(ruling->by->model, boot, &ruling->verdict);
	return true;
}

/* The sensor may have been rebased since the firmware was retired, so undo that first. */
static bool rule_retired(const struct bpvd_device *device, const json_t *retired,
			 const struct bpv_boot *boot, struct ruling *ruling)
{
	int64_t number = bpv_integer_at(retired, "model");
	const struct bpvd_model *old = bpvd_device_find_model(device, number);
	struct bpvd_scale now = bpvd_scale_from_json(device->record.scale);
	struct bpvd_scale then =
		bpvd_scale_from_json(old ? json_object_get(old->about, "scale") : NULL);
	g_autoptr(bpv_boot) copy = bpv_boot_copy(boot);

	bpvd_scale_boot(copy, bpvd_scale_chain(bpvd_scale_invert(now), then));
	return rule(device, number, bpv_text_at(retired, "firmware"), copy, ruling);
}

/* The mildest verdict of the firmwares that the device may run. */
static bool rule_valid(const struct bpvd_device *device, const struct bpv_boot *boot,
		       struct ruling *ruling)
{
	const struct bpvd_record *record = &device->record;
	const json_t *retired;
	struct ruling other;
	size_t i;

	if (!rule(device, record->model, json_string_value(record->firmware), boot, ruling))
		return false;
	json_array_foreach(record->retired, i, retired)
		if (ruling->verdict.result != BPV_NOMINAL && bpvd_is_in_grace(retired) &&
		    rule_retired(device, retired, boot, &other) &&
		    other.verdict.result != BPV_ANOMALOUS)
			*ruling = other;
	return true;
}

/* NULL unless the boot is that of a retired firmware. Only an anomalous @ruling is quoted. */
static json_t *rollback_event(const struct bpvd_device *device, const struct bpv_boot *boot,
			      const struct ruling *ruling)
{
	static const struct ruling unscored = {
		.verdict = { .result = BPV_ANOMALOUS, .score = NAN, .mode = -1 },
	};
	const json_t *retired;
	struct ruling match;
	size_t i;

	if (ruling->verdict.result != BPV_ANOMALOUS)
		ruling = &unscored;
	json_array_foreach(device->record.retired, i, retired) {
		const char *reason;
		json_t *event;

		if (!rule_retired(device, retired, boot, &match) ||
		    match.verdict.result != BPV_NOMINAL)
			continue;
		event = with_ruling(event_for(device, BPV_EVENT_BOOT_ROLLBACK,
					      "anomalous: matches retired firmware %s",
					      match.firmware),
				    ruling);
		json_object_set_new(event, "retired_firmware", json_string(match.firmware));
		reason = bpv_text_at(event, "reason") ?: "";
		json_object_set_new(event, "reason",
				    json_sprintf("matches retired firmware %s%s%s", match.firmware,
						 *reason ? "; " : "", reason));
		return event;
	}
	return NULL;
}

static json_t *collected(struct bpvd_device *device, const char *id, bool doubtful, json_t *event)
{
	json_t *example = bpvd_add_example(device, id);

	if (doubtful)
		json_object_set_new(example, "doubtful", json_true());
	json_object_set_new(event, "collected", json_true());
	return event;
}

/* While the operator switches the power, boots are vouched for and not judged provisionally. */
static bool is_guarded(const struct bpvd_device *device)
{
	return !bpvd_is_learning(device) ||
	       (device->record.model && device->settings->provisional && !bpvd_is_attended(device));
}

/* While the device learns anew: NULL unless the boot is a retired firmware's, and no other's. */
static json_t *retired_event(const struct bpvd_device *device, const struct bpv_boot *boot)
{
	const struct bpvd_record *record = &device->record;
	struct ruling ruling = { 0 }, match;
	const json_t *retired;
	size_t i;

	if (!json_array_size(record->retired))
		return NULL;
	/* Firmwares that look alike must not keep the device from learning. */
	if (rule(device, record->last_full, json_string_value(record->firmware), boot, &ruling) &&
	    ruling.verdict.result == BPV_NOMINAL)
		return NULL;
	json_array_foreach(record->retired, i, retired)
		if (bpvd_is_in_grace(retired) && rule_retired(device, retired, boot, &match) &&
		    match.verdict.result == BPV_NOMINAL)
			return verdict_event(device, &match);
	return rollback_event(device, boot, &ruling);
}

static json_t *candidate_event(struct bpvd_device *device, const char *id,
			       const struct bpv_boot *boot)
{
	json_t *event = event_for(device, BPV_EVENT_BOOT_CANDIDATE,
				  "a rise from well above zero, which may be a step in the load; "
				  "if it was a boot, `bpv accept` it");
	struct bpv_finding fault;

	if (device->record.doubt == BPVD_RESTLESS)
		return event;
	device->record.doubt = BPVD_CANDIDATES;
	/* A device that has booted stays on, and a job ends. */
	if (boot->end == BPV_BOOT_POWER_LOST)
		bpvd_leave_to_operator(device, "the level soon fell back");
	else if (!bpvd_find_unfit(device, boot, &fault))
		collected(device, id, true, event);
	return event;
}

/* @passed is the provisional model's ruling, or NULL. A half-trained model never says nominal. */
static json_t *learn_from(struct bpvd_device *device, const char *id, const struct bpv_boot *boot,
			  const struct ruling *passed)
{
	struct bpv_finding fault;
	json_t *event = retired_event(device, boot);

	if (event)
		return event;
	if (bpvd_is_candidate(device, boot))
		return candidate_event(device, id, boot);
	if ((!passed || boot->trigger == BPV_TRIGGER_WARM) && bpvd_find_unfit(device, boot, &fault))
		return fault_event(device, &fault);
	event = event_for(device, BPV_EVENT_BOOT_TRAINING, "learning %zu of %u%s",
			  bpvd_learned(device) + 1, device->settings->boots,
			  passed ? "; it fits the provisional model" : "");
	if (passed)
		json_object_set_new(event, "provisional_score", json_real(passed->verdict.score));
	return collected(device, id, false, event);
}

/* For a boot that is not the old firmware's, while an update is planned. */
static json_t *updating_event(struct bpvd_device *device, const char *id,
			      const struct bpv_boot *boot, struct ruling *ruling)
{
	const json_t *update = device->record.update;
	const char *firmware = bpv_text_at(update, "firmware");
	g_autofree char *text = NULL;
	struct bpv_finding fault;
	struct ruling candidate;
	bool collect = false;
	json_t *event;

	if (rule(device, bpv_integer_at(update, "candidate"), firmware, boot, &candidate)) {
		text = g_strdup_printf("%s firmware %s, which is not confirmed yet",
				       candidate.verdict.result == BPV_NOMINAL ? "matches" :
										 "does not match",
				       firmware);
	} else if (bpvd_find_unfit(device, boot, &fault)) {
		text = g_strdup_printf("not learned as firmware %s: %s", firmware, fault.text);
	} else {
		text = g_strdup_printf("learning firmware %s, %zu of %u", firmware,
				       bpvd_learned(device) + 1, device->settings->boots);
		collect = true;
	}
	ruling->verdict.result = BPV_INCONCLUSIVE;
	event = with_ruling(event_for(device, BPV_EVENT_BOOT_UPDATING, "inconclusive: %s", text),
			    ruling);
	json_object_set_new(event, "reason", bpv_json_text(text));
	return collect ? collected(device, id, false, event) : event;
}

json_t *bpvd_judge(struct bpvd_device *device, const char *id, const struct bpv_boot *boot)
{
	json_t *update = device->record.update, *event;
	struct ruling ruling;

	if (!is_guarded(device))
		return learn_from(device, id, boot, NULL);
	if (!rule_valid(device, boot, &ruling))
		return bpvd_inconclusive(device, "damaged", "the model is damaged");
	if (ruling.verdict.result == BPV_ANOMALOUS || ruling.verdict.unlearned) {
		event = rollback_event(device, boot, &ruling);
		if (event || update)
			return event ?: updating_event(device, id, boot, &ruling);
	} else if (ruling.verdict.result == BPV_NOMINAL) {
		if (bpvd_is_learning(device))
			return learn_from(device, id, boot, &ruling);
		if (update)
			json_object_set_new(update, "passed",
					    json_integer(bpv_integer_at(update, "passed") + 1));
	}
	return verdict_event(device, &ruling);
}

json_t *bpvd_judge_flagged(const struct bpvd_device *device, const struct bpv_boot *boot)
{
	struct ruling ruling;

	if (!rule_valid(device, boot, &ruling) || ruling.verdict.result != BPV_ANOMALOUS)
		return NULL;
	return rollback_event(device, boot, &ruling) ?: verdict_event(device, &ruling);
}

json_t *bpvd_judge_early(const struct bpvd_device *device, const struct bpv_boot *boot)
{
	return !device->record.update ? bpvd_judge_flagged(device, boot) : NULL;
}
