/* SPDX-License-Identifier: GPL-2.0 */
/* From a channel's bytes in scans to signed samples. */
#ifndef BPV_DECODE_H
#define BPV_DECODE_H

#include <linux/reciprocal_div.h>
#include <linux/types.h>

/* value = (((word >> shift) & mask) ^ sign) - bias */
struct bpv_decoder {
	unsigned int bytes; /* 1, 2, 4 or 8 */
	bool swapped;
	unsigned int shift;
	u32 mask, sign, bias;
};

/* A sample is the mean of @factor values, rounded to nearest. */
struct bpv_mean {
	u32 factor;
	struct reciprocal_value reciprocal;
	u32 count; /* of the values so far */
	u64 sum; /* before their bias is taken off */
};

void bpv_mean_init(struct bpv_mean *mean, u32 factor);

/*
 * Decodes @count words, each aligned to its size, that lie @stride bytes apart. Returns how many
 * samples they complete.
 */
u32 bpv_decode(const struct bpv_decoder *decoder, struct bpv_mean *mean, const void *words,
	       size_t stride, u32 count, s32 *samples);

#endif
