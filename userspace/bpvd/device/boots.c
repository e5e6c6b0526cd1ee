// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "device/boots.h"

#include <math.h>

#include "detect/points.h"
#include "device/alarms.h"
#include "device/capture.h"
#include "device/judge.h"
#include "device/learn.h"
#include "device/machine.h"
#include "device/noise.h"
#include "device/sensor.h"
#include "device/update.h"

/* A boot on its way to its final event. */
struct arrival {
	struct bpvd_step *step;
	const char *id;
	const struct bpv_boot *boot; /* NULL if its samples are lost */
	bool collected;
};

static int64_t boot_time_us(const struct bpvd_step *step, const struct bpv_boot *boot)
{
	return boot ? boot->recorded_us ?: step->now.unix_us : 0;
}

void bpvd_describe_boot(const struct bpvd_step *step, json_t *fields, const char *id,
			const struct bpv_boot *boot, bool final)
{
	json_object_update_new(fields, json_pack("{ss sb}", "boot", id, "final", final));
	if (!boot)
		return;
	json_object_set_new(fields, "boot_time", bpv_json_time(boot_time_us(step, boot)));
	json_object_set_new(fields, "trigger", json_string(bpv_trigger_name(boot->trigger)));
	if (!g_str_equal(boot->name, id))
		json_object_update_new(fields,
				       json_pack("{so so}", "file", bpv_json_text(boot->name),
						 "start_s", bpv_json_number(boot->start_s)));
}

/* Makes the event with those @fields the boot's final one. @verdict may be NULL. */
static void finalise(const struct arrival *arrival, json_t *fields, const char *verdict)
{
	struct bpvd_last_boot *last = &arrival->step->state.last;

	bpvd_describe_boot(arrival->step, fields, arrival->id, arrival->boot, true);
	bpvd_set_text(last->id, arrival->id);
	bpvd_set_text(last->verdict, verdict);
	last->time_us = boot_time_us(arrival->step, arrival->boot);
	last->is_running = true;
}

static void give_verdict(const struct arrival *arrival, const struct bpvd_judgement *judgement)
{
	enum bpv_result result = judgement->verdict.result;
	struct bpvd_step *step = arrival->step;
	struct bpvd_state *state = &step->state;

	finalise(arrival, bpvd_emit_judgement(step, judgement), bpv_result_name(result));
	if (result == BPV_ANOMALOUS) {
		g_autofree char *reason = bpvd_judgement_reason(judgement);

		bpvd_open_alarm(step, arrival->id, state->last.time_us, reason);
	} else if (result == BPV_NOMINAL) {
		if (judgement->by == state->update.model)
			bpvd_finish_release(step);
		state->running = BPVD_RUNNING_NOMINAL;
		if (judgement->by == state->model)
			bpvd_keep_nominal(step, arrival->id, arrival->boot);
		/* An imported model comes without any training boot of this sensor. */
		if (!state->sensor.repeat_on_s)
			bpvd_learn_noise(state, arrival->boot);
	}
}

static struct bpvd_judgement unjudged(const struct bpv_finding *fault)
{
	return (struct bpvd_judgement){
		.verdict = { .score = NAN, .mode = -1, .finding_count = 1, .findings = { *fault } },
	};
}

static void give_fault(const struct arrival *arrival, const struct bpv_finding *fault)
{
	struct bpvd_judgement judgement = unjudged(fault);

	give_verdict(arrival, &judgement);
}

/* Calls the boot inconclusive for a @reason that its findings do not give. */
static json_t *give_no_verdict(const struct arrival *arrival, enum bpv_event_code code,
			       struct bpvd_judgement judgement, const char *reason)
{
	json_t *fields = bpvd_emit(arrival->step, code, "inconclusive: %s", reason);

	judgement.verdict.result = BPV_INCONCLUSIVE;
	bpvd_describe_judgement(fields, &judgement);
	json_object_set_new(fields, "reason", bpv_json_text(reason));
	finalise(arrival, fields, bpv_result_name(BPV_INCONCLUSIVE));
	return fields;
}

