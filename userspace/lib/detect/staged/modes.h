/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef BPV_STAGED_MODES_H
#define BPV_STAGED_MODES_H

#include "detect/staged/group.h"

/*
 * Leaves in @groups those that become modes, learned and in the order of their first boots. Says in
 * @training why the other examples are left out.
 */
bool bpv_find_modes(struct bpv_groups *groups, const struct bpv_example *examples, int count,
		    bool dated_modes, struct bpv_training *training, GError **error);

#endif
