/* SPDX-License-Identifier: GPL-2.0 */
/* Turns the words that DMA delivers into scans, which can reach across its blocks. */
#ifndef ACCES_AIO_WORDS_H
#define ACCES_AIO_WORDS_H

#include <linux/types.h>

#include "aio-regs.h"

/**
 * struct aio_words - one word for each conversion, from the start of a scan on
 * @per_scan: words in a scan
 * @count: words in @data
 * @passed_over: invalid words since the last valid one, up to a scan's worth less one
 * @data: a conversion that failed is AIO_WORD_INVALID. There is room for a
 *	block, the scan that the last left unfinished, and what it passed over.
 */
struct aio_words {
	unsigned int per_scan;
	unsigned int count;
	unsigned int passed_over;
	u32 data[AIO_MAX_BLOCK_ROWS * AIO_ADCS + 2 * AIO_CHANNELS];
};

void aio_words_start(struct aio_words *words, unsigned int scan_rows);
bool aio_words_add(struct aio_words *words, const __le32 *block, unsigned int count, u64 *invalid);
void aio_words_drop_scans(struct aio_words *words);

#endif
