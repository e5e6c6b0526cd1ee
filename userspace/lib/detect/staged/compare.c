// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "detect/staged/compare.h"

#include "core/stats.h"
#include "detect/staged/type.h"

/* A run of stages, and the best that it and earlier runs can show together. */
struct run {
	int first; /* negative if no run ends here */
	int before; /* the earlier runs end before this row */
	float total;
	struct bpv_difference differences[2];
};

/* Sums over the rows before each, so that any run is a subtraction. */
struct sums {
	float weight, allowance;
	float rails, load; /* of another unit; the rails move each stage apart, so in squares */
	float levels[BPV_MAX_BOOTS + 1];
};

float bpv_edge_allowance(const struct bpv_stage_table *table)
{
	float rise = 0;

	for (int b = 0; b < table->good->own; b++)
		rise += table->good->boots[b]->rise / table->good->own;
	return 2 * fabsf(table->seen->rise - rise);
}

struct bpv_difference bpv_run_test(const struct bpv_stage_table *table, enum bpv_test test,
				   int first, int last)
{
	int judged = table->good->count;

	return (struct bpv_difference){
		test, .from = table->rows[first].from[judged], .to = table->rows[last].to[judged],
		.landmarks = { table->rows[first].landmark,
			       last + 1 < table->count ? table->rows[last + 1].landmark : 0 }
	};
}

float bpv_timing_error(const struct bpv_stage_table *table, int first, int last)
{
	return sqrtf(bpv_square(table->timing_allowance) +
		     bpv_square(table->seen->errors[table->rows[first].landmark]) +
		     bpv_square(table->seen->errors[table->rows[last + 1].landmark]));
}

/*
 * Timing that repeats to a small part of a block has normal errors. More jitter comes from hardware:
 * it has long tails, and the @rows of a run share it. A type has little but timing to go by, and
 * takes more false alarms instead.
 */
static float tail_factor(const struct bpv_stages *stages, float variance, int rows)
{
	float precise = rows * bpv_square(bpv_tuning.hardware_jitter * stages->scale.blocks);
	float factor = (stages->type ? 1 : bpv_tuning.tail_variance) * sqrtf(rows);

	return (precise + factor * variance) / (precise + variance);
}

static struct bpv_difference test_duration(const struct bpv_stage_table *table, int first, int last)
{
	struct bpv_difference test = bpv_run_test(table, BPV_TEST_DURATION, first, last);
	const struct bpv_stage_row *from = &table->rows[first], *end = &table->rows[last + 1];
	struct bpv_prediction good;
	float allowance = 0, stretch = 0;

	if (last == table->count - 1 || table->open)
		return test;
	good = bpv_predict_duration(table, first, last, bpv_duration_prior(table, first, last));
	good.variance *= tail_factor(table->good->stages, good.variance, end - from);
	test.usual = good.mean * table->clock;
	test.found = test.to - test.from;
	for (const struct bpv_stage_row *row = from; row < end; row++) {
		allowance =
			MAX(allowance, test.found > test.usual ? MAX(row->longer, row->waited) :
								 MAX(row->shorter, row->polled));
		stretch += row->stretch;
	}
	allowance = hypotf(allowance, bpv_timing_error(table, first, last)) +
		    (first ? 0 : bpv_edge_allowance(table));
	test.evidence = bpv_evidence(&table->rule, &good,
				     bpv_beyond(test.found - test.usual, stretch), allowance);
	return test;
}

static struct bpv_difference test_level(const struct bpv_stage_table *table,
					const struct sums *sums, int first, int last)
{
	struct bpv_difference test = bpv_run_test(table, BPV_TEST_LEVEL, first, last);
	const struct sums *from = &sums[first], *to = &sums[last + 1];
	float levels[BPV_MAX_BOOTS + 1], weight = to->weight - from->weight, units;
	struct bpv_prediction good;

	if (weight < 1)
		return test;
	for (int b = 0; b <= table->good->count; b++)
		levels[b] = (to->levels[b] - from->levels[b]) / weight;
	good = bpv_predict(levels, table->good->own, bpv_run_boots(table, first, last),
			   table->level_prior);
	test.usual = good.mean;
	test.found = levels[table->good->count];
	units = (sqrtf(to->rails - from->rails) + to->load - from->load) / weight;
	test.evidence =
		bpv_evidence(&table->rule, &good, bpv_beyond(test.found - test.usual, units),
			     (to->allowance - from->allowance) / weight);
	return test;
}

