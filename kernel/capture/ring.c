// SPDX-License-Identifier: GPL-2.0
#include <linux/bpv.h>
#include <linux/math64.h>
#include <linux/slab.h>
#include <linux/time64.h>

#include "ring.h"

/* Levels pass over a longer gap, rather than spell it out. */
#define LONG_GAP_NS (10LL * NSEC_PER_SEC)

int bpv_ring_grow(struct bpv_ring *ring, u32 size)
{
	struct bpv_ring old = *ring;
	s64 *times_ns;

	if (size <= ring->size)
		return 0;
	times_ns = kvmalloc_array(size, BPV_RING_SAMPLE_BYTES, GFP_KERNEL | __GFP_NOWARN);
	if (!times_ns)
		return -ENOMEM;

	ring->times_ns = times_ns;
	ring->values = (s32 *)(times_ns + size);
	ring->size = size;
	for (u64 i = old.first; i < old.end; i++) {
		ring->times_ns[bpv_ring_slot(ring, i)] = old.times_ns[bpv_ring_slot(&old, i)];
		ring->values[bpv_ring_slot(ring, i)] = old.values[bpv_ring_slot(&old, i)];
	}
	kvfree(old.times_ns);
	return 0;
}

void bpv_ring_free(struct bpv_ring *ring)
{
	kvfree(ring->times_ns);
	*ring = (struct bpv_ring){ .first = ring->end, .end = ring->end };
}

void bpv_ring_put(struct bpv_ring *ring, const s32 *values, const s64 *times_ns, u32 count,
		  bool after_gap)
{
	u32 slot = bpv_ring_slot(ring, ring->end);
	u32 run = bpv_ring_run(ring, ring->end, ring->end + count);

	memcpy(ring->values + slot, values, run * sizeof(*values));
	memcpy(ring->times_ns + slot, times_ns, run * sizeof(*times_ns));
	if (run < count) {
		memcpy(ring->values, values + run, (count - run) * sizeof(*values));
		memcpy(ring->times_ns, times_ns + run, (count - run) * sizeof(*times_ns));
	}
	if (after_gap)
		ring->times_ns[slot] |= BPV_RING_GAP;
	ring->end += count;
	if (ring->end - ring->first > ring->size)
		ring->first = ring->end - ring->size;
}

u64 bpv_ring_find(const struct bpv_ring *ring, s64 time_ns)
{
	u64 low = ring->first, high = ring->end;

	while (low < high) {
		u64 middle = low + (high - low) / 2;

		if (bpv_ring_time_ns(ring, middle) < time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool is_long_gap(const struct bpv_ring *ring, u64 index, s64 from_ns, s64 period_ns)
{
	return bpv_ring_after_gap(ring, index) &&
	       bpv_ring_time_ns(ring, index) - from_ns > LONG_GAP_NS + period_ns;
}

static s64 round_up_to(s64 time_ns, s64 period_ns)
{
	return DIV64_U64_ROUND_UP(time_ns, period_ns) * period_ns;
}

/* The level from *@index up to @until_ns, which is no later than the newest sample. */
static s64 next_level(const struct bpv_ring *ring, u64 *index, s64 until_ns)
{
	u32 mask = ring->size - 1, slot = *index & mask, count = 0;
	s64 sum = 0, marks = 0, time_ns;

	/* Periods are whole microseconds, so the gap mark cannot change the comparison. */
	while ((time_ns = ring->times_ns[slot]) < until_ns) {
		marks |= time_ns;
		sum += ring->values[slot];
		slot = (slot + 1) & mask;
		count++;
	}
	*index += count;

	/* A mark on the next sample means a gap that reaches back into this period. */
	if ((marks | time_ns) & BPV_RING_GAP)
		return BPV_LEVEL_GAP;
	if (count)
		return div_s64(sum * BPV_LEVEL_ONE, count);
	return (s64)ring->values[*index > ring->first ? (slot - 1) & mask : slot] * BPV_LEVEL_ONE;
}

u32 bpv_ring_levels(const struct bpv_ring *ring, s64 *start_ns, s64 period_ns, void *levels,
		    u32 room)
{
	s64 newest_ns = bpv_ring_newest_ns(ring);
	s64 from_ns = max(*start_ns, bpv_ring_oldest_ns(ring));
	u32 count = 0;
	u64 index;

	if (from_ns >= newest_ns)
		return 0;
	index = bpv_ring_find(ring, from_ns);
	if (is_long_gap(ring, index, from_ns, period_ns))
		from_ns = bpv_ring_time_ns(ring, index);
	from_ns = round_up_to(from_ns, period_ns);
	*start_ns = from_ns;

	index = bpv_ring_find(ring, from_ns);
	while (count < room && from_ns + period_ns <= newest_ns) {
		s64 level = next_level(ring, &index, from_ns + period_ns);

		memcpy(levels + count++ * sizeof(level), &level, sizeof(level));
		from_ns += period_ns;
		if (level == BPV_LEVEL_GAP && is_long_gap(ring, index, from_ns, period_ns))
			break;
	}
	return count;
}
