// SPDX-License-Identifier: GPL-2.0
#include <linux/log2.h>
#include <linux/math64.h>
#include <linux/sched.h>

#include "reduction.h"

/* Enough for the verifier to see that a boot has begun, and to ask for levels. */
#define TAKE_OVER_NS (5LL * NSEC_PER_SEC)

static s32 scale(s64 value, int shift)
{
	return clamp_t(s64, shift < 0 ? value >> -shift : value * (1 << shift), S32_MIN, S32_MAX);
}

static s32 to_reducer(const struct bpv_reduction *reduction, s32 sample)
{
	return clamp(scale((s64)sample - reduction->centre, reduction->shift), -BPV_REDUCE_LIMIT,
		     BPV_REDUCE_LIMIT);
}

static struct bpv_ratio magnitude(struct bpv_ratio ratio)
{
	return (struct bpv_ratio){ abs(ratio.numerator), abs(ratio.denominator) };
}

/* An RMS has neither sign nor offset, and keeps the reducer's finer steps. */
static void describe_rms(const struct bpv_reduction *reduction, struct bpv_format *format)
{
	int shift = format->shift - reduction->shift;

	/* Without a scale, only the limits give the samples a size. */
	if (format->quantity == BPV_QUANTITY_OTHER)
		shift = 0;
	format->scale = magnitude(format->scale);
	format->scale.denominator <<= max(-shift, 0);
	format->shift = max(shift, 0);
	format->gain = magnitude(format->gain);
	format->offset = (struct bpv_ratio){ 0, 1 };
	format->bias = 0;
	if (format->lowest < format->highest) {
		format->lowest = -reduction->clipped_level;
		format->highest = reduction->clipped_level;
	}
}

void bpv_reduction_init(struct bpv_reduction *reduction, u32 level_hz, bool mains,
			struct bpv_format *format)
{
	s64 range = (s64)format->highest - format->lowest;
	struct bpv_reducer *reducer = &reduction->reducer;

	*reduction = (struct bpv_reduction){
		.level_hz = level_hz,
		.clipped_level = BPV_REDUCE_LIMIT,
		.reducer.step = U32_MAX, /* until the interval is known */
		.reducer.mains = mains,
		.reducer.clip_low = -BPV_REDUCE_LIMIT,
		.reducer.clip_high = BPV_REDUCE_LIMIT,
	};
	if (range > 0) {
		reduction->centre = format->lowest + (range + 1) / 2;
		reduction->shift = ilog2(BPV_REDUCE_LIMIT) - ilog2(range);
		reduction->clipped_level =
			scale((s64)format->highest + format->bias + 1, reduction->shift) - 1;
		reducer->clip_low = to_reducer(reduction, format->lowest);
		reducer->clip_high = to_reducer(reduction, format->highest);
	}
	if (mains)
		describe_rms(reduction, format);
}

bool bpv_reduction_fits(u32 level_hz, u64 interval_ns)
{
	u64 per_sample_ns = interval_ns * level_hz;

	return per_sample_ns >= NSEC_PER_SEC / BPV_REDUCE_MAX_SAMPLES &&
	       per_sample_ns <= NSEC_PER_SEC / 3 * 2;
}

void bpv_reduction_set_interval(struct bpv_reduction *reduction, u64 interval_ns)
{
	reduction->reducer.step = div_u64(interval_ns * reduction->level_hz << 32, NSEC_PER_SEC);
}

static s32 to_sample(const struct bpv_reduction *reduction, s32 level)
{
	if (reduction->reducer.mains)
		return level == BPV_REDUCE_CLIPPED ? reduction->clipped_level : level;
	if (reduction->shift > 0)
		level += 1 << (reduction->shift - 1);
	return reduction->centre + scale(level, -reduction->shift);
}

void bpv_reduction_put(struct bpv_reduction *reduction, struct bpv_finder *finder, s32 *values,
		       const s64 *times_ns, u32 count, bool after_gap)
{
	if (after_gap) {
		bpv_reducer_restart(&reduction->reducer, 0);
		reduction->gap = true;
	}
	for (u32 i = 0; i < count; i++)
		values[i] = to_reducer(reduction, values[i]);

	for (u32 done = 0; done < count;) {
		s64 time_ns;
		s32 level;

		done += bpv_reduce(&reduction->reducer, values + done, count - done, &level);
		if (level == BPV_REDUCE_NO_LEVEL)
			continue;
		level = to_sample(reduction, level);
		time_ns = (times_ns[done - 1] - finder->model.interval_ns) & ~(s64)BPV_RING_GAP;
		bpv_finder_put(finder, &level, &time_ns, 1, reduction->gap);
		reduction->gap = false;
	}
}

void bpv_reduction_take_over(struct bpv_reduction *reduction, struct bpv_finder *finder,
			     u32 old_average, u32 average)
{
	struct bpv_ring *ring = &finder->ring;
	u64 index = bpv_ring_find(ring, bpv_ring_newest_ns(ring) - TAKE_OVER_NS), end = ring->end;
	bool gap = true;
	u32 scans = 0;

	/* The levels, which are fewer, are written to the other half. */
	index = max(index, end - min_t(u64, end, ring->size / 2));
	bpv_ring_clear(ring);
	for (; index < end; index++) {
		s64 time_ns = bpv_ring_time_ns(ring, index);

		gap |= bpv_ring_after_gap(ring, index);
		for (scans += old_average; scans >= average; scans -= average) {
			s32 value = ring->values[bpv_ring_slot(ring, index)];

			bpv_reduction_put(reduction, finder, &value, &time_ns, 1, gap);
			gap = false;
		}
		cond_resched();
	}
}
