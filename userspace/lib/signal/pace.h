/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Finds out from the first readings how a logger or an ADC keeps time. */
#ifndef BPV_SIGNAL_PACE_H
#define BPV_SIGNAL_PACE_H

#include "signal/source.h"

/* Readings in a row. A NaN value marks a hole, and times may step back. */
struct bpv_series {
	double *times_s;
	float *values;
	size_t count;
};

struct bpv_pace {
	enum bpv_timing timing; /* never unknown, and polled only if the values do repeat */
	double interval_s; /* from one reading to the next */
	double rate_hz; /* at which they bring news: the rate to work at */
	double hole_s; /* a longer step between two readings is a hole */
	/* If they are stamped in batches: how long one lasts, and the least step between two. */
	double batch_s, wait_s;
};

/* What the readings so far have shown. It starts as zero. */
struct bpv_pace_evidence {
	size_t count, steps, changes;
	double span_s, longest_s;
	float last_change;
};

/*
 * Looks at the readings of @series from @evidence->count on, and stops when they are enough to
 * find the pace. It stops at the same reading however they were split into blocks.
 */
bool bpv_pace_has_enough(struct bpv_pace_evidence *evidence, const struct bpv_signal *signal,
			 const struct bpv_series *series);

bool bpv_pace_find(struct bpv_pace *pace, const struct bpv_signal *signal,
		   const struct bpv_series *series, GError **error);

/* Whether the readings keep to @pace from their start to their end. */
bool bpv_pace_is_steady(const struct bpv_pace *pace, const struct bpv_series *series);

#endif
