// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Judges a boot against the mode that it fits best. */
#include "detect/staged/staged.h"

#include "detect/points.h"
#include "detect/staged/type.h"

/* The start proves nothing, and a stage needs some length. */
#define LEAST_STARTS 3

void bpv_reference_init(struct bpv_reference *good, const struct bpv_stages *stages, int held_out)
{
	*good = (struct bpv_reference){ .stages = stages };
	for (int b = 0; b < stages->boot_count; b++) {
		if (b == held_out)
			continue;
		good->boots[good->count++] = &stages->boots[b];
		good->own += b < stages->own;
	}
}

float bpv_trial_compare(struct bpv_trial *trial, const struct bpv_reference *good,
			const struct bpv_observation *seen, bool open, float slack)
{
	float gain = 0, offset = 0;

	for (int b = 0; b < good->own; b++) {
		gain += good->boots[b]->gain / good->own;
		offset += good->boots[b]->offset / good->own;
	}
	trial->gain = seen->gain / gain;
	trial->offset = seen->offset - trial->gain * offset;
	/* At the usual draw, where the errors of the two cancel. */
	trial->supply_score =
		MAX(fabsf(trial->gain + trial->offset / gain - 1) / bpv_tuning.gain_limit,
		    fabsf(trial->offset / gain) / bpv_tuning.offset_limit);
	if (good->stages->type)
		trial->supply_score /= bpv_tuning.rail_supply;
	bpv_compare(good, seen, open, slack, &trial->comparison);
	return MAX(trial->comparison.score, trial->supply_score);
}

float bpv_trial_run(struct bpv_trial *trial, const struct bpv_reference *good,
		    const struct bpv_trace *trace, float slack)
{
	bpv_stages_align(good->stages, trace, &trial->seen);
	return bpv_trial_compare(trial, good, &trial->seen, trace->open, slack);
}

float bpv_trial_score(const struct bpv_reference *good, const struct bpv_trace *trace)
{
	struct bpv_trial trial;
	float score = bpv_trial_run(&trial, good, trace, 0);

	bpv_observation_clear(&trial.seen);
	return score;
}

/* Returns the best score among the modes of that @kind, if it is below @least. */
static float try_modes(const struct bpv_model *model, enum bpv_mode_kind kind,
		       const struct bpv_trace *trace, float slack, float least,
		       struct bpv_trial *best, int *mode)
{
	const struct bpv_staged *staged = model->state;

	for (size_t m = 0; m < model->mode_count; m++) {
		struct bpv_reference good;
		struct bpv_trial trial;
		float score;

		if (staged->modes[m].kind != kind)
			continue;
		bpv_reference_init(&good, &staged->modes[m].stages, -1);
		score = bpv_trial_run(&trial, &good, trace, slack);
		trial.new_unit = score <= model->threshold && !trace->open &&
				 bpv_is_new_unit(good.stages, &trial.seen, slack, model->threshold);
		/* Any mode that passes it outright is better. */
		if (trial.new_unit)
			score = nextafterf(model->threshold, 0);
		if (score < least) {
			bpv_observation_clear(&best->seen);
			*best = trial;
			*mode = m;
			least = score;
		} else {
			bpv_observation_clear(&trial.seen);
		}
	}
	return least;
}

static void score(const struct bpv_model *model, const struct bpv_boot *boot,
		  struct bpv_verdict *verdict)
{
	const struct bpv_staged *staged = model->state;
	const struct bpv_scale *scale = &staged->modes[0].stages.scale;
	float slack = MAX(1 / boot->rate_hz - scale->point_s, 0) * 2 / bpv_block_s(scale);
	bool warm = boot->trigger == BPV_TRIGGER_WARM;
	struct bpv_trial trial = { 0 };
	g_auto(bpv_trace) trace;
	float least, margin, bar;

	bpv_boot_trace(model, scale, boot, &trace);
	if (trace.blocks < LEAST_STARTS * bpv_start_blocks(scale))
		return;
	margin = trace.open ? bpv_tuning.early_margin : 1;
	bar = margin * model->threshold;
	least = try_modes(model, BPV_MODE_COLD, &trace, slack, INFINITY, &trial, &verdict->mode);
	if (warm) {
		least = try_modes(model, BPV_MODE_SKIPPING, &trace, slack, least, &trial,
				  &verdict->mode);
		least = try_modes(model, BPV_MODE_WARM, &trace, slack, least, &trial,
				  &verdict->mode);
	} else if (least > bar) {
		verdict->unlearned = try_modes(model, BPV_MODE_WARM, &trace, slack, bar, &trial,
					       &verdict->mode) < bar;
	}
	if (verdict->unlearned) {
		bpv_verdict_add(verdict, "unlearned", 0, bpv_model_length_s(model), 0,
				"like accepted warm reboots, but no such cold boot was learned; "
				"accept it if good");
	} else if (trial.new_unit) {
		verdict->unlearned = true;
		bpv_explain_new_unit(&staged->modes[verdict->mode].stages, verdict);
	} else if (verdict->mode >= 0) {
		const struct bpv_stages *stages = &staged->modes[verdict->mode].stages;

		if (trial.comparison.score > bar)
			bpv_explain(&trial, stages, margin, verdict);
		else
			bpv_explain_supply(&trial, stages, verdict);
		verdict->score = least / margin;
		verdict->gain = trial.gain;
		verdict->offset = bpv_off_level(model, boot) - trial.gain * model->off_level +
				  bpv_draw_sign(&model->extraction) * trial.offset * scale->level;
	}
	bpv_observation_clear(&trial.seen);
}

static void align(const struct bpv_model *model, int mode, const struct bpv_boot *boot,
		  float *curve, float *lags_s)
{
	const struct bpv_stages *stages = &((struct bpv_staged *)model->state)->modes[mode].stages;
	g_auto(bpv_observation) seen;
	g_auto(bpv_trace) trace;

	bpv_boot_trace(model, &stages->scale, boot, &trace);
	bpv_stages_align(stages, &trace, &seen);
	bpv_stages_warp(stages, &seen, model->resolution_s / bpv_block_s(&stages->scale), curve,
			model->points);
	for (size_t i = 0; i < model->points; i++) {
		float place = curve[i];

		curve[i] = bpv_block_at(&seen, seen.levels, place) * stages->scale.level;
		if (lags_s)
			lags_s[i] = isnan(curve[i]) ? NAN :
						      place * bpv_block_s(&stages->scale) -
							      (i + 0.5) * model->resolution_s;
	}
}

static void free_state(void *state)
{
	struct bpv_staged *staged = state;

	for (int m = 0; m < BPV_MAX_MODES; m++)
		bpv_stages_clear(&staged->modes[m].stages);
	g_free(staged);
}

const struct bpv_detector bpv_staged_detector = {
	.name = "staged",
	.calibrated = true,
	.train = bpv_staged_train,
	.score = score,
	.align = align,
	.save = bpv_staged_save,
	.load = bpv_staged_load,
	.free = free_state,
};
