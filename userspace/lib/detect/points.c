// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "detect/points.h"

#include <math.h>

#include "core/stats.h"

/* Independent sums, which the compiler turns into vectors without reordering any addition. */
#define LANES 8
/* Sums move to double after this many samples, before float would round them. */
#define FLOAT_RUN 1024
/* The lead's level is the median of this many means, so a spike or a ramp does not move it. */
#define LEAD_BLOCKS 15
/* A hole then costs the usual draw only a little of a boot. */
#define DRAW_POINTS 128

static inline float inner_sample(const float *at, bool smooth)
{
	return smooth ? bpv_median_of_three(at[-1], at[0], at[1]) : at[0];
}

static inline float any_sample(const struct bpv_boot *boot, size_t index, bool smooth)
{
	return inner_sample(boot->samples + index, smooth && index && index + 1 < boot->count);
}

/* With @smooth, reads one sample on either side. */
static inline double sum_samples(const float *at, size_t count, bool smooth)
{
	double sum = 0;

	while (count >= LANES) {
		size_t run = MIN(count, FLOAT_RUN) / LANES * LANES;
		float lanes[LANES] = { 0 };

		for (const float *end = at + run; at < end; at += LANES) {
#pragma GCC unroll 1
			for (int lane = 0; lane < LANES; lane++)
				lanes[lane] += inner_sample(at + lane, smooth);
		}
		for (int lane = 0; lane < LANES; lane++)
			sum += lanes[lane];
		count -= run;
	}
	for (size_t i = 0; i < count; i++)
		sum += inner_sample(at + i, smooth);
	return sum;
}

/* The mean between two places, in samples. Sample i covers i to i + 1. */
static inline double area_mean(const struct bpv_boot *boot, double from, double to, bool smooth)
{
	/* Rounding must not pull in a sliver of a neighbour, which may be a gap. */
	const double sliver = 1e-6;
	ssize_t first = from + sliver, last = to - sliver;
	double sum;

	if (first >= last)
		return any_sample(boot, last, smooth);
	sum = (first + 1 - from) * any_sample(boot, first, smooth) +
	      (to - last) * any_sample(boot, last, smooth);
	return (sum + sum_samples(boot->samples + first + 1, last - first - 1, smooth)) /
	       (to - from);
}

double bpv_lead_level(const struct bpv_boot *boot, const struct bpv_extraction *extraction)
{
	size_t blocks = MIN(boot->edge, LEAD_BLOCKS), off = 0;
	float means[LEAD_BLOCKS];

	if (boot->trigger == BPV_TRIGGER_WARM)
		return NAN;
	for (size_t i = 0; i < blocks; i++) {
		size_t from = boot->edge * i / blocks, to = boot->edge * (i + 1) / blocks;
		double mean = sum_samples(boot->samples + from, to - from, false) / (to - from);

		/* After a short power cut, the lead begins with the device still running. */
		if (extraction->inverted ? mean > extraction->threshold :
					   mean < extraction->threshold)
			means[off++] = mean;
	}
	return bpv_quantile_in_place(means, off, 0.5);
}

double bpv_off_level(const struct bpv_model *model, const struct bpv_boot *boot)
{
	double level = bpv_lead_level(boot, &model->extraction);

	return isnan(level) ? model->off_level : level;
}

size_t bpv_points(const struct bpv_model *model, const struct bpv_boot *boot, double resolution_s,
		  enum bpv_impulses impulses, float *points, size_t count)
{
	double step = resolution_s * boot->rate_hz, end = boot->count;
	double off = bpv_off_level(model, boot), sign = bpv_draw_sign(&model->extraction);
	/* A window's length is rounded to samples, so its last point may lack part of one. */
	double whole = (end - boot->edge + MIN(1, step / 2)) / step;
	size_t seen = boot->count > boot->edge ? MIN(whole, count) : 0;
	size_t skipped = MIN(ceil(boot->skipped_s / resolution_s), seen);

	for (size_t i = 0; i < skipped; i++)
		points[i] = NAN;
	for (size_t i = skipped; i < seen; i++) {
		double from = boot->edge + i * step, to = MIN(from + step, end);
		double mean = impulses == BPV_REMOVE_IMPULSES ? area_mean(boot, from, to, true) :
								area_mean(boot, from, to, false);

		points[i] = sign * (mean - off);
	}
	for (size_t i = seen; i < count; i++)
		points[i] = NAN;
	return seen;
}

void bpv_boot_trace(const struct bpv_model *model, const struct bpv_scale *scale,
		    const struct bpv_boot *boot, struct bpv_trace *trace)
{
	int most = scale->blocks * (1 + BPV_SLACK) * scale->per_block, count;
	float *points = g_new(float, most), per_level = 1 / scale->level;

	count = bpv_points(model, boot, scale->point_s, BPV_REMOVE_IMPULSES, points, most);
	for (int i = 0; i < count; i++)
		points[i] *= per_level;
	bpv_trace_init(trace, scale, points, count);
	trace->open = boot->end == BPV_BOOT_OPEN || trace->blocks < scale->blocks - 1;
}

double bpv_usual_draw(const struct bpv_model *model, const struct bpv_example *examples,
		      size_t count, double length_s)
{
	g_autofree float *draws = g_new(float, count);
	float points[DRAW_POINTS];

	for (size_t b = 0; b < count; b++) {
		bpv_points(model, examples[b].boot, length_s / DRAW_POINTS, BPV_KEEP_IMPULSES,
			   points, DRAW_POINTS);
		draws[b] = bpv_mean(points, DRAW_POINTS);
	}
	return bpv_quantile_in_place(draws, count, 0.5);
}
