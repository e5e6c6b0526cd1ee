// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "signal/timeline.h"

#include <string.h>

#include "core/vector.h"
#include "signal/batches.h"

/* Keeps an absurd hole within the range of a count. */
#define MAX_LOST 1e15

struct timeline {
	struct bpv_source source;
	struct bpv_source *inner;
	struct bpv_pace pace;
	struct bpv_spreader spreader;
	bool ended;
	GError *failure; /* comes after the readings before it */

	struct bpv_readings untimed; /* what is left of a block without times */
	struct bpv_series held; /* readings with times */
	size_t capacity, taken, spread;

	double last_s; /* NaN before the first reading */
	double shift_s,
		former_shift_s; /* makes up for the clock's steps back, and all but the last */
	uint64_t marks; /* since the last reading */
	double marked_s; /* the time of the first of them */
};

static struct bpv_series held_from(const struct timeline *timeline, size_t from)
{
	const struct bpv_series *held = &timeline->held;

	return (struct bpv_series){ held->times_s + from, held->values + from, held->count - from };
}

static void hold_more(struct timeline *timeline)
{
	struct bpv_series *held = &timeline->held;
	struct bpv_readings readings;

	timeline->ended =
		!bpv_source_read(timeline->inner, &readings, &timeline->failure) || !readings.count;
	if (timeline->ended)
		return;
	if (timeline->taken) {
		struct bpv_series rest = held_from(timeline, timeline->taken);

		memmove(held->times_s, rest.times_s, rest.count * sizeof(double));
		memmove(held->values, rest.values, rest.count * sizeof(float));
		held->count = rest.count;
		timeline->taken = timeline->spread = 0;
	}
	if (held->count + readings.count > timeline->capacity) {
		timeline->capacity = 2 * held->count + readings.count;
		held->times_s = g_renew(double, held->times_s, timeline->capacity);
		held->values = g_renew(float, held->values, timeline->capacity);
	}
	memcpy(held->times_s + held->count, readings.times_s, readings.count * sizeof(double));
	memcpy(held->values + held->count, readings.values, readings.count * sizeof(float));
	held->count += readings.count;
}

/* Whether there is a reading to take. */
static bool await_reading(struct timeline *timeline)
{
	while (timeline->taken == timeline->spread) {
		if (timeline->taken < timeline->held.count) {
			struct bpv_series rest = held_from(timeline, timeline->taken);

			timeline->spread +=
				timeline->pace.batch_s ?
					bpv_spread_batches(&timeline->spreader, &timeline->pace,
							   &rest, timeline->ended) :
					rest.count;
		}
		if (timeline->taken < timeline->spread || timeline->ended)
			break;
		hold_more(timeline);
	}
	return timeline->taken < timeline->spread;
}

/*
 * A clock that steps back goes on from a hole of one sample. If it then jumps to where it was, only
 * a few rows were wrong. A step back by less than an interval is jitter.
 */
static double follow_clock(struct timeline *timeline, double stamp_s)
{
	const struct bpv_pace *pace = &timeline->pace;
	double last_s = timeline->last_s, time_s = stamp_s + timeline->shift_s;

	if (time_s < last_s - pace->interval_s) {
		timeline->former_shift_s = timeline->shift_s;
		timeline->shift_s = last_s + 2 / pace->rate_hz - stamp_s;
		timeline->marks++;
	} else if (time_s - last_s > pace->hole_s &&
		   fabs(stamp_s + timeline->former_shift_s - last_s) <= pace->hole_s) {
		timeline->shift_s = timeline->former_shift_s;
	}
	return fmax(stamp_s + timeline->shift_s, last_s);
}

/* Takes the first reading of a block, with the hole before it. */
static void start_block(struct timeline *timeline, struct bpv_readings *readings)
{
	double *time_s = timeline->held.times_s + timeline->taken, step_s;

	*time_s = follow_clock(timeline, *time_s);
	step_s = *time_s - timeline->last_s;
	if (step_s > timeline->pace.hole_s || (timeline->marks && !isnan(step_s))) {
		readings->lost = CLAMP(round(step_s / timeline->pace.interval_s) - 1, 1, MAX_LOST);
		readings->lost_since_s = fmin(fmax(timeline->marked_s, timeline->last_s), *time_s);
	}
	timeline->marks = 0;
	timeline->marked_s = NAN;
	timeline->last_s = *time_s;
	readings->times_s = time_s;
	readings->values = timeline->held.values + timeline->taken;
	readings->count = 1;
}

static inline bool follows_on(double step_s, float value, double hole_s)
{
	return (step_s >= 0) & (step_s <= hole_s) & !isnan(value);
}

