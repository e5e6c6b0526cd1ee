// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "detect/warm/bins.h"

#include <math.h>
#include <stdlib.h>

#include "core/stats.h"

/* As for the edge: a median of 50 ms shows no shorter drop. */
#define LEAST_OFF_S 0.025
/* The usual draw as an integer. A level beyond so many of them is a fault, and counts as a gap. */
#define UNIT 65536
#define MOST_LEVEL 100
/* A stream whose clock is a little slow still gets the bins that were meant. */
#define RATE_SLACK 1.01

static double bounded(double level)
{
	return CLAMP(level, -MOST_LEVEL, MOST_LEVEL);
}

void bpv_bins_calibrate(struct bpv_bins *bins, double off_level, double usual_draw)
{
	bins->scale = (float)(UNIT / (usual_draw * (double)bins->per_bin));
	bins->zero = (float)(UNIT * off_level / usual_draw);
}

void bpv_bins_init(struct bpv_bins *bins, const struct bpv_opening *opening, double rate_hz,
		   double span_s)
{
	*bins = (struct bpv_bins){ .per_bin = CLAMP(opening->period_s * rate_hz * RATE_SLACK, 1,
						    G_MAXINT) };
	bins->bin_s = (double)bins->per_bin / rate_hz;
	bins->width = MAX(1, lround(opening->step_width_s / bins->bin_s));
	bins->least = (int64_t)(bounded(opening->least_step) * UNIT * (double)bins->width);
	bins->rearm = (int32_t)(bounded(opening->rearm) * UNIT);
	bins->slow = bins->bin_s > BPV_SAFE_SLOWNESS * opening->period_s;
	bins->off_bins = (size_t)ceil(LEAST_OFF_S / bins->bin_s);
	bpv_bins_calibrate(bins, opening->off_level, opening->usual_draw);
	bins->mask = (1UL << g_bit_storage((size_t)(span_s / bins->bin_s) + 4 * bins->width)) - 1;
	bins->sums = g_new0(uint64_t, bins->mask + 1);
}

void bpv_bins_clear(struct bpv_bins *bins)
{
	g_clear_pointer(&bins->sums, g_free);
}

static inline int64_t sum_between(const struct bpv_bins *bins, uint64_t from, uint64_t to)
{
	return (int64_t)(bins->sums[to & bins->mask] - bins->sums[from & bins->mask]);
}

/* The difference of the sums on both sides of the start of that @bin. */
static inline int64_t contrast_at(const struct bpv_bins *bins, uint64_t bin)
{
	return sum_between(bins, bin, bin + bins->width) -
	       sum_between(bins, bin - bins->width, bin);
}

/* The contrast around a step is a triangle, whose tip may lie between two bins. */
static inline bool is_step(const struct bpv_bins *bins, uint64_t bin, struct bpv_step *step)
{
	int64_t peak = contrast_at(bins, bin), before, after;

	if (llabs(peak) <= bins->least)
		return false;
	before = (peak - contrast_at(bins, bin - 1)) * (peak < 0 ? -1 : 1);
	after = (peak - contrast_at(bins, bin + 1)) * (peak < 0 ? -1 : 1);
	if (before <= 0 || after < 0)
		return false;
	step->at_s = ((double)bin + (double)(before - after) / (2.0 * (double)MAX(before, after))) *
		     bins->bin_s;
	step->height = (double)peak / (UNIT * (double)bins->width);
	return true;
}

/*
 * The median of three bins removes impulses and keeps steps, and makes all times a bin late. In a
 * slow stream it would remove short segments too.
 */
static inline void add_bin(struct bpv_bins *bins, int32_t level)
{
	int32_t low = MIN(bins->before_last, bins->last), high = MAX(bins->before_last, bins->last);
	int32_t above = MAX(level, low);

	bins->sum += bins->slow ? bins->last : MIN(above, high);
	bins->sums[++bins->count & bins->mask] = bins->sum;
	bins->before_last = bins->last;
	bins->last = level;
	if (level >= bins->rearm)
		bins->off_run = 0;
	else if (++bins->off_run >= bins->off_bins)
		bins->on_since = bins->count;
}

size_t bpv_bins_feed(struct bpv_bins *bins, const float *samples, size_t count, uint64_t most,
		     struct bpv_step *step)
{
	struct bpv_bins own = *bins; /* which the compiler can keep in registers */
	size_t taken = 0;

	step->height = 0;
	while (taken < count && own.count < most) {
		float level;

		if (own.per_bin == 1) {
			level = samples[taken++];
		} else {
			size_t wanted = MIN(own.per_bin - own.filled, count - taken);

			own.partial += bpv_sum(&samples[taken], (int)wanted);
			own.filled += wanted;
			taken += wanted;
			if (own.filled < own.per_bin)
				break;
			level = own.partial;
			own.partial = 0;
			own.filled = 0;
		}
		level = level * own.scale - own.zero;
		add_bin(&own, fabsf(level) < MOST_LEVEL * UNIT ? (int32_t)level : own.last);
		if (own.count > 2 * own.width + 4 && is_step(&own, own.count - own.width - 1, step))
			break;
	}
	own.steps += step->height != 0;
	*bins = own;
	return taken;
}

void bpv_bins_skip(struct bpv_bins *bins, uint64_t count)
{
	uint64_t whole = (bins->filled + count) / bins->per_bin, lap = MIN(whole, bins->mask + 2);

	/* One lap overwrites the whole ring, so that more would only move the clock. */
	bins->count += whole - lap;
	while (lap--)
		add_bin(bins, bins->last);
	bins->filled = (bins->filled + count) % bins->per_bin;
	if (count)
		bins->partial = bins->filled ? NAN : 0;
}

struct bpv_step bpv_bins_find_step(const struct bpv_bins *bins, double due_s, double range_s)
{
	int64_t first = MAX(llround((due_s - range_s) / bins->bin_s), (int64_t)bins->width + 1);
	int64_t last = MIN(llround((due_s + range_s) / bins->bin_s),
			   (int64_t)(bins->count - bins->width - 1));
	struct bpv_step best = { .at_s = INFINITY }, step;

	for (int64_t bin = first; bin <= last; bin++) {
		if (is_step(bins, bin, &step) && fabs(step.at_s - due_s) < fabs(best.at_s - due_s))
			best = step;
	}
	return best;
}

int64_t bpv_bins_steps_since(const struct bpv_bins *bins, double from_s)
{
	int64_t steps = 0;

	for (uint64_t bin = MAX(from_s / bins->bin_s, bins->width + 1);
	     bin + bins->width < bins->count; bin++)
		steps += is_step(bins, bin, &(struct bpv_step){ 0 });
	return steps;
}

double bpv_bins_mean(const struct bpv_bins *bins, double from_s, double to_s)
{
	double from = from_s / bins->bin_s, to = to_s / bins->bin_s;
	int64_t first = (int64_t)from, last = (int64_t)to;
	double sum = (double)sum_between(bins, first, last) -
		     (from - (double)first) * (double)sum_between(bins, first, first + 1) +
		     (to - (double)last) * (double)sum_between(bins, last, last + 1);

	return sum / ((to - from) * UNIT);
}
