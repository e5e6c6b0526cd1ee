/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Reduces mains current, or a converter's bursts, to evenly spaced levels. bpv.ko and libbpv share
 * this.
 *
 * A level is a mean whose weights fall from its own time to 0 at the levels before and after it.
 * That triangle has a double zero at each multiple of the levels' rate. So with a level for each
 * half cycle, neither the phase of the mains nor a few per cent in its frequency matter, and
 * nothing has to lock on to it.
 */
#ifndef BPV_REDUCE_H
#define BPV_REDUCE_H

#include "portable.h"

/* With samples up to plus or minus this, and no more of them to a level, no sum overflows. */
#define BPV_REDUCE_LIMIT (1 << 20)
#define BPV_REDUCE_MAX_SAMPLES 2000

#define BPV_REDUCE_NO_LEVEL (-INT32_MAX)
#define BPV_REDUCE_CLIPPED INT32_MAX

/* Weighted sums over some samples. */
struct bpv_moments {
	uint32_t weight;
	int64_t sum, squares;
};

struct bpv_reducer {
	/* The caller sets these, and may change @step at any time. */
	uint32_t step; /* the time between samples, in 2^-32 of that between levels */
	bool mains; /* a level is the RMS about the sensor's offset, and not the mean */
	int32_t clip_low, clip_high; /* mains that reaches one of these gives BPV_REDUCE_CLIPPED */

	uint32_t phase; /* of the next sample, since the last level's time */
	uint32_t periods; /* whole ones since the restart, as far as that matters */
	bool partial, clipped, was_clipped;
	struct bpv_moments flat, rising, earlier; /* this period's two, and the last one's rising */
	int32_t means[2]; /* of the last two levels */
};

/* Forgets the samples so far, as is needed at first and after a gap. */
void bpv_reducer_restart(struct bpv_reducer *reducer, uint32_t phase);

/*
 * Takes @samples up to the end of a period, and returns how many. If it got there, *@level is for
 * that period's start. Otherwise, and for the first few periods, it is BPV_REDUCE_NO_LEVEL.
 */
size_t bpv_reduce(struct bpv_reducer *reducer, const int32_t *samples, size_t count,
		  int32_t *level);

#endif
