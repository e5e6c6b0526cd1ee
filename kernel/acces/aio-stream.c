// SPDX-License-Identifier: GPL-2.0
/*
 * Buffered capture. The DMA engine takes one block at a time, and only the FIFO
 * covers the pause between two, so the interrupt handler arms the next block
 * before it pushes the last. Whatever is uncertain is dropped, and the
 * timestamps show the gap. If the count of rows is uncertain, the ADCs restart.
 */
#include <compat/hrtimer.h>
#include <linux/bitfield.h>
#include <linux/dma-mapping.h>
#include <linux/iio/buffer.h>
#include <linux/iio/kfifo_buf.h>
#include <linux/interrupt.h>
#include <linux/io.h>
#include <linux/math64.h>
#include <linux/timekeeping.h>

#include "aio.h"

#define AIO_ROW_BYTES		(AIO_ADCS * sizeof(__le32))
#define AIO_IRQ_ENABLES		(AIO_IRQ_ENABLE_TRIGGER | AIO_IRQ_ENABLE_DMA_DONE)

/* Blocks are this long, unless that is more than the engine takes or less than a scan. */
#define AIO_BLOCKS_PER_SEC	50
/* A lost interrupt is made up for when so many rows wait, or after this time if that is less. */
#define AIO_GRACE_ROWS		(AIO_MIN_FIFO_ROWS * 7 / 8)
#define AIO_MAX_GRACE_NS	(100 * NSEC_PER_MSEC)
/* An interrupt is seldom later than this. */
#define AIO_USUAL_DELAY_NS	NSEC_PER_MSEC
/* A board whose block is this late is restarted. */
#define AIO_SILENCE_NS		(500 * NSEC_PER_MSEC)
/* A reading that took longer than this was interrupted, and is worth another try. */
#define AIO_ANCHOR_GOOD_NS	(100 * NSEC_PER_USEC)
#define AIO_ANCHOR_TRIES	3

static u32 aio_block_rows(const struct aio_stream *stream)
{
	return stream->block_scans * stream->scan_rows;
}

/* Stops the ADCs and the DMA engine, and empties the FIFO. */
void aio_halt(struct aio_board *board)
{
	u32 control = readl(board->regs + AIO_CONTROL(0));

	writel(control & ~(AIO_CONTROL_LOAD | AIO_CONTROL_GO), board->regs + AIO_CONTROL(0));
	writeb(AIO_DMA_ABORT, board->dma + AIO_DMA_COMMAND);
	readl(board->dma + AIO_DMA_COMMAND);
	writel(AIO_IRQ_ADC_STATUS, board->regs + AIO_IRQ);
	writel(AIO_RESET_FIFO, board->regs + AIO_RESET);
	writel(0, board->regs + AIO_RESET);
}

static bool aio_write_checked(struct aio_board *board, unsigned int reg, u32 value)
{
	writel(value, board->regs + reg);

	return readl(board->regs + reg) == value;
}

static u32 aio_gains_word(const struct aio_board *board, unsigned int adc)
{
	unsigned int input;
	u32 word = 0;

	for (input = 0; input < AIO_ADC_INPUTS; input++)
		word |= board->gains[adc * AIO_ADC_INPUTS + input] <<
			(input * AIO_GAINS_BITS_PER_INPUT);

	return word;
}

/* If this fails, the watchdog tries again. */
static int aio_start(struct aio_board *board)
{
	struct aio_stream *stream = &board->stream;
	u32 divisor = board->scan_ticks / stream->scan_rows;
	u32 control = AIO_CONTROL_FIXED | AIO_CONTROL_SINGLE_ENDED | AIO_CONTROL_SEQUENCE |
		      FIELD_PREP(AIO_CONTROL_INPUT, stream->scan_rows - 1);

	lockdep_assert_held(&stream->lock);

	if (board->clock_hz / divisor <= AIO_NORMAL_SPEED_MAX_HZ)
		control |= AIO_CONTROL_NORMAL_SPEED;

	aio_halt(board);
	aio_words_start(&stream->words, stream->scan_rows);
	stream->state = AIO_AWAIT_TRIGGER;
	stream->served_ns = ktime_get_ns();

	if (readl(board->regs + AIO_FIFO_COUNT) ||
	    !aio_write_checked(board, AIO_FIFO_THRESHOLD, aio_block_rows(stream)) ||
	    !aio_write_checked(board, AIO_DIVISOR, divisor) ||
	    !aio_write_checked(board, AIO_GAINS(0), aio_gains_word(board, 0)) ||
	    !aio_write_checked(board, AIO_GAINS(1), aio_gains_word(board, 1)))
		return -EIO;

	writel(control, board->regs + AIO_CONTROL(1));
	writel(control | AIO_CONTROL_LOAD, board->regs + AIO_CONTROL(0));
	writel(AIO_IRQ_ADC_STATUS | AIO_IRQ_ENABLES, board->regs + AIO_IRQ);
	/* This starts both ADCs. The read makes sure that they run before the clock is read. */
	writel(control | AIO_CONTROL_LOAD | AIO_CONTROL_GO, board->regs + AIO_CONTROL(0));
	readl(board->regs + AIO_CONTROL(0));
	aio_clock_start(&stream->clock,
			div_u64(stream->block_ns << AIO_PERIOD_SHIFT, aio_block_rows(stream)),
			ktime_get_ns());

	return 0;
}

