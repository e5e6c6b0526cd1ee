// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "warm/steps.h"

#include <math.h>

/* As for the edge: a median of 50 ms shows no shorter drop. */
#define LEAST_OFF_S 0.025
/* One wild sample must not cost the running sum its precision. */
#define MOST_LEVEL 100.0
/* A stream whose clock is a little slow still gets the bins that were meant. */
#define RATE_SLACK 1.01
#define LANES 8

void bpv_steps_init(struct bpv_steps *steps, const struct bpv_opening *opening, double rate_hz,
		    double span_s)
{
	*steps = (struct bpv_steps){ .opening = opening, .on_since_s = -INFINITY };
	steps->per_bin = (size_t)fmax(1, opening->period_s * rate_hz * RATE_SLACK);
	steps->bin_s = (double)steps->per_bin / rate_hz;
	steps->width = MAX(1, lround(opening->step_width_s / steps->bin_s));
	steps->off_bins = (size_t)ceil(LEAST_OFF_S / steps->bin_s);
	steps->mask =
		(1UL << g_bit_storage((size_t)(span_s / steps->bin_s) + 4 * steps->width)) - 1;
	steps->sums = g_new0(double, steps->mask + 1);
	steps->ring = g_new(struct bpv_step, steps->mask + 1);
}

void bpv_steps_clear(struct bpv_steps *steps)
{
	g_free(steps->sums);
	g_free(steps->ring);
}

/* The contrast around a step is a triangle, whose tip may lie between two bins. */
static inline void end_step(struct bpv_steps *steps)
{
	double before = steps->before_peak / steps->peak, after = steps->after_peak / steps->peak;
	double shift = (after - before) / (2 * (1 - MIN(before, after)));

	steps->ring[steps->count++ & steps->mask] = (struct bpv_step){
		.at_s = ((double)(steps->peak_bin - steps->width) + shift) * steps->bin_s,
		.height = steps->peak / (double)steps->width,
	};
	steps->peak = 0;
}

/* A step is where the contrast peaks, and is over when that has fallen by half. */
static inline bool follow_contrast(struct bpv_steps *steps, double contrast, double least)
{
	bool ended = false;

	if (steps->peak) {
		if (steps->peak_bin + 1 == steps->bins)
			steps->after_peak = contrast;
		ended = contrast / steps->peak < 0.5;
		if (ended)
			end_step(steps);
	}
	if (fabs(contrast) > MAX(least, fabs(steps->peak)) && steps->contrast / contrast < 1 &&
	    steps->bins > 2 * steps->width) {
		steps->peak = contrast;
		steps->before_peak = steps->contrast;
		steps->peak_bin = steps->bins;
	}
	return ended;
}

static inline bool add_bin(struct bpv_steps *steps, double level, double least)
{
	double *sums = steps->sums;
	double sum = sums[steps->bins & steps->mask] + level;
	uint64_t bins = ++steps->bins;
	double contrast;
	bool ended = false;

	sums[bins & steps->mask] = sum;
	steps->level = level;
	if (level >= steps->opening->rearm)
		steps->off_run = 0;
	else if (++steps->off_run >= steps->off_bins)
		steps->on_since_s = (double)bins * steps->bin_s;

	contrast = sum - 2 * sums[(bins - steps->width) & steps->mask] +
		   sums[(bins - 2 * steps->width) & steps->mask];
	if (steps->peak || fabs(contrast) > least)
		ended = follow_contrast(steps, contrast, least);
	steps->contrast = contrast;
	return ended;
}

/* Separate lanes let the compiler use vectors, with the same result on every processor. */
static inline float sum_of(const float *samples, size_t count)
{
	float sum = 0;
	size_t i = 0;

	if (count == 1)
		return *samples;
	if (count >= 2 * LANES) {
		float lanes[LANES] = {};

		for (; i + LANES <= count; i += LANES) {
			for (size_t lane = 0; lane < LANES; lane++)
				lanes[lane] += samples[i + lane];
		}
		for (size_t lane = 0; lane < LANES; lane++)
			sum += lanes[lane];
	}
	for (; i < count; i++)
		sum += samples[i];
	return sum;
}

size_t bpv_steps_feed(struct bpv_steps *steps, const float *samples, size_t count)
{
	const struct bpv_opening *opening = steps->opening;
	double scale = 1 / (opening->usual_draw * (double)steps->per_bin);
	double zero = opening->off_level / opening->usual_draw;
	double least = opening->least_step * (double)steps->width;
	struct bpv_steps local = *steps; /* which the compiler can keep in registers */
	size_t wanted = local.per_bin - local.filled, taken = 0;
	bool ended = false;

	while (!ended && count - taken >= wanted) {
		double level = (local.partial + sum_of(&samples[taken], wanted)) * scale - zero;

		taken += wanted;
		wanted = local.per_bin;
		local.partial = 0;
		ended = add_bin(&local, fabs(level) < MOST_LEVEL ? level : local.level, least);
	}
	local.filled = local.per_bin - wanted;
	if (!ended) {
		local.partial += sum_of(&samples[taken], count - taken);
		local.filled += count - taken;
		taken = count;
	}
	*steps = local;
	return taken;
}

void bpv_steps_skip(struct bpv_steps *steps, uint64_t count)
{
	uint64_t bins = (steps->filled + count) / steps->per_bin;
	uint64_t laps = bins / (steps->mask + 1);

	/* One lap overwrites the whole ring, so that more would only move the clock. */
	if (laps > 1) {
		steps->bins += (laps - 1) * (steps->mask + 1);
		bins -= (laps - 1) * (steps->mask + 1);
	}
	while (bins--)
		add_bin(steps, steps->level, INFINITY);
	steps->filled = (steps->filled + count) % steps->per_bin;
	if (count)
		steps->partial = steps->filled ? NAN : 0;
}

static double sum_until(const struct bpv_steps *steps, double bin)
{
	int64_t whole = (int64_t)bin;
	double before = steps->sums[whole & steps->mask];

	return before + (bin - (double)whole) * (steps->sums[(whole + 1) & steps->mask] - before);
}

double bpv_steps_measure(const struct bpv_steps *steps, double from_s, double to_s,
			 double parts[BPV_STAGE_PARTS])
{
	double bins = (to_s - from_s) / steps->bin_s;
	/* The steps at both ends reach into the stage. */
	double margin = MIN(bins / 4, (double)steps->width / 2 + 0.5);
	double from = from_s / steps->bin_s + margin;
	double part = (bins - 2 * margin) / BPV_STAGE_PARTS;
	double first = sum_until(steps, from), last = first;

	for (int i = 0; i < BPV_STAGE_PARTS; i++) {
		double sum = sum_until(steps, from + (i + 1) * part);

		parts[i] = (sum - last) / part;
		last = sum;
	}
	return (last - first) / (BPV_STAGE_PARTS * part);
}
