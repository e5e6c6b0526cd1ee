/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The recent past of a stream, as running sums of bins and the steps between its levels. */
#ifndef BPV_WARM_STEPS_H
#define BPV_WARM_STEPS_H

#include "warm/stages.h"

/* Times count seconds from the first sample. */
struct bpv_step {
	double at_s;
	double height;
};

struct bpv_steps {
	const struct bpv_opening *opening;
	double bin_s;
	size_t mask; /* both rings hold @mask + 1 items */
	double *sums; /* of the levels before each bin */
	struct bpv_step *ring;
	uint64_t bins, count;
	double on_since_s; /* when the device last left the off level */

	size_t per_bin, filled, width, off_bins, off_run;
	float partial;
	double level, contrast;
	double peak, before_peak, after_peak; /* of a step that is not over yet; else 0 */
	uint64_t peak_bin;
};

/* Remembers at least @span_s. It reads only the opening's settings, not its stages. */
void bpv_steps_init(struct bpv_steps *steps, const struct bpv_opening *opening, double rate_hz,
		    double span_s);
void bpv_steps_clear(struct bpv_steps *steps);

/* Takes samples until one completes a step, and returns how many. A gap holds the last level. */
size_t bpv_steps_feed(struct bpv_steps *steps, const float *samples, size_t count);
void bpv_steps_skip(struct bpv_steps *steps, uint64_t count);

static inline const struct bpv_step *bpv_step(const struct bpv_steps *steps, uint64_t index)
{
	return &steps->ring[index & steps->mask];
}

/* Fills @parts with the mean levels of a stage's equal parts, and returns their mean. */
double bpv_steps_measure(const struct bpv_steps *steps, double from_s, double to_s,
			 double parts[BPV_STAGE_PARTS]);

#endif
