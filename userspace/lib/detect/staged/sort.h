/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef BPV_STAGED_SORT_H
#define BPV_STAGED_SORT_H

#include "detect/staged/group.h"

/*
 * Sorts the whole curves into @groups, which start empty, and learns each. A boot that is like no
 * other ends in no group, unless the operator accepted it. Fails only on too many modes.
 */
bool bpv_sort_boots(struct bpv_groups *groups, const struct bpv_example *examples, GError **error);

/* Runs @trial against the group that @curve fits best, and returns that. */
struct bpv_group *bpv_closest_group(struct bpv_groups *groups, const struct bpv_curve *curve,
				    struct bpv_trial *trial);

#endif
