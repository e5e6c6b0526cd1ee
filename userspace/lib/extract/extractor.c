// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "extract/extractor.h"

#include <math.h>
#include <string.h>

#include "core/vector.h"
#include "capture/edge.h"
#include "extract/dip.h"
#include "extract/history.h"
#include "extract/start.h"
#include "signal/reduction.h"
#include "extract/buffer.h"
#include "detect/training.h"
#include "detect/warm/matcher.h"

/* What is kept from before the edge, to show the off level. */
#define LEAD_S 0.5
#define MIN_LEAD 8
/* Bounds the lead and the edge's span at a fast oscilloscope's rates. */
#define MAX_HISTORY (1 << 20)
/* Bounds what is kept for a warm boot's opening. What is older is a gap. */
#define MAX_WARM_HISTORY (1 << 24)
/* An edge is known well enough if it is within this time, and this share of the window. */
#define EDGE_TOLERANCE_S 1.0
#define EDGE_TOLERANCE_SHARE 0.01
#define MAX_WINDOW 1e15
#define SLICE 2048

/* One too short to hide an edge. The edge code is not told of it. */
struct short_gap {
	uint64_t scanned, length; /* how many samples the edge code had seen before it */
};

/* Places are sample numbers in the recording. */
struct bpv_extractor {
	struct bpv_recording *recording; /* NULL if the blocks are fed */
	char *name;
	struct bpv_reduced *reduced; /* if not NULL, its levels are the samples in all below */
	double fed_hz;
	struct bpv_signal signal;
	bool ended;
	struct bpv_extraction extraction;
	GQueue undecided, ready; /* boots that have ended; the first may yet prove false starts */

	struct bpv_edge edge;
	uint8_t *votes;
	uint64_t now; /* the next sample */
	uint64_t scanned, off_since;
	GArray *short_gaps; /* within the edge's span */
	uint64_t longest_short_gap;
	uint64_t gap_start, gap_end; /* the last that was longer */
	enum bpv_edge_state before_gap;
	bool ignores_blind_gaps;
	struct bpv_matcher *matcher;

	bpv_onset_test *onset_test;
	void *onset_context;
	const struct bpv_boot *onset; /* until it is decided */

	struct bpv_history history; /* the samples before @now */

