// SPDX-License-Identifier: GPL-2.0
#include <linux/math64.h>
#include <linux/slab.h>
#include <linux/timekeeping.h>

#include "finder.h"

/* Without a drop between them, edges this near are one boot, seen with two thresholds. */
#define SAME_BOOT_NS (250 * NSEC_PER_MSEC)
/* With new settings these many spans are scanned again, so that no edge falls between. */
#define RESCAN_SPANS 2

void bpv_finder_init(struct bpv_finder *finder)
{
	bpv_queue_init(&finder->queue);
	finder->dropped = true;
}

void bpv_finder_destroy(struct bpv_finder *finder)
{
	bpv_queue_destroy(&finder->queue);
	bpv_ring_free(&finder->ring);
	kvfree(finder->edge.history);
}

static void fill(struct bpv_finder *finder, u64 end)
{
	if (!finder->queue.open)
		return;
	bpv_queue_fill(&finder->queue, &finder->ring, end);
	if (!finder->queue.open)
		finder->changes |= BPV_CHANGE_QUEUED;
}

/* Ends the open window at @end, unless that is before its edge. */
static void close_window(struct bpv_finder *finder, u64 end, enum bpv_end reason)
{
	struct bpv_window *window;

	fill(finder, end);
	window = finder->queue.open;
	if (!window || end < window->first + window->edge)
		return;
	bpv_queue_close(&finder->queue, end, reason);
	finder->changes |= BPV_CHANGE_QUEUED;
}

static struct bpv_window *open_window(struct bpv_finder *finder, u64 edge)
{
	const struct bpv_ring *ring = &finder->ring;
	struct bpv_window model = finder->model, *window;
	s64 from_ns;

	close_window(finder, edge, BPV_END_REBOOTED);

	model.edge_ns = bpv_ring_time_ns(ring, edge);
	model.edge_unix_us = ktime_to_us(ktime_get_real() - ktime_get_boottime() + model.edge_ns);
	from_ns = model.edge_ns - (s64)finder->lead_us * NSEC_PER_USEC - model.interval_ns / 2;
	/* The lead is to show the off level, and not the last boot. */
	if (finder->power == BPV_POWER_OFF && finder->power_since_ns < model.edge_ns &&
	    finder->last_boot_ns)
		from_ns = max(from_ns, finder->power_since_ns);
	model.first = min(bpv_ring_find(ring, from_ns), edge);
	model.edge = edge - model.first;
	model.start_ns = bpv_ring_time_ns(ring, model.first);

	finder->last_boot_ns = model.edge_ns;
	finder->dropped = false;
	window = bpv_queue_open(&finder->queue, &model,
				model.edge + div64_u64((u64)model.length_us * NSEC_PER_USEC,
						       model.interval_ns));
	finder->changes |= window ? BPV_CHANGE_OPENED : BPV_CHANGE_LOST;
	return window;
}

static bool is_known_boot(const struct bpv_finder *finder, u64 edge)
{
	return bpv_ring_time_ns(&finder->ring, edge) <=
	       finder->last_boot_ns + (finder->dropped ? 0 : SAME_BOOT_NS);
}

static void set_power(struct bpv_finder *finder, enum bpv_power power, u64 index)
{
	s64 time_ns = bpv_ring_time_ns(&finder->ring, index);

	if (power == BPV_POWER_OFF && time_ns > finder->last_boot_ns)
		finder->dropped = true;
	if (power == finder->power)
		return;
	finder->power = power;
	finder->power_since_ns = time_ns;
	finder->changes |= BPV_CHANGE_POWER;
}

static void begin_watching(struct bpv_finder *finder, u64 index)
{
	if (finder->watching_since_ns)
		return;
	finder->watching_since_ns = max(bpv_ring_time_ns(&finder->ring, index),
					finder->blind_since_ns);
	finder->changes |= BPV_CHANGE_STATE;
}