/*
 * Stages weigh by their usual lengths, so that a longer wait does not move the level of a run. The
 * last stage has no weight: its mean depends on when the device begins to idle.
 */
static struct sums *sum_rows(const struct bpv_stage_table *table)
{
	struct sums *sums = g_new0(struct sums, table->count + 1);
	int judged = table->good->count;

	for (int r = 0; r < table->count; r++) {
		const struct bpv_stage_row *row = &table->rows[r];
		float usual = bpv_mean(row->level, table->good->own);
		struct sums *sum = &sums[r + 1];

		*sum = sums[r];
		if (isnan(usual) || isnan(row->level[judged]) || r == table->count - 1 ||
		    row->skips)
			continue;
		sum->weight += row->usual;
		sum->rails += bpv_square(row->usual * row->rails);
		sum->load += row->usual * row->load;
		sum->allowance += row->usual * row->level_allowance;
		for (int b = 0; b <= judged; b++)
			sum->levels[b] +=
				row->usual * (isnan(row->level[b]) ? usual : row->level[b]);
	}
	return sums;
}

static int lost_in(const struct bpv_stage_table *table, int row)
{
	int end = row + 1 < table->count ? table->rows[row + 1].landmark : table->ordered;

	if (bpv_is_unknown_late(&table->rows[row]) || (table->open && row + 1 == table->count))
		return 0;
	return table->seen->lost[end] - table->seen->lost[table->rows[row].landmark];
}

static struct bpv_difference stronger(struct bpv_difference one, struct bpv_difference other)
{
	return other.evidence > one.evidence ? other : one;
}

/* A duration and a level are measured apart, so their evidence adds. */
static float joint_evidence(const struct bpv_difference *tests)
{
	return tests[0].evidence + tests[1].evidence;
}

/* What only a single stage is tested for. Its time in a band is no evidence beside its duration. */
static void test_stage(const struct bpv_stage_table *table, int index, struct run *run)
{
	struct bpv_difference occupancy = bpv_test_occupancy(table, index);

	run->differences[1] = stronger(run->differences[1], bpv_test_novelty(table, index));
	run->total = joint_evidence(run->differences);
	if (occupancy.evidence > run->total) {
		run->differences[1] = occupancy;
		run->total = occupancy.evidence;
	}
	run->total += bpv_tuning.lost_evidence * lost_in(table, index);
}

/* The total is the run's own evidence. */
static struct run test_run(const struct bpv_stage_table *table, const struct sums *sums, int first,
			   int last)
{
	const struct bpv_stage_row *rows = table->rows;
	float apart = bpv_tuning.run_apart * table->good->stages->scale.blocks;
	struct run run = { .first = first };
	int judged = table->good->count;

	run.differences[0] =
		stronger(test_duration(table, first, last), bpv_test_work(table, first, last));
	run.differences[1] = test_level(table, sums, first, last);
	if (first == last)
		test_stage(table, last, &run);
	else
		run.total = joint_evidence(run.differences);
	run.before = run.first;
	while (run.before && rows[run.first].from[judged] - rows[run.before].from[judged] < apart)
		run.before--;
	return run;
}

/* The finding of a run names one of its stages, if that fails by itself and explains all of it. */
static struct bpv_difference narrow(const struct bpv_stage_table *table, struct bpv_difference run,
				    int first, int last)
{
	if (run.test != BPV_TEST_DURATION || run.evidence <= table->rule.bar)
		return run;
	for (int r = first; r <= last; r++) {
		struct bpv_difference stage = test_duration(table, r, r);
		float others = run.found - run.usual - (stage.found - stage.usual);

		if (stage.evidence > table->rule.bar &&
		    fabsf(others) <= bpv_timing_error(table, first, last)) {
			stage.evidence = run.evidence;
			return stage;
		}
	}
	return run;
}

