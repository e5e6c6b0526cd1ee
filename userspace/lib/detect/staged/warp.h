/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Time warping that pays much to start a stretch or a cut, and little to continue it. */
#ifndef BPV_STAGED_WARP_H
#define BPV_STAGED_WARP_H

#include "detect/staged/curve.h"

struct bpv_warp;

/*
 * Prepares to warp curves onto @mean, whose points have the deviations @noise. From the
 * point @idle_from on, the device may be idling, so a burst there is not worth bending the path for.
 */
struct bpv_warp *bpv_warp_new(const float *mean, const float *noise, int count, int idle_from);
void bpv_warp_free(struct bpv_warp *warp);

/*
 * Fills @path with the point of the mean that each of @curve's points falls on. Either may end
 * first. Returns how many of the curve's points come before the mean's end.
 */
int bpv_warp_run(const struct bpv_warp *warp, const struct bpv_curve *curve, int *path);

#endif
