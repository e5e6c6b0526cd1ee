// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "extract/extractor.h"

#include <math.h>
#include <string.h>

#include "core/vector.h"
#include "capture/edge.h"
#include "extract/start.h"
#include "extract/window.h"
#include "detect/warm/matcher.h"

/* What is kept from before the edge, to show the off level. */
#define LEAD_S 0.5
#define MIN_LEAD 8
/* Bounds the lead and the edge's span at a fast oscilloscope's rates. */
#define MAX_HISTORY (1 << 20)
/* Bounds what is kept for a warm boot's opening. What is older is a gap. */
#define MAX_WARM_HISTORY (1 << 24)
#define MAX_WINDOW 1e15
#define SLICE 2048

/* Places are sample numbers in the recording. */
struct bpv_extractor {
	struct bpv_recording *recording;
	const struct bpv_signal *signal;
	struct bpv_block block; /* what is left of it */
	bool ended;
	struct bpv_extraction extraction;
	GQueue undecided, ready; /* boots that have ended; the first may yet prove false starts */

	struct bpv_edge edge;
	uint8_t *votes;
	uint64_t now; /* the next sample */
	uint64_t off_since, gap_start;
	bool off_before_gap;
	struct bpv_matcher *matcher;

	float *ring; /* the samples before @now, back to the last gap */
	uint64_t ring_size, ring_start;

	struct bpv_window window;
	uint64_t lead, length, factor;
	uint64_t first, last; /* the open window's first sample, and the one after its last */
	uint64_t show_interval, show_at;
};

/* An integer in the order of the floats, since the edge code takes integers. */
static inline int32_t ordered(float value)
{
	int32_t bits;

	value += 0.0f; /* no negative zero */
	memcpy(&bits, &value, sizeof(bits));
	return bits < 0 ? bits ^ INT32_MAX : bits;
}

static BPV_VECTORIZED void order_all(int32_t *restrict keys, const float *restrict values,
				     size_t count)
{
	for (size_t i = 0; i < count; i++)
		keys[i] = ordered(values[i]);
}

struct bpv_extractor *bpv_extractor_new(struct bpv_recording *recording,
					const struct bpv_extraction *extraction)
{
	struct bpv_extractor *extractor = g_new0(struct bpv_extractor, 1);
	const struct bpv_signal *signal = bpv_recording_signal(recording);
	uint32_t span =
		bpv_edge_span(MIN(round(signal->rate_hz), MAX_HISTORY * BPV_EDGE_SPANS_PER_S));
	/* A millionth of a sample is rounding, not a reason for one more. */
	double length = CLAMP(ceil(extraction->window_s * signal->rate_hz - 1e-6), 1, MAX_WINDOW);

	extractor->recording = recording;
	extractor->signal = signal;
	extractor->extraction = *extraction;
	extractor->votes = g_malloc(span);
	bpv_edge_init(&extractor->edge, extractor->votes, span);
	bpv_edge_set_levels(&extractor->edge, ordered(extraction->threshold),
			    ordered(extraction->rearm), extraction->inverted);

	extractor->factor = ceil(length / BPV_MAX_BOOT_SAMPLES);
	extractor->length = ceil(length / extractor->factor) * extractor->factor;
	extractor->lead = CLAMP(LEAD_S * signal->rate_hz, MIN_LEAD, MAX_HISTORY);
	extractor->ring_size = extractor->lead + span;
	extractor->ring = g_new(float, extractor->ring_size);
	return extractor;
}

void bpv_extractor_free(struct bpv_extractor *extractor)
{
	if (!extractor)
		return;
	g_queue_clear_full(&extractor->undecided, (GDestroyNotify)bpv_boot_free);
	g_queue_clear_full(&extractor->ready, (GDestroyNotify)bpv_boot_free);
	bpv_boot_free(extractor->window.boot);
	bpv_matcher_free(extractor->matcher);
	g_free(extractor->ring);
	g_free(extractor->votes);
	g_free(extractor);
}

void bpv_extractor_find_warm(struct bpv_extractor *extractor, const struct bpv_opening *opening)
{
	double rate_hz = extractor->signal->rate_hz;

	extractor->matcher = bpv_matcher_new(opening, rate_hz);
	if (!extractor->matcher)
		return;
	extractor->ring_size +=
		MIN(bpv_opening_delay_s(opening) * rate_hz, MAX_WARM_HISTORY) + SLICE;
	extractor->ring = g_renew(float, extractor->ring, extractor->ring_size);
}

void bpv_extractor_show_open(struct bpv_extractor *extractor, double interval_s)
{
	extractor->show_interval = CLAMP(interval_s * extractor->signal->rate_hz, 1, MAX_WINDOW);
}

