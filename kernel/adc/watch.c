// SPDX-License-Identifier: GPL-2.0
#include <compat/cleanup.h>
#include <linux/log2.h>
#include <linux/math64.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "capture/memory.h"
#include "notice.h"
#include "watch.h"

#define DEFAULT_LENGTH_US (10 * USEC_PER_SEC)
#define DEFAULT_LEAD_US (500 * USEC_PER_MSEC)
#define DEFAULT_BUDGET_WINDOWS 2
#define MIN_DEFAULT_BUDGET_BYTES SZ_4M
/* Unless told otherwise, an ADC above 25 kS/s is averaged. */
#define DEFAULT_MIN_INTERVAL_NS 40000
#define MAX_RING_SAMPLES SZ_16M

struct bpv_watch *bpv_watch_new(const char *name)
{
	struct bpv_watch *watch = kzalloc(sizeof(*watch), GFP_KERNEL);

	if (!watch)
		return NULL;
	strscpy(watch->name, name, sizeof(watch->name));
	watch->sizes.length_us = DEFAULT_LENGTH_US;
	watch->sizes.lead_us = DEFAULT_LEAD_US;
	watch->state = BPV_STATE_STOPPED;
	mutex_init(&watch->lock);
	bpv_finder_init(&watch->finder);
	return watch;
}

void bpv_watch_free(struct bpv_watch *watch)
{
	bpv_finder_destroy(&watch->finder);
	bpv_ring_free(&watch->reduction.samples);
	bpv_memory_reserve(&watch->reserved_bytes, 0);
	mutex_destroy(&watch->lock);
	kfree(watch);
}

static int reserve(struct bpv_watch *watch, u64 ring_samples, u32 span, u64 budget_bytes)
{
	u64 queue_bytes = max(budget_bytes, watch->finder.queue.bytes);

	return bpv_memory_reserve(&watch->reserved_bytes,
				  ring_samples * BPV_RING_SAMPLE_BYTES + span + queue_bytes);
}

/* Gives back what the watch can no longer come to use. */
static void trim_reservation(struct bpv_watch *watch)
{
	const struct bpv_finder *finder = &watch->finder;

	reserve(watch, finder->ring.size + watch->reduction.samples.size, finder->edge.span,
		finder->queue.budget_bytes);
}

static u64 samples_in(u64 time_us, u64 interval_ns)
{
	return DIV64_U64_ROUND_UP(time_us * NSEC_PER_USEC, interval_ns);
}

/* Call it before the finder's average changes to @average. */
static void set_reduction(struct bpv_watch *watch, const struct bpv_sizes *sizes, u32 average,
			  u64 scan_interval_ns)
{
	struct bpv_reduction *reduction = &watch->reduction;
	struct bpv_finder *finder = &watch->finder;
	bool changed = sizes->level_hz != watch->sizes.level_hz || sizes->mains != watch->sizes.mains;
	struct bpv_format format = watch->format;

	if (changed) {
		bpv_reduction_init(reduction, sizes->level_hz, sizes->mains, &format);
		bpv_finder_change_format(finder, &format);
	}
	bpv_reduction_set_interval(reduction, scan_interval_ns * average);
	if (!changed)
		return;
	if (!sizes->level_hz ||
	    bpv_reduction_fits(sizes->level_hz, scan_interval_ns * max(finder->model.average, average))) {
		bpv_reduction_take_over(reduction, finder,
					watch->sizes.level_hz ? &reduction->samples : &finder->ring,
					finder->model.average, average);
	} else {
		bpv_ring_clear(&finder->ring);
		watch->gap = true;
	}
}

static u32 unreduced_size(const struct bpv_sizes *sizes, u64 interval_ns)
{
	if (!sizes->level_hz)
		return 0;
	return roundup_pow_of_two(samples_in(BPV_UNREDUCED_US, interval_ns) + BPV_BLOCK_SCANS);
}

