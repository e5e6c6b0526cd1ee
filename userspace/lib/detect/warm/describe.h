/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Reads an opening from a mode's stages. */
#ifndef BPV_WARM_DESCRIBE_H
#define BPV_WARM_DESCRIBE_H

#include "detect/warm/segment.h"
#include "stages/stages.h"

/* Fewer boots show no spread. */
#define BPV_LEAST_OPENING_BOOTS 3

/*
 * Sets the steps and the segments of @opening, which has its levels and its period. The @count
 * @boots are good ones of the mode with those @stages. It may get no segment.
 */
void bpv_describe_opening(struct bpv_opening *opening, const struct bpv_model *model,
			  const struct bpv_stages *stages, const struct bpv_boot *const *boots,
			  int count);

#endif