static void remember(struct bpv_extractor *extractor, const float *samples, size_t count)
{
	for (size_t done = 0, taken; done < count; done += taken) {
		size_t at = (extractor->now + done) % extractor->ring_size;

		taken = MIN(count - done, extractor->ring_size - at);
		memcpy(extractor->ring + at, samples + done, taken * sizeof(*samples));
	}
}

/* Appends the samples from @place until now to the window. Those no longer held are a gap. */
static void recall(struct bpv_extractor *extractor, uint64_t place)
{
	uint64_t end = MIN(extractor->now, extractor->last);
	uint64_t held = MAX(extractor->ring_start,
			    extractor->now - MIN(extractor->now, extractor->ring_size));

	if (place < held) {
		bpv_window_append(&extractor->window, NULL, MIN(held, end) - place);
		place = held;
	}
	for (uint64_t taken; place < end; place += taken) {
		size_t at = place % extractor->ring_size;

		taken = MIN(end - place, extractor->ring_size - at);
		bpv_window_append(&extractor->window, extractor->ring + at, taken);
	}
}

static void close_window(struct bpv_extractor *extractor, uint64_t place, enum bpv_boot_end end)
{
	uint64_t count = MAX(place, extractor->first) - extractor->first;

	if (extractor->window.boot)
		g_queue_push_tail(&extractor->undecided,
				  bpv_window_close(&extractor->window, count, end));
}

static struct bpv_power_on power_on(const struct bpv_boot *boot, bool open)
{
	return (struct bpv_power_on){ boot->start_s, bpv_boot_length_s(boot), open,
				      boot->end == BPV_BOOT_POWER_LOST };
}

static enum bpv_start classify_oldest(const struct bpv_extractor *extractor)
{
	g_autofree struct bpv_power_on *ons =
		g_new(struct bpv_power_on, extractor->undecided.length + 1);
	size_t count = 0;

	for (const GList *link = extractor->undecided.head; link; link = link->next)
		ons[count++] = power_on(link->data, false);
	if (extractor->window.boot)
		ons[count++] = power_on(extractor->window.boot, true);
	return bpv_classify_start(ons, count,
				  extractor->ended ? INFINITY :
						     extractor->now / extractor->signal->rate_hz);
}

static void give(struct bpv_extractor *extractor, struct bpv_boot *boot)
{
	bpv_skip_bounce(boot, &extractor->extraction);
	g_queue_push_tail(&extractor->ready, boot);
}

static void decide_starts(struct bpv_extractor *extractor)
{
	while (extractor->undecided.length) {
		enum bpv_start start = classify_oldest(extractor);

		if (start == BPV_START_UNDECIDED)
			return;
		if (start == BPV_START_BOOT)
			give(extractor, g_queue_pop_head(&extractor->undecided));
		else
			bpv_boot_free(g_queue_pop_head(&extractor->undecided));
	}
}

/* Opens a window whose edge is at a past @place, with up to @lead samples before it. */
static struct bpv_boot *open_window(struct bpv_extractor *extractor, uint64_t place, uint64_t lead)
{
	const struct bpv_signal *signal = extractor->signal;
	struct bpv_boot *boot = bpv_boot_new(bpv_recording_name(extractor->recording, place), 0,
					     signal->rate_hz / extractor->factor);

	boot->edge = MIN(lead, extractor->lead) / extractor->factor;
	boot->start_s = place / signal->rate_hz;
	if (signal->epoch_us && boot->start_s < G_MAXUINT32)
		boot->recorded_us = signal->epoch_us + llround(boot->start_s * G_USEC_PER_SEC);
	boot->clip_low = signal->clip_low;
	boot->clip_high = signal->clip_high;
	boot->unit = signal->unit;

	extractor->first = place - boot->edge * extractor->factor;
	extractor->last = place + extractor->length;
	extractor->show_at = place + extractor->show_interval;
	bpv_window_open(&extractor->window, boot, extractor->factor);
	recall(extractor, extractor->first);
	return boot;
}

void bpv_extractor_start_warm(struct bpv_extractor *extractor)
{
	open_window(extractor, 0, 0)->trigger = BPV_TRIGGER_WARM;
}

