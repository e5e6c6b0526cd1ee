// SPDX-License-Identifier: GPL-2.0
#include <linux/log2.h>
#include <linux/minmax.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "fifo.h"
#include "memory.h"

/* How long the worker may be kept waiting before scans are lost, if FIFO_MAX_BYTES allows. */
#define FIFO_SECONDS 2
#define FIFO_MIN_SCANS 4096
#define FIFO_MAX_BYTES SZ_16M

int bpv_fifo_alloc(struct bpv_fifo *fifo, unsigned int data_bytes, u32 rate_hz)
{
	unsigned int stride = sizeof(struct bpv_scan) + ALIGN(data_bytes, sizeof(u64));
	unsigned int size = roundup_pow_of_two(max_t(u32, rate_hz * FIFO_SECONDS, FIFO_MIN_SCANS));
	int err;

	size = min_t(unsigned int, size, rounddown_pow_of_two(FIFO_MAX_BYTES / stride));
	err = bpv_memory_reserve(&fifo->reserved_bytes, size * stride);
	if (err)
		return err;
	fifo->scans = kvmalloc_array(size, stride, GFP_KERNEL | __GFP_NOWARN);
	if (!fifo->scans) {
		bpv_fifo_free(fifo);
		return -ENOMEM;
	}
	fifo->stride = stride;
	fifo->size = size;
	fifo->written = 0;
	fifo->read = 0;
	fifo->gap = true;
	return 0;
}

void bpv_fifo_free(struct bpv_fifo *fifo)
{
	kvfree(fifo->scans);
	fifo->scans = NULL;
	bpv_memory_reserve(&fifo->reserved_bytes, 0);
}
