/* SPDX-License-Identifier: GPL-2.0 */
/* A watch's windows, from their edges until the verifier acknowledges them. */
#ifndef BPV_QUEUE_H
#define BPV_QUEUE_H

#include <linux/bpv.h>
#include <linux/list.h>
#include <linux/xarray.h>

#include "ring.h"

#define BPV_CHUNK_SAMPLES 512

/* Windows take memory a chunk at a time, so a short one is cheap and an open one can lengthen. */
struct bpv_chunk {
	s32 values[BPV_CHUNK_SAMPLES];
	u32 times_us[BPV_CHUNK_SAMPLES];
};

struct bpv_window {
	struct list_head node;
	struct xarray chunks;
	u32 chunk_count;
	u64 id;
	enum bpv_end end;
	u64 first; /* the ring's index of the first sample */
	u32 count, edge;
	s64 start_ns, edge_ns, edge_unix_us;
	u64 interval_ns;
	u32 length_us, skipped_us, average;
	bool warm;
	bool has_gap; /* after the edge */
	enum bpv_time_source time_source;
	struct bpv_format format;
};

struct bpv_queue {
	struct list_head windows; /* oldest first */
	struct bpv_window *open; /* the last of them, or NULL */
	u64 bytes, budget_bytes;
	u64 found, acknowledged, queued, lost;
};

/* The random number from which window ids count. */
extern u64 bpv_instance;

void bpv_queue_init(struct bpv_queue *queue);
void bpv_queue_destroy(struct bpv_queue *queue);

/* What a window of @samples takes. */
u64 bpv_window_bytes(u64 samples);

/*
 * Counts a boot, and opens a window like @model for it. NULL if the boot is lost, as there is no
 * room for @samples. No other window may be open.
 */
struct bpv_window *bpv_queue_open(struct bpv_queue *queue, const struct bpv_window *model,
				  u64 samples);

/* Copies the ring's samples up to @end to the open window, and closes it if that fills it. */
void bpv_queue_fill(struct bpv_queue *queue, const struct bpv_ring *ring, u64 end);

/* Closes the open window, without its samples from the ring's index @end on. */
void bpv_queue_close(struct bpv_queue *queue, u64 end, enum bpv_end reason);

/* Changes the open window's length, which can close it. */
void bpv_queue_set_length(struct bpv_queue *queue, u32 length_us);

struct bpv_window *bpv_queue_find(struct bpv_queue *queue, u64 id);
void bpv_queue_acknowledge(struct bpv_queue *queue, struct bpv_window *window);

/* Copies @count samples from @offset on. */
void bpv_window_read(struct bpv_window *window, u32 offset, u32 count, s32 *values, u32 *times_us);

#endif