	struct bpv_buffer window;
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

struct bpv_extractor *bpv_extractor_new_for(const struct bpv_signal *signal, const char *name,
					    const struct bpv_extraction *extraction)
{
	struct bpv_extractor *extractor = g_new0(struct bpv_extractor, 1);
	struct bpv_signal cut = *signal;
	struct bpv_reduced *reduced = bpv_reduced_new(extraction, &cut);
	uint32_t span = bpv_edge_span(MIN(round(cut.rate_hz), MAX_HISTORY * BPV_EDGE_SPANS_PER_S));
	/* A millionth of a sample is rounding, not a reason for one more. */
	double length = CLAMP(ceil(extraction->window_s * cut.rate_hz - 1e-6), 1, MAX_WINDOW);

	extractor->name = g_strdup(name);
	extractor->reduced = reduced;
	extractor->fed_hz = signal->rate_hz;
	extractor->signal = cut;
	extractor->short_gaps = g_array_new(FALSE, FALSE, sizeof(struct short_gap));
	extractor->longest_short_gap =
		CLAMP(cut.rate_hz * BPV_EDGE_BLIND_MS / 1000, BPV_EDGE_MIN_SPAN - 1, MAX_HISTORY);
	extractor->extraction = *extraction;
	extractor->votes = g_malloc(span);
	bpv_edge_init(&extractor->edge, extractor->votes, span);
	bpv_edge_set_levels(&extractor->edge, ordered(extraction->threshold),
			    ordered(extraction->rearm), extraction->inverted);

	extractor->factor = ceil(length / BPV_MAX_BOOT_SAMPLES);
	extractor->length = ceil(length / extractor->factor) * extractor->factor;
	extractor->lead = CLAMP(LEAD_S * cut.rate_hz, MIN_LEAD, MAX_HISTORY);
	bpv_history_grow(&extractor->history,
			 extractor->lead + span +
				 CLAMP(EDGE_TOLERANCE_S * cut.rate_hz, MIN_LEAD, MAX_HISTORY));
	return extractor;
}

struct bpv_extractor *bpv_extractor_new(struct bpv_recording *recording,
					const struct bpv_extraction *extraction)
{
	struct bpv_extractor *extractor =
		bpv_extractor_new_for(bpv_recording_signal(recording), "", extraction);

	extractor->recording = recording;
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
	g_array_unref(extractor->short_gaps);
	bpv_reduced_free(extractor->reduced);
	g_free(extractor->name);
	g_free(extractor->history.samples);
	g_free(extractor->votes);
	g_free(extractor);
}

void bpv_extractor_find_warm(struct bpv_extractor *extractor, const struct bpv_opening *opening)
{
	double rate_hz = extractor->signal.rate_hz;

	extractor->matcher = bpv_matcher_new(opening, rate_hz);
	if (!extractor->matcher)
		return;
	bpv_history_grow(&extractor->history,
			 MIN(bpv_opening_delay_s(opening) * rate_hz, MAX_WARM_HISTORY) + SLICE);
}

void bpv_extractor_find_onset(struct bpv_extractor *extractor, bpv_onset_test *test, void *context)
{
	extractor->onset_test = extractor->signal.live ? NULL : test;
	extractor->onset_context = context;
}

void bpv_extractor_ignore_blind_gaps(struct bpv_extractor *extractor)
{
	extractor->ignores_blind_gaps = true;
}

void bpv_extractor_show_open(struct bpv_extractor *extractor, double interval_s)
{
	extractor->show_interval = CLAMP(interval_s * extractor->signal.rate_hz, 1, MAX_WINDOW);
}

static void close_window(struct bpv_extractor *extractor, uint64_t place, enum bpv_boot_end end)
{
	uint64_t count = MAX(place, extractor->first) - extractor->first;

	if (extractor->window.boot)
		g_queue_push_tail(&extractor->undecided,
				  bpv_buffer_close(&extractor->window, count, end));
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
						     extractor->now / extractor->signal.rate_hz);
}

static void give(struct bpv_extractor *extractor, struct bpv_boot *boot)
{
	bpv_skip_bounce(boot, &extractor->extraction);
	g_queue_push_tail(&extractor->ready, boot);
}

static bool is_onset_a_boot(struct bpv_extractor *extractor, struct bpv_boot *onset)
{
	bpv_cut_to_first_rise(onset, &extractor->extraction);
	bpv_skip_bounce(onset, &extractor->extraction);
	return extractor->onset_test(onset, extractor->onset_context);
}

static bool is_in_onset(const struct bpv_extractor *extractor)
{
	return extractor->onset && extractor->onset == extractor->window.boot;
}

static void decide_starts(struct bpv_extractor *extractor)
{
	while (extractor->undecided.length) {
		enum bpv_start start = classify_oldest(extractor);
		struct bpv_boot *boot;

		if (start == BPV_START_UNDECIDED)
			return;
		boot = g_queue_pop_head(&extractor->undecided);
		if (start == BPV_START_BOOT &&
		    (boot != extractor->onset || is_onset_a_boot(extractor, boot)))
			give(extractor, boot);
		else
			bpv_boot_free(boot);
		extractor->onset = NULL;
	}
}

/* Opens a window whose edge is at a past @place, with up to @lead samples before it. */
static struct bpv_boot *open_window(struct bpv_extractor *extractor, uint64_t place, uint64_t lead)
{
	const struct bpv_signal *signal = &extractor->signal;
	const char *name =
		extractor->recording ?
			bpv_recording_name(extractor->recording,
					   llround(place * (extractor->fed_hz / signal->rate_hz))) :
			extractor->name;
	struct bpv_boot *boot = bpv_boot_new(name, 0, signal->rate_hz / extractor->factor);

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
	bpv_buffer_open(&extractor->window, boot, extractor->factor);
	bpv_history_copy(&extractor->history, extractor->first,
			 MIN(extractor->now, extractor->last), &extractor->window);
	return boot;
}

void bpv_extractor_start_warm(struct bpv_extractor *extractor)
{
	open_window(extractor, 0, 0)->trigger = BPV_TRIGGER_WARM;
}