static void end_watching(struct bpv_finder *finder, s64 time_ns)
{
	if (!finder->watching_since_ns || time_ns < finder->watching_since_ns)
		return;
	finder->watching_since_ns = 0;
	finder->blind_since_ns = time_ns;
	finder->changes |= BPV_CHANGE_STATE;
}

static void handle(struct bpv_finder *finder, enum bpv_edge_event event)
{
	bool found = event == BPV_EDGE_FOUND_ON || event == BPV_EDGE_FOUND_OFF;
	bool on = event == BPV_EDGE_FOUND_ON || event == BPV_EDGE_RISE;
	u64 at = found ? finder->restarted : finder->scanned - 1 - bpv_edge_delay(&finder->edge);
	bool in_gap = found && finder->restarted_by_gap;

	at = max(at, finder->ring.first);
	if (found)
		begin_watching(finder, at);

	if (event == BPV_EDGE_RISE || (on && in_gap && finder->power == BPV_POWER_OFF)) {
		if (!is_known_boot(finder, at))
			open_window(finder, at);
	} else if (event == BPV_EDGE_DROP || (!on && in_gap)) {
		/* One sample from after a gap keeps the gap in the window. */
		close_window(finder, at + in_gap, BPV_END_POWER_LOST);
	}
	set_power(finder, on ? BPV_POWER_ON : BPV_POWER_OFF, at);
}

static void scan_to(struct bpv_finder *finder, u64 end)
{
	const struct bpv_ring *ring = &finder->ring;

	while (finder->has_threshold && finder->scanned < end) {
		enum bpv_edge_event event;

		finder->scanned += bpv_edge_scan(&finder->edge,
						 ring->values + bpv_ring_slot(ring, finder->scanned),
						 bpv_ring_run(ring, finder->scanned, end), &event);
		if (event)
			handle(finder, event);
	}
	finder->scanned = end;
	fill(finder, end);
}

static void restart_edge(struct bpv_finder *finder, u64 index, bool by_gap)
{
	bpv_edge_restart(&finder->edge);
	finder->scanned = index;
	finder->restarted = index;
	finder->restarted_by_gap = by_gap;
}

/* The next sample to scan comes after a gap. One that is too short to hide an edge is passed. */
static void cross_gap(struct bpv_finder *finder)
{
	const struct bpv_ring *ring = &finder->ring;
	s64 before_ns, gap_ns;

	if (finder->scanned == ring->first) {
		restart_edge(finder, finder->scanned, true);
		return;
	}
	before_ns = bpv_ring_time_ns(ring, finder->scanned - 1);
	gap_ns = bpv_ring_time_ns(ring, finder->scanned) - before_ns - finder->model.interval_ns;
	if (gap_ns > BPV_EDGE_BLIND_MS * NSEC_PER_MSEC)
		end_watching(finder, before_ns);
	else if (gap_ns <= (s64)(bpv_edge_delay(&finder->edge) * finder->model.interval_ns))
		return;
	restart_edge(finder, finder->scanned, true);
}

void bpv_finder_put(struct bpv_finder *finder, const s32 *values, const s64 *times_ns, u32 count,
		    bool after_gap)
{
	bpv_ring_put(&finder->ring, values, times_ns, count, after_gap);
	if (after_gap) {
		finder->changes |= BPV_CHANGE_GAP;
		cross_gap(finder);
	}
	scan_to(finder, finder->ring.end);
}

static void rescan_from(struct bpv_finder *finder, u64 index)
{
	const struct bpv_ring *ring = &finder->ring;
	/* A boot that began in a gap, and is not yet known, must still be found. */
	bool unsettled = finder->edge.state == BPV_EDGE_UNKNOWN && finder->restarted_by_gap &&
			 finder->restarted == index;

	restart_edge(finder, index, unsettled);
	while (++index < ring->end) {
		if (bpv_ring_after_gap(ring, index)) {
			scan_to(finder, index);
			cross_gap(finder);
		}
	}
	scan_to(finder, ring->end);
}