/* How many readings, with the first, are sure to follow on. */
static BPV_VECTORIZED size_t skip_following(const double *times_s, const float *values, size_t most,
					    double hole_s)
{
	size_t count = 1;

	for (; count + BPV_BATCH_READINGS <= most; count += BPV_BATCH_READINGS) {
		int all = 1;

		for (size_t i = count; i < count + BPV_BATCH_READINGS; i++)
			all &= follows_on(times_s[i] - times_s[i - 1], values[i], hole_s);
		if (!all)
			break;
	}
	return count;
}

/* Adds the readings that follow on without a hole. */
static void extend_block(struct timeline *timeline, struct bpv_readings *readings)
{
	size_t most = MIN(timeline->spread - timeline->taken, BPV_BLOCK_READINGS);
	double *times_s = timeline->held.times_s + timeline->taken;
	const double hole_s = timeline->pace.hole_s, shift_s = timeline->shift_s;
	size_t count = shift_s ? 1 : skip_following(times_s, readings->values, most, hole_s);

	while (count < most && follows_on(times_s[count] + shift_s - times_s[count - 1],
					  readings->values[count], hole_s))
		times_s[count++] += shift_s;
	timeline->last_s = times_s[count - 1];
	timeline->taken += count;
	readings->count = count;
}

static bool end(struct timeline *timeline, GError **error)
{
	if (!timeline->failure)
		return true;
	g_propagate_error(error, g_error_copy(timeline->failure));
	return false;
}

static bool read_timed(struct bpv_source *source, struct bpv_readings *readings, GError **error)
{
	struct timeline *timeline = (struct timeline *)source;

	for (; await_reading(timeline); timeline->taken++) {
		if (!isnan(timeline->held.values[timeline->taken])) {
			start_block(timeline, readings);
			extend_block(timeline, readings);
			return true;
		}
		if (!timeline->marks++)
			timeline->marked_s =
				timeline->held.times_s[timeline->taken] + timeline->shift_s;
	}
	return end(timeline, error);
}

/* Without times, each mark stands for one reading. */
static bool read_untimed(struct bpv_source *source, struct bpv_readings *readings, GError **error)
{
	struct timeline *timeline = (struct timeline *)source;
	struct bpv_readings *rest = &timeline->untimed;

	for (;; rest->values++, rest->count--, readings->lost++) {
		if (!rest->count && !bpv_source_read(timeline->inner, rest, error))
			return false;
		if (!rest->count || !isnan(*rest->values))
			break;
	}
	readings->values = rest->values;
	readings->count = rest->has_marks ? 0 : rest->count;
	while (readings->count < rest->count && !isnan(rest->values[readings->count]))
		readings->count++;
	if (readings->count)
		rest->values += readings->count;
	rest->count -= readings->count;
	return true;
}

static void timeline_free(struct bpv_source *source)
{
	struct timeline *timeline = (struct timeline *)source;

	bpv_source_free(timeline->inner);
	g_clear_error(&timeline->failure);
	g_free(timeline->held.times_s);
	g_free(timeline->held.values);
	g_free(timeline);
}

static const struct bpv_source_ops timed_ops = { .read = read_timed, .free = timeline_free };
static const struct bpv_source_ops untimed_ops = { .read = read_untimed, .free = timeline_free };

static bool find_pace(struct timeline *timeline, bool whole, GError **error)
{
	const struct bpv_signal *signal = &timeline->inner->signal;
	struct bpv_pace_evidence evidence = { 0 };
	g_autoptr(GError) fault = NULL;
	struct bpv_series first;

	while (!timeline->ended &&
	       (whole || !bpv_pace_has_enough(&evidence, signal, &timeline->held)))
		hold_more(timeline);
	first = timeline->held;
	first.count = whole ? first.count : evidence.count;
	if (bpv_pace_find(&timeline->pace, signal, &first, &fault))
		return true;
	if (end(timeline, error))
		g_propagate_prefixed_error(error, g_steal_pointer(&fault),
					   "%s: ", timeline->source.name);
	return false;
}

struct bpv_source *bpv_timeline_open(struct bpv_source *inner, bool whole, GError **error)
{
	struct timeline *timeline = g_new0(struct timeline, 1);
	g_autoptr(bpv_source) source = &timeline->source;

	*source = *inner;
	source->ops = inner->signal.timing == BPV_TIMING_NONE ? &untimed_ops : &timed_ops;
	timeline->inner = inner;
	timeline->last_s = timeline->marked_s = NAN;
	if (!find_pace(timeline, whole, error))
		return NULL;
	source->signal.timing = timeline->pace.timing;
	source->signal.rate_hz = timeline->pace.rate_hz;
	return g_steal_pointer(&source);
}

bool bpv_timeline_is_steady(const struct bpv_source *source)
{
	const struct timeline *timeline = (const struct timeline *)source;

	return bpv_pace_is_steady(&timeline->pace, &timeline->held);
}
