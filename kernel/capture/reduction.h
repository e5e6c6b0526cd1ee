/* SPDX-License-Identifier: GPL-2.0 */
/* Stands between an ADC's samples and a finder, if the device's draw is mains or comes in bursts. */
#ifndef BPV_REDUCTION_H
#define BPV_REDUCTION_H

#include "finder.h"
#include "reduce.h"

struct bpv_reduction {
	u32 level_hz; /* 0 while the finder takes the samples themselves */
	s32 centre, shift; /* the reducer takes (sample - centre) * 2^shift */
	s32 clipped_level;
	bool gap; /* before the next level */
	struct bpv_reducer reducer;
};

/* Starts afresh on samples of that @format, and changes it to describe the levels. */
void bpv_reduction_init(struct bpv_reduction *reduction, u32 level_hz, bool mains,
			struct bpv_format *format);

/* Whether samples that far apart can give levels at that rate. */
bool bpv_reduction_fits(u32 level_hz, u64 interval_ns);
void bpv_reduction_set_interval(struct bpv_reduction *reduction, u64 interval_ns);

/* As bpv_finder_put(), for the levels that these samples complete. It overwrites @values. */
void bpv_reduction_put(struct bpv_reduction *reduction, struct bpv_finder *finder, s32 *values,
		       const s64 *times_ns, u32 count, bool after_gap);

/*
 * Replaces the samples in the finder's ring by the levels of the latest. Each was the mean of
 * @old_average scans, and those to come are means of @average.
 */
void bpv_reduction_take_over(struct bpv_reduction *reduction, struct bpv_finder *finder,
			     u32 old_average, u32 average);

#endif
