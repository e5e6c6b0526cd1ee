// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A processor that waits for its disk draws what the idle device does. Where that is well below the
 * usual draw, a stall can be seen, and a stage's time without it repeats far better than its length.
 */
#include "core/stats.h"
#include "detect/staged/compare.h"

/* A block at the idle level is all rest. One at the usual draw has none, and nor has a hole. */
static float rest_share(const struct bpv_stage_table *table, float level)
{
	float share = (1 - level) / (1 - table->idle - bpv_tuning.settled_level);

	return share > 0 ? MIN(share, 1) : 0;
}

static float rest_in(const struct bpv_stage_table *table, const struct bpv_stage_row *row,
		     int column)
{
	const struct bpv_observation *boot = bpv_column_boot(table, column);
	float from = MAX(row->from[column], 0), to = MIN(row->to[column], boot->blocks), sum = 0;

	if (isnan(row->from[column] + row->to[column]))
		return NAN;
	for (int j = from; j < to; j++)
		sum += rest_share(table, boot->levels[j]) * (MIN(j + 1, to) - MAX(j, from));
	return sum;
}

/* Only blocks between the two levels feel a drift in level. A hole may be all rest. */
static float rest_error(const struct bpv_stage_table *table, const struct bpv_stage_row *row)
{
	int from = 0, to = 0, between = 0, holes = 0;

	bpv_row_blocks(table, row, table->good->count, 0, &from, &to);
	for (int j = from; j < to; j++) {
		float share = rest_share(table, table->seen->levels[j]);

		between += share > 0 && share < 1;
		holes += isnan(table->seen->levels[j]);
	}
	return between * (table->level_floor + row->rails + row->load) / (1 - table->idle) + holes;
}

static void set_work_priors(struct bpv_stage_table *table)
{
	float jitters[BPV_MAX_LANDMARKS], roots[BPV_MAX_LANDMARKS], work[BPV_MAX_OWN_BOOTS];
	int own = table->good->own;

	for (int r = 0; r < table->count - 1; r++) {
		const struct bpv_stage_row *row = &table->rows[r];

		for (int b = 0; b < own; b++)
			work[b] = row->to[b] - row->from[b] - row->rest[b];
		roots[r] = sqrt(fmax(bpv_mean(work, own), 1));
		jitters[r] = bpv_deviation(work, own) / roots[r];
	}
	for (int r = 0; r < table->count - 1; r++)
		table->rows[r].work_prior = bpv_usual_jitter(table, jitters, r) * roots[r];
}

void bpv_measure_rest(struct bpv_stage_table *table)
{
	const struct bpv_scale *scale = &table->good->stages->scale;
	int judged = table->good->count;

	table->shows_rest = table->idle < bpv_tuning.idle_level && bpv_may_wait(scale);
	if (!table->shows_rest)
		return;
	for (int r = 0; r < table->count; r++) {
		struct bpv_stage_row *row = &table->rows[r];

		for (int b = 0; b <= judged; b++)
			row->rest[b] = rest_in(table, row, b);
		row->rest_error = rest_error(table, row);
		row->stalled =
			fminf(fmaxf(row->rest[judged] - bpv_mean(row->rest, table->good->own), 0),
			      bpv_tuning.stall_s / bpv_block_s(scale));
	}
	set_work_priors(table);
}

struct bpv_difference bpv_test_work(const struct bpv_stage_table *table, int first, int last)
{
	struct bpv_difference test = bpv_run_test(table, BPV_TEST_WORK, first, last);
	const struct bpv_stage_row *from = &table->rows[first], *end = &table->rows[last + 1];
	float work[BPV_MAX_BOOTS + 1], error = 0, waited = 0, polled = 0, prior = 0;
	int judged = table->good->count;
	struct bpv_prediction good;

	/* The supply decides the draw at the start, and the last stage has no end. */
	if (!table->shows_rest || table->open || !first || last == table->count - 1)
		return test;
	for (int b = 0; b <= judged; b++)
		work[b] = end->from[b] - from->from[b];
	for (const struct bpv_stage_row *row = from; row < end; row++) {
		if (row->stretch || row->skips)
			return test;
		for (int b = 0; b <= judged; b++)
			work[b] -= row->rest[b];
		error += row->rest_error;
		waited = MAX(waited, row->waited);
		polled = MAX(polled, row->polled);
		prior += bpv_square(row->work_prior);
	}
	good = bpv_predict(work, table->good->own, bpv_run_boots(table, first, last), sqrtf(prior));
	/* Unless the good boots show that most of their jitter is rest, the duration says it all. */
	if (good.freedom < bpv_tuning.prior_freedom ||
	    !(2 * good.variance < bpv_predict_duration(table, first, last, 0).variance))
		return test;
	test.usual = good.mean * table->clock;
	test.found = work[judged];
	error = hypotf(error, test.found > test.usual ? waited : polled);
	test.evidence = bpv_evidence(&table->rule, &good, test.found - test.usual,
				     hypotf(error, bpv_timing_error(table, first, last)));
	return test;
}
