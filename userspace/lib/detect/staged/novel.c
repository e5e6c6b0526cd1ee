// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "detect/staged/novel.h"

/* A cut of less than this share of the boot is a stage that got shorter, not one left out. */
#define SKIP_SHARE 0.015

/* Whether @curve passes the @cold mode once the stages that it lacks are put back. */
static bool only_skips(const struct bpv_curve *curve, const struct bpv_staged_mode *cold)
{
	const struct bpv_shape *shape = &cold->shape;
	g_autofree float *points = g_new(float, curve->count + shape->count);
	struct bpv_curve mended = { .points = points, .warm = true };
	g_auto(bpv_trial) trial = { 0 };
	g_auto(bpv_match) match;

	bpv_match_freely(&match, shape, curve);
	for (int j = 0; j < curve->count; j++) {
		if (j && j < match.count) {
			int from = match.path[j - 1] + 1, to = match.path[j];

			if (to - from < SKIP_SHARE * shape->count)
				to = from;
			for (int i = from; i < MIN(to, bpv_shape_last_anchor(shape)); i++)
				points[mended.count++] = shape->mean[i];
		}
		points[mended.count++] = match.level.points[j];
	}
	mended.count = MIN(mended.count, curve->count);
	bpv_trial_run(&trial, cold, &mended);
	return trial.score <= 1;
}

static bool is_novel(const struct bpv_group *group, const struct bpv_groups *groups)
{
	for (int g = 0; g < groups->count; g++) {
		for (int b = 0; !groups->each[g].mode.warm && b < group->averaged; b++) {
			if (only_skips(&groups->curves->each[bpv_group_member(group, b)],
				       &groups->each[g].mode))
				return false;
		}
	}
	return true;
}

/* Where all of the group's boots have begun to show. None shows the edge. */
static int first_shown(const struct bpv_group *group, const struct bpv_curves *curves)
{
	int first = 1;

	for (int b = 0; b < group->averaged; b++) {
		while (first + 1 < curves->grid.points &&
		       isnan(curves->each[bpv_group_member(group, b)].points[first]))
			first++;
	}
	return first;
}

void bpv_mark_novel_modes(struct bpv_groups *groups, const struct bpv_example *examples)
{
	for (int g = 0; g < groups->count; g++) {
		struct bpv_group *group = &groups->each[g];

		if (group->mode.warm && !examples[bpv_group_member(group, 0)].from_reset &&
		    is_novel(group, groups))
			group->mode.novel_from = first_shown(group, groups->curves);
	}
}

static bool passes_from(const struct bpv_staged_mode *mode, const struct bpv_curve *curve, int from,
			float bar)
{
	g_autofree float *points = g_memdup2(curve->points, curve->count * sizeof(float));
	struct bpv_curve rest = { points, curve->count, true };
	g_auto(bpv_trial) trial = { 0 };

	for (int j = 0; j < from; j++)
		points[j] = NAN;
	bpv_trial_run(&trial, mode, &rest);
	return bpv_trial_outcome(&trial, mode, &rest) <= bar;
}

static bool passes_until(const struct bpv_staged_mode *const *modes, int count,
			 const struct bpv_curve *curve, int until, float bar)
{
	g_auto(bpv_trial) trial;

	bpv_closest_mode(modes, count, &(struct bpv_curve){ curve->points, until, false }, &trial);
	return trial.form_score <= bar;
}

int bpv_novel_mode_like(const struct bpv_staged_mode *const *modes, int count,
			const struct bpv_curve *curve, float bar)
{
	for (int m = 0; !curve->warm && m < count; m++) {
		int from = modes[m]->novel_from;

		if (from && from < curve->count && passes_from(modes[m], curve, from, bar) &&
		    (from < BPV_LEAST_SHARE * modes[m]->shape.count ||
		     passes_until(modes, count, curve, from, bar)))
			return m;
	}
	return -1;
}
