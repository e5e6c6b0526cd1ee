// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Judges a boot against the mode that it fits best. */
#include "detect/staged/staged.h"

#include "detect/points.h"
#include "detect/staged/explain.h"
#include "detect/staged/novel.h"

/* An early alarm needs this much more evidence, because the rest of the boot may explain it. */
#define EARLY_MARGIN 1.4

static void explain_novel(const struct bpv_model *model, int mode, struct bpv_verdict *verdict)
{
	verdict->mode = mode;
	verdict->unlearned = true;
	bpv_verdict_add(
		verdict, "unlearned", 0, bpv_model_length_s(model), 0,
		"like accepted warm reboots, but no such cold boot was learned; accept it if good");
}

static void score(const struct bpv_model *model, const struct bpv_boot *boot,
		  struct bpv_verdict *verdict)
{
	const struct bpv_staged *staged = model->state;
	const struct bpv_grid *grid = &staged->grid;
	struct bpv_curve curve = bpv_grid_curve(grid, model, boot);
	g_autofree float *points = curve.points;
	float margin = boot->end == BPV_BOOT_OPEN || !bpv_curve_covers(&curve, grid->points) ?
			       EARLY_MARGIN :
			       1;
	struct bpv_findings findings = { verdict, grid->resolution_s, margin * model->threshold };
	g_auto(bpv_trial) trial = { 0 };
	const struct bpv_staged_mode *modes[BPV_MAX_MODES];

	if (!points || bpv_known(&curve) < BPV_LEAST_SHARE * grid->points)
		return;
	for (size_t m = 0; m < model->mode_count; m++)
		modes[m] = &staged->modes[m];
	verdict->mode = bpv_closest_mode(modes, model->mode_count, &curve, &trial);
	trial.score = bpv_trial_outcome(&trial, modes[verdict->mode], &curve);

	if (trial.score > findings.bar) {
		int novel = bpv_novel_mode_like(modes, model->mode_count, &curve, findings.bar);

		if (novel >= 0) {
			explain_novel(model, novel, verdict);
			return;
		}
		bpv_explain(&trial, modes[verdict->mode], &curve, &findings);
	}
	for (size_t i = 0; i < verdict->finding_count; i++)
		verdict->findings[i].score /= margin;
	verdict->score = trial.score / margin;
	verdict->gain = trial.match.gain;
	verdict->offset = bpv_off_level(model, boot) - verdict->gain * model->off_level +
			  (model->extraction.inverted ? -1 : 1) * trial.match.offset * grid->level;
}

static void align(const struct bpv_model *model, int mode, const struct bpv_boot *boot, float *row)
{
	const struct bpv_staged *staged = model->state;
	const struct bpv_shape *shape = &staged->modes[mode].shape;
	struct bpv_curve curve = bpv_grid_curve(&staged->grid, model, boot);
	g_auto(bpv_match) match;

	bpv_match_stages(&match, shape, &curve);
	bpv_match_row(&match, shape, row);
	for (int i = 0; i < shape->count; i++)
		row[i] *= staged->grid.level;
	g_free(curve.points);
}

static void free_state(void *state)
{
	struct bpv_staged *staged = state;

	for (int m = 0; m < BPV_MAX_MODES; m++) {
		bpv_shape_clear(&staged->modes[m].shape);
		bpv_limits_clear(&staged->modes[m].limits);
	}
	g_free(staged);
}

void bpv_staged_adopt_mean(struct bpv_shape *shape, const struct bpv_mode *mode, double level)
{
	for (int i = 0; i < shape->count; i++)
		shape->mean[i] = mode->mean[i] / level;
	bpv_shape_prepare(shape);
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
