// SPDX-License-Identifier: GPL-2.0
#include <linux/math64.h>
#include <linux/minmax.h>
#include <linux/time64.h>

#include "timeline.h"

/*
 * Where stamps jitter, a gap is a hole of many intervals. Shorter holes keep their place in time,
 * and userspace weighs them against the boot's length.
 */
#define HOLE_INTERVALS 5
#define MIN_HOLE_NS (50 * NSEC_PER_MSEC)

/* Where scans are counted, a gap is a shortfall of more than their bursts can explain. */
#define SHORTFALL_BURSTS 2
#define MIN_SHORTFALL_NS (20 * NSEC_PER_MSEC)
#define ASSUMED_BURST_NS (125 * NSEC_PER_MSEC)
#define MIN_BURSTS 4

/* Intervals are alike within 1/4096, plus the rounding of two stamps. */
#define ALIKE_SHIFT 12
#define ALIKE_NS 2
#define EXACTNESS_MAX 32
#define EXACTNESS_NEEDED 8
#define EXACTNESS_PENALTY 4

#define MEASURE_NS NSEC_PER_SEC
#define MEASURE_MIN_SCANS 8
/* A stamp is bunched with the last if it comes within 1/8 of an interval. */
#define BUNCHED_SHIFT 3

void bpv_timeline_expect(struct bpv_timeline *timeline, s64 interval_ns, bool clocked)
{
	*timeline = (struct bpv_timeline){
		.last_ns = timeline->last_ns,
		.clocked = clocked,
		.step_ns = interval_ns,
		.interval_ns = interval_ns,
		.last_longest_ns = S64_MAX,
	};
}

static s64 hole_ns(const struct bpv_timeline *timeline, s64 least_ns)
{
	return max(HOLE_INTERVALS * timeline->interval_ns, least_ns);
}

static bool is_exact(const struct bpv_timeline *timeline)
{
	return timeline->clocked && timeline->exactness >= EXACTNESS_NEEDED && timeline->step_ns;
}

static void mark_gap(struct bpv_timeline *timeline, struct bpv_block *block, s64 resumed_ns)
{
	s64 interval_ns = is_exact(timeline) ? timeline->step_ns : timeline->interval_ns;
	u64 steps = DIV64_U64_ROUND_CLOSEST(resumed_ns - timeline->last_ns, interval_ns);

	block->after_gap = true;
	block->lost_scans = timeline->last_ns && steps ? steps - 1 : 0;
}

static void append(struct bpv_timeline *timeline, struct bpv_block *block, s64 time_ns)
{
	timeline->last_ns = time_ns;
	block->times_ns[block->count++] = time_ns & ~1LL;
}

static bool is_gap(const struct bpv_timeline *timeline, const struct bpv_scan *scan, s64 step_ns)
{
	if (scan->after_gap || step_ns > hole_ns(timeline, MIN_HOLE_NS))
		return true;
	return is_exact(timeline) && 2 * step_ns > 3 * timeline->step_ns;
}

/* Takes the scans that keep the last step, as nearly all from a sample clock do. */
static void take_alike(struct bpv_timeline *timeline, const struct bpv_fifo *fifo,
		       unsigned int limit, struct bpv_block *block)
{
	const struct bpv_scan *scan = bpv_fifo_peek(fifo, block->count);
	s64 slack_ns = ALIKE_NS + (timeline->step_ns >> ALIKE_SHIFT);
	s64 least_ns = max(timeline->step_ns - slack_ns, 0LL), last_ns = timeline->last_ns;
	size_t count = block->count, stride = fifo->stride;

	for (; count < limit; scan = (const void *)scan + stride) {
		s64 time_ns = scan->time_ns;

		if ((u64)(time_ns - last_ns - least_ns) > 2 * slack_ns || scan->after_gap)
			break;
		block->times_ns[count++] = time_ns & ~1LL;
		last_ns = time_ns;
	}
	timeline->exactness = min_t(int, timeline->exactness + count - block->count, EXACTNESS_MAX);
	timeline->last_ns = last_ns;
	block->count = count;
}

static void take_stamped(struct bpv_timeline *timeline, const struct bpv_fifo *fifo,
			 unsigned int limit, struct bpv_block *block)
{
	take_alike(timeline, fifo, limit, block);
	while (block->count < limit) {
		const struct bpv_scan *scan = bpv_fifo_peek(fifo, block->count);
		s64 time_ns = max_t(s64, scan->time_ns, timeline->last_ns);
		s64 step_ns = time_ns - timeline->last_ns;

		if (!is_gap(timeline, scan, step_ns))
			timeline->step_ns = step_ns;
		else if (!block->count)
			mark_gap(timeline, block, time_ns);
		else
			return;
		timeline->exactness = max(timeline->exactness - EXACTNESS_PENALTY, 0);
		append(timeline, block, time_ns);
		take_alike(timeline, fifo, limit, block);
	}
}

static s64 usual_burst_ns(const struct bpv_timeline *timeline)
{
	const struct bpv_measurement *now = &timeline->measuring;

	if (timeline->measurements)
		return timeline->burst_ns;
	return now->count - now->bunched >= MIN_BURSTS ? now->longest_ns : ASSUMED_BURST_NS;
}

