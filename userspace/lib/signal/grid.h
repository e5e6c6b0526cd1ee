/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Lays readings that have times on an even grid. Each goes to the nearest sample, so readings that
 * are evenly spaced stay as they are. Several at one sample are averaged, a short hole is
 * interpolated, and a hole of more than five median intervals is a gap.
 */
#ifndef BPV_SIGNAL_GRID_H
#define BPV_SIGNAL_GRID_H

#include "input/recording.h"

#define BPV_GAP_INTERVALS 5

struct bpv_grid;

/* For a @live source it chooses the rate sooner. */
struct bpv_grid *bpv_grid_new(bool live);
void bpv_grid_free(struct bpv_grid *grid);

/* Copies @readings, with @shift_s added to their times. Empty ones mark the end. */
void bpv_grid_add(struct bpv_grid *grid, const struct bpv_readings *readings, double shift_s);

/* Whether enough has been added to choose the rate. */
bool bpv_grid_has_enough(const struct bpv_grid *grid);

/* Chooses the rate. Sample 0 is the first reading, at *@start_s. */
bool bpv_grid_start(struct bpv_grid *grid, double *rate_hz, double *start_s, GError **error);

/* Gives an empty @block when it needs more readings, or has ended. */
void bpv_grid_take(struct bpv_grid *grid, struct bpv_block *block);

#endif
