// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "detect/staged/table.h"

#include "core/stats.h"
#include "detect/staged/type.h"

/* What a step leaves unsettled on each side of its landmark. */
#define STEP_BLOCKS 1.5f
/* Durations, levels and bands of one stage, less their overlap. */
#define TESTS_PER_STAGE 4
/* A block this far above its neighbours holds an impulse. */
#define IMPULSE_LEVEL 0.3f
/* How much sooner an open boot may be through its last stages, besides what waits explain. */
#define OPEN_HASTE 0.1f

bool bpv_row_blocks(const struct bpv_stage_table *table, const struct bpv_stage_row *row,
		    int column, int trim, int *from, int *to)
{
	if (isnan(row->from[column]) || isnan(row->to[column]))
		return false;
	*from = MAX(ceilf(row->from[column]) + trim, bpv_start_blocks(&table->good->stages->scale));
	*to = MIN(floorf(row->to[column]) - trim, bpv_column_boot(table, column)->blocks);
	return true;
}

int bpv_run_boots(const struct bpv_stage_table *table, int first, int last)
{
	for (int r = first; r <= last && table->good->count > table->good->own; r++) {
		if (table->rows[r].boots == table->good->own)
			return table->good->own;
	}
	return table->good->count;
}

/* The variance of the time in those of the rows which the lending boots have too. */
static float shared_variance(const struct bpv_stage_table *table, int first, int last)
{
	const struct bpv_reference *good = table->good;
	float durations[BPV_MAX_BOOTS] = { 0 };

	for (const struct bpv_stage_row *row = &table->rows[first]; row <= &table->rows[last];
	     row++) {
		for (int b = 0; b < good->count && row->boots > good->own; b++)
			durations[b] += row->to[b] - row->from[b];
	}
	return bpv_predict(durations, good->own, good->count, 0).variance;
}

struct bpv_prediction bpv_predict_duration(const struct bpv_stage_table *table, int first, int last,
					   float prior)
{
	float durations[BPV_MAX_BOOTS];
	int count = bpv_run_boots(table, first, last);
	struct bpv_prediction good;

	for (int b = 0; b < count; b++)
		durations[b] = table->rows[last].to[b] - table->rows[first].from[b];
	good = bpv_predict(durations, table->good->own, count, prior);
	/* One stage that is the mode's alone must not hide what is known of the others. */
	if (count < table->good->count && bpv_can_share(table->good->own))
		good.variance = fmaxf(good.variance, shared_variance(table, first, last));
	return good;
}

/*
 * The last stage is equally long in every boot. If the judged one is still open, it may be ahead,
 * so the good boots get all that it can have reached. Waits make that more, late in a boot.
 */
static void end_last_row(struct bpv_stage_table *table, struct bpv_stage_row *row)
{
	const struct bpv_stages *stages = table->good->stages;
	int blocks = stages->scale.blocks, judged = table->good->count;
	float start = stages->landmarks[row->landmark].at, ahead = 0;
	float length = MIN(blocks - start, table->seen->blocks - row->from[judged]);

	if (table->open)
		ahead = bpv_open_lead(&stages->scale, start + length) + OPEN_HASTE * length;
	for (int b = 0; b < table->good->own && !table->open; b++)
		length = fminf(length, table->good->boots[b]->blocks - row->from[b]);
	for (int b = 0; b <= judged; b++)
		row->to[b] = row->from[b] + length + (b < judged ? ahead : 0);
	row->usual = length;
}

/*
 * Blocks at the ends count in part, so that the mean does not jump as a landmark crosses into the
 * next. NaN if there is a hole that the running median does not bridge. What impulses would have
 * added goes to @impulses.
 */
static float mean_level(const struct bpv_stage_table *table, const struct bpv_stage_row *row,
			int column, float *impulses)
{
	const struct bpv_observation *boot = bpv_column_boot(table, column);
	float from = row->from[column] + STEP_BLOCKS, to = row->to[column] - STEP_BLOCKS, sum = 0;

	if (isnan(from + to))
		return NAN;
	/* The first stage's delay is taken to be the supply's. */
	from = MAX(from, bpv_start_blocks(&table->good->stages->scale) +
				 (row->landmark ? 0 : MAX(row->to[column] - row->usual, 0)));
	to = MIN(to, boot->blocks);
	/* A shorter mean is mostly noise, and lies within what its landmarks have matched. */
	if (to - from < bpv_reach(&table->good->stages->scale) - 1)
		return NAN;
	for (int j = from; j < to; j++) {
		float weight = (MIN(j + 1, to) - MAX(j, from)) / (to - from);
		bool plain = boot->levels[j] < boot->smooth[j] + IMPULSE_LEVEL;

		sum += (plain ? boot->levels : boot->smooth)[j] * weight;
		*impulses += plain ? 0 : fmaxf(boot->levels[j] - boot->smooth[j], 0) * weight;
	}
	return sum;
}

