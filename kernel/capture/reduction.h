/* SPDX-License-Identifier: GPL-2.0 */
/* Stands between an ADC's samples and a finder, if the device's draw is mains or comes in bursts. */
#ifndef BPV_REDUCTION_H
#define BPV_REDUCTION_H

#include "finder.h"
#include "reduce.h"

/* Enough for the verifier to see that a boot has begun, and that it needs another reduction. */
#define BPV_UNREDUCED_US (5 * USEC_PER_SEC)

struct bpv_reduction {
	u32 level_hz; /* 0 while the finder takes the samples themselves */
	s32 centre, shift; /* the reducer takes (sample - centre) * 2^shift */
	s32 clipped_level;
	bool gap; /* before the next level */
	struct bpv_reducer reducer;
	struct bpv_ring samples; /* the latest, as they were; it has no room without @level_hz */
};

/* Starts afresh on samples of that @format, and changes it to describe the levels. */
void bpv_reduction_init(struct bpv_reduction *reduction, u32 level_hz, bool mains,
			struct bpv_format *format);

/* Whether samples that far apart can give levels at that rate. */
bool bpv_reduction_fits(u32 level_hz, u64 interval_ns);
void bpv_reduction_set_interval(struct bpv_reduction *reduction, u64 interval_ns);

/* As bpv_finder_put(), for these samples or the levels that they complete. Overwrites @values. */
void bpv_reduction_put(struct bpv_reduction *reduction, struct bpv_finder *finder, s32 *values,
		       const s64 *times_ns, u32 count, bool after_gap);

/*
 * Fills the finder's ring anew from the latest samples in @from, which is that ring or the
 * reduction's. Each was the mean of @old_average scans, and those to come are means of @average.
 */
void bpv_reduction_take_over(struct bpv_reduction *reduction, struct bpv_finder *finder,
			     const struct bpv_ring *from, u32 old_average, u32 average);

#endif
