/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Curves are boots as evenly spaced points. Throughout the staged detector, time is counted in
 * points, and level in shares of the device's usual draw above its off level.
 */
#ifndef BPV_STAGED_CURVE_H
#define BPV_STAGED_CURVE_H

#include <math.h>
#include <stdbool.h>

#include <glib.h>

struct bpv_curve {
	float *points; /* NaN in a gap */
	int count;
	bool warm; /* it began with no off level, so the sensor's offset is still in it */
};

static inline float bpv_square(float value)
{
	return value * value;
}

/* The point that is nearest to a @time, which is never negative. */
static inline int bpv_nearest(float time)
{
	return ((int)(2 * time) + 1) / 2;
}

/* Whether the first @points were all seen, but for one at the end and a warm boot's first. */
bool bpv_curve_covers(const struct bpv_curve *curve, int points);

/* How many points are not in a gap. */
int bpv_known(const struct bpv_curve *curve);

/* NaN if any value is. */
float bpv_sum(const float *values, int count);

/* Fills @sums, of @count + 1, with the sum of all values before each index. NaN counts as 0. */
void bpv_cumulate(const float *values, int count, float *sums);

/* As bpv_cumulate(), less what lasts only one or two points. */
void bpv_cumulate_steady(const float *at, int count, float *sums);

/* Replaces each value by the mean of those within @reach of it. */
void bpv_smooth(float *values, int count, int reach);

/* Replaces NaN by the last known value before it, or the first after it, or 0. */
void bpv_fill_gaps(float *values, int count);

/* A new curve of the means of each @factor points. The caller frees its points. */
struct bpv_curve bpv_curve_shrink(const struct bpv_curve *curve, int factor);

/* The change over a few points that @share of such changes stay below, as a deviation. */
float bpv_curve_roughness(const struct bpv_curve *curve, double share);

/* The deviation of one point from its neighbours, which steps do not affect. */
static inline float bpv_curve_noise(const struct bpv_curve *curve)
{
	return bpv_curve_roughness(curve, 0.5);
}

#endif
