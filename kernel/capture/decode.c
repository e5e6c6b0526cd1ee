// SPDX-License-Identifier: GPL-2.0
/* Every sample passes through here. The means of plain 16-bit words have a loop of their own. */
#include <linux/kernel.h>
#include <linux/limits.h>
#include <linux/math64.h>
#include <linux/swab.h>

#include "decode.h"

/* Means that are summed side by side, so that they share a loop and wait for no load. */
#define LANES 4
/* Up to here, one multiplication divides any sum of 16-bit values exactly. */
#define MAX_LANE_FACTOR 256

void bpv_mean_init(struct bpv_mean *mean, u32 factor)
{
	*mean = (struct bpv_mean){ .factor = factor, .reciprocal = reciprocal_value(factor) };
}

static __always_inline u32 load(const struct bpv_decoder *decoder, const void *word)
{
	u64 bits;

	if (decoder->bytes == 1)
		bits = *(const u8 *)word;
	else if (decoder->bytes == 2)
		bits = decoder->swapped ? swab16p(word) : *(const u16 *)word;
	else if (decoder->bytes == 4)
		bits = decoder->swapped ? swab32p(word) : *(const u32 *)word;
	else
		bits = decoder->swapped ? swab64p(word) : *(const u64 *)word;
	return ((u32)(bits >> decoder->shift) & decoder->mask) ^ decoder->sign;
}

static u32 divide(const struct bpv_mean *mean, u64 sum)
{
	sum += mean->factor / 2;
	return likely(sum <= U32_MAX) ? reciprocal_divide(sum, mean->reciprocal) :
					div_u64(sum, mean->factor);
}

static u32 decode_any(const struct bpv_decoder *format, struct bpv_mean *mean, const void *word,
		      size_t stride, u32 count, s32 *samples)
{
	/* Copies, which the compiler need not read again after each sample is written. */
	const struct bpv_decoder decoder = *format;
	const struct bpv_mean before = *mean;
	u32 run = before.factor - before.count;
	s32 *sample = samples;
	u64 sum = before.sum;

	if (before.factor == 1) {
		for (; sample < samples + count; word += stride)
			*sample++ = load(&decoder, word) - decoder.bias;
		return count;
	}

	for (; count >= run; count -= run, run = before.factor) {
		for (const void *end = word + run * stride; word < end; word += stride)
			sum += load(&decoder, word);
		*sample++ = divide(&before, sum) - decoder.bias;
		sum = 0;
	}
	mean->count = before.factor - run + count;
	for (; count--; word += stride)
		sum += load(&decoder, word);
	mean->sum = sum;
	return sample - samples;
}

static bool is_s16(const struct bpv_decoder *decoder)
{
	return decoder->bytes == sizeof(s16) && !decoder->swapped && !decoder->shift &&
	       decoder->mask == U16_MAX && decoder->sign == -S16_MIN && decoder->bias == -S16_MIN;
}

/* Makes @count whole means, a multiple of LANES. */
static noinline void average_s16(const void *word, size_t stride, u32 factor, u32 count,
				 s32 *sample)
{
	u32 start = factor * -S16_MIN + factor / 2, inverse = U32_MAX / factor + 1;
	size_t apart = factor * stride;

	for (const s32 *last = sample + count; sample < last; sample += LANES) {
		u32 a = start, b = start, c = start, d = start;
		const void *end = word + apart;

		do {
			a += *(const s16 *)word;
			b += *(const s16 *)(word + apart);
			c += *(const s16 *)(word + 2 * apart);
			d += *(const s16 *)(word + 3 * apart);
			word += stride;
		} while (word < end);
		word += (LANES - 1) * apart;

		sample[0] = reciprocal_scale(a, inverse) + S16_MIN;
		sample[1] = reciprocal_scale(b, inverse) + S16_MIN;
		sample[2] = reciprocal_scale(c, inverse) + S16_MIN;
		sample[3] = reciprocal_scale(d, inverse) + S16_MIN;
	}
}

u32 bpv_decode(const struct bpv_decoder *decoder, struct bpv_mean *mean, const void *words,
	       size_t stride, u32 count, s32 *samples)
{
	u32 factor = mean->factor, done = 0;

	if (factor > 1 && factor <= MAX_LANE_FACTOR && count > LANES * factor && is_s16(decoder)) {
		u32 begun = factor - mean->count;
		u32 whole = round_down((count - begun) / factor, LANES);

		done = decode_any(decoder, mean, words, stride, begun, samples);
		average_s16(words + begun * stride, stride, factor, whole, samples + done);
		done += whole;
		words += (begun + whole * factor) * stride;
		count -= begun + whole * factor;
	}
	return done + decode_any(decoder, mean, words, stride, count, samples + done);
}
