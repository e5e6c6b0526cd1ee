// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Tests the time that a stage spends in each band of levels. That holds whatever the order within
 * the stage, so it sees added and skipped code among services, and code beside a wait.
 */
#include "core/stats.h"
#include "detect/staged/type.h"

/* A change below this share of the floor may be a short burst that the running median has kept. */
#define LEAST_SHARE 0.75f

struct histograms {
	const struct bpv_stage_table *table;
	const struct bpv_stage_row *row;
	bool last;
	int from[BPV_MAX_BOOTS + 1], to[BPV_MAX_BOOTS + 1];
	int low, high; /* the bins that are used */
	float margin; /* in bins, for a level that has drifted */
	int missing[BPV_MAX_BOOTS + 1]; /* blocks that may be at any level; -1 if none is seen */
	/* The blocks in lower bins: without the bursts of an idle device, and with them. */
	guint16 (*below)[2][BPV_BINS + 1];
};

static float level_of(float bin)
{
	return expm1f(bin / BPV_BINS_PER_LOG);
}

/* How soon after the start of the last stage a good boot has begun to idle. */
static int idles_after(const struct histograms *counts)
{
	const struct bpv_stage_table *table = counts->table;
	int lasting = bpv_tuning.least_stage * table->good->stages->scale.blocks;
	int soonest = G_MAXINT;

	for (int b = 0; b < table->good->own; b++)
		soonest = MIN(soonest, table->good->boots[b]->settles - counts->from[b]);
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

static void find_range(struct histograms *counts)
{
	const struct bpv_stage_table *table = counts->table;
	guint16 low = BPV_BINS, high = 0;

	for (int b = 0; b <= table->good->count; b++) {
		const guint16 *bins = bpv_column_boot(table, b)->bins;

		counts->from[b] = counts->to[b] = 0;
		counts->missing[b] =
			bpv_row_blocks(table, counts->row, b, 0, &counts->from[b], &counts->to[b]) -
			1;
		for (int j = counts->from[b]; j < counts->to[b]; j++) {
			low = MIN(low, bins[j]);
			high = MAX(high, bins[j]);
		}
	}
	counts->low = MIN(low, high);
	counts->high = high + 1;
}

/* What may be a burst of the idle device counts at its own level or as idling, as suits the boot. */
static void count_blocks(struct histograms *counts)
{
	const struct bpv_stage_table *table = counts->table;
	int idle = counts->last && table->good->stages->restless ? idles_after(counts) : G_MAXINT;
	int idle_bin = CLAMP(bpv_bin_of(table->idle), counts->low, counts->high - 1);

	for (int b = 0; b <= table->good->count; b++) {
		const struct bpv_observation *boot = bpv_column_boot(table, b);
		guint16 *least = counts->below[b][0], *most = counts->below[b][1];

		for (int j = counts->from[b], burst = 0; j < counts->to[b]; j++) {
			if (!burst && j - counts->from[b] >= idle)
				burst = burst_at(table, boot, j);
			/* A bridged hole may hide a pulse. In a good boot, that doubt would pass one. */
			if (isnan(boot->smooth[j]) ||
			    (boot == table->seen && isnan(boot->levels[j]))) {
				counts->missing[b]++;
				continue;
			}
			most[boot->bins[j] + 1]++;
			(burst ? most : least)[(burst ? idle_bin : boot->bins[j]) + 1]++;
			burst -= burst > 0;
		}
		for (int bin = counts->low; bin < counts->high; bin++) {
			least[bin + 1] += least[bin];
			most[bin + 1] += most[bin];
		}
	}
}

/* The blocks below a @bin that need not be whole. */
static float count_below(const struct histograms *counts, const guint16 *below, float bin)
{
	int whole;

	bin = CLAMP(bin, counts->low, counts->high);
	whole = MIN((int)bin, counts->high - 1);
	return below[whole] + (bin - whole) * (below[whole + 1] - below[whole]);
}

/* The least or the @most that a boot may have spent from the bin @low to @high. */
static float time_in(const struct histograms *counts, int column, int low, int high, bool most)
{
	const guint16 *below = counts->below[column][most];

	if (counts->missing[column] < 0)
		return NAN;
	if (!most)
		return below[MIN(high, counts->high)] - below[low];
	return count_below(counts, below, high + counts->margin) -
	       count_below(counts, below, low - counts->margin) + counts->missing[column];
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
	int shown = 0;
	float times[BPV_MAX_BOOTS], least = counts->table->band_floor * LEAST_SHARE, sum = 0, share,
				    variance;
	struct bpv_difference test = *worst;
	struct bpv_prediction good;

	test.found = time_in(counts, reference->count, low, high, !more);
	if (more && test.found < least)
		return;
	for (int b = 0; b < row->boots; b++) {
		times[b] = time_in(counts, b, low, high, more);
		sum += b < reference->own && !isnan(times[b]) ? times[b] : 0;
		shown += b < reference->own && !isnan(times[b]);
	}
	/* Most bands are settled by the mode's own mean. */
	test.usual = sum / shown;
	if (!((more ? test.found - test.usual : test.usual - test.found) >= least))
		return;
	share = MIN(test.usual / row->usual, 1);
	variance = bpv_square(row->prior * share);
	/* Fewer cannot show how a stage's random bursts vary. */
	if (reference->own < BPV_CORE_BOOTS)
		variance += test.usual * (1 - share); /* of a binomial count */
	good = bpv_predict(times, reference->own, row->boots, sqrtf(variance));
	test.usual = good.mean;
	if (more != (test.found > test.usual))
		return;
	test.band[0] = level_of(low);
	test.band[1] = level_of(MIN(high, counts->high));
	test.evidence = bpv_evidence(
		&counts->table->rule, &good,
		bpv_duration_deviation(bpv_towards(test.found, test.usual,
						   bpv_band_stretch(counts->table, row, &test)),
				       test.usual),
		allowance_for(counts, &test));
	if (test.evidence > worst->evidence)
		*worst = test;
}

struct bpv_difference bpv_test_occupancy(const struct bpv_stage_table *table, int index)
{
	struct bpv_difference worst = bpv_run_test(table, BPV_TEST_OCCUPANCY, index, index);
	g_autofree void *below = g_new0(guint16, (table->good->count + 1) * 2 * (BPV_BINS + 1));
	struct histograms counts = {
		.table = table,
		.row = &table->rows[index],
		.last = index == table->count - 1,
		.below = below,
	};

	counts.margin = CLAMP(BPV_BINS_PER_LOG / 2.0f * MIN(counts.row->margin, 1), 1, BPV_BINS);
	find_range(&counts);
	count_blocks(&counts);
	for (int width = counts.margin; width < 2 * (counts.high - counts.low); width *= 2) {
		for (int low = counts.low; low < counts.high; low += (width + 1) / 2) {
			test_band(&counts, low, low + width, true, &worst);
			/* An open boot may yet spend the time that it lacks. */
			if (!(counts.last && table->open) && !counts.row->skips)
				test_band(&counts, low, low + width, false, &worst);
		}
	}
	/* A long stage holds more code, and its counts owe less to its ends. */
	worst.evidence *= powf(
		counts.row->usual / table->good->stages->scale.blocks / bpv_tuning.band_stage,
		bpv_tuning.band_exponent * MIN(counts.row->witnesses / bpv_tuning.borrow_below, 1));
	return worst;
}
