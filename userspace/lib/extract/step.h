/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What a summary keeps of 50 ms of picked samples. */
#ifndef BPV_EXTRACT_STEP_H
#define BPV_EXTRACT_STEP_H

#include <stddef.h>
#include <stdint.h>

#define BPV_MAX_STEP_PICKS 101
#define BPV_STEPS_AT_ONCE 16

/* What holds for this many steps is no inrush or passing change. */
#define BPV_LASTING_STEPS 4

enum bpv_figure {
	BPV_STEP_MEDIAN,
	BPV_STEP_MEAN,
	BPV_STEP_DEVIATION,
	BPV_STEP_FIGURES
};

struct bpv_summary_step {
	float figures[BPV_STEP_FIGURES]; /* NaN in a gap */
	uint8_t level_hz; /* how often the square of mains repeats; 0 if the picks are no mains */
	uint8_t pause; /* the most picks in a row on the median's side of the mean */
};

/*
 * Measures up to BPV_STEPS_AT_ONCE @steps, each from @per_step @picks at @rate_hz. It reads the
 * picks of that many, whatever the @count. A NaN among a step's picks makes it a gap.
 */
void bpv_measure_steps(struct bpv_summary_step *steps, size_t count, const float *picks,
		       size_t per_step, double rate_hz);

#endif