static void handle(struct bpv_extractor *extractor, enum bpv_edge_event event)
{
	uint64_t place = extractor->now - 1 - bpv_edge_delay(&extractor->edge);

	if (event == BPV_EDGE_RISE) {
		close_window(extractor, place, BPV_BOOT_CUT);
		open_window(extractor, place, place - MIN(place, extractor->off_since));
		if (extractor->matcher)
			bpv_matcher_edge(extractor->matcher, place / extractor->signal->rate_hz);
	} else if (event == BPV_EDGE_DROP || event == BPV_EDGE_FOUND_OFF) {
		close_window(extractor, place, BPV_BOOT_POWER_LOST);
		extractor->off_since = place;
	} else if (event == BPV_EDGE_FOUND_ON && extractor->off_before_gap) {
		/* It started in the gap. Nothing can be judged, but it must show. */
		close_window(extractor, extractor->gap_start, BPV_BOOT_CUT);
		open_window(extractor, extractor->gap_start, 0);
		close_window(extractor, extractor->ring_start, BPV_BOOT_CUT);
	}
}

/* Looks for warm reboots in the @samples that were just passed. */
static void match_openings(struct bpv_extractor *extractor, const float *samples, size_t count)
{
	for (size_t taken = 0; extractor->matcher && taken < count;) {
		struct bpv_match match;
		struct bpv_boot *boot;
		uint64_t place;

		taken += bpv_matcher_feed(extractor->matcher, samples + taken, count - taken,
					  &match);
		if (!match.found)
			continue;
		place = llround(match.edge_s * extractor->signal->rate_hz);
		close_window(extractor, place,
			     place < extractor->last ? BPV_BOOT_CUT : BPV_BOOT_FULL);
		boot = open_window(extractor, place, place - MIN(place, extractor->ring_start));
		boot->trigger = BPV_TRIGGER_WARM;
		boot->skipped_s = match.skipped_s;
	}
}

/* Passes @count @samples, or a gap if they are NULL. */
static void advance(struct bpv_extractor *extractor, const float *samples, uint64_t count)
{
	if (extractor->window.boot && extractor->now < extractor->last)
		bpv_window_append(&extractor->window, samples,
				  MIN(count, extractor->last - extractor->now));
	if (samples)
		remember(extractor, samples, count);
	extractor->now += count;
}

static void check_window(struct bpv_extractor *extractor)
{
	if (!extractor->window.boot)
		return;
	if (extractor->now >= extractor->last) {
		close_window(extractor, extractor->last, BPV_BOOT_FULL);
	} else if (extractor->show_interval && extractor->now >= extractor->show_at) {
		decide_starts(extractor);
		if (!bpv_start_may_be_false(bpv_boot_length_s(extractor->window.boot),
					    &extractor->extraction))
			give(extractor, bpv_window_peek(&extractor->window));
		extractor->show_at = extractor->now + extractor->show_interval;
	}
}

static void take_gap(struct bpv_extractor *extractor, uint64_t count)
{
	if (extractor->edge.state != BPV_EDGE_UNKNOWN) {
		extractor->off_before_gap = extractor->edge.state == BPV_EDGE_OFF;
		extractor->gap_start = extractor->now;
	}
	advance(extractor, NULL, count);
	extractor->ring_start = extractor->now;
	bpv_edge_restart(&extractor->edge);
	if (extractor->matcher)
		bpv_matcher_skip(extractor->matcher, count);
	check_window(extractor);
}

/* Stops where the window is full or due to be shown, so that block sizes change nothing. */
static void take_slice(struct bpv_extractor *extractor)
{
	struct bpv_block *block = &extractor->block;
	size_t count = MIN(block->count, SLICE);
	enum bpv_edge_event event;
	int32_t keys[SLICE];

	if (extractor->window.boot)
		count = MIN(count, extractor->last - extractor->now);
	if (extractor->window.boot && extractor->show_interval)
		count = MIN(count, extractor->show_at - extractor->now);
	order_all(keys, block->samples, count);
	count = bpv_edge_scan(&extractor->edge, keys, count, &event);
	advance(extractor, block->samples, count);
	match_openings(extractor, block->samples, count);
	block->samples += count;
	block->count -= count;
	handle(extractor, event);
	check_window(extractor);
	decide_starts(extractor);
}

bool bpv_extractor_next(struct bpv_extractor *extractor, struct bpv_boot **boot, GError **error)
{
	struct bpv_block *block = &extractor->block;

	*boot = NULL;
	while (g_queue_is_empty(&extractor->ready) && !extractor->ended) {
		if (block->count) {
			take_slice(extractor);
			continue;
		}
		if (!bpv_recording_read(extractor->recording, block, error))
			return false;
		extractor->ended = !block->count;
		if (extractor->ended)
			close_window(extractor, extractor->now, BPV_BOOT_CUT);
		else if (block->gap)
			take_gap(extractor, block->gap);
		decide_starts(extractor);
	}
	*boot = g_queue_pop_head(&extractor->ready);
	return true;
}
