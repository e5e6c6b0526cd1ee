/* SPDX-License-Identifier: GPL-2.0 */
/* Tells the time of each FIFO row on a board that has a sample clock but no time counter. */
#ifndef ACCES_AIO_CLOCK_H
#define ACCES_AIO_CLOCK_H

#include <linux/types.h>

/* Periods are in nanoseconds with this many binary places. */
#define AIO_PERIOD_SHIFT	16
#define AIO_CLOCK_EPOCHS	16

/**
 * struct aio_anchor - a reading of the board's progress, on CLOCK_MONOTONIC
 * @rows: how many rows the board had made since it was started
 * @before_ns: a time before the reading, when it had made no more than @rows
 * @after_ns: a time after the reading, when it had made no fewer
 */
struct aio_anchor {
	u64 rows;
	s64 before_ns;
	s64 after_ns;
};

/**
 * struct aio_clock - a fit of row times to anchors
 * @period: of a row, as last measured
 * @measured: @period is known to a thousandth
 * @last: the newest anchor
 * @best: the least delayed anchor of each recent epoch, as a ring
 * @epoch: the current epoch's number
 * @epoch_end_ns: when the next epoch begins
 * @next_row: the first row that has not been given a time
 * @next_ns: the time that it will be given
 */
struct aio_clock {
	u64 period;
	bool measured;
	struct aio_anchor last;
	struct aio_anchor best[AIO_CLOCK_EPOCHS];
	unsigned int epoch;
	s64 epoch_end_ns;
	u64 next_row;
	s64 next_ns;
};

void aio_clock_start(struct aio_clock *clock, u64 period, s64 after_ns);
bool aio_clock_rows_missing(const struct aio_clock *clock, const struct aio_anchor *anchor,
			    bool fifo_may_have_filled);
void aio_clock_update(struct aio_clock *clock, const struct aio_anchor *anchor);
s64 aio_clock_take(struct aio_clock *clock, u32 rows, u64 *period);

#endif
