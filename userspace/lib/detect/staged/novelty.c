// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Added or moved code often draws what its stage does elsewhere, so no band shows it. But it takes time
 * or hides a landmark, and no good boot has its level at that place.
 */
#include "core/stats.h"
#include "detect/staged/compare.h"

/* A level that is seen in fewer blocks may be a step's, and a place is as unsure. */
#define LEAST_BLOCKS 2
/* In deviations of a stage's length: how far a place may have moved, and the time gained be off. */
#define PLACE_DEVIATIONS 2

/* Whether good boot @b has the level of that @column's @block, wherever their lengths differ. */
static bool shows_level(const struct bpv_stage_table *table, const struct bpv_stage_row *row, int b,
			int column, int block)
{
	const struct bpv_observation *boot = table->good->boots[b];
	float level = bpv_column_boot(table, column)->smooth[block];
	float early = block + row->from[b] - row->from[column];
	float late = block + row->to[b] - row->to[column];
	float slack = LEAST_BLOCKS + PLACE_DEVIATIONS * row->prior +
		      (row == table->rows ? bpv_edge_allowance(table) : 0) + row->stretch;
	int shown = 0, end;

	if (isnan(early + late))
		return false;
	end = MIN(MAX(early, late) + slack + 2, boot->blocks);
	for (int j = MAX(MIN(early, late) - slack, 0); j < end && shown < LEAST_BLOCKS; j++)
		shown += !(fabsf(boot->smooth[j] - level) > row->margin);
	return shown == LEAST_BLOCKS;
}

static bool is_novel(const struct bpv_stage_table *table, const struct bpv_stage_row *row,
		     int column, int block)
{
	for (int b = 0; b < row->witnesses; b++) {
		if (b != column && shows_level(table, row, b, column, block))
			return false;
	}
	return true;
}

/* Sets @test to the stretch that has the most novel blocks over others, and returns how many. */
static int find_stretch(const struct bpv_stage_table *table, const struct bpv_stage_row *row,
			struct bpv_difference *test)
{
	int judged = table->good->count, from = 0, to = 0, most = 0;

	bpv_row_blocks(table, row, judged, 0, &from, &to);
	for (int j = from, sum = 0; j < to; j++) {
		sum += is_novel(table, row, judged, j) ? 1 : -1;
		if (sum <= 0) {
			sum = 0;
			from = j + 1;
		} else if (sum > most) {
			most = sum;
			test->from = from;
			test->to = j + 1;
		}
	}
	return most;
}

/* Random bursts are novel in every boot. */
static struct bpv_prediction predict_novel(const struct bpv_stage_table *table,
					   const struct bpv_stage_row *row)
{
	float counts[BPV_MAX_OWN_BOOTS];
	int own = table->good->own;

	for (int b = 0; b < own; b++) {
		int from = 0, to = 0;

		counts[b] = bpv_row_blocks(table, row, b, 0, &from, &to) ? 0 : NAN;
		for (int j = from; j < to; j++)
			counts[b] += is_novel(table, row, b, j);
	}
	return bpv_predict(counts, own, own, 0);
}

struct bpv_difference bpv_test_novelty(const struct bpv_stage_table *table, int index)
{
	const struct bpv_stage_row *row = &table->rows[index];
	struct bpv_difference test = bpv_run_test(table, BPV_TEST_LEVEL, index, index);
	float added = test.to - test.from - row->usual + row->stretch +
		      PLACE_DEVIATIONS * sqrtf(row->duration.variance);
	struct bpv_prediction good;
	bool joined;
	int novel;

	/* The last stage has no order, and no end that would show the time gained. */
	if (index == table->count - 1 || table->open || row->witnesses < BPV_LEAST_WITNESSES)
		return test;
	joined = !bpv_keeps_its_landmarks(table->good->stages, row);
	if (added < table->band_floor / 2 && !joined)
		return test;
	novel = find_stretch(table, row, &test);
	/* A burst that hides a landmark in a good boot is novel too, but short. */
	added = fmaxf(fminf(added, novel), joined ? novel - table->band_floor : 0);
	if (added < table->band_floor / 2)
		return test;
	good = predict_novel(table, row);
	test.found = bpv_mean(table->seen->smooth + (int)test.from, test.to - test.from);
	test.usual = row->level[0];
	test.evidence = bpv_evidence(&table->rule, &good, MAX(added - good.mean, 0),
				     hypotf(table->band_floor, row->burst) + row->stalled);
	return test;
}
