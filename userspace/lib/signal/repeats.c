// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "signal/repeats.h"

#include "core/stats.h"

/* A run is the time for which a value stays the same. A meter shows in at least so many. */
#define MIN_RUNS 12
#define MIN_POLLS 1.8
/* Most of its runs are within this of a multiple of its interval, and few are shorter. */
#define RUN_TOLERANCE 0.08
#define REGULAR_SHARE 0.6
#define SHORT_RUN 0.7
#define SHORT_SHARE 0.12
/* A meter that pauses to zero itself has some runs of up to this many intervals. */
#define LONG_RUN 1.7

/* Only slow loggers report on change. They are silent for many steps, for most of the time. */
#define ON_CHANGE_STEP_S 0.5
#define SILENT_STEPS 5
#define MIN_SILENCES 2
#define REPEAT_SHARE 0.02
/* Were the values no coarser than this, they would not repeat anyway. */
#define DISTINCT_SHARE 0.75

/* Sets the runs whose both ends were seen, and counts the changes that could be a meter's. */
static size_t find_runs(const struct bpv_series *series, const struct bpv_pace *pace, float *runs_s,
			size_t *unlike)
{
	double run_s = NAN;
	float last_change = 0;
	size_t count = 0;

	*unlike = 0;
	for (size_t i = 1; i < series->count; i++) {
		double step_s = pace->batch_s ? pace->interval_s :
						series->times_s[i] - series->times_s[i - 1];
		float change = series->values[i] - series->values[i - 1];
		bool seen = step_s >= 0 && !isnan(change) && (!change || step_s <= pace->hole_s);

		run_s = seen ? run_s + step_s : NAN;
		if (!change || !seen)
			continue;
		if (!isnan(run_s))
			runs_s[count++] = run_s;
		*unlike += bpv_change_is_unlike_last(change, &last_change);
		run_s = 0;
	}
	return count;
}

double bpv_find_meter_interval_s(const struct bpv_series *series, const struct bpv_pace *pace)
{
	g_autofree float *runs_s = g_new(float, series->count);
	size_t unlike, count = find_runs(series, pace, runs_s, &unlike);
	size_t regular = 0, brief = 0, single = 0;
	double usual_s, sum_s = 0;

	if (count < MIN_RUNS || unlike < MIN_RUNS || MIN_POLLS * count > series->count)
		return 0;
	/* A coarse meter often reads the same twice, which makes a run a multiple. */
	usual_s = bpv_quantile_in_place(runs_s, count, 0.25);
	if (usual_s < MIN_POLLS * pace->interval_s)
		return 0;
	for (size_t i = 0; i < count; i++) {
		double intervals = runs_s[i] / usual_s;

		if (intervals < SHORT_RUN) {
			brief++;
			continue;
		}
		regular += fabs(intervals - round(intervals)) <=
			   RUN_TOLERANCE + pace->interval_s / usual_s;
		if (intervals < LONG_RUN) {
			sum_s += runs_s[i];
			single++;
		}
	}
	if (regular < REGULAR_SHARE * count || brief > SHORT_SHARE * count || !single)
		return 0;
	return sum_s / single;
}

static size_t count_distinct(const struct bpv_series *series)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(g_int_hash, g_int_equal);

	for (size_t i = 0; i < series->count; i++)
		g_hash_table_add(seen, &series->values[i]);
	return g_hash_table_size(seen);
}

double bpv_busy_step_s(const float *steps_s, size_t count)
{
	return bpv_quantile(steps_s, count, 0.1);
}

bool bpv_reports_on_change(const struct bpv_series *series, const float *steps_s, size_t count)
{
	double busy_s, silent_s = 0, all_s = 0;
	size_t silences = 0, repeats = 0;

	/* Nearly every recording is told by its mean step, which is quicker to find. */
	if (bpv_sum(steps_s, count) < ON_CHANGE_STEP_S * count)
		return false;
	busy_s = bpv_busy_step_s(steps_s, count);
	for (size_t i = 1; i < series->count && busy_s >= ON_CHANGE_STEP_S; i++) {
		double step_s = series->times_s[i] - series->times_s[i - 1];

		all_s += MAX(step_s, 0);
		if (step_s > SILENT_STEPS * busy_s) {
			silent_s += step_s;
			silences++;
		} else {
			repeats += series->values[i] == series->values[i - 1];
		}
	}
	return silences >= MIN_SILENCES && silent_s > all_s / 2 &&
	       repeats <= REPEAT_SHARE * count &&
	       count_distinct(series) <= DISTINCT_SHARE * series->count;
}