static void give_damaged(const struct arrival *arrival, const char *reason)
{
	struct bpv_finding fault = { .kind = "damaged", .text = "nothing could be judged" };

	give_no_verdict(arrival, BPV_EVENT_BOOT_INCONCLUSIVE, unjudged(&fault), reason);
}

static struct bpvd_example *collect(struct arrival *arrival, json_t *fields)
{
	struct bpvd_state *state = &arrival->step->state;

	json_object_set_new(fields, "collected", json_true());
	arrival->collected = state->untried = true;
	bpvd_learn_noise(state, arrival->boot);
	return bpvd_examples_add(state->examples, arrival->id);
}

static void take_candidate(struct arrival *arrival)
{
	struct bpvd_step *step = arrival->step;
	json_t *fields = bpvd_emit(step, BPV_EVENT_BOOT_CANDIDATE,
				   "a rise from well above zero, which may be a step in the load; "
				   "if it was a boot, `bpv accept` it");
	struct bpv_finding fault;

	finalise(arrival, fields, NULL);
	if (step->state.candidates == BPVD_CANDIDATES_REJECTED)
		return;
	step->state.candidates = BPVD_CANDIDATES_COLLECTED;
	/* A device that has booted stays on, and a job ends. */
	if (arrival->boot->end == BPV_BOOT_POWER_LOST)
		bpvd_reject_candidates(step, "the level soon fell back");
	else if (!bpvd_find_unfit(&step->state, arrival->boot, &fault))
		collect(arrival, fields)->candidate = true;
}

/* @passed is the provisional model's verdict, or NULL. A half-trained model never says nominal. */
static void learn_from(struct arrival *arrival, const struct bpv_verdict *passed)
{
	const struct bpv_boot *boot = arrival->boot;
	struct bpvd_step *step = arrival->step;
	struct bpvd_state *state = &step->state;
	struct bpvd_judgement retired;
	struct bpv_finding fault;
	json_t *fields;

	if (bpvd_judge_retired(step, boot, &retired)) {
		give_verdict(arrival, &retired);
	} else if (bpvd_is_candidate(step, boot)) {
		take_candidate(arrival);
	} else if ((!passed || boot->trigger == BPV_TRIGGER_WARM) &&
		   bpvd_find_unfit(state, boot, &fault)) {
		give_fault(arrival, &fault);
	} else {
		fields = bpvd_emit(step, BPV_EVENT_BOOT_TRAINING, "learning %zu of %u%s",
				   bpvd_learned(state) + 1, state->settings->boots,
				   passed ? "; it fits the provisional model" : "");
		if (passed)
			json_object_set_new(fields, "provisional_score", json_real(passed->score));
		collect(arrival, fields);
		finalise(arrival, fields, NULL);
		state->running = BPVD_RUNNING_UNKNOWN;
	}
}

/* Whether a planned update may explain a boot that is not the old firmware's. */
static bool may_be_update(const struct bpvd_state *state, const struct bpv_boot *boot,
			  const struct bpvd_judgement *old, struct bpvd_judgement *next)
{
	if (!bpvd_is_updating(state) || bpvd_awaits_release(state) || old->rollback_to ||
	    (old->verdict.result != BPV_ANOMALOUS && !old->verdict.unlearned))
		return false;
	return !bpvd_judge_by(state->update.model, state->update.firmware, boot, next) ||
	       next->verdict.result != BPV_ANOMALOUS;
}

static void take_update(struct arrival *arrival, const struct bpvd_judgement *old,
			const struct bpvd_judgement *next)
{
	const struct bpvd_state *state = &arrival->step->state;
	const char *firmware = state->update.firmware;
	g_autofree char *text = NULL;
	struct bpv_finding fault;
	bool learn = false;
	json_t *fields;

	if (bpvd_model_is_usable(next->by)) {
		text = g_strdup_printf("%s firmware %s, which is not confirmed yet",
				       next->verdict.result == BPV_NOMINAL ? "matches" : "may be",
				       firmware);
	} else if (bpvd_find_unfit(state, arrival->boot, &fault)) {
		text = g_strdup_printf("not learned as firmware %s: %s", firmware, fault.text);
	} else {
		text = g_strdup_printf("learning firmware %s, %zu of %u", firmware,
				       bpvd_learned(state) + 1, state->settings->boots);
		learn = true;
	}
	fields = give_no_verdict(arrival, BPV_EVENT_BOOT_UPDATING, *old, text);
	if (learn)
		collect(arrival, fields);
}