static void aio_restart(struct aio_board *board, const char *cause)
{
	dev_warn_ratelimited(&board->pdev->dev, "%s: restarting the ADCs\n", cause);
	board->stream.gap_open = true;
	aio_start(board);
}

static void aio_arm(struct aio_board *board)
{
	struct aio_stream *stream = &board->stream;
	dma_addr_t address;

	stream->filling ^= 1;
	stream->state = AIO_AWAIT_BLOCK;
	address = stream->blocks_dma[stream->filling];

	writel(lower_32_bits(address), board->dma + AIO_DMA_ADDR_LOW);
	writel(upper_32_bits(address), board->dma + AIO_DMA_ADDR_HIGH);
	writel(aio_block_rows(stream) * AIO_ROW_BYTES, board->dma + AIO_DMA_LENGTH);
	writel(AIO_DMA_START, board->dma + AIO_DMA_COMMAND);
	stream->served_ns = ktime_get_ns();
}

/* Only while the DMA engine is idle is every row either delivered or in the FIFO's count. */
static u32 aio_read_anchor(struct aio_board *board, struct aio_anchor *anchor)
{
	unsigned int tries = AIO_ANCHOR_TRIES;
	u32 waiting;

	do {
		anchor->before_ns = ktime_get_ns();
		waiting = readl(board->regs + AIO_FIFO_COUNT);
		anchor->after_ns = ktime_get_ns();
	} while (anchor->after_ns - anchor->before_ns > AIO_ANCHOR_GOOD_NS && --tries);

	return waiting;
}

/* The IIO device's clock less CLOCK_MONOTONIC. Only the raw clock has no offset to ask for. */
static s64 aio_clock_offset_ns(struct iio_dev *indio_dev)
{
	switch (iio_device_get_clock(indio_dev)) {
	case CLOCK_REALTIME:
	case CLOCK_REALTIME_COARSE:
		return ktime_mono_to_any(0, TK_OFFS_REAL);
	case CLOCK_BOOTTIME:
		return ktime_mono_to_any(0, TK_OFFS_BOOT);
	case CLOCK_TAI:
		return ktime_mono_to_any(0, TK_OFFS_TAI);
	case CLOCK_MONOTONIC_RAW:
		return ktime_get_raw_ns() - ktime_get_ns();
	default:
		return 0;
	}
}

static void aio_count_gap(struct aio_stream *stream, s64 resumed_ns)
{
	u64 scan_ns = (stream->clock.period * stream->scan_rows) >> AIO_PERIOD_SHIFT;
	u64 jump_ns = max_t(s64, resumed_ns - stream->pushed_ns, 2 * scan_ns);

	stream->gap_open = false;
	if (!stream->pushed_ns)
		return;

	stream->gaps++;
	stream->lost_scans += DIV64_U64_ROUND_CLOSEST(jump_ns, scan_ns) - 1;
}

/* Returns false if one of the enabled channels has no value. */
static bool aio_unpack_scan(struct aio_stream *stream, const u32 *words)
{
	unsigned int i, channels = stream->channels;
	u32 flags = 0;

	for (i = 0; i < channels; i++) {
		u32 word = words[stream->word_of[i]];

		stream->scan.values[i] = FIELD_GET(AIO_WORD_VALUE, word);
		flags |= word;
	}

	return !(flags & AIO_WORD_INVALID);
}

