// SPDX-License-Identifier: GPL-2.0
/*
 * The vendor's code skips the words that are marked invalid, and does not say
 * when they come. One may pad the stream, or stand for a conversion that
 * failed. The next valid word tells which, by the channel that it names.
 */
#include <linux/bitfield.h>
#include <linux/minmax.h>
#include <linux/string.h>

#include <asm/byteorder.h>

#include "aio-words.h"

#define AIO_TAG(channel)	FIELD_PREP(AIO_WORD_CHANNEL, channel)

void aio_words_start(struct aio_words *words, unsigned int scan_rows)
{
	words->per_scan = scan_rows * AIO_ADCS;
	words->count = 0;
	words->passed_over = 0;
}

/* Channels come as 0, 8, 1, 9 and so on. */
static u32 aio_tag_at(unsigned int place)
{
	return AIO_TAG(place % AIO_ADCS * AIO_ADC_INPUTS + place / AIO_ADCS);
}

/*
 * Adds a block to less than a scan, and its invalid words to *@invalid. Returns
 * false if conversions are missing for which no invalid word stands.
 */
bool aio_words_add(struct aio_words *words, const __le32 *block, unsigned int count, u64 *invalid)
{
	unsigned int place = words->count, passed_over = words->passed_over;
	unsigned int i, per_scan = words->per_scan;
	u32 *next = words->data + words->count;
	u32 tags[AIO_CHANNELS];

	for (i = 0; i < per_scan; i++)
		tags[i] = aio_tag_at(i);

	for (i = 0; i < count; i++) {
		u32 word = le32_to_cpu(block[i]);

		if (unlikely(word & AIO_WORD_INVALID)) {
			passed_over = min(passed_over + 1, per_scan - 1);
			++*invalid;
			continue;
		}
		while (unlikely((word & AIO_WORD_CHANNEL) != tags[place])) {
			if (!passed_over--)
				return false;
			*next++ = AIO_WORD_INVALID;
			place = (place + 1) % per_scan;
		}
		*next++ = word;
		passed_over = 0;
		if (++place == per_scan)
			place = 0;
	}

	words->count = next - words->data;
	words->passed_over = passed_over;

	return true;
}

/* Keeps only the scan that is not yet whole. */
void aio_words_drop_scans(struct aio_words *words)
{
	unsigned int rest = words->count % words->per_scan;

	memmove(words->data, words->data + words->count - rest, rest * sizeof(*words->data));
	words->count = rest;
}