/* Where the event that the edge code has just reported began. If after a gap: at its start. */
static uint64_t date_event(const struct bpv_extractor *extractor)
{
	uint64_t back = 1 + bpv_edge_delay(&extractor->edge), place = extractor->now - back;

	for (size_t i = 0; i < extractor->short_gaps->len; i++) {
		const struct short_gap *gap =
			&g_array_index(extractor->short_gaps, struct short_gap, i);

		if (gap->scanned + back >= extractor->scanned)
			place -= gap->length;
	}
	return place;
}

static struct bpv_break break_before(const struct bpv_extractor *extractor, uint64_t place)
{
	double rate_hz = extractor->signal.rate_hz;
	uint64_t view = BPV_BREAK_VIEW_S * rate_hz;
	g_autoptr(bpv_boot) before = NULL;
	struct bpv_buffer buffer;

	if (place < view || place > extractor->off_since + view)
		return (struct bpv_break){ 0 };
	before = bpv_boot_new("", 0, rate_hz);
	bpv_buffer_open(&buffer, before, ceil(rate_hz / BPV_BREAK_VIEW_HZ));
	bpv_history_copy(&extractor->history, place - view, place, &buffer);
	return bpv_find_break(before->samples, before->count, &extractor->extraction);
}

static void open_cold(struct bpv_extractor *extractor, uint64_t place)
{
	close_window(extractor, place, BPV_BOOT_CUT);
	open_window(extractor, place, place - MIN(place, extractor->off_since))->before =
		break_before(extractor, place);
	if (extractor->matcher)
		bpv_matcher_edge(extractor->matcher, place / extractor->signal.rate_hz);
}

/* Nothing can be judged of a boot in the last long gap, but it must show. */
static void report_gap(struct bpv_extractor *extractor)
{
	close_window(extractor, extractor->gap_end, BPV_BOOT_CUT);
	open_window(extractor, extractor->gap_start, 0);
	close_window(extractor, extractor->gap_end, BPV_BOOT_CUT);
}

static double edge_tolerance(const struct bpv_extractor *extractor)
{
	return MIN(EDGE_TOLERANCE_S * extractor->signal.rate_hz,
		   EDGE_TOLERANCE_SHARE * extractor->length);
}

static void find_on_after_gap(struct bpv_extractor *extractor)
{
	double gap = extractor->gap_end - extractor->gap_start;

	if (extractor->before_gap == BPV_EDGE_OFF && gap <= edge_tolerance(extractor)) {
		open_cold(extractor, extractor->gap_start);
		return;
	}
	if (extractor->before_gap == BPV_EDGE_ON && extractor->ignores_blind_gaps)
		return;
	/* A gap in the part of a window that is judged shows in that boot's verdict. */
	if (!extractor->window.boot || is_in_onset(extractor) ||
	    extractor->gap_start >=
		    extractor->last - extractor->length * (BPV_SLACK / (1 + BPV_SLACK)))
		report_gap(extractor);
}

static void handle(struct bpv_extractor *extractor, enum bpv_edge_event event)
{
	if (event == BPV_EDGE_RISE) {
		open_cold(extractor, date_event(extractor));
	} else if (event == BPV_EDGE_DROP || event == BPV_EDGE_FOUND_OFF) {
		extractor->off_since = date_event(extractor);
		close_window(extractor, extractor->off_since, BPV_BOOT_POWER_LOST);
	} else if (event == BPV_EDGE_FOUND_ON && extractor->before_gap != BPV_EDGE_UNKNOWN) {
		find_on_after_gap(extractor);
	} else if (event == BPV_EDGE_FOUND_ON && extractor->onset_test && !extractor->gap_end) {
		extractor->onset = open_window(extractor, 0, 0);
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
		place = llround(match.edge_s * extractor->signal.rate_hz);
		/* That is the onset's own opening. */
		if (is_in_onset(extractor) &&
		    place < extractor->edge.span + edge_tolerance(extractor))
			continue;
		close_window(extractor, place,
			     place < extractor->last ? BPV_BOOT_CUT : BPV_BOOT_FULL);
		boot = open_window(extractor, place, place - MIN(place, extractor->gap_end));
		boot->trigger = BPV_TRIGGER_WARM;
		boot->skipped_s = match.skipped_s;
	}
}

