/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef BPV_STAGED_SPREAD_H
#define BPV_STAGED_SPREAD_H

#include "detect/staged/match.h"

/*
 * Sets the path and residual for the boot from @start to @end, which is the shape from @from to
 * @to. Any difference in length is spread evenly, or taken up at one place if that fits better.
 */
void bpv_spread_stage(struct bpv_match *match, const struct bpv_shape *shape, float start,
		      float end, int from, int to);

#endif
