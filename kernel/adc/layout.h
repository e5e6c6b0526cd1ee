/* SPDX-License-Identifier: GPL-2.0 */
/* Which channels an ADC's scans hold, and where. */
#ifndef BPV_LAYOUT_H
#define BPV_LAYOUT_H

#include "source.h"

/* Bytes that go from the ADC's scan to the FIFO's. */
struct bpv_span {
	unsigned int from, to, bytes;
};

/* The FIFO's scans are those that the ADC makes for bpv alone, whoever else reads it. */
struct bpv_layout {
	unsigned long *mask;
	unsigned int *offsets; /* by scan index */
	unsigned int bytes;
	bool has_timestamp;

	struct bpv_span *spans;
	unsigned int span_count;
};

/*
 * Fills the zeroed @layout. Gives -EOPNOTSUPP if the ADC makes no scan that holds all the intake's
 * channels. Needs bpv_layout_free() even if it fails.
 */
int bpv_layout_init(struct bpv_layout *layout, const struct bpv_intake *intake);
void bpv_layout_free(struct bpv_layout *layout);

/* Finds the spans in the scan that @adc is about to make. False if it lacks some channel. */
bool bpv_layout_follow(struct bpv_layout *layout, struct iio_dev *adc);

static inline void bpv_layout_gather(const struct bpv_layout *layout, void *to, const void *from)
{
	const struct bpv_span *span = layout->spans, *end = span + layout->span_count;

	for (; span < end; span++)
		memcpy(to + span->to, from + span->from, span->bytes);
}

#endif