/* While the operator switches the power, boots are vouched for and not judged provisionally. */
static bool judges_boots(const struct bpvd_step *step)
{
	const struct bpvd_state *state = &step->state;

	return !bpvd_is_learning(state) ||
	       (state->model && state->settings->provisional && !bpvd_is_enrolling(step));
}

static void judge(struct arrival *arrival)
{
	struct bpvd_step *step = arrival->step;
	struct bpvd_state *state = &step->state;
	struct bpvd_judgement judgement, next;

	if (!judges_boots(step)) {
		learn_from(arrival, NULL);
	} else if (!bpvd_judge_valid(step, arrival->boot, &judgement)) {
		give_damaged(arrival, "the model is damaged");
	} else if (may_be_update(state, arrival->boot, &judgement, &next)) {
		take_update(arrival, &judgement, &next);
	} else if (judgement.verdict.result == BPV_NOMINAL && bpvd_is_learning(state)) {
		learn_from(arrival, &judgement.verdict);
	} else {
		state->update.old_boots +=
			bpvd_is_updating(state) && judgement.verdict.result == BPV_NOMINAL;
		give_verdict(arrival, &judgement);
	}
}

static bool raised_early_alarm(const struct bpvd_state *state, const char *id)
{
	return bpvd_has_early_alarm(state) && g_str_equal(state->last_anomaly.boot, id);
}

/* Someone may have acted on the alarm, perhaps by cutting the power. It stands. */
static void uphold_early_alarm(struct bpvd_step *step, const struct bpv_boot *boot)
{
	struct bpvd_state *state = &step->state;
	struct arrival arrival = { step, state->last_anomaly.boot, boot, false };
	struct bpvd_event *early = &state->early_alarm;
	struct bpvd_judgement judgement;
	json_t *fields;

	if (boot && bpvd_judge_valid(step, boot, &judgement) &&
	    judgement.verdict.result == BPV_ANOMALOUS) {
		g_autofree char *reason = bpvd_judgement_reason(&judgement);

		fields = bpvd_emit_judgement(step, &judgement);
		bpvd_revise_alarm(state, reason);
	} else {
		fields = bpvd_emit(step, early->code, "%s", early->message);
	}
	json_object_update_missing(fields, early->fields);
	finalise(&arrival, fields, bpv_result_name(BPV_ANOMALOUS));
	state->last.time_us = state->last_anomaly.time_us;
	state->running = BPVD_RUNNING_ANOMALOUS;
	bpvd_event_clear(early);
}

static void close_early_alarm(struct bpvd_step *step)
{
	if (!bpvd_has_early_alarm(&step->state))
		return;
	uphold_early_alarm(step, NULL);
	step->state.last.is_running = false;
}

static void check_health(const struct arrival *arrival)
{
	struct bpvd_step *step = arrival->step;
	struct bpv_extraction extraction;

	if (!bpvd_is_enrolling(step) && !bpvd_may_be_idle(&step->state) && !arrival->collected)
		bpvd_check_loop(step, step->state.last.time_us);
	if (bpvd_extraction(&step->state, &extraction))
		bpvd_on_off_level(step, bpv_lead_level(arrival->boot, &extraction));
	if (bpvd_boot_freezes(&step->state, arrival->boot))
		bpvd_lose_track(step);
}

static void conclude(struct bpvd_step *step, const char *id, const struct bpv_boot *boot,
		     const char *cause)
{
	struct arrival arrival = { step, id, boot, false };

	if (step->state.running == BPVD_RUNNING_NOMINAL)
		step->state.running = BPVD_RUNNING_UNKNOWN;
	bpvd_check_deadlines(step);
	if (raised_early_alarm(&step->state, id)) {
		uphold_early_alarm(step, boot);
	} else {
		close_early_alarm(step);
		if (boot)
			judge(&arrival);
		else
			give_damaged(&arrival, cause);
	}
	if (boot)
		check_health(&arrival);
}

