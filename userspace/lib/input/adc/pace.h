/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Tells lost samples from late ones, by how evenly an ADC's timestamps have come so far. */
#ifndef BPV_ADC_PACE_H
#define BPV_ADC_PACE_H

#include <stddef.h>
#include <stdint.h>

struct bpv_pace {
	double interval_ns, jitter_ns; /* running means */
};

/* From the first @count times, of which there is at least one. @rate_hz is the nominal one, or 0. */
void bpv_pace_init(struct bpv_pace *pace, const int64_t *times_ns, size_t count, double rate_hz);

/* How many samples are missing in a step between two timestamps. */
uint64_t bpv_pace_step(struct bpv_pace *pace, int64_t step_ns);

#endif
