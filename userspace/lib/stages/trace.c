// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "stages/trace.h"

#include "core/stats.h"
#include "stages/hum.h"

#define FILLED_POINTS 2
#define NOISE_SAMPLE 256
#define MEDIAN_TO_DEVIATION 1.48f

static void fill_short_holes(float *points, int count)
{
	for (int from = 1; from < count; from++) {
		int to = from;

		while (to < count && isnan(points[to]))
			to++;
		for (int i = from; i < to && to < count && to - from <= FILLED_POINTS; i++)
			points[i] = points[i - 1] + (points[to] - points[i - 1]) / (to - i + 1);
		from = to;
	}
}

void bpv_trace_init(struct bpv_trace *trace, const struct bpv_scale *scale, float *points,
		    int count)
{
	bool holes = false;

	*trace = (struct bpv_trace){ count, count / scale->per_block, .points = points };
	trace->means = g_new(float, trace->blocks);
	bpv_remove_hum(points, count, scale->point_s);
	for (int j = 0; j < trace->blocks; j++) {
		trace->means[j] =
			bpv_sum(points + j * scale->per_block, scale->per_block) / scale->per_block;
		holes |= isnan(trace->means[j]);
	}
	if (!holes)
		return;
	/* One point of a slow meter is a whole block, and nothing can be said of it. */
	if (scale->per_block > 1)
		fill_short_holes(points, count);
	for (int j = 0; j < trace->blocks; j++) {
		if (isnan(trace->means[j]))
			trace->means[j] = bpv_mean(points + j * scale->per_block, scale->per_block);
	}
}

void bpv_trace_clear(struct bpv_trace *trace)
{
	g_clear_pointer(&trace->points, g_free);
	g_clear_pointer(&trace->means, g_free);
}

float bpv_trace_rise(const struct bpv_trace *trace, const struct bpv_scale *scale)
{
	int start = MIN(bpv_start_blocks(scale), trace->blocks), rise = start * scale->per_block;
	float level = bpv_median(trace->means, start);

	while (rise && trace->points[rise - 1] >= bpv_tuning.rise_level * level)
		rise--;
	return (float)rise / scale->per_block;
}

float bpv_noise_variance(const float *levels, int count)
{
	float differences[NOISE_SAMPLE];

	for (int i = 0; i < NOISE_SAMPLE; i++) {
		int j = i * (count - 1) / NOISE_SAMPLE;

		differences[i] = count > 1 ? fabsf(levels[j + 1] - levels[j]) : NAN;
	}
	return bpv_square(MEDIAN_TO_DEVIATION *
			  bpv_quantile_in_place(differences, NOISE_SAMPLE, 0.5)) /
	       2;
}

void bpv_running_median(const float *values, int count, int width, float *smooth, float *trimmed)
{
	g_autofree float *sorted = g_new0(float, width + 1);
	int held = 0, half = width / 2;

	for (int j = -half; j < count; j++) {
		int at;

		if (j > half && !isnan(values[j - half - 1])) {
			for (at = 0; sorted[at] != values[j - half - 1]; at++)
				;
			for (held--; at < held; at++)
				sorted[at] = sorted[at + 1];
		}
		if (j + half < count && !isnan(values[j + half])) {
			for (at = held++; at && sorted[at - 1] > values[j + half]; at--)
				sorted[at] = sorted[at - 1];
			sorted[at] = values[j + half];
		}
		if (j < 0)
			continue;
		at = held / 2;
		smooth[j] = held > half ? sorted[at] : NAN;
		if (trimmed)
			trimmed[j] = at < 2 ? smooth[j] :
					      (sorted[at - 1] + smooth[j] + sorted[at + 1]) / 3;
	}
}
