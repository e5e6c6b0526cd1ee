/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A plateau: a boot's first seconds, if they draw under half of all that follows, as before a radio
 * is switched on. It shows a restart to a sensor that is too slow for stages, but not what booted.
 */
#ifndef BPV_WARM_PLATEAU_H
#define BPV_WARM_PLATEAU_H

#include "detect/warm/matcher.h"

/* Levels are shares of the opening's usual draw, which is here the draw after the plateau. */
struct bpv_plateau {
	double seconds, level; /* 0 seconds if the opening has segments instead */
};

/* Sets the plateau of @opening, its usual draw and its period. False if the @boots share none. */
bool bpv_plateau_learn(struct bpv_opening *opening, const struct bpv_model *model,
		       const struct bpv_boot *const *boots, size_t count);

struct bpv_plateau_search {
	const struct bpv_opening *opening;
	double bin_s, last, sum, low_sum;
	uint64_t per_bin, filled, bins;
	uint64_t high, low, after; /* bins in a row: before a fall, after it, and after the rise */
};

void bpv_plateau_search_init(struct bpv_plateau_search *search, const struct bpv_opening *opening,
			     double rate_hz);

/* As the matcher's. */
size_t bpv_plateau_feed(struct bpv_plateau_search *search, const float *samples, size_t count,
			struct bpv_match *match);
void bpv_plateau_skip(struct bpv_plateau_search *search, uint64_t count);

#endif