int bpv_watch_resize(struct bpv_watch *watch, const struct bpv_sizes *sizes, u64 scan_interval_ns,
		     struct netlink_ext_ack *extack)
{
	/* A mean of mains over more than that would flatten a rectifier's pulses. */
	u32 average = watch->input.average && !sizes->level_hz ? watch->input.average :
		      DIV64_U64_ROUND_UP(DEFAULT_MIN_INTERVAL_NS, scan_interval_ns);
	u64 interval_ns = sizes->level_hz ? NSEC_PER_SEC / sizes->level_hz :
					    scan_interval_ns * average;
	u32 span = bpv_finder_span(interval_ns);
	u64 lead = samples_in(sizes->lead_us, interval_ns);
	u64 window_bytes = bpv_window_bytes(lead + samples_in(sizes->length_us, interval_ns) + 1);
	u64 budget_bytes = sizes->budget_bytes ?: max_t(u64, DEFAULT_BUDGET_WINDOWS * window_bytes,
							MIN_DEFAULT_BUDGET_BYTES);
	u64 ring_size = max(samples_in((u64)watch->input.history_ms * USEC_PER_MSEC, interval_ns),
			    lead + span) + BPV_BLOCK_SCANS;
	u32 samples_size = unreduced_size(sizes, scan_interval_ns * average);
	struct bpv_ring *samples = &watch->reduction.samples;
	struct bpv_finder *finder = &watch->finder;
	int err;

	if (sizes->level_hz && !bpv_reduction_fits(sizes->level_hz, scan_interval_ns * average)) {
		NL_SET_ERR_MSG(extack, "the ADC is too slow for levels at that rate");
		return -EINVAL;
	}
	if (budget_bytes < window_bytes) {
		NL_SET_ERR_MSG(extack, "the budget does not hold one window");
		return -EINVAL;
	}
	if (ring_size > MAX_RING_SAMPLES || budget_bytes > U32_MAX) {
		NL_SET_ERR_MSG(extack, "the history or the window has too many samples: average more");
		return -E2BIG;
	}

	guard(mutex)(&watch->lock);
	ring_size = max_t(u32, roundup_pow_of_two(ring_size), finder->ring.size);
	err = reserve(watch, ring_size + max(samples_size, samples->size), span, budget_bytes) ?:
	      bpv_ring_grow(&finder->ring, ring_size) ?: bpv_ring_grow(samples, samples_size) ?:
	      bpv_finder_set_interval(finder, interval_ns);
	if (!err) {
		set_reduction(watch, sizes, average, scan_interval_ns);
		if (average != finder->model.average)
			bpv_mean_init(&watch->mean, average);
		finder->model.average = average;
		finder->lead_us = sizes->lead_us;
		finder->queue.budget_bytes = budget_bytes;
		bpv_finder_set_length(finder, sizes->length_us);
		watch->sizes = *sizes;
		watch->scan_interval_ns = scan_interval_ns;
	}
	if (!watch->sizes.level_hz)
		bpv_ring_free(samples);
	trim_reservation(watch);
	return err;
}

void bpv_watch_bind(struct bpv_watch *watch, const struct bpv_channel *channel, bool same_input)
{
	struct bpv_format format = channel->format;

	format.gain = watch->input.gain;
	format.shunt_uohm = watch->input.shunt_uohm;
	watch->channel = *channel;

	guard(mutex)(&watch->lock);
	watch->format = format;
	bpv_reduction_init(&watch->reduction, watch->sizes.level_hz, watch->sizes.mains, &format);
	if (!same_input || memcmp(&format, &watch->finder.model.format, sizeof(format)))
		bpv_finder_set_threshold(&watch->finder, NULL);
	watch->finder.model.format = format;
	watch->flowing = false;
}

void bpv_watch_set_state(struct bpv_watch *watch, enum bpv_state state)
{
	struct bpv_finder *finder = &watch->finder;

	guard(mutex)(&watch->lock);
	if (state != watch->state)
		finder->changes |= BPV_CHANGE_STATE;
	else if (state < BPV_STATE_STOPPED)
		return;
	watch->state = state;
	if (state == BPV_STATE_RUNNING)
		return;

	bpv_finder_interrupt(finder,
			     state == BPV_STATE_RESCALED ? BPV_END_RESCALED : BPV_END_NO_SAMPLES);
	if (state >= BPV_STATE_STOPPED) {
		bpv_finder_forget(finder);
		bpv_ring_free(&watch->reduction.samples);
		finder->queue.budget_bytes = 0;
		trim_reservation(watch);
	}
}

