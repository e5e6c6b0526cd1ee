/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A stream's latest samples, from which a boot gets its lead. Places count from the stream's start. */
#ifndef BPV_EXTRACT_HISTORY_H
#define BPV_EXTRACT_HISTORY_H

#include "extract/buffer.h"

struct bpv_history {
	float *samples; /* a ring, with NaN in gaps; the owner frees it */
	uint64_t size, end;
};

/* Makes room for @count more samples. Call it before adding any. */
void bpv_history_grow(struct bpv_history *history, uint64_t count);

/* Adds @count @samples, or a gap of that length if they are NULL. */
void bpv_history_add(struct bpv_history *history, const float *samples, uint64_t count);

/* Appends the samples between two past places to @buffer. Those no longer held are a gap. */
void bpv_history_copy(const struct bpv_history *history, uint64_t from, uint64_t to,
		      struct bpv_buffer *buffer);

#endif
