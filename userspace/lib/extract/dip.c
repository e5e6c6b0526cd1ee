// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "extract/dip.h"

#include <math.h>

#include "core/stats.h"
#include "detect/points.h"
#include "detect/warm/matcher.h"
#include "stages/tuning.h"

#define MIN_VIEW_SAMPLES 4
/* The window is looked at in so many pieces, and its start over this share of it. */
#define PIECES 10
#define START_SHARE 0.008
/* A running draw stays within this factor of what was seen of it. */
#define RANGE_FACTOR 1.35
/* It spends this share of the window so near to its level before, or to that of idling. */
#define USUAL_SHARE 0.15
#define USUAL_LEVEL 0.04
/* A boot ROM has shown by this share of the window. */
#define LEAST_SEEN 0.15
/* Holes in more of the window than this could hide a boot ROM. */
#define MOST_UNSEEN 0.02

struct bpv_break bpv_find_break(const float *samples, size_t count,
				const struct bpv_extraction *extraction)
{
	double sign = bpv_draw_sign(extraction);
	size_t on = 0;

	for (size_t i = 0; i < count; i++)
		on += sign * samples[i] > sign * extraction->threshold;
	if (count < MIN_VIEW_SAMPLES || 2 * on < count)
		return (struct bpv_break){ 0 };
	return (struct bpv_break){ BPV_BREAK_VIEW_S * (count - on) / count,
				   bpv_median(samples + on - count / 4, count / 4) };
}

/* How far @level is from the nearer of the two that a running device is known to have. */
static double distance(double level, double before, double idle)
{
	return fmin(fabs(level - before), fabs(level - idle));
}

/*
 * Whether the @seen @points are like the running device. The opening's absence does not show that:
 * a boot ROM may take another path, as for recovery.
 */
static bool runs_on(const struct bpv_model *model, const struct bpv_mode *mode, double before,
		    const float *points, size_t seen, bool open)
{
	size_t piece = MAX(model->points / PIECES, 1), start = START_SHARE * model->points + 1;
	size_t usual = open ? model->points - seen : 0;
	double idle = bpv_median(mode->mean + model->points - piece / 2 - 1, piece / 2 + 1);
	double least = fmin(before, bpv_quantile(mode->mean + start, model->points - start, 0));
	double most = fmax(before, bpv_quantile(mode->mean + start, model->points - start, 1));
	double first = bpv_median(points, start);

	for (size_t at = 0; at + piece <= seen; at += piece) {
		double level = bpv_median(points + at, piece);

		if (!(level > least / RANGE_FACTOR && level < most * RANGE_FACTOR))
			return false;
	}
	for (size_t i = 0; i < seen; i++)
		usual += distance(points[i], before, idle) < USUAL_LEVEL * points[i];
	/* It resumes at one of those, or at least nearer to them than to a cold boot's start. */
	return usual >= USUAL_SHARE * (open ? model->points : seen) &&
	       distance(first, before, idle) <
		       fmax(USUAL_LEVEL / 2 * first, fabs(first - bpv_median(mode->mean, start)));
}

bool bpv_is_dip(const struct bpv_model *model, const struct bpv_boot *boot)
{
	bool open = boot->end == BPV_BOOT_OPEN, running = false;
	double enough = bpv_tuning.dip_evidence, before;
	g_autofree float *points = NULL;
	size_t seen, unseen = 0;

	if (!boot->before.off_s || boot->trigger != BPV_TRIGGER_EDGE || boot->unit != model->unit ||
	    !model->opening)
		return false;
	points = g_new(float, model->points);
	seen = bpv_points(model, boot, model->resolution_s, BPV_REMOVE_IMPULSES, points,
			  model->points);
	if (seen <= LEAST_SEEN * model->points)
		return open;
	for (size_t i = 0; i < seen; i++)
		unseen += !!isnan(points[i]);
	before = fabs(boot->before.level - bpv_off_level(model, boot));
	for (size_t i = 0; i < model->mode_count; i++)
		running |= runs_on(model, &model->modes[i], before, points, seen, open);
	/* One window has few chances to look like the opening, so little evidence rules a dip out. */
	return running && unseen <= MOST_UNSEEN * model->points &&
	       bpv_best_match(model->opening, boot, -INFINITY, enough).evidence < enough;
}

char *bpv_describe_dip(const struct bpv_boot *dip)
{
	return g_strdup_printf("the draw stopped for %.0f ms, and the device ran on without a boot",
			       1000 * dip->before.off_s);
}