/* Passes @count @samples, or a gap if they are NULL. */
static void advance(struct bpv_extractor *extractor, const float *samples, uint64_t count)
{
	if (extractor->window.boot && extractor->now < extractor->last)
		bpv_buffer_append(&extractor->window, samples,
				  MIN(count, extractor->last - extractor->now));
	bpv_history_add(&extractor->history, samples, count);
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
		if (!is_in_onset(extractor) &&
		    !bpv_start_may_be_false(bpv_boot_length_s(extractor->window.boot),
					    &extractor->extraction))
			give(extractor, bpv_buffer_peek(&extractor->window));
		extractor->show_at = extractor->now + extractor->show_interval;
	}
}

static void note_short_gap(struct bpv_extractor *extractor, uint64_t length)
{
	struct short_gap gap = { extractor->scanned, length };
	GArray *gaps = extractor->short_gaps;
	guint old = 0;

	while (old < gaps->len &&
	       g_array_index(gaps, struct short_gap, old).scanned + extractor->edge.span <
		       gap.scanned)
		old++;
	g_array_remove_range(gaps, 0, old);
	g_array_append_val(gaps, gap);
}

static void take_gap(struct bpv_extractor *extractor, uint64_t count)
{
	if (count <= extractor->longest_short_gap) {
		note_short_gap(extractor, count);
	} else {
		if (extractor->edge.state != BPV_EDGE_UNKNOWN) {
			extractor->before_gap = extractor->edge.state;
			extractor->gap_start = extractor->now;
		}
		extractor->gap_end = extractor->now + count;
		bpv_edge_restart(&extractor->edge);
		g_array_set_size(extractor->short_gaps, 0);
	}
	advance(extractor, NULL, count);
	if (extractor->matcher)
		bpv_matcher_skip(extractor->matcher, count);
	check_window(extractor);
}

/* Stops where the window is full or due to be shown, so that block sizes change nothing. */
static size_t take_slice(struct bpv_extractor *extractor, const float *samples, size_t count)
{
	enum bpv_edge_event event;
	int32_t keys[SLICE];

	count = MIN(count, SLICE);
	if (extractor->window.boot)
		count = MIN(count, extractor->last - extractor->now);
	if (extractor->window.boot && extractor->show_interval)
		count = MIN(count, extractor->show_at - extractor->now);
	order_all(keys, samples, count);
	count = bpv_edge_scan(&extractor->edge, keys, count, &event);
	extractor->scanned += count;
	advance(extractor, samples, count);
	match_openings(extractor, samples, count);
	handle(extractor, event);
	check_window(extractor);
	decide_starts(extractor);
	return count;
}

void bpv_extractor_feed(struct bpv_extractor *extractor, const struct bpv_block *block)
{
	struct bpv_block levels;

	extractor->ended = !block->count;
	if (extractor->reduced && block->count) {
		bpv_reduced_feed(extractor->reduced, block, &levels);
		block = &levels;
	}
	if (extractor->ended)
		close_window(extractor, extractor->now, BPV_BOOT_CUT);
	else if (block->gap)
		take_gap(extractor, block->gap);
	decide_starts(extractor);
	for (size_t done = 0; done < block->count;)
		done += take_slice(extractor, block->samples + done, block->count - done);
}

struct bpv_boot *bpv_extractor_pop(struct bpv_extractor *extractor)
{
	return g_queue_pop_head(&extractor->ready);
}

bool bpv_extractor_is_busy(const struct bpv_extractor *extractor)
{
	return extractor->window.boot || extractor->undecided.length ||
	       (extractor->edge.state == BPV_EDGE_UNKNOWN && extractor->gap_end);
}

bool bpv_extractor_next(struct bpv_extractor *extractor, struct bpv_boot **boot, GError **error)
{
	struct bpv_block block;

	while (!(*boot = bpv_extractor_pop(extractor)) && !extractor->ended) {
		if (!bpv_recording_read(extractor->recording, &block, error))
			return false;
		bpv_extractor_feed(extractor, &block);
	}
	return true;
}
