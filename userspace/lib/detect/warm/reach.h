/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* How much of a boot a match needs, and whether a boot ROM is likely to cover that. */
#ifndef BPV_WARM_REACH_H
#define BPV_WARM_REACH_H

#include "detect/warm/describe.h"

/* The most evidence that the @boots usually give for another boot, whose edge is in a span. */
double bpv_best_repeat(const struct bpv_opening *opening, const struct bpv_boots *boots,
		       double from_s, double to_s);

/* From the edge, in all but the unluckiest of the @boots; or more than the opening's span. */
double bpv_needed_s(const struct bpv_opening *opening, const struct bpv_boots *boots);

/* Where the boot ROM ends, in a cautious view. Good boots cannot show where it really does. */
double bpv_cautious_rom_s(const struct bpv_opening *opening);

#endif
