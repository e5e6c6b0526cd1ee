/* SPDX-License-Identifier: GPL-2.0 */
/* A watch's recent samples. An index counts all samples ever put in, and so never repeats. */
#ifndef BPV_RING_H
#define BPV_RING_H

#include <linux/minmax.h>
#include <linux/types.h>

#define BPV_RING_SAMPLE_BYTES (sizeof(s32) + sizeof(s64))
#define BPV_RING_GAP 1

struct bpv_ring {
	s32 *values;
	s64 *times_ns; /* with BPV_RING_GAP if samples are missing before this one */
	u32 size; /* a power of two, or 0 */
	u64 first, end;
};

/* Keeps the samples. */
int bpv_ring_grow(struct bpv_ring *ring, u32 size);
void bpv_ring_free(struct bpv_ring *ring);

/* Forgets the samples, which stay in their slots until new ones come. */
static inline void bpv_ring_clear(struct bpv_ring *ring)
{
	ring->first = ring->end;
}

/* @count is no more than the ring's size. */
void bpv_ring_put(struct bpv_ring *ring, const s32 *values, const s64 *times_ns, u32 count,
		  bool after_gap);

/* The index of the first sample at or after @time_ns, or the ring's end. */
u64 bpv_ring_find(const struct bpv_ring *ring, s64 time_ns);

/*
 * Writes up to @room levels, unaligned, for the whole periods from *@start_ns on. Moves *@start_ns
 * to the first of them, which is later if the ring holds nothing for a long time there.
 */
u32 bpv_ring_levels(const struct bpv_ring *ring, s64 *start_ns, s64 period_ns, void *levels,
		    u32 room);

static inline u32 bpv_ring_slot(const struct bpv_ring *ring, u64 index)
{
	return index & (ring->size - 1);
}

/* How many samples from @index up to @end lie in a row in memory. */
static inline u32 bpv_ring_run(const struct bpv_ring *ring, u64 index, u64 end)
{
	return min_t(u64, end - index, ring->size - bpv_ring_slot(ring, index));
}

static inline s64 bpv_ring_time_ns(const struct bpv_ring *ring, u64 index)
{
	return ring->times_ns[bpv_ring_slot(ring, index)] & ~(s64)BPV_RING_GAP;
}

static inline bool bpv_ring_after_gap(const struct bpv_ring *ring, u64 index)
{
	return ring->times_ns[bpv_ring_slot(ring, index)] & BPV_RING_GAP;
}

/* These two are 0 for an empty ring. */
static inline s64 bpv_ring_oldest_ns(const struct bpv_ring *ring)
{
	return ring->first < ring->end ? bpv_ring_time_ns(ring, ring->first) : 0;
}

static inline s64 bpv_ring_newest_ns(const struct bpv_ring *ring)
{
	return ring->first < ring->end ? bpv_ring_time_ns(ring, ring->end - 1) : 0;
}

#endif
