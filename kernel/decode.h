/* SPDX-License-Identifier: GPL-2.0 */
/* From a channel's bytes in a scan to signed samples. */
#ifndef BPV_DECODE_H
#define BPV_DECODE_H

#include <linux/types.h>

/* sample = (((word >> shift) & mask) ^ sign) - bias */
struct bpv_decoder {
	unsigned int bytes; /* 1, 2, 4 or 8 */
	bool swapped;
	unsigned int shift;
	u32 mask, sign, bias;
};

/* Decodes @count words, each aligned to its size, that lie @stride bytes apart. */
void bpv_decode(const struct bpv_decoder *decoder, const void *words, size_t stride, s32 *samples,
		unsigned int count);

#endif
