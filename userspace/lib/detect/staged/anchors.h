/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef BPV_STAGED_ANCHORS_H
#define BPV_STAGED_ANCHORS_H

#include "detect/staged/shape.h"

/* Sets the anchors from @count @rows, which are boots on the shape's points, without NaN. */
void bpv_anchors_find(struct bpv_shape *shape, const float *rows, int count);

#endif
