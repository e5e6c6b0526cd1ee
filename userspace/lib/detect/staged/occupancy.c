// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Tests the time that a stage spends in each band of levels. That holds whatever the order within
 * the stage, so it sees added and skipped code among services, and code beside a wait.
 */
#include "core/stats.h"
#include "detect/staged/type.h"

/* A change below this share of the floor may be a short burst that the running median has kept. */
#define LEAST_SHARE 0.75f

/* A level may have drifted by so many bins. */
#define MARGIN_BINS 2
/* No band is narrower than its two margins. */
#define LEAST_BINS (2 * MARGIN_BINS)
/* Bounds the work where a model has hardly any margin. */
#define MOST_BINS 512
/* A band varies least if it ends between the code's levels, so it moves by this part of its width. */
#define BAND_STEPS 8

/* The time that a boot spends in a stage. */
struct histogram {
	int from, to; /* its blocks */
	float missing; /* those that may be at any level; NaN if it does not show the stage */
};

struct histograms {
	const struct bpv_stage_table *table;
	const struct bpv_stage_row *row;
	bool last;
	float unshown; /* the share of a random count's variance that so few boots may not have shown */
	int bins;
	float low, width; /* of the first, as bpv_log_level() */
	int usual; /* the column after the table's, which has the mean of the mode's own boots */
	struct histogram columns[BPV_MAX_BOOTS + 2];
	float *below;
};

/* The blocks of that @column below each bin. The @most has an idle device's bursts too. */
static float *blocks_below(const struct histograms *counts, int column, bool most)
{
	return counts->below + (2 * column + most) * (counts->bins + 1);
}

static int bin_of(const struct histograms *counts, float log_level)
{
	return CLAMP((int)((log_level - counts->low) / counts->width), 0, counts->bins - 1);
}

static float level_of(const struct histograms *counts, int bin)
{
	return expm1f(counts->low + bin * counts->width);
}

/* How soon after the start of the last stage a good boot has begun to idle. */
static int idles_after(const struct histograms *counts)
{
	const struct bpv_stage_table *table = counts->table;
	int lasting = bpv_tuning.least_stage * table->good->stages->scale.blocks;
	int soonest = G_MAXINT;

	for (int b = 0; b < table->good->own; b++)
		soonest = MIN(soonest, table->good->boots[b]->settles - counts->columns[b].from);
	return soonest - lasting / 4;
}

/* The length of a short rise from the idle level that starts at block @from, or 0. */
static int burst_at(const struct bpv_stage_table *table, const struct bpv_observation *boot,
		    int from)
{
	int longest = bpv_tuning.burst_share * table->good->stages->scale.blocks, to = from;
	float least = table->idle + bpv_tuning.settled_level;

	if (boot->smooth[from - 1] > least)
		return 0;
	while (to < boot->blocks && boot->smooth[to] > least)
		to++;
	return to - from <= longest ? to - from : 0;
}

static void choose_bins(struct histograms *counts)
{
	const struct bpv_stage_table *table = counts->table;
	float low = INFINITY, high = 0;

	for (int b = 0; b <= table->good->count; b++) {
		const float *logs = bpv_column_boot(table, b)->logs;
		struct histogram *column = &counts->columns[b];

		if (!bpv_row_blocks(table, counts->row, b, 0, &column->from, &column->to))
			column->missing = NAN;
		for (int j = column->from; j < column->to; j++) {
			low = MIN(low, logs[j]);
			high = MAX(high, logs[j]);
		}
	}
	counts->low = MIN(low, high);
	counts->width = fmaxf(fminf(counts->row->margin, 1) / 2 / MARGIN_BINS,
			      (high - counts->low) / MOST_BINS);
	counts->bins = (high - counts->low) / counts->width + 1;
}

/* What may be a burst of the idle device counts at its own level or as idling, as suits the boot. */
static void count_blocks(struct histograms *counts)
{
	const struct bpv_stage_table *table = counts->table;
	int idle = counts->last && table->good->stages->restless ? idles_after(counts) : G_MAXINT;
	int idle_bin = bin_of(counts, bpv_log_level(table->idle));

	for (int b = 0; b <= table->good->count; b++) {
		const struct bpv_observation *boot = bpv_column_boot(table, b);
		struct histogram *column = &counts->columns[b];
		float *least = blocks_below(counts, b, false),
		      *most = blocks_below(counts, b, true);

		for (int j = column->from, burst = 0; j < column->to; j++) {
			int bin = bin_of(counts, boot->logs[j]);

			if (!burst && j - column->from >= idle)
				burst = burst_at(table, boot, j);
			/* A bridged hole may hide a pulse. In a good boot, that doubt would pass one. */
			if (isnan(boot->smooth[j]) ||
			    (boot == table->seen && isnan(boot->levels[j]))) {
				column->missing++;
			} else if (burst) {
				most[bin + 1]++;
				most[idle_bin + 1]++;
				burst--;
			} else {
				least[bin + 1]++;
			}
		}
		for (int bin = 0; bin < counts->bins; bin++) {
			most[bin + 1] += most[bin] + least[bin + 1];
			least[bin + 1] += least[bin];
		}
	}
}

static void average_own(struct histograms *counts)
{
	float *usual = blocks_below(counts, counts->usual, false);
	int own = counts->table->good->own, shown = 0;

	for (int b = 0; b < own; b++)
		shown += !isnan(counts->columns[b].missing);
	for (int b = 0; b < own; b++) {
		const float *below = blocks_below(counts, b, false);

		counts->columns[counts->usual].missing +=
			fmaxf(counts->columns[b].missing, 0) / shown;
		for (int i = 0; i < 2 * (counts->bins + 1); i++)
			usual[i] += below[i] / shown;
	}
}

