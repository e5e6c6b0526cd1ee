/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Fits a boot's gain and offset, which a sensor or a supply changes and firmware does not. */
#ifndef BPV_STAGED_FIT_H
#define BPV_STAGED_FIT_H

#include "detect/staged/match.h"

/* From the boot's first part, unwarped. */
float bpv_guess_gain(const struct bpv_shape *shape, const struct bpv_curve *curve);

/* Improves the match's gain and offset along its path. A part that differs has little say. */
void bpv_fit_gain(struct bpv_match *match, const struct bpv_shape *shape,
		  const struct bpv_curve *curve);

#endif
