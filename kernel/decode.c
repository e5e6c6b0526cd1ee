// SPDX-License-Identifier: GPL-2.0
#include <linux/swab.h>

#include "decode.h"

static __always_inline u32 load(const void *word, unsigned int bytes, bool swapped,
				unsigned int shift)
{
	switch (bytes) {
	case 1:
		return *(const u8 *)word >> shift;
	case 2:
		return (swapped ? swab16p(word) : *(const u16 *)word) >> shift;
	case 4:
		return (swapped ? swab32p(word) : *(const u32 *)word) >> shift;
	default:
		return (swapped ? swab64p(word) : *(const u64 *)word) >> shift;
	}
}

/* Inlined with constants, so that each kind of word gets a loop without branches. */
static __always_inline void decode_as(struct bpv_decoder decoder, unsigned int bytes, bool swapped,
				      const void *word, size_t stride, s32 *sample, const s32 *end)
{
	for (; sample < end; word += stride) {
		u32 bits = load(word, bytes, swapped, decoder.shift) & decoder.mask;

		*sample++ = (bits ^ decoder.sign) - decoder.bias;
	}
}

void bpv_decode(const struct bpv_decoder *decoder, const void *words, size_t stride, s32 *samples,
		unsigned int count)
{
	const s32 *end = samples + count;

	if (decoder->bytes == 2 && !decoder->swapped)
		decode_as(*decoder, 2, false, words, stride, samples, end);
	else if (decoder->bytes == 4 && !decoder->swapped)
		decode_as(*decoder, 4, false, words, stride, samples, end);
	else
		decode_as(*decoder, decoder->bytes, decoder->swapped, words, stride, samples, end);
}
