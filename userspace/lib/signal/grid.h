/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The second half of the time base: lays a timeline's readings on an even grid. Each goes to the
 * next sample while that is near its time, so evenly spaced readings stay as they are. Several at
 * one sample are averaged. A sample without one is missing if it lies in a hole; otherwise it is
 * interpolated, or holds the last value of a polled meter or a logger that reports on change.
 */
#ifndef BPV_SIGNAL_GRID_H
#define BPV_SIGNAL_GRID_H

#include "signal/source.h"

struct bpv_grid {
	enum bpv_timing timing;
	double rate_hz;
	double start_s; /* the first reading's time, which is sample 0 */
	int64_t index; /* the sample of the last reading that was placed, or -1 */

	struct bpv_readings rest;
	bool ended;
	double sum; /* of the readings at @index */
	size_t summed;
	float last_value;
	int64_t given; /* the first sample that was neither given nor counted in @gap */
	uint64_t gap;
	float samples[BPV_BLOCK_READINGS];
};

/* For the @signal of a timeline. */
void bpv_grid_init(struct bpv_grid *grid, const struct bpv_signal *signal);

/* @readings must last until bpv_grid_take() has returned false. Empty ones mark the end. */
void bpv_grid_put(struct bpv_grid *grid, const struct bpv_readings *readings);

/* False when it needs more readings, or has ended. */
bool bpv_grid_take(struct bpv_grid *grid, struct bpv_block *block);

#endif
