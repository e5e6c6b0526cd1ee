// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "device/learn.h"

#include <math.h>

#include "core/stats.h"
#include "detect/detector.h"
#include "detect/fault.h"
#include "device/capture.h"
#include "device/machine.h"
#include "device/upgrade.h"

/* Anything shorter is power that bounces. */
#define MIN_BOOT_S 0.2
#define MIN_BOOT_SAMPLES 8
/* Up to this many examples, each renews the provisional model. Then each doubling does. */
#define EAGER_EXAMPLES 10
/* Of the candidates that are not learned, so many are stored at once, and then one each interval. */
#define CANDIDATE_BURST 20
#define CANDIDATE_INTERVAL_US (600 * (int64_t)G_USEC_PER_SEC)

bool bpvd_find_unfit(const struct bpvd_state *state, const struct bpv_boot *boot,
		     struct bpv_finding *fault)
{
	double set_s = state->settings->length_s, seen_s = bpv_boot_length_s(boot);
	double least_s = set_s ?: fmax(MIN_BOOT_S, MIN_BOOT_SAMPLES / boot->rate_hz);
	struct bpv_extraction extraction;
	float limit;

	if (boot->trigger == BPV_TRIGGER_WARM) {
		*fault = (struct bpv_finding){ .kind = "warm",
					       .text = "only cold boots are learned from" };
		return true;
	}
	if (!bpvd_extraction(state, &extraction) || bpvd_is_outdated(state, boot)) {
		*fault = (struct bpv_finding){
			.kind = "threshold",
			.text = "it was found with a threshold that is given up"
		};
		return true;
	}
	/* A device may go back to sleep when it has booted, but a capture may not just stop. */
	if (boot->end == BPV_BOOT_CUT && !set_s)
		least_s = extraction.window_s;
	return bpv_find_bad_rate(boot, boot->rate_hz, 1 / boot->rate_hz, fault) ||
	       bpv_find_early_end(boot, least_s, least_s / 1000, fault) ||
	       bpv_find_gap(boot, set_s ?: seen_s, fault) ||
	       bpv_find_clipping(boot, set_s ?: seen_s, extraction.inverted, fault, &limit);
}

bool bpvd_is_candidate(const struct bpvd_step *step, const struct bpv_boot *boot)
{
	const struct bpvd_state *state = &step->state;

	if (bpvd_off_level_is_confirmed(state) || bpvd_is_enrolling(step) ||
	    bpvd_is_outdated(state, boot))
		return false;
	return bpvd_may_be_idle(state) ||
	       fabs(bpvd_off_level(state)) >
		       BPVD_SURELY_OFF_SHARE * fabs(bpv_median(boot->samples + boot->edge,
							       boot->count - boot->edge));
}

bool bpvd_skip_candidate(struct bpvd_step *step, const struct bpv_boot *boot)
{
	struct bpvd_state *state = &step->state;
	int64_t now_us = step->now.monotonic_us;

	if (state->candidates != BPVD_CANDIDATES_REJECTED || !bpvd_is_candidate(step, boot))
		return false;
	if (state->candidates_until_us >= now_us + CANDIDATE_BURST * CANDIDATE_INTERVAL_US)
		return true;
	state->candidates_until_us =
		MAX(state->candidates_until_us, now_us) + CANDIDATE_INTERVAL_US;
	return false;
}

static void drop_oldest(struct bpvd_step *step)
{
	const struct bpvd_example *oldest = bpvd_example_at(step->state.examples, 0);

	/* A stored model may be made of it. */
	if (!*oldest->joined && !*oldest->left_out)
		bpvd_retain(step, oldest->boot, false);
	g_array_remove_index(step->state.examples, 0);
}

void bpvd_reject_candidates(struct bpvd_step *step, const char *why)
{
	struct bpvd_state *state = &step->state;

	while (state->examples->len)
		drop_oldest(step);
	state->untried = false;
	state->candidates = BPVD_CANDIDATES_REJECTED;
	bpvd_emit(step, BPV_EVENT_DEVICE_UNPROTECTED,
		  "no rise from %.3g is learned from, as the device may be idle there and not off: "
		  "%s. If it is off there, `bpv accept` one boot; or use `bpv enrol`",
		  bpvd_off_level(state), why);
}

void bpvd_keep_nominal(struct bpvd_step *step, const char *id, const struct bpv_boot *boot)
{
	struct bpvd_state *state = &step->state;
	struct bpv_finding fault;

	state->unproven = false;
	if (!bpvd_is_tightening(state) || bpvd_find_unfit(state, boot, &fault))
		return;
	bpvd_examples_add(state->examples, id);
	bpvd_retain(step, id, true);
	state->untried = true;
}

