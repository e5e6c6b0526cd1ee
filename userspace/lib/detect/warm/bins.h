/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The recent past of a stream, as running sums of bins. The work for each bin is in integers,
 * since a small processor may have slow floating point. Times count from the first sample.
 */
#ifndef BPV_WARM_BINS_H
#define BPV_WARM_BINS_H

#include "detect/warm/segment.h"

/* A stream this much slower than the opening's period loses few reboots. */
#define BPV_SAFE_SLOWNESS 1.25

struct bpv_step {
	double at_s, height;
};

struct bpv_bins {
	double bin_s;
	uint64_t count;
	int64_t steps;
	uint64_t on_since; /* the bin in which the device last left the off level, or 0 */
	size_t mask; /* the ring holds @mask + 1 sums */
	uint64_t *sums; /* of the levels before each bin; they wrap */

	size_t per_bin, filled, width, off_bins, off_run;
	float partial, scale, zero;
	int32_t last, before_last, rearm;
	bool slow;
	uint64_t sum;
	int64_t least;
};

/* Remembers at least @span_s. It reads only the opening's settings, not its segments. */
void bpv_bins_init(struct bpv_bins *bins, const struct bpv_opening *opening, double rate_hz,
		   double span_s);
void bpv_bins_clear(struct bpv_bins *bins);

/* For samples whose levels are not the opening's. */
void bpv_bins_calibrate(struct bpv_bins *bins, double off_level, double usual_draw);

/*
 * Takes samples until there are @most bins, or until a step has come, which it puts in @step.
 * Returns how many it took. A gap holds the last level.
 */
size_t bpv_bins_feed(struct bpv_bins *bins, const float *samples, size_t count, uint64_t most,
		     struct bpv_step *step);
void bpv_bins_skip(struct bpv_bins *bins, uint64_t count);

static inline double bpv_bins_now_s(const struct bpv_bins *bins)
{
	return (double)bins->count * bins->bin_s;
}

/* How long after a step it is known. */
static inline double bpv_bins_delay_s(const struct bpv_bins *bins)
{
	return (double)(bins->width + 2) * bins->bin_s;
}

/* The nearest step within @range_s of @due_s. Its height is 0 if there is none. */
struct bpv_step bpv_bins_find_step(const struct bpv_bins *bins, double due_s, double range_s);

/* How many steps the stream has had since @from_s, which is remembered. */
int64_t bpv_bins_steps_since(const struct bpv_bins *bins, double from_s);

/* The mean level between two times that are remembered. */
double bpv_bins_mean(const struct bpv_bins *bins, double from_s, double to_s);

#endif
