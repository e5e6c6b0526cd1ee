/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Cuts stages into parts, as finely as their shape stands out from one boot's noise. */
#ifndef BPV_WARM_PARTS_H
#define BPV_WARM_PARTS_H

#include "detect/warm/describe.h"

/* Appends the parts of the stage after the last, which lies between two @times. False if full. */
bool bpv_add_parts(struct bpv_boots *boots, const struct bpv_per_boot times[2],
		   struct bpv_opening *opening);

/* Sets the spreads, once all parts are there. */
void bpv_spread_parts(const struct bpv_boots *boots, struct bpv_opening *opening);

#endif
