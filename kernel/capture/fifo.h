/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Scans on their way from the ADC's context, which can be a hard interrupt, to the tap's worker.
 * It has one writer and one reader, and no lock.
 */
#ifndef BPV_FIFO_H
#define BPV_FIFO_H

#include <linux/bpv.h>
#include <linux/workqueue.h>

struct bpv_scan {
	u64 after_gap : 1;
	u64 time_source : 2; /* enum bpv_time_source */
	s64 time_ns : 61;
	u64 data[];
};

struct bpv_fifo {
	void *scans;
	unsigned int stride; /* in bytes */
	unsigned int size; /* in scans; a power of two */
	unsigned int written, read; /* they wrap */
	bool gap; /* the writer's: the next scan does not follow the last */

	size_t reserved_bytes;
	struct workqueue_struct *workqueue;
	struct delayed_work *reader;
};

int bpv_fifo_alloc(struct bpv_fifo *fifo, unsigned int data_bytes, u32 rate_hz);
void bpv_fifo_free(struct bpv_fifo *fifo);

static inline struct bpv_scan *bpv_fifo_slot(const struct bpv_fifo *fifo, unsigned int index)
{
	return fifo->scans + (index & (fifo->size - 1)) * fifo->stride;
}

/* The scan for the writer to fill and commit, or NULL if there is no room. */
static inline struct bpv_scan *bpv_fifo_reserve(struct bpv_fifo *fifo)
{
	/* Pairs with the release in bpv_fifo_consume(). */
	unsigned int used = fifo->written - smp_load_acquire(&fifo->read);

	if (used == fifo->size) {
		fifo->gap = true;
		return NULL;
	}
	if (used == fifo->size / 4)
		mod_delayed_work(fifo->workqueue, fifo->reader, 0);
	return bpv_fifo_slot(fifo, fifo->written);
}

static inline void bpv_fifo_commit(struct bpv_fifo *fifo, struct bpv_scan *scan, s64 time_ns,
				   enum bpv_time_source source)
{
	*scan = (struct bpv_scan){ fifo->gap, source, time_ns };
	fifo->gap = false;
	/* Pairs with the acquire in bpv_fifo_count(). */
	smp_store_release(&fifo->written, fifo->written + 1);
}

static inline unsigned int bpv_fifo_count(const struct bpv_fifo *fifo)
{
	/* Pairs with the release in bpv_fifo_commit(). */
	return smp_load_acquire(&fifo->written) - fifo->read;
}

static inline const struct bpv_scan *bpv_fifo_peek(const struct bpv_fifo *fifo, unsigned int ahead)
{
	return bpv_fifo_slot(fifo, fifo->read + ahead);
}

/* How many scans lie in a row in memory, from @index on. */
static inline unsigned int bpv_fifo_until_wrap(const struct bpv_fifo *fifo, unsigned int index)
{
	return fifo->size - (index & (fifo->size - 1));
}

static inline void bpv_fifo_consume(struct bpv_fifo *fifo, unsigned int count)
{
	/* Pairs with the acquire in bpv_fifo_reserve(). */
	smp_store_release(&fifo->read, fifo->read + count);
}

#endif