static void fill_rows(struct bpv_stage_table *table, struct bpv_doubt doubt)
{
	const struct bpv_reference *good = table->good;
	float durations[BPV_MAX_BOOTS];

	table->rows = g_new0(struct bpv_stage_row, good->stages->count);
	for (int k = 0; k < table->ordered; k++) {
		struct bpv_stage_row *row = &table->rows[table->count];

		for (int b = 0; b <= good->count; b++)
			row->from[b] = bpv_column_boot(table, b)->times[k];
		if (isnan(row->from[good->count]) || isnan(bpv_mean(row->from, good->own)) ||
		    (k &&
		     ((k >= doubt.first && k <= doubt.last) || bpv_comes_after_settling(table, k))))
			continue;
		if (k && table->open && !bpv_keeps_pace(table, row[-1].landmark, k))
			break;
		row->landmark = k;
		if (table->count++) {
			memcpy(row[-1].to, row->from, (good->count + 1) * sizeof(float));
			row[-1].usual = good->stages->landmarks[k].at -
					good->stages->landmarks[row[-1].landmark].at;
		}
	}
	end_last_row(table, &table->rows[table->count - 1]);

	for (struct bpv_stage_row *row = table->rows; row < table->rows + table->count; row++) {
		float impulses[BPV_MAX_BOOTS + 1] = { 0 };
		bool shared;

		for (int b = 0; b <= good->count; b++)
			row->level[b] = mean_level(table, row, b, &impulses[b]);
		/* The firmware's own is no impulse in a boot that has it across two blocks. */
		row->impulses = fabs(impulses[good->count] - bpv_median(impulses, good->own));
		shared = isnan(row->level[0]) ||
			 bpv_agree(row->level, good->own, good->count, bpv_tuning.settled_level);
		for (int b = 0; b < good->count; b++)
			durations[b] = row->to[b] - row->from[b];
		shared &= bpv_agree(durations, good->own, good->count, bpv_tuning.borrow_duration);
		row->boots = shared ? good->count : good->own;
		row->witnesses = bpv_can_share(good->own) ? row->boots : good->own;
	}
}

void bpv_stage_table_init(struct bpv_stage_table *table, const struct bpv_reference *good,
			  const struct bpv_observation *seen, bool open, float slack,
			  struct bpv_doubt doubt)
{
	*table = (struct bpv_stage_table){ good, seen, .open = open };
	table->timing_allowance = bpv_tuning.timing_floor / good->stages->scale.per_block + slack;
	bpv_rule_init(&table->rule, TESTS_PER_STAGE * good->stages->count, good->count);
	table->level_floor = MAX(good->stages->level_floor, open ? bpv_tuning.open_level : 0);
	/* Even with few blocks, those at both ends of a stage may be at any level. */
	table->band_floor = 2 * STEP_BLOCKS + bpv_tuning.occupancy_floor *
						      good->stages->scale.blocks / BPV_MAX_BLOCKS;
	table->band_floor = MIN(table->band_floor, bpv_tuning.occupancy_floor);
	table->idle = good->boots[0]->idle;
	table->ordered = good->stages->count;
	/* A type has its own allowances for the end of a boot. */
	if (bpv_may_wait(&good->stages->scale) && !good->stages->type)
		table->ordered = open || good->may_race ?
					 good->stages->early :
					 bpv_landmarks_in_order(good->stages, good->boots[0], seen);
	fill_rows(table, doubt);
	bpv_set_priors(table);
	bpv_allow_for_units(table);
	bpv_measure_rest(table);
	bpv_set_allowances(table);
	bpv_fit_clock(table);
}

void bpv_stage_table_clear(struct bpv_stage_table *table)
{
	g_clear_pointer(&table->rows, g_free);
}