/* Spreads all that has come without a break between the last time given and its arrival. */
static void pace(struct bpv_timeline *timeline, const struct bpv_fifo *fifo, unsigned int available,
		 struct bpv_block *block)
{
	s64 longest_ns = hole_ns(timeline, SHORTFALL_BURSTS * usual_burst_ns(timeline) +
					   MIN_SHORTFALL_NS);
	s64 arrival_ns = bpv_fifo_peek(fifo, 0)->time_ns;
	unsigned int count;
	s64 begun_ns;

	for (count = 1; count < available; count++) {
		const struct bpv_scan *scan = bpv_fifo_peek(fifo, count);

		if (scan->after_gap || (s64)scan->time_ns - arrival_ns > longest_ns)
			break;
		arrival_ns = scan->time_ns;
	}

	begun_ns = max(arrival_ns - count * timeline->interval_ns, timeline->last_ns);
	timeline->exactness = 0;
	timeline->anchoring = !timeline->last_ns;
	if (bpv_fifo_peek(fifo, 0)->after_gap || begun_ns - timeline->last_ns > longest_ns) {
		mark_gap(timeline, block, begun_ns + timeline->interval_ns);
		timeline->last_ns = begun_ns;
	}
	timeline->step_ns = div_u64(max(arrival_ns - timeline->last_ns, 0LL), count);
	timeline->paced = count;
}

static void take_counted(struct bpv_timeline *timeline, const struct bpv_fifo *fifo,
			 unsigned int available, unsigned int limit, struct bpv_block *block)
{
	if (!timeline->paced)
		pace(timeline, fifo, available, block);
	block->undated = timeline->anchoring;
	for (; timeline->paced && block->count < limit; timeline->paced--)
		append(timeline, block, timeline->last_ns + timeline->step_ns);
}

static void conclude(struct bpv_timeline *timeline)
{
	struct bpv_measurement *now = &timeline->measuring;
	/* If most steps were gaps, the rate is far lower than expected. */
	bool slow = now->gaps > now->count / 2;
	s64 interval_ns = slow ? div_u64(now->sum_ns + now->gaps_ns, now->count) :
				 div_u64(now->sum_ns, now->count - now->gaps);

	/* If it is far higher, every stamp looked bunched. */
	timeline->bursty = now->bunched > now->count / 2 &&
			   interval_ns > timeline->interval_ns >> (BUNCHED_SHIFT - 1);
	timeline->interval_ns = max(interval_ns, 1LL);
	/* One long wait is no reason to expect more. */
	timeline->burst_ns = min(now->longest_ns, timeline->last_longest_ns);
	timeline->last_longest_ns = now->longest_ns;
	timeline->measurements++;
	*now = (struct bpv_measurement){ .last_stamp_ns = now->last_stamp_ns };
}

static s64 next_step_ns(struct bpv_measurement *now, const struct bpv_scan *scan)
{
	s64 step_ns = max_t(s64, (s64)scan->time_ns - now->last_stamp_ns, 0);

	now->longest_ns = max(now->longest_ns, step_ns);
	now->last_stamp_ns = scan->time_ns;
	return step_ns;
}

static void measure(struct bpv_timeline *timeline, const struct bpv_fifo *fifo,
		    const struct bpv_block *block)
{
	const struct bpv_scan *scan = bpv_fifo_peek(fifo, 0);
	const struct bpv_scan *end = (const void *)scan + block->count * fifo->stride;
	s64 bunched_ns = timeline->interval_ns >> BUNCHED_SHIFT;
	struct bpv_measurement now = timeline->measuring;

	now.last_stamp_ns = now.last_stamp_ns ?: scan->time_ns;
	if (block->after_gap) {
		s64 step_ns = next_step_ns(&now, scan);

		now.gaps++;
		now.gaps_ns += min(step_ns, hole_ns(timeline, MEASURE_NS / MEASURE_MIN_SCANS));
		scan = (const void *)scan + fifo->stride;
	}
	for (; scan < end; scan = (const void *)scan + fifo->stride) {
		s64 step_ns = next_step_ns(&now, scan);

		now.sum_ns += step_ns;
		now.bunched += step_ns <= bunched_ns;
	}
	now.count += block->count;

	timeline->measuring = now;
	if (now.sum_ns + now.gaps_ns >= MEASURE_NS && now.count >= MEASURE_MIN_SCANS)
		conclude(timeline);
}

void bpv_timeline_take(struct bpv_timeline *timeline, const struct bpv_fifo *fifo,
		       unsigned int available, struct bpv_block *block)
{
	unsigned int limit = min3(available, bpv_fifo_until_wrap(fifo, fifo->read),
				  (u32)BPV_BLOCK_SCANS);
	const struct bpv_scan *first = bpv_fifo_peek(fifo, 0);

	block->data = first->data;
	block->stride = fifo->stride;
	block->count = 0;
	block->after_gap = false;
	block->undated = false;
	block->time_source = first->time_source;
	if (timeline->bursty || timeline->paced)
		block->time_source = BPV_TIME_COUNTED;

	if (block->time_source == BPV_TIME_COUNTED)
		take_counted(timeline, fifo, available, limit, block);
	else
		take_stamped(timeline, fifo, limit, block);
	measure(timeline, fifo, block);
}
