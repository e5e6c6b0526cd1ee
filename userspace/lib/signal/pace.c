// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "signal/pace.h"

#include "core/error.h"
#include "core/stats.h"
#include "signal/batches.h"
#include "signal/repeats.h"

/* The pace comes from at least this many steps and seconds, and at most so many readings. */
#define ENOUGH_STEPS 1024
#define FEW_STEPS 16
#define ENOUGH_S 2.0
#define MOST_READINGS (1 << 18)
#define MOST_LIVE_S 4.0
/* So many changes show whether values repeat, and so many of the longest step show batches. */
#define ENOUGH_CHANGES 32
#define ENOUGH_WAITS 8

/* A step is a hole if it is longer than the interval by so many times the usual jitter. */
#define HOLE_JITTERS 8
#define LEAST_HOLE_INTERVALS 1.5
/* A hole of exactly 5 intervals is none, however its times were rounded. */
#define MOST_HOLE_INTERVALS 5.01
/* Where more of the steps are under half an interval, late readings are made up for. */
#define CATCH_UP_SHARE 0.001
/* Bounds the samples that one reading of a logger that reports on change can stand for. */
#define MOST_HELD_INTERVALS (1 << 20)

/* Files of one instrument get the same rate, whatever rounding did to their times. */
#define RATE_FORMAT "%.6g"

/* The rate has changed if the mean intervals of a series' parts differ by this factor. */
#define RATE_CHANGE 1.3
#define PARTS 8
#define MIN_PART_STEPS 32
/* Counted readings are even, unless their bursts come this far from where they should. */
#define COUNTED_DRIFT_S 0.1

/* The time up to reading @i. NaN next to a mark. */
static double step_s(const struct bpv_series *series, size_t i)
{
	bool marked = isnan(series->values[i - 1]) || isnan(series->values[i]);

	return marked ? NAN : series->times_s[i] - series->times_s[i - 1];
}

static bool is_enough(const struct bpv_pace_evidence *evidence, const struct bpv_signal *signal)
{
	bool may_repeat =
		signal->timing == BPV_TIMING_UNKNOWN || signal->timing == BPV_TIMING_POLLED;

	if (evidence->count == MOST_READINGS)
		return true;
	if (evidence->steps < (signal->live ? FEW_STEPS : ENOUGH_STEPS) ||
	    evidence->span_s < ENOUGH_S)
		return false;
	if (!may_repeat || (signal->live && evidence->span_s >= MOST_LIVE_S))
		return true;
	return evidence->changes >= ENOUGH_CHANGES &&
	       evidence->span_s >= ENOUGH_WAITS * evidence->longest_s;
}

bool bpv_pace_has_enough(struct bpv_pace_evidence *restrict evidence,
			 const struct bpv_signal *signal, const struct bpv_series *series)
{
	if (signal->rate_hz)
		return true;
	while (evidence->count < series->count && !is_enough(evidence, signal)) {
		size_t i = evidence->count++;
		double step = i ? step_s(series, i) : NAN;

		if (!(step >= 0))
			continue;
		evidence->steps++;
		evidence->span_s += step;
		evidence->longest_s = MAX(evidence->longest_s, step);
		evidence->changes += bpv_change_is_unlike_last(
			series->values[i] - series->values[i - 1], &evidence->last_change);
	}
	return is_enough(evidence, signal);
}

/* The mean of the steps to readings @from to @to that are above @least_s and no holes. */
static double mean_step_s(const struct bpv_series *series, size_t from, size_t to, double least_s,
			  double hole_s, size_t *count)
{
	double sum_s = 0;

	*count = 0;
	for (size_t i = MAX(from, 1); i < to; i++) {
		double step = step_s(series, i);

		if (step > least_s && step <= hole_s) {
			sum_s += step;
			++*count;
		}
	}
	return sum_s / *count;
}

/* Times rounded to whole seconds turn steps of 1.4 s into 1 s and 2 s. Pairs undo most of that. */
static double median_step_s(const float *steps, size_t count)
{
	g_autofree float *pairs = NULL;

	if (count < FEW_STEPS)
		return bpv_median(steps, count);
	pairs = g_new(float, count - 1);
	for (size_t i = 1; i < count; i++)
		pairs[i - 1] = (steps[i - 1] + steps[i]) / 2;
	return bpv_quantile_in_place(pairs, count - 1, 0.5);
}

/* The steadier the steps, the shorter the hole that shows. Leaves @steps in disorder. */
static double find_hole_s(float *steps, size_t count, size_t repeated_times)
{
	double median_s = median_step_s(steps, count), jitter_s;
	size_t early = repeated_times;

	for (size_t i = 0; i < count; i++) {
		early += steps[i] < median_s / 2;
		steps[i] = fabs(steps[i] - median_s);
	}
	if (early > CATCH_UP_SHARE * count)
		return MOST_HOLE_INTERVALS * median_s;
	jitter_s = bpv_quantile_in_place(steps, count, count < FEW_STEPS ? 0.5 : 0.9);
	return CLAMP(median_s + HOLE_JITTERS * jitter_s, LEAST_HOLE_INTERVALS * median_s,
		     MOST_HOLE_INTERVALS * median_s);
}

