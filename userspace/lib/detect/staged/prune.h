/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef BPV_STAGED_PRUNE_H
#define BPV_STAGED_PRUNE_H

#include "detect/staged/match.h"

/*
 * A warp can make any two boots seem to share a step. This drops the anchors whose times in @count
 * @matches show them to be chance: idle activity, a wait's polls, services in any order. Returns
 * whether it dropped any.
 */
bool bpv_prune_anchors(struct bpv_shape *shape, const struct bpv_match *matches, int count);

#endif
