/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ACCES_AIO_H
#define ACCES_AIO_H

#include <linux/hrtimer.h>
#include <linux/iio/iio.h>
#include <linux/pci.h>
#include <linux/spinlock.h>
#include <linux/types.h>

#include "aio-clock.h"
#include "aio-regs.h"
#include "aio-words.h"

enum aio_stream_state {
	AIO_STOPPED,
	AIO_AWAIT_TRIGGER,	/* the ADCs were started; the DMA engine is idle */
	AIO_AWAIT_BLOCK,	/* the DMA engine is filling a block */
};

/**
 * struct aio_stream - buffered capture
 * @lock: guards the members from @state on, and the registers unless stopped
 * @watchdog: does the work of a lost interrupt, and restarts a silent board
 * @blocks: two DMA buffers: one fills while the other is pushed
 * @blocks_dma: their bus addresses
 * @scan_rows: rows in a scan, which is how many inputs each ADC visits
 * @block_scans: scans in a block
 * @block_ns: how long a block takes
 * @grace_ns: how long the FIFO can be trusted to bridge a lost interrupt
 * @channels: how many are enabled
 * @word_of: for each enabled channel, its word's place in a scan
 * @state: what the next interrupt will mean
 * @filling: the index in @blocks that the DMA engine has
 * @served_ns: when the board last showed life
 * @watchdog_ns: when the watchdog will come
 * @clock: row times
 * @words: the conversions that have come and were not yet pushed
 * @pushed_ns: the last pushed scan's time, or 0 before the first
 * @gap_open: scans were lost since that one
 * @gaps: how often scans were lost
 * @lost_scans: how many were lost
 * @invalid_words: how many words the board marked invalid
 * @scan: the scan being pushed; the timestamp follows the enabled channels
 */
struct aio_stream {
	spinlock_t lock;
	struct hrtimer watchdog;
	__le32 *blocks[2];
	dma_addr_t blocks_dma[2];

	unsigned int scan_rows;
	unsigned int block_scans;
	u64 block_ns;
	u64 grace_ns;
	unsigned int channels;
	u8 word_of[AIO_CHANNELS];

	enum aio_stream_state state;
	unsigned int filling;
	s64 served_ns;
	s64 watchdog_ns;
	struct aio_clock clock;
	struct aio_words words;
	s64 pushed_ns;
	bool gap_open;
	u64 gaps;
	u64 lost_scans;
	u64 invalid_words;
	struct {
		u16 values[AIO_CHANNELS];

		s64 timestamp __aligned(8);
	} scan;
};

/**
 * struct aio_board - one board
 * @pdev: its PCI function
 * @indio_dev: its IIO device
 * @regs: the ADCs' registers
 * @dma: the DMA engine's registers
 * @clock_hz: the base clock
 * @min_divisor: base clock ticks in a row at the top rate
 * @scan_ticks: base clock ticks in a scan
 * @gains: each channel's gain code
 * @stream: buffered capture
 *
 * @scan_ticks and @gains change only while direct mode is claimed.
 */
struct aio_board {
	struct pci_dev *pdev;
	struct iio_dev *indio_dev;
	void __iomem *regs;
	void __iomem *dma;
	u32 clock_hz;
	u32 min_divisor;
	u32 scan_ticks;
	u8 gains[AIO_CHANNELS];
	struct aio_stream stream;
};

void aio_halt(struct aio_board *board);
void aio_report_removal(void);

int aio_stream_init(struct aio_board *board);
int aio_stream_plan(struct iio_dev *indio_dev, const unsigned long *mask);
void aio_stream_suspend(struct aio_board *board);
int aio_stream_resume(struct aio_board *board);

#endif