static s64 middle_ns(s64 first_ns, s64 last_ns)
{
	return (first_ns + last_ns) >> 1 & ~(s64)BPV_RING_GAP;
}

/* Dates each mean that @block completes by its middle. Call it before decoding the block. */
static const s64 *date_means(struct bpv_watch *watch, const struct bpv_block *block, s64 *times_ns)
{
	s64 first_ns = watch->mean.count ? watch->mean_first_ns : block->times_ns[0];
	size_t factor = watch->mean.factor, count = block->count, next;
	s64 *mean_ns = times_ns;

	if (factor == 1)
		return block->times_ns;
	for (next = factor - watch->mean.count; next < count; next += factor) {
		*mean_ns++ = middle_ns(first_ns, block->times_ns[next - 1]);
		first_ns = block->times_ns[next];
	}
	if (next == count)
		*mean_ns = middle_ns(first_ns, block->times_ns[next - 1]);
	watch->mean_first_ns = first_ns;
	return times_ns;
}

void bpv_watch_take(struct bpv_watch *watch, const struct bpv_block *block,
		    struct bpv_scratch *scratch)
{
	const struct bpv_channel *channel = &watch->channel;
	struct bpv_finder *finder = &watch->finder;
	const s64 *times_ns;
	u32 count;

	guard(mutex)(&watch->lock);
	if (block->undated || !channel->decoder || !finder->ring.size || !finder->edge.history)
		return;

	if (block->after_gap && watch->flowing) {
		watch->gaps++;
		watch->lost_samples += block->lost_scans;
	}
	if (block->after_gap || !watch->flowing) {
		bpv_mean_init(&watch->mean, finder->model.average);
		watch->gap = true;
	}
	watch->flowing = true;
	watch->samples += block->count;
	finder->model.time_source = block->time_source;
	if (finder->queue.open)
		finder->queue.open->time_source = max(finder->queue.open->time_source,
						      block->time_source);

	times_ns = date_means(watch, block, scratch->times_ns);
	count = bpv_decode(channel->decoder, &watch->mean, block->data + channel->offset,
			   block->stride, block->count, scratch->values);
	if (!count)
		return;
	bpv_reduction_put(&watch->reduction, finder, scratch->values, times_ns, count, watch->gap);
	watch->gap = false;
}

enum bpv_window_state bpv_watch_window_state(struct bpv_watch *watch)
{
	guard(mutex)(&watch->lock);
	if (!watch->finder.queue.open)
		return BPV_WINDOW_NONE;
	return watch->finder.queue.open->has_gap ? BPV_WINDOW_SPOILT : BPV_WINDOW_WHOLE;
}

bool bpv_watch_is_calm(struct bpv_watch *watch)
{
	guard(mutex)(&watch->lock);
	return watch->finder.power == BPV_POWER_ON && !watch->finder.queue.open;
}

bool bpv_watch_acknowledge(struct bpv_watch *watch, struct bpv_window *window)
{
	guard(mutex)(&watch->lock);
	if (window->end == BPV_END_OPEN)
		return false;
	bpv_queue_acknowledge(&watch->finder.queue, window);
	trim_reservation(watch);
	return true;
}

void bpv_watch_count_reset(struct bpv_watch *watch)
{
	guard(mutex)(&watch->lock);
	watch->resets++;
	watch->finder.changes |= BPV_CHANGE_STATE;
}

void bpv_watch_announce(struct bpv_watch *watch)
{
	/* A change that this misses goes out with the tap's next drain. */
	if (!data_race(watch->finder.changes))
		return;

	guard(mutex)(&watch->lock);
	/* A notice that cannot be allocated goes out with the next. */
	if (watch->finder.changes && !bpv_notice_send(watch->name, watch->finder.changes))
		watch->finder.changes = 0;
}
