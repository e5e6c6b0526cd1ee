// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "detect/staged/spread.h"

/* This many points at each end of a stage belong to its steps, and are not stretched. */
#define RIGID_POINTS 4
/* A smaller difference in length, in points, is always spread. */
#define LEAST_BREAK 3
/* Choosing a place fits the noise too, so it must leave less than this share of the residual. */
#define BREAK_GAIN 0.8

/* Puts the boot's point @j at @place, which counts from the middle of the shape's first point. */
static void place_point(struct bpv_match *match, const struct bpv_shape *shape, int j, float place)
{
	float within = CLAMP(place, 0, shape->count - 1);
	int left = MIN((int)within, shape->count - 2);
	float share = within - left;

	match->path[j] = bpv_nearest(within);
	match->residual[j] = match->level.points[j] - shape->mean[left] -
			     share * (shape->mean[left + 1] - shape->mean[left]);
}

/* The @shift between the two ends is taken up evenly, from @first to @last after the @start. */
static void lay(struct bpv_match *match, const struct bpv_shape *shape, float start, float end,
		int from, float shift, float first, float last)
{
	float stretch = shift / MAX(last - first, 1e-3f);

	for (int j = bpv_nearest(start); j < bpv_nearest(end) && j < match->level.count; j++) {
		float since = j + 0.5f - start;

		place_point(match, shape, j,
			    from - 0.5f + since +
				    stretch * CLAMP(since - first, 0, MAX(last - first, 1e-3f)));
	}
}

/*
 * Finds after how many points the boot's @length are best held or cut to make the shape's @usual.
 * Returns the squared residual that leaves.
 */
static float best_break(const float *level, int length, const float *mean, int usual, int *place)
{
	int common = MIN(length, usual), held = length - common;
	float before = 0, after = 0, sum = 0, squares = 0, least = INFINITY;

	for (int i = 0; i < common; i++)
		after += bpv_square(level[length - common + i] - mean[usual - common + i]);
	for (int j = 0; j < held; j++) {
		sum += level[j];
		squares += bpv_square(level[j]);
	}
	for (int i = 0; i < common; i++) {
		float cost =
			before + after + squares - 2 * mean[i] * sum + held * bpv_square(mean[i]);

		if (i && cost < least) {
			least = cost;
			*place = i;
		}
		before += bpv_square(level[i] - mean[i]);
		after -= bpv_square(level[length - common + i] - mean[usual - common + i]);
		sum += level[i + held] - level[i];
		squares += bpv_square(level[i + held]) - bpv_square(level[i]);
	}
	return least;
}

void bpv_spread_stage(struct bpv_match *match, const struct bpv_shape *shape, float start,
		      float end, int from, int to)
{
	float length = end - start, shift = to - from - length;
	float rigid = MIN(RIGID_POINTS, MIN(length, to - from) / 3), squares = 0;
	int first = bpv_nearest(start), count = bpv_nearest(end) - first, place = 0;

	lay(match, shape, start, end, from, shift, rigid, length - rigid);
	if (fabsf(shift) < LEAST_BREAK || first + count > match->level.count)
		return;
	for (int j = first; j < first + count; j++)
		squares += bpv_square(match->residual[j]);
	if (best_break(match->level.points + first, count, shape->mean + from, to - from, &place) <
	    BREAK_GAIN * squares)
		lay(match, shape, start, end, from, shift, place + (shift < 0) / 2.0f,
		    place + (shift < 0) / 2.0f + MAX(-shift, 0));
}
