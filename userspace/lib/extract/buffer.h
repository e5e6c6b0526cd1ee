/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A boot that is being filled, averaged by a whole factor if its window would not fit. */
#ifndef BPV_EXTRACT_BUFFER_H
#define BPV_EXTRACT_BUFFER_H

#include "core/boot.h"

/* The most samples that a boot keeps after its edge: 16 MiB. */
#define BPV_MAX_BOOT_SAMPLES (1 << 22)

struct bpv_buffer {
	struct bpv_boot *boot; /* NULL while it is closed */
	size_t capacity;
	uint64_t factor;
	double sum;
	uint64_t summed;
};

/* Starts on a new @boot without samples. Each of them will be the mean of @factor. */
void bpv_buffer_open(struct bpv_buffer *buffer, struct bpv_boot *boot, uint64_t factor);

/* Appends @count @samples, or a gap of that length if they are NULL. */
void bpv_buffer_append(struct bpv_buffer *buffer, const float *samples, uint64_t count);

/* Hands over the boot, cut to at most @count of the samples that were appended. */
struct bpv_boot *bpv_buffer_close(struct bpv_buffer *buffer, uint64_t count, enum bpv_boot_end end);

/* A new copy of the boot so far. */
struct bpv_boot *bpv_buffer_peek(const struct bpv_buffer *buffer);

/* Averages a whole @boot by @factor, in place. */
void bpv_boot_average(struct bpv_boot *boot, uint64_t factor);

#endif