static void rescan_recent(struct bpv_finder *finder)
{
	const struct bpv_ring *ring = &finder->ring;
	u64 from = ring->end - min_t(u64, ring->end - ring->first, RESCAN_SPANS * finder->edge.span);

	if (!finder->has_threshold || !finder->edge.history)
		return;
	bpv_edge_set_levels(&finder->edge, finder->threshold.on, finder->threshold.off,
			    finder->threshold.inverted);
	rescan_from(finder, finder->restarted_by_gap ? max(from, finder->restarted) : from);
}

u32 bpv_finder_span(u64 interval_ns)
{
	return bpv_edge_span(DIV64_U64_ROUND_CLOSEST(NSEC_PER_SEC, interval_ns));
}

int bpv_finder_set_interval(struct bpv_finder *finder, u64 interval_ns)
{
	u32 span = bpv_finder_span(interval_ns);
	bool resized = span != finder->edge.span;

	if (resized) {
		u8 *history = kvmalloc(span, GFP_KERNEL | __GFP_NOWARN);

		if (!history)
			return -ENOMEM;
		kvfree(finder->edge.history);
		bpv_edge_init(&finder->edge, history, span);
	}
	finder->model.interval_ns = interval_ns;
	if (resized)
		rescan_recent(finder);
	return 0;
}

static void forget_power(struct bpv_finder *finder)
{
	end_watching(finder, bpv_ring_newest_ns(&finder->ring));
	if (finder->power != BPV_POWER_UNKNOWN)
		finder->changes |= BPV_CHANGE_POWER;
	finder->power = BPV_POWER_UNKNOWN;
	finder->power_since_ns = 0;
}

void bpv_finder_set_threshold(struct bpv_finder *finder, const struct bpv_threshold *threshold)
{
	if (!threshold) {
		finder->has_threshold = false;
		forget_power(finder);
	} else if (!finder->has_threshold ||
		   memcmp(threshold, &finder->threshold, sizeof(*threshold))) {
		finder->has_threshold = true;
		finder->threshold = *threshold;
		rescan_recent(finder);
	}
}

void bpv_finder_set_length(struct bpv_finder *finder, u32 length_us)
{
	finder->model.length_us = length_us;
	if (!finder->queue.open)
		return;
	bpv_queue_set_length(&finder->queue, length_us);
	if (!finder->queue.open)
		finder->changes |= BPV_CHANGE_QUEUED;
}

void bpv_finder_interrupt(struct bpv_finder *finder, enum bpv_end reason)
{
	close_window(finder, finder->ring.end, reason);
	end_watching(finder, bpv_ring_newest_ns(&finder->ring));
	if (finder->edge.history)
		restart_edge(finder, finder->ring.end, true);
}

void bpv_finder_forget(struct bpv_finder *finder)
{
	forget_power(finder);
	bpv_ring_free(&finder->ring);
}

void bpv_finder_change_format(struct bpv_finder *finder, const struct bpv_format *format)
{
	bpv_finder_interrupt(finder, BPV_END_RESCALED);
	bpv_finder_set_threshold(finder, NULL);
	finder->model.format = *format;
	finder->last_boot_ns = 0;
	finder->dropped = true;
}

int bpv_finder_open_at(struct bpv_finder *finder, s64 edge_ns, bool warm, u32 skipped_us, u64 *id)
{
	const struct bpv_ring *ring = &finder->ring;
	u64 edge = bpv_ring_find(ring, edge_ns);
	struct bpv_window *window;

	if (edge == ring->end || edge_ns < bpv_ring_oldest_ns(ring))
		return -ERANGE;
	if (is_known_boot(finder, edge))
		return -EEXIST;

	window = open_window(finder, edge);
	if (!window)
		return -ENOSPC;
	window->warm = warm;
	window->skipped_us = skipped_us;
	*id = window->id;
	/* The power may have dropped since. */
	rescan_from(finder, edge);
	return 0;
}