bool bpvd_is_busy(const struct bpvd_state *state)
{
	return state->waiting || bpvd_is_training(state);
}

bool bpvd_on_boot(struct bpvd_step *step, const char *id, const struct bpv_boot *boot)
{
	struct bpvd_state *state = &step->state;

	if (bpvd_is_dip(state, boot)) {
		bpvd_on_dip(step, boot);
		return false;
	}
	bpvd_lose_track(step);
	if (bpvd_skip_candidate(step, boot))
		return false;
	state->gap_after_waiting = false;
	if (bpvd_is_busy(state))
		state->waiting++;
	else
		conclude(step, id, boot, NULL);
	return true;
}

void bpvd_on_waiting_boot(struct bpvd_step *step, const char *id, const struct bpv_boot *boot,
			  const char *cause)
{
	struct bpvd_state *state = &step->state;
	bool gap = state->gap_after_waiting;

	conclude(step, id, boot, cause);
	state->waiting--;
	if (state->waiting || gap)
		bpvd_lose_track(step);
	state->gap_after_waiting = gap && state->waiting;
}

void bpvd_on_last_boot(struct bpvd_step *step, const struct bpv_boot *boot)
{
	struct bpvd_state *state = &step->state;
	const struct bpv_model *model = bpvd_model_in_use(state);
	struct bpv_verdict verdict;

	if (!model)
		return;
	bpv_judge(model, boot, &verdict);
	/* Its acceptance has been undone. */
	if (verdict.result == BPV_ANOMALOUS &&
	    g_str_equal(state->last.id, state->last_anomaly.boot))
		state->running = BPVD_RUNNING_ANOMALOUS;
	if (verdict.result != BPV_NOMINAL)
		return;
	if (state->last.is_running)
		state->running = BPVD_RUNNING_NOMINAL;
	if (!state->sensor.repeat_on_s)
		bpvd_learn_noise(state, boot);
	if (!state->sensor.has_unit)
		state->sensor.unit = boot->unit;
	state->sensor.has_unit = true;
}

double bpvd_preview_interval_s(const struct bpvd_state *state)
{
	const struct bpv_model *model = bpvd_model_in_use(state);

	/* An early alarm may cut the power, and a provisional model is too often wrong for that. */
	if (!model || bpvd_is_provisional(state) || !state->settings->early_alarm)
		return 0;
	return bpv_early_interval_s(model);
}

void bpvd_on_open_boot(struct bpvd_step *step, const char *id, const struct bpv_boot *boot)
{
	struct bpvd_state *state = &step->state;
	struct bpvd_judgement judgement, next;
	g_autofree char *reason = NULL;
	struct bpvd_event *event;
	json_t *fields;

	if (bpvd_is_busy(state) || !bpvd_preview_interval_s(state) ||
	    raised_early_alarm(state, id) || bpvd_is_dip(state, boot) ||
	    !bpvd_judge_valid(step, boot, &judgement) ||
	    judgement.verdict.result != BPV_ANOMALOUS ||
	    may_be_update(state, boot, &judgement, &next))
		return;
	close_early_alarm(step);
	bpvd_lose_track(step);
	reason = bpvd_judgement_reason(&judgement);
	bpvd_open_alarm(step, id, boot_time_us(step, boot), reason);

	fields = bpvd_emit_judgement(step, &judgement);
	bpvd_describe_boot(step, fields, id, boot, false);
	json_object_set_new(fields, "decided_s", json_real(bpv_boot_length_s(boot)));
	event = &g_array_index(step->events, struct bpvd_event, step->events->len - 1);
	state->early_alarm =
		(struct bpvd_event){ event->code, event->message, json_deep_copy(fields) };
	event->message =
		g_strdup_printf("early alarm at %.2f s: %s", bpv_boot_length_s(boot), reason);
}

/* The boot may be among those that wait. */
void bpvd_on_no_open_boot(struct bpvd_step *step)
{
	if (!step->state.waiting)
		close_early_alarm(step);
}