static void list_differences(const struct bpv_stage_table *table, const struct run *runs,
			     float least, struct bpv_comparison *comparison)
{
	struct bpv_difference *list = comparison->differences;

	for (int end = table->count; end > 0;
	     end = runs[end].first < 0 ? end - 1 : runs[end].before) {
		const struct bpv_difference *tests = runs[end].differences;

		for (int i = 1; i >= 0 && runs[end].first >= 0; i--) {
			if (tests[i].evidence <= least && tests[i].evidence < tests[!i].evidence)
				continue;
			comparison->count = MIN(comparison->count + 1, BPV_MAX_DIFFERENCES);
			memmove(list + 1, list, (comparison->count - 1) * sizeof(*list));
			list[0] = narrow(table, tests[i], runs[end].first, end - 1);
		}
	}
}

/* This needs no landmark, and so serves where a slow meter shows none. */
static float hang_score(const struct bpv_reference *good, const struct bpv_observation *seen)
{
	const struct bpv_scale *scale = &good->stages->scale;
	int soonest = G_MAXINT;

	/* The good boots get more latitude, so that a step of about that size decides nothing. */
	for (int b = 0; b < good->own; b++)
		soonest = MIN(soonest,
			      bpv_still_from(good->boots[b], scale, 2 * bpv_tuning.hang_level));
	return (soonest - bpv_still_from(seen, scale, bpv_tuning.hang_level)) /
	       (bpv_tuning.hang_share * scale->blocks);
}

/*
 * A release changes several stages a little. So the evidence beyond chance is added over the best
 * set of runs that lie apart.
 */
static void weigh(const struct bpv_reference *good, const struct bpv_observation *seen, bool open,
		  float slack, struct bpv_doubt doubt, struct bpv_comparison *comparison)
{
	g_autofree struct run *runs = NULL;
	g_autofree struct sums *sums = NULL;
	g_auto(bpv_stage_table) table;
	float evidence = 0, chance;
	int lost = 0;

	bpv_stage_table_init(&table, good, seen, open, slack, doubt);
	chance = logf(good->stages->count); /* what the best of so many stages shows by chance */
	sums = sum_rows(&table);
	runs = g_new0(struct run, table.count + 1);
	for (int last = 0; last < table.count; last++) {
		struct run *best = &runs[last + 1];

		*best = (struct run){ .first = -1, .total = runs[last].total };
		/* The last of these starts at the edge, which is the sharpest landmark. */
		for (int length = 1, shorter = 0; shorter <= last;
		     shorter = length, length += MAX(length / 2, 1)) {
			struct run run = test_run(&table, sums, MAX(last + 1 - length, 0), last);

			run.total += runs[run.before].total;
			evidence = MAX(evidence, run.total);
			run.total -= chance;
			if (run.total > best->total)
				*best = run;
		}
	}
	*comparison = (struct bpv_comparison){ .bar = table.rule.bar };
	for (int r = 0; r < table.count; r++)
		lost += lost_in(&table, r);
	comparison->lost_score = bpv_lost_score(lost, good->stages->count - 1);
	comparison->gross_score = MAX(comparison->lost_score, open ? 0 : hang_score(good, seen));
	comparison->score = MAX(evidence / table.rule.bar, comparison->gross_score);
	list_differences(&table, runs, chance, comparison);
	bpv_test_early_load(&table, comparison);
}

/*
 * A landmark may be a look-alike: another turn of a loop, a burst, or a service out of its order.
 * That is rare, but less so than what the limits allow. So evidence that rests on it alone counts only
 * as much as that chance. An open boot has no end to tell by, and is followed only while it keeps pace.
 */
void bpv_compare(const struct bpv_reference *good, const struct bpv_observation *seen, bool open,
		 float slack, struct bpv_comparison *comparison)
{
	struct bpv_difference strongest = { 0 };

	weigh(good, seen, open, slack, (struct bpv_doubt){ 0 }, comparison);
	for (int i = 0; i < comparison->count; i++)
		strongest = stronger(strongest, comparison->differences[i]);
	for (int end = 0; end < 2 && !open; end++) {
		struct bpv_comparison without;
		struct bpv_doubt doubt;
		float least;

		if (!strongest.landmarks[end])
			continue;
		doubt = bpv_doubt(good, seen, strongest.landmarks[end]);
		least = MAX(doubt.score, comparison->gross_score);
		if (least >= MIN(comparison->score, 1))
			continue;
		weigh(good, seen, open, slack, doubt, &without);
		comparison->score = CLAMP(without.score + doubt.score, least, comparison->score);
	}
}
