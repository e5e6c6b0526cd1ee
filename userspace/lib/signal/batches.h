/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Readings that were evenly spaced, but whose times come in batches: a host stamped them as it
 * unpacked each transfer, or its clock is coarser than their interval.
 */
#ifndef BPV_SIGNAL_BATCHES_H
#define BPV_SIGNAL_BATCHES_H

#include "signal/pace.h"

/* If @series is stamped so, sets the interval and the batches of @pace. */
bool bpv_find_batches(const struct bpv_series *series, struct bpv_pace *pace);

/* It starts as zero. */
struct bpv_spreader {
	bool started;
	double last_s, last_stamp_s; /* of the last reading, after and before it was spread */
};

/*
 * Spreads the first readings of @series evenly, in place, and returns how many. It leaves the last
 * batches for the next call, unless the series has @ended. A lost batch leaves a hole.
 */
size_t bpv_spread_batches(struct bpv_spreader *spreader, const struct bpv_pace *pace,
			  const struct bpv_series *series, bool ended);

#endif
