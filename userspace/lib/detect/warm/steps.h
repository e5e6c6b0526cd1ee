/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The recent past of a stream, as running sums of bins and the steps between its levels. The work
 * for each bin is in integers, since a small processor may have slow floating point.
 */
#ifndef BPV_WARM_STEPS_H
#define BPV_WARM_STEPS_H

#include "detect/warm/stages.h"

/* Times count seconds from the first sample. */
struct bpv_step {
	double at_s;
	double height;
};

struct bpv_steps {
	const struct bpv_opening *opening;
	double bin_s;
	size_t mask; /* both rings hold @mask + 1 items */
	uint64_t *sums; /* of the levels before each bin; they wrap */
	struct bpv_step *ring;
	uint64_t bins, count;
	uint64_t on_since; /* the bin in which the device last left the off level, or 0 */

	size_t per_bin, filled, width, off_bins, off_run;
	float partial, scale, zero;
	int32_t last, before_last, rearm;
	int64_t least, contrast;
	int64_t peak, before_peak, after_peak; /* of a step that is not over yet; else 0 */
	uint64_t peak_bin;
};

/* Remembers at least @span_s. It reads only the opening's settings, not its stages. */
void bpv_steps_init(struct bpv_steps *steps, const struct bpv_opening *opening, double rate_hz,
		    double span_s);
void bpv_steps_clear(struct bpv_steps *steps);

/*
 * Takes samples until one completes a step or there are @most_bins, and returns how many. A gap
 * holds the last level.
 */
size_t bpv_steps_feed(struct bpv_steps *steps, const float *samples, size_t count,
		      uint64_t most_bins);
void bpv_steps_skip(struct bpv_steps *steps, uint64_t count);

static inline const struct bpv_step *bpv_step(const struct bpv_steps *steps, uint64_t index)
{
	return &steps->ring[index & steps->mask];
}

static inline double bpv_steps_now_s(const struct bpv_steps *steps)
{
	return (double)steps->bins * steps->bin_s;
}

/* The step nearest to @due_s of those about as high as @height, or of all if that is 0; or NULL. */
const struct bpv_step *bpv_steps_find(const struct bpv_steps *steps, double height, double due_s,
				      double error_s);

/* The mean level between two times that are remembered. */
double bpv_steps_mean(const struct bpv_steps *steps, double from_s, double to_s);

#endif