void bpvd_forget_examples(struct bpvd_state *state)
{
	g_array_set_size(state->examples, 0);
	state->candidates = BPVD_CANDIDATES_NONE;
	state->untried = false;
}

void bpvd_start_over(struct bpvd_state *state)
{
	bpvd_forget_examples(state);
	bpvd_model_assign(&state->model, NULL);
	state->threshold = (struct bpvd_threshold){ 0 };
	state->sensor.repeat_on_s = state->sensor.repeat_off_s = 0;
	state->lost = false;
}

/* The paper's detectors flag too many good boots to be trusted with only a few. */
static bool provisional_is_due(const struct bpvd_state *state, size_t count)
{
	return state->settings->provisional && !bpvd_is_updating(state) &&
	       !bpvd_is_tightening(state) && !bpvd_may_be_idle(state) &&
	       bpv_detector_find(state->settings->detector, NULL)->calibrated &&
	       count >= BPV_MIN_TRAINING_BOOTS &&
	       (count <= EAGER_EXAMPLES || !(count & (count - 1)));
}

static bool training_is_due(const struct bpvd_state *state)
{
	size_t count = state->examples->len;

	return state->untried &&
	       (count >= state->settings->boots || provisional_is_due(state, count));
}

bool bpvd_is_training(const struct bpvd_state *state)
{
	return (state->training && !state->upgrading) || training_is_due(state);
}

struct bpvd_model *bpvd_draft_model(const struct bpvd_step *step, char *change)
{
	struct bpvd_model *model = bpvd_model_new();

	model->user = g_strdup(step->user);
	model->action = g_strdup(step->action);
	model->change = change;
	model->scale = step->state.scale;
	bpvd_set_text(model->firmware, step->state.firmware);
	return model;
}

struct bpvd_training *bpvd_request_training(struct bpvd_step *step, enum bpvd_purpose purpose,
					    GArray *examples, char *change)
{
	const struct bpvd_device_settings *settings = step->state.settings;
	struct bpvd_training *training = g_new(struct bpvd_training, 1);

	*training = (struct bpvd_training){
		.purpose = purpose,
		.model = bpvd_draft_model(step, change),
		.threshold = settings->threshold,
		.length_s = settings->length_s,
		.resolution_s = settings->resolution_s,
		.coarse = settings->coarse,
	};
	if (purpose == BPVD_TRAIN_REPLACEMENT)
		training->earlier = bpvd_model_ref(step->state.model);
	training->model->examples = g_array_copy(examples);
	bpvd_set_text(training->detector, settings->detector);
	bpvd_extraction(&step->state, &training->extraction);
	step->state.training = true;
	step->state.upgrading = purpose == BPVD_TRAIN_UPGRADE;
	step->training = training;
	return training;
}

void bpvd_step_finish(struct bpvd_step *step)
{
	const struct bpvd_state *state = &step->state;
	bool update = bpvd_is_updating(state);
	struct bpvd_training *training;

	if (state->training)
		return;
	if (!training_is_due(state)) {
		bpvd_request_upgrade(step);
		return;
	}
	step->user = "bpvd";
	step->action = update ? "update" : "learned";
	training = bpvd_request_training(step, update ? BPVD_TRAIN_UPDATE : BPVD_TRAIN_FIRST,
					 state->examples, NULL);
	if (bpvd_is_tightening(state)) {
		training->earlier = bpvd_model_ref(state->model);
		training->model->adapted = true;
		return;
	}
	training->refine_threshold = !update;
	training->must_correlate = bpvd_may_be_idle(state);
	training->model->provisional = state->examples->len < state->settings->boots;
}

void bpvd_training_failed(struct bpvd_step *step, const char *cause)
{
	struct bpvd_state *state = &step->state;
	size_t count = state->examples->len;

	if (bpvd_may_be_idle(state)) {
		bpvd_reject_candidates(step, cause);
		return;
	}
	state->untried = false;
	if (count >= state->settings->boots)
		bpvd_emit(step, BPV_EVENT_MODEL_FAILED,
			  "could not learn from %zu boots, and will try again after the next: %s",
			  count, cause);
	/* Makes room for later boots, so that a bad start does not block training for ever. */
	if (count >= 2 * (size_t)state->settings->boots)
		drop_oldest(step);
}

void bpvd_on_new_settings(struct bpvd_step *step)
{
	struct bpvd_state *state = &step->state;

	/* With fewer boots or another detector, training may now succeed. */
	state->untried |=
		bpvd_is_collecting(state) && state->examples->len >= state->settings->boots;
	state->upgrades_tried_to = 0;
}

void bpvd_on_leaving(struct bpvd_step *step)
{
	step->state.upgrades_tried_to = INT64_MAX;
	step->state.untried = false;
}
