/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A mode of warm boots is either a cold mode with stages left out, which a cold boot may not do, or
 * it is novel, as after an update. Then a cold boot that is like it is neither good nor bad so far.
 */
#ifndef BPV_STAGED_NOVEL_H
#define BPV_STAGED_NOVEL_H

#include "detect/staged/group.h"

/* Sets novel_from in each group's mode. Boots given from their reset are never novel. */
void bpv_mark_novel_modes(struct bpv_groups *groups, const struct bpv_example *examples);

/*
 * If @curve is cold, begins as cold boots do, and then scores at most @bar against a novel mode,
 * returns that mode's index. Or else -1.
 */
int bpv_novel_mode_like(const struct bpv_staged_mode *const *modes, int count,
			const struct bpv_curve *curve, float bar);

#endif
