// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "signal/batches.h"

#include <stdlib.h>

#include "core/stats.h"

/* Of all steps, at least this share lies within batches. They are short, and add up to little. */
#define WITHIN_STEP_SHARE 0.25
#define WITHIN_TIME_SHARE 0.15
#define MAX_WITHIN_S 0.005
/* Bursts with times of their own that are further apart than this are separate captures. */
#define MAX_BATCH_S 10
#define MIN_BATCHES 3
/* So many of the longest steps may be holes, and say nothing of the wait for a batch. */
#define HOLES 2
/* Two thirds of the batches must give the same interval, to within this factor. */
#define INTERVAL_FACTOR 2.1

/* A batch that is only late is made up for within so many. */
#define BATCHES_AHEAD 3
#define MOST_AHEAD (1 << 18)
/* Lateness, as a share of a batch, from which one was lost, and from which the rate is off. */
#define LOST_SHARE 0.75
#define DRIFT_SHARE 0.25
/* Keeps a step that makes up for drift well short of a hole. */
#define MAX_STRETCH 0.4

static int longest_first(const void *a, const void *b)
{
	return (*(const float *)a < *(const float *)b) - (*(const float *)a > *(const float *)b);
}

/* A quarter of the step in which the middle of the time falls. 0 if the steps are too alike. */
static double find_wait_s(const struct bpv_series *series)
{
	g_autofree float *steps_s = g_new(float, series->count);
	size_t count = series->count - 1, brief = 0, i;
	double left_s = 0;

	for (i = 0; i < count; i++) {
		steps_s[i] = MAX(series->times_s[i + 1] - series->times_s[i], 0);
		left_s += steps_s[i];
	}
	for (i = 0; i < count; i++)
		brief += steps_s[i] < left_s / count / 4;
	if (count <= HOLES || brief < WITHIN_STEP_SHARE * count)
		return 0;
	qsort(steps_s, count, sizeof(*steps_s), longest_first);
	for (i = 0; i < HOLES; i++)
		left_s -= steps_s[i];
	for (left_s /= 2; i + 1 < count && left_s > steps_s[i]; i++)
		left_s -= steps_s[i];
	return steps_s[i] / 4;
}

/* Where the batch that starts at @from ends. */
static size_t batch_end(const struct bpv_series *series, size_t from, double wait_s)
{
	while (++from < series->count &&
	       fabs(series->times_s[from] - series->times_s[from - 1]) <= wait_s)
		;
	return from;
}

struct batch {
	size_t readings;
	double period_s, within_s; /* from the last batch's end to its own, and from its start */
};

/* All but the first and the last, which may be parts. */
static GArray *list_batches(const struct bpv_series *series, double wait_s)
{
	GArray *batches = g_array_new(FALSE, FALSE, sizeof(struct batch));
	const double *times_s = series->times_s;

	for (size_t from = batch_end(series, 0, wait_s), to;
	     (to = batch_end(series, from, wait_s)) < series->count; from = to) {
		struct batch batch = { to - from, times_s[to - 1] - times_s[from - 1],
				       times_s[to - 1] - times_s[from] };

		if (batch.period_s > 0)
			g_array_append_val(batches, batch);
	}
	return batches;
}

/* The sum of the batches that follow no loss. Sets how many they are, or 0 if they disagree. */
static struct batch sum_batches(const struct batch *batches, size_t count, size_t *summed)
{
	g_autofree float *intervals_s = g_new(float, count), *periods_s = g_new(float, count);
	struct batch sum = { 0 };
	double interval_s, period_s;
	size_t alike = 0;

	for (size_t i = 0; i < count; i++) {
		periods_s[i] = batches[i].period_s;
		intervals_s[i] = batches[i].period_s / batches[i].readings;
	}
	interval_s = bpv_median(intervals_s, count);
	period_s = bpv_median(periods_s, count);
	*summed = 0;
	for (size_t i = 0; i < count; i++) {
		alike += fabs(log(intervals_s[i] / interval_s)) < log(INTERVAL_FACTOR);
		if (periods_s[i] - batches[i].readings * interval_s > LOST_SHARE * period_s)
			continue;
		sum.readings += batches[i].readings;
		sum.period_s += batches[i].period_s;
		sum.within_s += batches[i].within_s;
		++*summed;
	}
	if (3 * alike < 2 * count)
		*summed = 0;
	return sum;
}

bool bpv_find_batches(const struct bpv_series *series, struct bpv_pace *pace)
{
	double wait_s = find_wait_s(series);
	g_autoptr(GArray) batches = wait_s ? list_batches(series, wait_s) : NULL;
	size_t count, within;
	struct batch sum;

	if (!batches || batches->len < MIN_BATCHES)
		return false;
	sum = sum_batches((struct batch *)batches->data, batches->len, &count);
	within = sum.readings - count;
	if (count < MIN_BATCHES || within < WITHIN_STEP_SHARE * sum.readings ||
	    sum.within_s > MIN(WITHIN_TIME_SHARE * sum.period_s, MAX_WITHIN_S * within) ||
	    (sum.within_s && sum.period_s > MAX_BATCH_S * count))
		return false;
	pace->interval_s = sum.period_s / sum.readings;
	pace->batch_s = sum.period_s / count;
	pace->wait_s = wait_s;
	return true;
}

/*
 * No reading is stamped before it is made, so the least lateness of the batches from @from on is
 * time for which there are no readings. Sets *@whole if all of those batches are there.
 */
static double find_lateness_s(const struct bpv_spreader *spreader, const struct bpv_pace *pace,
			      const struct bpv_series *series, size_t from, bool *whole)
{
	double late_s = INFINITY;
	size_t to = from;

	for (int i = 0; i < BATCHES_AHEAD && to < series->count; i++) {
		if (i && series->times_s[to] < series->times_s[to - 1])
			break;
		to = batch_end(series, to, pace->wait_s);
		late_s = fmin(late_s, series->times_s[to - 1] - spreader->last_s -
					      (to - from) * pace->interval_s);
	}
	*whole = to < series->count;
	return late_s;
}

size_t bpv_spread_batches(struct bpv_spreader *spreader, const struct bpv_pace *pace,
			  const struct bpv_series *series, bool ended)
{
	double lost_s = fmax(LOST_SHARE * pace->batch_s, 1.5 * pace->interval_s);
	double drift_s = fmax(DRIFT_SHARE * pace->batch_s, pace->interval_s);
	size_t from = 0;

	while (from < series->count) {
		size_t to = batch_end(series, from, pace->wait_s);
		bool whole, stepped_back = series->times_s[from] < spreader->last_stamp_s;
		double late_s = find_lateness_s(spreader, pace, series, from, &whole);
		double step_s = pace->interval_s;

		if (!whole && !ended && series->count - from < MOST_AHEAD)
			break;
		/* The last batch may be a part, which seems late by up to a whole one. */
		if (!spreader->started || stepped_back ||
		    late_s > (to < series->count ? lost_s : lost_s + drift_s))
			spreader->last_s += late_s;
		else if (fabs(late_s) > drift_s)
			step_s += CLAMP(late_s / BATCHES_AHEAD / (to - from), -step_s,
					MAX_STRETCH * step_s);
		spreader->started = true;
		spreader->last_stamp_s = series->times_s[to - 1];
		for (; from < to; from++)
			series->times_s[from] = spreader->last_s += step_s;
	}
	return from;
}
