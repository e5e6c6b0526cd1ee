/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Lays one boot over a shape. */
#ifndef BPV_STAGED_MATCH_H
#define BPV_STAGED_MATCH_H

#include <stdbool.h>

#include "detect/staged/shape.h"

struct bpv_match {
	float gain, offset; /* the curve is gain * level + offset */
	struct bpv_curve level; /* the whole curve, without its gain and offset */
	int count; /* how many of its points lie over the shape; the next two have as many */
	int *path; /* the shape's point under each */
	float *residual; /* level less the shape's; NaN in a gap */
	int tail; /* the first of them after the last anchor, or the count */
	int *free_path, free_count; /* as the warp chose, before the stages were spread */
	int passed; /* how many anchors the boot has reached */
	float *times; /* when it reached each anchor; NaN if that was not seen */
};

/* Warps freely, which can hide a change, and ignores the anchors. */
void bpv_match_freely(struct bpv_match *match, const struct bpv_shape *shape,
		      const struct bpv_curve *curve);

/*
 * Uses the warp only to time the anchors, and spreads each stage evenly between its two. So every
 * difference shows, either in a stage's length or in the residual.
 */
void bpv_match_stages(struct bpv_match *match, const struct bpv_shape *shape,
		      const struct bpv_curve *curve);

/* Copies @match as far as its anchor @k, and goes on from there as if every stage were on time. */
void bpv_match_on_time(struct bpv_match *copy, const struct bpv_match *match,
		       const struct bpv_shape *shape, int k);

/* Fills @row, of the shape's points, with the boot's level on each. NaN where it has none. */
void bpv_match_row(const struct bpv_match *match, const struct bpv_shape *shape, float *row);

void bpv_match_clear(struct bpv_match *match);

typedef struct bpv_match bpv_match;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(bpv_match, bpv_match_clear)

#endif