/* The least or the @most that a boot may have spent from the bin @low to @high. */
static float time_in(const struct histograms *counts, int column, int low, int high, bool most)
{
	const float *below = blocks_below(counts, column, most);
	int margin = most * MARGIN_BINS;

	return below[MIN(high + margin, counts->bins)] - below[MAX(low - margin, 0)] +
	       most * counts->columns[column].missing;
}

static bool holds(const struct bpv_difference *test, float level, float margin)
{
	return test->band[0] < level + margin && test->band[1] > level - margin;
}

static float allowance_for(const struct histograms *counts, const struct bpv_difference *test)
{
	const struct bpv_stage_table *table = counts->table;
	const struct bpv_stage_row *row = counts->row;
	bool more = test->found > test->usual;
	/* The last stage has a fixed length, so a wait takes its time from the idling at its end. */
	bool idles =
		counts->last && !table->open && holds(test, table->idle, bpv_tuning.settled_level);
	float allowance = 0, waited = 0, polled = 0;

	for (const struct bpv_wait *wait = row->waits; wait < row->waits + row->wait_count;
	     wait++) {
		if (!idles && !holds(test, wait->level, row->margin))
			continue;
		waited = MAX(waited, wait->waited);
		polled = MAX(polled, wait->polled);
	}
	/* A long stage's bands weigh more, and must not make an alarm of a wait. */
	if (idles)
		allowance = MAX(row->longer,
				more ? MAX(waited, polled) : bpv_tuning.wait_margin * waited);
	else if (more && 2 * test->usual >= table->band_floor)
		allowance = MAX(row->longer, bpv_tuning.wait_margin * waited);
	else if (!more)
		allowance = MIN(polled, test->usual);
	if (counts->last && more && test->band[1] > table->idle)
		allowance = hypotf(allowance, row->burst);
	return hypotf(allowance, table->band_floor) +
	       (more && test->band[0] < 1 ? row->stalled : 0) +
	       (row == table->rows ? bpv_edge_allowance(table) : 0);
}

/* Tests whether the boot has spent @more in a band than the good ones can have, or less. */
static void test_band(const struct histograms *counts, int low, int high, bool more,
		      struct bpv_difference *worst)
{
	const struct bpv_reference *reference = counts->table->good;
	const struct bpv_stage_row *row = counts->row;
	float times[BPV_MAX_BOOTS], share, variance;
	struct bpv_difference test = *worst;
	struct bpv_prediction good;

	test.found = time_in(counts, reference->count, low, high, !more);
	test.usual = time_in(counts, counts->usual, low, high, more);
	/* Most bands are settled by the mode's own mean. */
	if (!((more ? test.found - test.usual : test.usual - test.found) >=
	      counts->table->band_floor * LEAST_SHARE))
		return;
	for (int b = 0; b < row->boots; b++)
		times[b] = time_in(counts, b, low, high, more);
	share = MIN(test.usual / row->usual, 1);
	variance = bpv_square(row->prior * share);
	/* That of a binomial count. */
	variance += counts->unshown * test.usual * (1 - share);
	good = bpv_predict(times, reference->own, row->boots, sqrtf(variance));
	test.usual = good.mean;
	if (more != (test.found > test.usual))
		return;
	test.band[0] = level_of(counts, low);
	test.band[1] = level_of(counts, high);
	test.evidence = bpv_evidence(
		&counts->table->rule, &good,
		bpv_beyond(test.found - test.usual, bpv_band_stretch(counts->table, row, &test)),
		allowance_for(counts, &test));
	if (test.evidence > worst->evidence)
		*worst = test;
}

struct bpv_difference bpv_test_occupancy(const struct bpv_stage_table *table, int index)
{
	struct bpv_difference worst = bpv_run_test(table, BPV_TEST_OCCUPANCY, index, index);
	struct histograms counts = { table, &table->rows[index], .last = index == table->count - 1,
				     .usual = table->good->count + 1 };
	g_autofree float *below = NULL;

	/* Random bursts vary in their sum. The services of the last stage only change places. */
	if (table->good->own < BPV_CORE_BOOTS)
		counts.unshown = 1;
	else if (!counts.last)
		counts.unshown = bpv_square((BPV_CORE_BOOTS - 1.0f) / counts.row->boots);
	choose_bins(&counts);
	counts.below = below = g_new0(float, (counts.usual + 1) * 2 * (counts.bins + 1));
	count_blocks(&counts);
	average_own(&counts);
	for (int width = LEAST_BINS; width < 2 * counts.bins + LEAST_BINS; width *= 2) {
		for (int end = width / 2 + 1; end <= counts.bins + MAX(width / 2 - 1, 1);
		     end += MAX(width / BAND_STEPS, 1)) {
			int low = MAX(end - width, 0), high = MIN(end, counts.bins);

			test_band(&counts, low, high, true, &worst);
			/* An open boot may yet spend the time that it lacks. */
			if (!(counts.last && table->open) && !counts.row->skips)
				test_band(&counts, low, high, false, &worst);
		}
	}
	/* A long stage holds more code, and its counts owe less to its ends. */
	worst.evidence *= powf(
		counts.row->usual / table->good->stages->scale.blocks / bpv_tuning.band_stage,
		bpv_tuning.band_exponent * MIN(counts.row->witnesses / bpv_tuning.borrow_below, 1));
	return worst;
}
