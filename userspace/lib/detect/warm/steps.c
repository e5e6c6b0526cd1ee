// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "detect/warm/steps.h"

#include <math.h>
#include <stdlib.h>

/* As for the edge: a median of 50 ms shows no shorter drop. */
#define LEAST_OFF_S 0.025
/* The usual draw as an integer. A level beyond so many of them is a fault, and counts as a gap. */
#define UNIT 65536
#define MOST_LEVEL 100
/* A stream whose clock is a little slow still gets the bins that were meant. */
#define RATE_SLACK 1.01
#define LANES 8

static int32_t to_units(double level)
{
	return (int32_t)(CLAMP(level, -MOST_LEVEL, MOST_LEVEL) * UNIT);
}

void bpv_steps_init(struct bpv_steps *steps, const struct bpv_opening *opening, double rate_hz,
		    double span_s)
{
	*steps = (struct bpv_steps){ .opening = opening, .rearm = to_units(opening->rearm) };
	steps->per_bin = (size_t)fmax(1, opening->period_s * rate_hz * RATE_SLACK);
	steps->bin_s = (double)steps->per_bin / rate_hz;
	steps->width = MAX(1, lround(opening->step_width_s / steps->bin_s));
	steps->least = to_units(opening->least_step) * (int64_t)steps->width;
	steps->off_bins = (size_t)ceil(LEAST_OFF_S / steps->bin_s);
	steps->scale = (float)(UNIT / (opening->usual_draw * (double)steps->per_bin));
	steps->zero = (float)(UNIT * opening->off_level / opening->usual_draw);
	steps->mask =
		(1UL << g_bit_storage((size_t)(span_s / steps->bin_s) + 4 * steps->width)) - 1;
	steps->sums = g_new0(uint64_t, steps->mask + 1);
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
	double peak = (double)steps->peak;
	double before = (double)steps->before_peak / peak, after = (double)steps->after_peak / peak;
	double shift = (after - before) / (2 * (1 - MIN(before, after)));

	steps->ring[steps->count++ & steps->mask] = (struct bpv_step){
		.at_s = ((double)(steps->peak_bin - steps->width) + shift) * steps->bin_s,
		.height = peak / (double)(steps->width * UNIT),
	};
	steps->peak = 0;
}

static inline int64_t along(int64_t value, int64_t direction)
{
	return direction < 0 ? -value : value;
}

/* A step is where the contrast peaks, and is over when that has fallen by half. */
static inline bool follow_contrast(struct bpv_steps *steps, int64_t contrast)
{
	bool ended = false;

	if (steps->peak) {
		if (steps->peak_bin + 1 == steps->bins)
			steps->after_peak = contrast;
		ended = 2 * along(contrast, steps->peak) < llabs(steps->peak);
		if (ended)
			end_step(steps);
	}
	if (llabs(contrast) > MAX(steps->least, llabs(steps->peak)) &&
	    llabs(contrast) > along(steps->contrast, contrast) && steps->bins > 2 * steps->width) {
		steps->peak = contrast;
		steps->before_peak = steps->contrast;
		steps->peak_bin = steps->bins;
	}
	return ended;
}

/* The median of three bins removes impulses and keeps steps. It makes all times a bin late. */
static inline int32_t median_of_three(int32_t first, int32_t second, int32_t third)
{
	return MIN(MAX(third, MIN(first, second)), MAX(first, second));
}

