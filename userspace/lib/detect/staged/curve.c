// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "detect/staged/curve.h"

#include "core/stats.h"
#include "core/vector.h"

/* The median of |a - b| for independent normal a and b, in their deviations. */
#define MEDIAN_DIFFERENCE 0.954
/* Far enough apart that a supply's filtering does not hide the noise. */
#define NOISE_LAG 3

bool bpv_curve_covers(const struct bpv_curve *curve, int points)
{
	int first = 0, end = MIN(curve->count, points);

	while (curve->warm && first < end && isnan(curve->points[first]))
		first++;
	return end >= points - 1 && !isnan(bpv_sum(curve->points + first, end - first));
}

int bpv_known(const struct bpv_curve *curve)
{
	int known = 0;

	for (int i = 0; i < curve->count; i++)
		known += !isnan(curve->points[i]);
	return known;
}

float bpv_sum(const float *values, int count)
{
	float sum = 0;

	for (int i = 0; i < count; i++)
		sum += values[i];
	return sum;
}

void bpv_cumulate(const float *values, int count, float *sums)
{
	double sum = 0;

	sums[0] = 0;
	for (int i = 0; i < count; i++) {
		sum += isnan(values[i]) ? 0 : values[i];
		sums[i + 1] = sum;
	}
}

static inline float median_of_five(const float *at)
{
	float low = MAX(MIN(at[-2], at[-1]), MIN(at[1], at[2]));
	float high = MIN(MAX(at[-2], at[-1]), MAX(at[1], at[2]));

	return bpv_median_of_three(low, at[0], high);
}

BPV_VECTORIZED void bpv_cumulate_steady(const float *at, int count, float *restrict sums)
{
	float sum = 0;

	/* The median removes a glitch, and a step or a spike that is a point or two early. */
	memset(sums, 0, (count + 1) * sizeof(*sums));
	for (int j = 2; j < count - 2; j++) {
		float all = at[j - 2] + at[j - 1] + at[j] + at[j + 1] + at[j + 2];
		float middle = median_of_five(at + j);

		sums[j + 1] = isnan(all) ? 0 : middle;
	}
	for (int j = 1; j <= count; j++) {
		sum += sums[j];
		sums[j] = sum;
	}
}

void bpv_smooth(float *values, int count, int reach)
{
	g_autofree float *sums = g_new0(float, count + 1);

	bpv_cumulate(values, count, sums);
	for (int i = 0; i < count; i++) {
		int from = MAX(i - reach, 0), to = MIN(i + reach + 1, count);

		values[i] = (sums[to] - sums[from]) / (to - from);
	}
}

void bpv_fill_gaps(float *values, int count)
{
	int first = 0;
	float last;

	while (first < count && isnan(values[first]))
		first++;
	last = first < count ? values[first] : 0;
	for (int i = 0; i < count; i++) {
		if (isnan(values[i]))
			values[i] = last;
		last = values[i];
	}
}

struct bpv_curve bpv_curve_shrink(const struct bpv_curve *curve, int factor)
{
	struct bpv_curve small = { .count = curve->count / factor };

	small.points = g_new(float, small.count);
	for (int i = 0; i < small.count; i++) {
		float sum = 0;

		for (int j = 0; j < factor; j++)
			sum += curve->points[i * factor + j];
		small.points[i] = sum / factor;
	}
	return small;
}

float bpv_curve_roughness(const struct bpv_curve *curve, double share)
{
	int count = MAX(curve->count - NOISE_LAG, 0);
	g_autofree float *changes = g_new(float, count);

	for (int i = 0; i < count; i++)
		changes[i] = fabsf(curve->points[i + NOISE_LAG] - curve->points[i]);
	return fmax(bpv_quantile_in_place(changes, count, share) / MEDIAN_DIFFERENCE, 0);
}