static void aio_push_scans(struct aio_board *board)
{
	struct aio_stream *stream = &board->stream;
	unsigned int scans = stream->words.count / stream->words.per_scan;
	s64 offset_ns = aio_clock_offset_ns(board->indio_dev);
	/* The first scan after a start may not have settled. */
	unsigned int scan = stream->clock.next_row ? 0 : 1;
	s64 first_ns;
	u64 period;

	if (!scans)
		return;

	first_ns = aio_clock_take(&stream->clock, scans * stream->scan_rows, &period);
	period *= stream->scan_rows;

	for (; scan < scans; scan++) {
		s64 time_ns = first_ns + ((scan * period) >> AIO_PERIOD_SHIFT);

		if (!aio_unpack_scan(stream, stream->words.data + scan * stream->words.per_scan)) {
			stream->gap_open = true;
			continue;
		}
		if (unlikely(stream->gap_open))
			aio_count_gap(stream, time_ns);

		/* A reader that is full sees its loss in the timestamps, like any other. */
		iio_push_to_buffers_with_timestamp(board->indio_dev, &stream->scan,
						   time_ns + offset_ns);
		stream->pushed_ns = time_ns;
	}
	aio_words_drop_scans(&stream->words);
}

static void aio_block_done(struct aio_board *board)
{
	struct aio_stream *stream = &board->stream;
	const __le32 *block = stream->blocks[stream->filling];
	struct aio_anchor anchor;
	u32 waiting;

	waiting = aio_read_anchor(board, &anchor);
	if (PCI_POSSIBLE_ERROR(waiting))
		return;

	aio_arm(board);
	if (!aio_words_add(&stream->words, block, aio_block_rows(stream) * AIO_ADCS,
			   &stream->invalid_words)) {
		aio_restart(board, "samples out of sequence");
		return;
	}

	anchor.rows = stream->clock.next_row + DIV_ROUND_UP(stream->words.count, AIO_ADCS) + waiting;
	/* Since it was last counted, the FIFO has given up only this block. */
	if (aio_clock_rows_missing(&stream->clock, &anchor,
				   waiting + aio_block_rows(stream) >= AIO_MIN_FIFO_ROWS)) {
		aio_restart(board, "FIFO overflow");
		return;
	}

	if (anchor.rows > stream->clock.last.rows)
		aio_clock_update(&stream->clock, &anchor);
	aio_push_scans(board);
}

/* Returns whether the board had asked for service. */
static bool aio_serve(struct aio_board *board)
{
	struct aio_stream *stream = &board->stream;
	u32 status;

	lockdep_assert_held(&stream->lock);

	if (stream->state == AIO_STOPPED)
		return false;

	status = readl(board->regs + AIO_IRQ);
	if (PCI_POSSIBLE_ERROR(status)) {
		aio_report_removal();
		return false;
	}

	/* Other status bits latch too, though they are not enabled. */
	if (!(status & (AIO_IRQ_TRIGGER | AIO_IRQ_DMA_DONE)))
		return false;

	/* Before arming, or this could erase the next block's event. */
	writel((status & AIO_IRQ_ADC_STATUS) | AIO_IRQ_ENABLES, board->regs + AIO_IRQ);

	if (stream->state == AIO_AWAIT_TRIGGER)
		aio_arm(board);
	else if (status & AIO_IRQ_DMA_DONE)
		aio_block_done(board);

	return true;
}

/*
 * The watchdog belongs between the next interrupt and the FIFO's overflow. While it is there it
 * is left alone, because moving the earliest timer reprograms the processor's.
 */
static void aio_feed_watchdog(struct aio_stream *stream)
{
	s64 due_ns = stream->clock.next_ns, now_ns = ktime_get_ns();

	if (stream->state == AIO_AWAIT_BLOCK)
		due_ns += stream->block_ns;
	if (stream->watchdog_ns > max(due_ns, now_ns) + AIO_USUAL_DELAY_NS)
		return;

	stream->watchdog_ns = due_ns + stream->grace_ns;
	if (stream->watchdog_ns <= now_ns)
		stream->watchdog_ns = now_ns + stream->grace_ns;
	hrtimer_start(&stream->watchdog, stream->watchdog_ns, HRTIMER_MODE_ABS);
}

static irqreturn_t aio_interrupt(int irq, void *data)
{
	struct aio_board *board = data;
	bool served;

	spin_lock(&board->stream.lock);
	served = aio_serve(board);
	if (served)
		aio_feed_watchdog(&board->stream);
	spin_unlock(&board->stream.lock);

	return IRQ_RETVAL(served);
}

static enum hrtimer_restart aio_watchdog(struct hrtimer *timer)
{
	struct aio_board *board = container_of(timer, struct aio_board, stream.watchdog);
	struct aio_stream *stream = &board->stream;
	s64 silence_ns;

	spin_lock(&stream->lock);
	if (stream->state != AIO_STOPPED) {
		silence_ns = ktime_get_ns() - stream->served_ns;
		if (!aio_serve(board) && silence_ns > stream->block_ns + AIO_SILENCE_NS)
			aio_restart(board, "no samples");
		aio_feed_watchdog(stream);
	}
	spin_unlock(&stream->lock);