static inline bool add_bin(struct bpv_steps *steps, int32_t level)
{
	int32_t kept = steps->opening->impulses ?
			       median_of_three(steps->before_last, steps->last, level) :
			       level;
	uint64_t sum = steps->sums[steps->bins & steps->mask] + kept, bins = ++steps->bins;
	int64_t contrast = (int64_t)(sum - 2 * steps->sums[(bins - steps->width) & steps->mask] +
				     steps->sums[(bins - 2 * steps->width) & steps->mask]);
	bool ended = false;

	steps->sums[bins & steps->mask] = sum;
	steps->before_last = steps->last;
	steps->last = level;
	if (level >= steps->rearm)
		steps->off_run = 0;
	else if (++steps->off_run >= steps->off_bins)
		steps->on_since = bins;

	if (steps->peak || llabs(contrast) > steps->least)
		ended = follow_contrast(steps, contrast);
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

/*
 * Does what add_bin() would for as long as nothing happens, with a sample for each bin. That is
 * nearly all the work of watching a running device.
 */
static G_GNUC_NO_INLINE size_t skim(struct bpv_steps *steps, const float *samples, size_t count)
{
	const float scale = steps->scale, zero = steps->zero, rearm = (float)steps->rearm;
	const size_t at = steps->bins & steps->mask, width = steps->width;
	const uint64_t least = steps->least;
	uint64_t *sums = &steps->sums[at], sum = *sums;
	const uint64_t *middle = sums - MIN(at, width), *first = sums - MIN(at, 2 * width);
	size_t taken;

	/* It stays clear of the ring's seam. */
	count = at < 2 * width ? 0 : MIN(count, steps->mask - at);
	for (taken = 0; taken < count; taken++) {
		float level = samples[taken] * scale - zero;

		if (!(level >= rearm && level < MOST_LEVEL * UNIT))
			break;
		sum += (int32_t)level;
		/* Whether the contrast is beyond the least on either side. */
		if (sum - 2 * middle[taken + 1] + first[taken + 1] + least > 2 * least)
			break;
		sums[taken + 1] = sum;
	}
	if (taken) {
		steps->bins += taken;
		steps->last = (int32_t)(sums[taken] - sums[taken - 1]);
		steps->contrast = (int64_t)(sums[taken] - 2 * middle[taken] + first[taken]);
	}
	return taken;
}

size_t bpv_steps_feed(struct bpv_steps *steps, const float *samples, size_t count,
		      uint64_t most_bins)
{
	size_t taken = 0;

	while (taken < count && steps->bins < most_bins) {
		size_t wanted = MIN(steps->per_bin - steps->filled, count - taken);
		float level;

		if (steps->per_bin == 1 && !steps->peak && !steps->off_run &&
		    !steps->opening->impulses)
			taken += skim(steps, &samples[taken],
				      MIN(count - taken, most_bins - steps->bins) - 1);
		steps->partial += sum_of(&samples[taken], wanted);
		steps->filled += wanted;
		taken += wanted;
		if (steps->filled < steps->per_bin)
			break;
		level = steps->partial * steps->scale - steps->zero;
		steps->partial = 0;
		steps->filled = 0;
		if (add_bin(steps, fabsf(level) < MOST_LEVEL * UNIT ? (int32_t)level : steps->last))
			break;
	}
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
		add_bin(steps, steps->last);
	steps->filled = (steps->filled + count) % steps->per_bin;
	if (count)
		steps->partial = steps->filled ? NAN : 0;
}

/* The index of the first remembered step after @at_s. Most searches are for new ones. */
static uint64_t first_after(const struct bpv_steps *steps, double at_s)
{
	uint64_t oldest = steps->count - MIN(steps->count, steps->mask), first = steps->count;
	uint64_t stride = 1;

	while (first - oldest >= stride && bpv_step(steps, first - stride)->at_s > at_s) {
		first -= stride;
		stride *= 2;
	}
	while (stride /= 2) {
		if (first - oldest >= stride && bpv_step(steps, first - stride)->at_s > at_s)
			first -= stride;
	}
	return first;
}

const struct bpv_step *bpv_steps_find(const struct bpv_steps *steps, double height, double due_s,
				      double error_s)
{
	const struct bpv_step *found = NULL;

	for (uint64_t i = first_after(steps, due_s - error_s); i < steps->count; i++) {
		const struct bpv_step *step = bpv_step(steps, i);

		if (step->at_s >= due_s + error_s)
			break;
		if (height && (step->height / height < 1 / bpv_warm.height_factor ||
			       step->height / height > bpv_warm.height_factor))
			continue;
		error_s = fabs(step->at_s - due_s);
		found = step;
	}
	return found;
}

static double sum_between(const struct bpv_steps *steps, int64_t from, int64_t to)
{
	return (double)(int64_t)(steps->sums[to & steps->mask] - steps->sums[from & steps->mask]);
}

double bpv_steps_mean(const struct bpv_steps *steps, double from_s, double to_s)
{
	double from = from_s / steps->bin_s, to = to_s / steps->bin_s;
	int64_t first = (int64_t)from, last = (int64_t)to;
	double sum = sum_between(steps, first, last) -
		     (from - (double)first) * sum_between(steps, first, first + 1) +
		     (to - (double)last) * sum_between(steps, last, last + 1);

	return sum / ((to - from) * UNIT);
}