static bool follow_steps(struct bpv_pace *pace, const struct bpv_series *series, GError **error)
{
	g_autofree float *steps = g_new(float, series->count);
	size_t count = 0, repeated_times = 0, falls = 0;
	bool unknown = pace->timing == BPV_TIMING_UNKNOWN;

	for (size_t i = 1; i < series->count; i++) {
		double step = step_s(series, i);

		if (step > 0)
			steps[count++] = step;
		repeated_times += step == 0;
		falls += step < 0;
	}
	if (falls > count)
		return bpv_fail(error,
				"its times run backwards; sort it with the oldest row first");
	if (!count)
		return bpv_fail(error, "its times never advance, so it has no sample rate");

	if (pace->timing == BPV_TIMING_COUNTED) {
		pace->hole_s = INFINITY;
		pace->interval_s = mean_step_s(series, 0, series->count, -1, INFINITY, &count);
	} else if (unknown && bpv_find_batches(series, pace)) {
		pace->hole_s = LEAST_HOLE_INTERVALS * pace->interval_s;
	} else if (pace->timing == BPV_TIMING_ON_CHANGE ||
		   (unknown && bpv_reports_on_change(series, steps, count))) {
		pace->timing = BPV_TIMING_ON_CHANGE;
		pace->interval_s = bpv_busy_step_s(steps, count);
		pace->hole_s = MOST_HELD_INTERVALS * pace->interval_s;
	} else {
		pace->hole_s = find_hole_s(steps, count, repeated_times);
		pace->interval_s = mean_step_s(series, 0, series->count, 0, pace->hole_s, &count);
	}
	return true;
}

static bool check_rate(const struct bpv_pace *pace, GError **error)
{
	return (pace->rate_hz >= BPV_MIN_RATE_HZ && pace->rate_hz <= BPV_MAX_RATE_HZ) ||
	       bpv_fail(error, "%g Hz is no usable sample rate", pace->rate_hz);
}

bool bpv_pace_find(struct bpv_pace *pace, const struct bpv_signal *signal,
		   const struct bpv_series *series, GError **error)
{
	char text[G_ASCII_DTOSTR_BUF_SIZE];
	double meter_s = 0;

	*pace = (struct bpv_pace){ .timing = signal->timing, .rate_hz = signal->rate_hz };
	if (signal->rate_hz) {
		pace->interval_s = 1 / signal->rate_hz;
		pace->hole_s = LEAST_HOLE_INTERVALS * pace->interval_s;
		return check_rate(pace, error);
	}
	if (!follow_steps(pace, series, error))
		return false;
	if (pace->timing == BPV_TIMING_UNKNOWN || pace->timing == BPV_TIMING_POLLED) {
		meter_s = bpv_find_meter_interval_s(series, pace);
		pace->timing = meter_s ? BPV_TIMING_POLLED : BPV_TIMING_SAMPLED;
		pace->hole_s = MAX(pace->hole_s, meter_s);
	}
	g_ascii_formatd(text, sizeof(text), RATE_FORMAT, 1 / (meter_s ?: pace->interval_s));
	pace->rate_hz = g_ascii_strtod(text, NULL);
	return check_rate(pace, error);
}

static bool drifts(const struct bpv_pace *pace, const struct bpv_series *series)
{
	double limit_s = fmax(COUNTED_DRIFT_S, MOST_HOLE_INTERVALS * pace->interval_s), late_s = 0;

	for (size_t i = 1; i < series->count && fabs(late_s) <= limit_s; i++)
		if (!isnan(step_s(series, i)))
			late_s += step_s(series, i) - pace->interval_s;
	return fabs(late_s) > limit_s;
}

bool bpv_pace_is_steady(const struct bpv_pace *pace, const struct bpv_series *series)
{
	size_t parts = MIN(PARTS, series->count / (2 * MIN_PART_STEPS)), steps;
	double least_s = INFINITY, most_s = 0;

	if (pace->timing == BPV_TIMING_COUNTED)
		return !drifts(pace, series);
	/* Polling that keeps ahead of the meter may slow down without harm. */
	if (pace->timing == BPV_TIMING_POLLED)
		return true;
	for (size_t part = 0; part < parts; part++) {
		double mean_s = mean_step_s(series, series->count / parts * part,
					    series->count / parts * (part + 1), -1,
					    MOST_HOLE_INTERVALS * pace->interval_s, &steps);

		if (steps >= MIN_PART_STEPS) {
			least_s = fmin(least_s, mean_s);
			most_s = fmax(most_s, mean_s);
		}
	}
	return most_s <= RATE_CHANGE * least_s;
}
