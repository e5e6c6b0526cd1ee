// SPDX-License-Identifier: GPL-2.0
/*
 * Row times lie on a line. Delays can only make an anchor late, so the line is
 * drawn through the earliest anchors: the best of the oldest epoch and the best
 * of the newest. The times that are handed out steer towards that line and
 * never step, so that a jump in them always means lost rows.
 */
#include <linux/math64.h>
#include <linux/minmax.h>
#include <linux/time64.h>

#include "aio-clock.h"

#define AIO_EPOCH_NS		(250 * NSEC_PER_MSEC)
/* An error is steered out with this time constant. */
#define AIO_STEER_NS		(500 * NSEC_PER_MSEC)

/*
 * How far the period may be off, as shifts. A time daemon may slew the system
 * clock by a tenth, which is taken for loss only if the FIFO was nearly full.
 */
#define AIO_ERROR_SLEWED	2
#define AIO_ERROR_NOMINAL	7
#define AIO_ERROR_MEASURED	10
/* Rows that may be on their way from the ADCs to the FIFO. */
#define AIO_ERROR_ROWS		2

static s64 aio_clock_span_ns(const struct aio_clock *clock, s64 rows)
{
	return (rows * (s64)clock->period) >> AIO_PERIOD_SHIFT;
}

/* The latest that @row can have been made, by @anchor. */
static s64 aio_clock_row_ns(const struct aio_clock *clock, const struct aio_anchor *anchor, u64 row)
{
	return anchor->after_ns + aio_clock_span_ns(clock, row + 1 - anchor->rows);
}

static const struct aio_anchor *aio_clock_earlier(const struct aio_clock *clock,
						  const struct aio_anchor *a,
						  const struct aio_anchor *b)
{
	return aio_clock_row_ns(clock, a, b->rows - 1) < b->after_ns ? a : b;
}

/* An epoch that has just begun may hold nothing but a late anchor. */
static const struct aio_anchor *aio_clock_recent(const struct aio_clock *clock)
{
	const struct aio_anchor *best = &clock->best[clock->epoch % AIO_CLOCK_EPOCHS];

	if (!clock->epoch)
		return best;

	return aio_clock_earlier(clock, best, &clock->best[(clock->epoch - 1) % AIO_CLOCK_EPOCHS]);
}

static void aio_clock_measure(struct aio_clock *clock)
{
	unsigned int oldest = clock->epoch - min_t(u32, clock->epoch, AIO_CLOCK_EPOCHS - 1);
	const struct aio_anchor *from = &clock->best[oldest % AIO_CLOCK_EPOCHS];
	const struct aio_anchor *to = &clock->best[clock->epoch % AIO_CLOCK_EPOCHS];
	s64 span_ns = to->after_ns - from->after_ns;
	s64 error_ns = from->after_ns - from->before_ns + to->after_ns - to->before_ns;

	/* Even an epoch's best reading may have been held up. */
	if (span_ns < AIO_EPOCH_NS || error_ns > span_ns >> AIO_ERROR_MEASURED)
		return;

	clock->period = div64_u64((u64)span_ns << AIO_PERIOD_SHIFT, to->rows - from->rows);
	clock->measured = error_ns + aio_clock_span_ns(clock, 1) <= span_ns >> AIO_ERROR_MEASURED;
}

/*
 * The board was started before @after_ns, with this nominal @period. A measured one
 * is not kept: were it wrong, it would cause restart after restart.
 */
void aio_clock_start(struct aio_clock *clock, u64 period, s64 after_ns)
{
	*clock = (struct aio_clock) {
		.period = period,
		.last.after_ns = after_ns,
		.next_ns = after_ns,
	};
}

/*
 * The board has no overflow flag. Rows were lost if the next one is overdue even
 * on the reading most in its favour, so no delay of the processor can cause this.
 */
bool aio_clock_rows_missing(const struct aio_clock *clock, const struct aio_anchor *anchor,
			    bool fifo_may_have_filled)
{
	unsigned int error_shift = AIO_ERROR_SLEWED;
	s64 due_ns;

	if (fifo_may_have_filled)
		error_shift = clock->measured ? AIO_ERROR_MEASURED : AIO_ERROR_NOMINAL;
	else if (!clock->last.rows)
		return false;	/* the delay from the start to the first row is not specified */

	due_ns = aio_clock_row_ns(clock, &clock->last, anchor->rows + AIO_ERROR_ROWS);
	due_ns += (due_ns - clock->last.after_ns) >> error_shift;

	return anchor->before_ns > due_ns;
}

/* @anchor has more rows than the last. */
void aio_clock_update(struct aio_clock *clock, const struct aio_anchor *anchor)
{
	struct aio_anchor *best = &clock->best[clock->epoch % AIO_CLOCK_EPOCHS];

	if (!clock->last.rows) {
		*best = *anchor;
		clock->epoch_end_ns = anchor->after_ns + AIO_EPOCH_NS;
		clock->next_ns = aio_clock_row_ns(clock, anchor, 0);
	} else if (anchor->after_ns < clock->epoch_end_ns) {
		*best = *aio_clock_earlier(clock, best, anchor);
	} else {
		aio_clock_measure(clock);
		clock->best[++clock->epoch % AIO_CLOCK_EPOCHS] = *anchor;
		clock->epoch_end_ns = anchor->after_ns + AIO_EPOCH_NS;
	}
	clock->last = *anchor;
}

/* Gives times to the next @rows rows. Returns the first one's; they are *@period apart. */
s64 aio_clock_take(struct aio_clock *clock, u32 rows, u64 *period)
{
	s64 span_ns = aio_clock_span_ns(clock, rows);
	s64 first_ns = clock->next_ns;
	s64 error_ns, limit_ns = span_ns >> (AIO_ERROR_SLEWED + 1);

	error_ns = aio_clock_row_ns(clock, aio_clock_recent(clock), clock->next_row) - first_ns;
	error_ns = div64_s64(error_ns, DIV64_U64_ROUND_UP(AIO_STEER_NS, span_ns));
	span_ns += clamp(error_ns, -limit_ns, limit_ns);

	clock->next_row += rows;
	clock->next_ns += span_ns;
	*period = div_u64((u64)span_ns << AIO_PERIOD_SHIFT, rows);

	return first_ns;
}
