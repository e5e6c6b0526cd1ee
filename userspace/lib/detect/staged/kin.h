/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What a mode with few boots can take from the shapes of the others. */
#ifndef BPV_STAGED_KIN_H
#define BPV_STAGED_KIN_H

#include "detect/staged/shape.h"

/* For each of the shape's points, the same point in @other, or -1. The caller frees them. */
int *bpv_shape_map(const struct bpv_shape *shape, const struct bpv_shape *other);

/* A few boots may share an order by chance. If @other has none from some stage on, nor has this. */
void bpv_shape_share_disorder(struct bpv_shape *shape, const struct bpv_shape *other);

/* With no other mode to learn from, the last stages of a long boot are taken for services. */
void bpv_shape_presume_disorder(struct bpv_shape *shape);

/*
 * A shape of one boot takes random bursts for stages. What @other does not bear out becomes noise,
 * and a step that does not stand out from that is no anchor.
 */
void bpv_shape_doubt_bursts(struct bpv_shape *shape, const struct bpv_shape *other);

#endif
