// SPDX-License-Identifier: GPL-2.0
#include <linux/math64.h>
#include <linux/sched.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/time64.h>

#include "queue.h"

/* These cover the window itself and the nodes of its xarray. */
#define WINDOW_BYTES SZ_4K
#define CHUNK_BYTES (sizeof(struct bpv_chunk) + 16)

/* Better to lose a boot, and say so, than to have a process killed for it. */
#define WINDOW_GFP (GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

u64 bpv_instance __ro_after_init;
static atomic64_t windows_opened;

void bpv_queue_init(struct bpv_queue *queue)
{
	*queue = (struct bpv_queue){};
	INIT_LIST_HEAD(&queue->windows);
}

static void truncate(struct bpv_queue *queue, struct bpv_window *window, u32 count)
{
	window->count = count;
	while (window->chunk_count > DIV_ROUND_UP(count, BPV_CHUNK_SAMPLES)) {
		kfree(xa_erase(&window->chunks, --window->chunk_count));
		queue->bytes -= CHUNK_BYTES;
		cond_resched();
	}
}

static void free_window(struct bpv_queue *queue, struct bpv_window *window)
{
	truncate(queue, window, 0);
	xa_destroy(&window->chunks);
	list_del(&window->node);
	kfree(window);
	queue->bytes -= WINDOW_BYTES;
}

void bpv_queue_destroy(struct bpv_queue *queue)
{
	struct bpv_window *window, *next;

	list_for_each_entry_safe(window, next, &queue->windows, node)
		free_window(queue, window);
}

u64 bpv_window_bytes(u64 samples)
{
	return WINDOW_BYTES + DIV_ROUND_UP_ULL(samples, BPV_CHUNK_SAMPLES) * CHUNK_BYTES;
}

struct bpv_window *bpv_queue_open(struct bpv_queue *queue, const struct bpv_window *model,
				  u64 samples)
{
	struct bpv_window *window = NULL;

	queue->found++;
	if (queue->queued < BPV_MAX_WINDOWS &&
	    queue->bytes + bpv_window_bytes(samples) <= queue->budget_bytes)
		window = kmemdup(model, sizeof(*model), WINDOW_GFP);
	if (!window) {
		queue->lost++;
		return NULL;
	}

	window->id = bpv_instance + atomic64_inc_return(&windows_opened);
	xa_init(&window->chunks);
	list_add_tail(&window->node, &queue->windows);
	queue->bytes += WINDOW_BYTES;
	queue->open = window;
	return window;
}

void bpv_queue_close(struct bpv_queue *queue, u64 end, enum bpv_end reason)
{
	struct bpv_window *window = queue->open;

	truncate(queue, window, min_t(u64, window->count, end - window->first));
	window->edge = min(window->edge, window->count);
	window->end = reason;
	queue->open = NULL;
	queue->queued++;
}

static struct bpv_chunk *last_chunk(struct bpv_queue *queue, struct bpv_window *window)
{
	struct bpv_chunk *chunk;

	if (window->count % BPV_CHUNK_SAMPLES)
		return xa_load(&window->chunks, window->chunk_count - 1);

	if (queue->bytes + CHUNK_BYTES > queue->budget_bytes)
		return NULL;
	chunk = kmalloc(sizeof(*chunk), WINDOW_GFP);
	if (!chunk || xa_insert(&window->chunks, window->chunk_count, chunk, WINDOW_GFP)) {
		kfree(chunk);
		return NULL;
	}
	window->chunk_count++;
	queue->bytes += CHUNK_BYTES;
	return chunk;
}

/* The first time that is past the window. Half an interval makes the count round to nearest. */
static s64 end_ns(const struct bpv_window *window)
{
	return window->edge_ns + max_t(s64, (s64)window->length_us * NSEC_PER_USEC -
					    (s64)(window->interval_ns / 2), 1);
}

static void copy_samples(struct bpv_window *window, struct bpv_chunk *chunk,
			 const struct bpv_ring *ring, u32 count)
{
	while (count--) {
		u64 index = window->first + window->count;
		u32 slot = window->count % BPV_CHUNK_SAMPLES;

		chunk->values[slot] = ring->values[bpv_ring_slot(ring, index)];
		chunk->times_us[slot] = div_u64(bpv_ring_time_ns(ring, index) - window->start_ns +
						NSEC_PER_USEC / 2, NSEC_PER_USEC);
		if (bpv_ring_after_gap(ring, index)) {
			chunk->times_us[slot] |= BPV_TIME_GAP;
			window->has_gap |= window->count >= window->edge;
		}
		window->count++;
	}
}

void bpv_queue_fill(struct bpv_queue *queue, const struct bpv_ring *ring, u64 end)
{
	struct bpv_window *window = queue->open;
	bool full;

	if (!window || window->first + window->count >= end)
		return;
	full = bpv_ring_time_ns(ring, end - 1) >= end_ns(window);
	if (full)
		end = bpv_ring_find(ring, end_ns(window));

	while (window->first + window->count < end) {
		struct bpv_chunk *chunk = last_chunk(queue, window);

		if (!chunk) {
			bpv_queue_close(queue, end, BPV_END_NO_MEMORY);
			return;
		}
		copy_samples(window, chunk, ring,
			     min_t(u64, end - window->first - window->count,
				   BPV_CHUNK_SAMPLES - window->count % BPV_CHUNK_SAMPLES));
	}
	if (full)
		bpv_queue_close(queue, end, BPV_END_FULL);
}

static s64 sample_time_ns(struct bpv_window *window, u32 index)
{
	const struct bpv_chunk *chunk = xa_load(&window->chunks, index / BPV_CHUNK_SAMPLES);
	u32 time_us = chunk->times_us[index % BPV_CHUNK_SAMPLES] & ~BPV_TIME_GAP;

	return window->start_ns + (s64)time_us * NSEC_PER_USEC;
}

void bpv_queue_set_length(struct bpv_queue *queue, u32 length_us)
{
	struct bpv_window *window = queue->open;
	u32 count;

	if (!window)
		return;
	window->length_us = length_us;
	for (count = window->count; count > window->edge + 1; count--)
		if (sample_time_ns(window, count - 1) < end_ns(window))
			break;
	if (count < window->count)
		bpv_queue_close(queue, window->first + count, BPV_END_FULL);
}

struct bpv_window *bpv_queue_find(struct bpv_queue *queue, u64 id)
{
	struct bpv_window *window;

	list_for_each_entry(window, &queue->windows, node)
		if (window->id == id)
			return window;
	return NULL;
}

void bpv_queue_acknowledge(struct bpv_queue *queue, struct bpv_window *window)
{
	free_window(queue, window);
	queue->queued--;
	queue->acknowledged++;
}

void bpv_window_read(struct bpv_window *window, u32 offset, u32 count, s32 *values, u32 *times_us)
{
	for (u32 done = 0, run; done < count; done += run) {
		u32 slot = (offset + done) % BPV_CHUNK_SAMPLES;
		const struct bpv_chunk *chunk =
			xa_load(&window->chunks, (offset + done) / BPV_CHUNK_SAMPLES);

		run = min(count - done, BPV_CHUNK_SAMPLES - slot);
		memcpy(values + done, chunk->values + slot, run * sizeof(*values));
		memcpy(times_us + done, chunk->times_us + slot, run * sizeof(*times_us));
	}
}
