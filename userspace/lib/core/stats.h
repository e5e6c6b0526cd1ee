/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Statistics of float arrays. They pass over NaN, and give NaN if nothing is left. */
#ifndef BPV_CORE_STATS_H
#define BPV_CORE_STATS_H

#include <stddef.h>

/* -1, 0 or 1, as qsort() wants it. Each argument is evaluated twice. */
#define BPV_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Unlike the others, it is NaN if any value is. For short arrays: it adds in single precision. */
static inline float bpv_sum(const float *values, int count)
{
	float lanes[4] = { 0 };
	int i = 0;

	for (; i + 4 <= count; i += 4) {
		for (int lane = 0; lane < 4; lane++)
			lanes[lane] += values[i + lane];
	}
	for (; i < count; i++)
		lanes[0] += values[i];
	return (lanes[0] + lanes[1]) + (lanes[2] + lanes[3]);
}

double bpv_mean(const float *values, size_t count);

/* The sample standard deviation. */
double bpv_deviation(const float *values, size_t count);

/* The value at @share (0 to 1) of the sorted values, interpolated. Takes linear time. */
double bpv_quantile(const float *values, size_t count, double share);

/* As bpv_quantile(), without a copy: it leaves @values in disorder. */
double bpv_quantile_in_place(float *values, size_t count, double share);

static inline double bpv_median(const float *values, size_t count)
{
	return bpv_quantile(values, count, 0.5);
}

/* A NaN @value stays NaN, and a NaN neighbour does not spread. */
static inline float bpv_median_of_three(float before, float value, float after)
{
	float low = before < after ? before : after;
	float high = before > after ? before : after;

	value = low > value ? low : value;
	return high < value ? high : value;
}

#endif
