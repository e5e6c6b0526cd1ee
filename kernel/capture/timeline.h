/* SPDX-License-Identifier: GPL-2.0 */
/* Gives each scan its time, finds the gaps between scans, and measures their rate. */
#ifndef BPV_TIMELINE_H
#define BPV_TIMELINE_H

#include "fifo.h"

#define BPV_BLOCK_SCANS 1024

/* Scans with no gap between them. Times never go back, and are even: rings mark gaps in bit 0. */
struct bpv_block {
	const void *data; /* the first scan's */
	unsigned int stride, count;
	enum bpv_time_source time_source;
	bool undated; /* the very first counted scans, whose rate may be unknown */
	bool after_gap;
	u64 lost_scans; /* in that gap */
	s64 times_ns[BPV_BLOCK_SCANS];
};

/* The steps between the stamps of about a second's scans. */
struct bpv_measurement {
	s64 last_stamp_ns;
	s64 sum_ns, gaps_ns, longest_ns;
	unsigned int count, gaps, bunched;
};

struct bpv_timeline {
	s64 last_ns; /* the time given to the last scan, or 0 */
	bool clocked; /* the ADC sets the pace, and no timer that may be late */
	s64 step_ns; /* the last interval that was no gap */
	int exactness; /* high while intervals are alike, as only a sample clock makes them */
	unsigned int paced; /* scans still to be given times @step_ns apart */
	bool anchoring; /* and only the last of those is sure */

	s64 interval_ns; /* expected at first, then measured */
	unsigned int measurements;
	bool bursty; /* most stamps say only when a burst came */
	s64 burst_ns; /* the longest usual wait for a scan */
	s64 last_longest_ns;
	struct bpv_measurement measuring;
};

void bpv_timeline_expect(struct bpv_timeline *timeline, s64 interval_ns, bool clocked);

/* Fills @block with one or more of the FIFO's first @available scans. */
void bpv_timeline_take(struct bpv_timeline *timeline, const struct bpv_fifo *fifo,
		       unsigned int available, struct bpv_block *block);

#endif
