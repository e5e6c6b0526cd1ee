/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A dip: the input current stops for a moment, and the device runs on from its capacitors. Its end
 * is an edge, and only what follows tells it from a short power cut. In doubt, it is a boot.
 */
#ifndef BPV_EXTRACT_DIP_H
#define BPV_EXTRACT_DIP_H

#include "detect/model.h"

#define BPV_MAX_DIP_S 0.5
/* The device must have been on for the rest of this time before an edge. */
#define BPV_BREAK_VIEW_S (2 * BPV_MAX_DIP_S)
/* A view needs no finer samples. */
#define BPV_BREAK_VIEW_HZ 500

/* The break at the end of @count @samples, which are the view before an edge. */
struct bpv_break bpv_find_break(const float *samples, size_t count,
				const struct bpv_extraction *extraction);

/* Whether @boot is only a device that runs on. An open one counts until it shows otherwise. */
bool bpv_is_dip(const struct bpv_model *model, const struct bpv_boot *boot);

/* A new phrase for the warning. */
char *bpv_describe_dip(const struct bpv_boot *dip);

#endif
