// SPDX-License-Identifier: GPL-2.0
#include <linux/log2.h>
#include <linux/math64.h>
#include <linux/sched.h>

#include "reduction.h"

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
		.samples = reduction->samples,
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
	if (!reduction->level_hz) {
		bpv_finder_put(finder, values, times_ns, count, after_gap);
		return;
	}
	/* It has no room while a watch that could not be sized is being detached. */
	if (reduction->samples.size)
		bpv_ring_put(&reduction->samples, values, times_ns, count, after_gap);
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
			     const struct bpv_ring *from, u32 old_average, u32 average)
{
	u64 index = bpv_ring_find(from, bpv_ring_newest_ns(from) -
					(s64)BPV_UNREDUCED_US * NSEC_PER_USEC);
	u32 scans = 0, count = 0;
	u64 end = from->end;
	bool gap = true;
	s64 sum = 0;

	/* What is put in the same ring is no more, and goes to the other half. */
	index = max(index, end - min_t(u64, end, from->size / 2));
	bpv_ring_clear(&finder->ring);
	bpv_ring_clear(&reduction->samples);
	for (; index < end; index++) {
		s64 time_ns = bpv_ring_time_ns(from, index);
		s32 mean;

		gap |= bpv_ring_after_gap(from, index);
		sum += from->values[bpv_ring_slot(from, index)];
		count++;
		scans += old_average;
		if (scans < average)
			continue;
		for (mean = div_s64(sum, count); scans >= average; scans -= average) {
			s32 value = mean;

			bpv_reduction_put(reduction, finder, &value, &time_ns, 1, gap);
			gap = false;
		}
		sum = 0;
		count = 0;
		cond_resched();
	}
}
