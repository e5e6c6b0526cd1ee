/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Finds the typical units of a lot, so that a model is learned without the odd ones. */
#ifndef BPV_STAGED_LOT_H
#define BPV_STAGED_LOT_H

#include "detect/staged/group.h"

/* Fewer units would give wide limits, so a lot has more. */
#define BPV_LEAST_TYPICAL 10

/* Puts the most typical members of @lot first, and returns how many of them to learn from. */
size_t bpv_rank_lot(const struct bpv_groups *groups, struct bpv_group *lot);

#endif