	return HRTIMER_NORESTART;
}

void aio_stream_suspend(struct aio_board *board)
{
	struct aio_stream *stream = &board->stream;

	spin_lock_irq(&stream->lock);
	stream->state = AIO_STOPPED;
	stream->gap_open = true;
	stream->watchdog_ns = 0;
	aio_halt(board);
	spin_unlock_irq(&stream->lock);

	hrtimer_cancel(&stream->watchdog);
}

int aio_stream_resume(struct aio_board *board)
{
	int ret;

	spin_lock_irq(&board->stream.lock);
	ret = aio_start(board);
	aio_feed_watchdog(&board->stream);
	spin_unlock_irq(&board->stream.lock);

	return ret;
}

/* Lays out scans and blocks for the channels in @mask. */
int aio_stream_plan(struct iio_dev *indio_dev, const unsigned long *mask)
{
	struct aio_board *board = iio_priv(indio_dev);
	struct aio_stream *stream = &board->stream;
	unsigned int channel, rows = 1;

	stream->channels = 0;
	for_each_set_bit(channel, mask, AIO_CHANNELS) {
		unsigned int input = channel % AIO_ADC_INPUTS;

		stream->word_of[stream->channels++] = input * AIO_ADCS + channel / AIO_ADC_INPUTS;
		rows = max(rows, input + 1);
	}

	/* Visit spare inputs rather than let the rate depend on the channels. */
	while (rows <= AIO_ADC_INPUTS && board->scan_ticks % rows)
		rows++;
	if (rows > AIO_ADC_INPUTS || board->scan_ticks / rows < board->min_divisor)
		return -EINVAL;

	stream->scan_rows = rows;
	stream->block_scans = clamp(board->clock_hz / board->scan_ticks / AIO_BLOCKS_PER_SEC, 1U,
				    AIO_MAX_BLOCK_ROWS / rows);
	stream->block_ns = mul_u64_u32_div((u64)stream->block_scans * board->scan_ticks,
					   NSEC_PER_SEC, board->clock_hz);
	stream->grace_ns = div_u64(stream->block_ns * AIO_GRACE_ROWS, aio_block_rows(stream));
	stream->grace_ns = min_t(u64, stream->grace_ns, AIO_MAX_GRACE_NS);

	return 0;
}

static int aio_buffer_postenable(struct iio_dev *indio_dev)
{
	struct aio_board *board = iio_priv(indio_dev);
	int ret;

	board->stream.pushed_ns = 0;

	ret = aio_stream_resume(board);
	if (ret)
		aio_stream_suspend(board);

	return ret;
}

static int aio_buffer_predisable(struct iio_dev *indio_dev)
{
	aio_stream_suspend(iio_priv(indio_dev));

	return 0;
}

static const struct iio_buffer_setup_ops aio_buffer_ops = {
	.postenable = aio_buffer_postenable,
	.predisable = aio_buffer_predisable,
};

static void aio_clear_master(void *pdev)
{
	pci_clear_master(pdev);
}

int aio_stream_init(struct aio_board *board)
{
	struct aio_stream *stream = &board->stream;
	struct device *dev = &board->pdev->dev;
	unsigned int i;
	int ret;

	spin_lock_init(&stream->lock);
	hrtimer_setup(&stream->watchdog, aio_watchdog, CLOCK_MONOTONIC, HRTIMER_MODE_ABS);

	/* The engine has a register for the upper half, but nothing says that it works. */
	ret = dma_set_mask_and_coherent(dev, DMA_BIT_MASK(32));
	if (ret)
		return ret;

	for (i = 0; i < ARRAY_SIZE(stream->blocks); i++) {
		stream->blocks[i] = dmam_alloc_coherent(dev, AIO_MAX_BLOCK_ROWS * AIO_ROW_BYTES,
							&stream->blocks_dma[i], GFP_KERNEL);
		if (!stream->blocks[i])
			return -ENOMEM;
	}

	/* An abort takes an unknown time, so mastering ends before the blocks are freed. */
	pci_set_master(board->pdev);
	ret = devm_add_action_or_reset(dev, aio_clear_master, board->pdev);
	if (ret)
		return ret;

	ret = devm_request_irq(dev, board->pdev->irq, aio_interrupt, IRQF_SHARED, KBUILD_MODNAME,
			       board);
	if (ret)
		return ret;

	return devm_iio_kfifo_buffer_setup(dev, board->indio_dev, &aio_buffer_ops);
}
