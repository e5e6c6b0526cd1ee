// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "detect/staged/table.h"

#include "core/stats.h"
#include "detect/staged/type.h"

/* What a step leaves unsettled on each side of its landmark. */
#define STEP_BLOCKS 1.5f
#define MAX_PRIOR_RUNS 16
/* A lag is tested for being astray from this many deviations on, and is undone within twice that. */
#define STRAY_DEVIATIONS 2
/* Durations, levels and bands of one stage, less their overlap. */
#define TESTS_PER_STAGE 4
#define CLOCK_ROUNDS 4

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
		if (!table->rows[r].shared)
			return table->good->own;
	}
	return table->good->count;
}

struct bpv_prediction bpv_predict_duration(const struct bpv_stage_table *table, int first, int last,
					   float prior)
{
	float durations[BPV_MAX_BOOTS];
	int count = bpv_run_boots(table, first, last);

	for (int b = 0; b < count; b++)
		durations[b] = table->rows[last].to[b] - table->rows[first].from[b];
	return bpv_predict(durations, table->good->own, count, prior);
}

/*
 * The last stage is equally long in every boot. If the judged one is still open, it may be
 * anywhere in the stages to come, so the good boots get all that it can have reached.
 */
static void end_last_row(struct bpv_stage_table *table, struct bpv_stage_row *row)
{
	const struct bpv_stages *stages = table->good->stages;
	int own = table->good->own, judged = table->good->count, next = row->landmark + 1;
	float start = stages->landmarks[row->landmark].at;
	float length = MIN(stages->scale.blocks - start, table->seen->blocks - row->from[judged]);

	while (next < stages->count &&
	       stages->landmarks[next].at - start < length + bpv_tuning.open_reach * start)
		next++;
	for (int b = 0; b < own && !table->open; b++)
		length = fminf(length, table->good->boots[b]->blocks - row->from[b]);
	for (int b = 0; b <= judged; b++) {
		const struct bpv_observation *boot = bpv_column_boot(table, b);

		row->to[b] = row->from[b] + length;
		if (table->open && b < judged)
			row->to[b] = next < stages->count ? boot->times[next] : boot->blocks;
	}
	row->usual = length;
}

/* How much longer the judged boot takes between two landmarks, in blocks and in deviations. */
static float excess(const struct bpv_stage_table *table, int from, int to, float *deviations)
{
	float durations[BPV_MAX_BOOTS], more;
	struct bpv_prediction good;

	for (int b = 0; b < table->good->count; b++)
		durations[b] =
			table->good->boots[b]->times[to] - table->good->boots[b]->times[from];
	good = bpv_predict(durations, table->good->own, table->good->count, 0);
	more = table->seen->times[to] - table->seen->times[from] - good.mean;
	*deviations = fabsf(more) / sqrtf(good.variance);
	return more;
}

/* A change of lag counts only if the next landmark agrees. One that it undoes is a mismatch. */
static bool is_stray(const struct bpv_stage_table *table, int before, int k)
{
	float first, second, whole, z1, z2, z;
	int after = k + 1;

	while (after < table->good->stages->count && isnan(table->seen->times[after]))
		after++;
	first = excess(table, before, k, &z1);
	if (z1 < STRAY_DEVIATIONS)
		return false;
	if (after == table->good->stages->count)
		return table->open;
	second = excess(table, k, after, &z2);
	whole = excess(table, before, after, &z);
	return first * second < 0 && z2 > STRAY_DEVIATIONS && z < 2 * STRAY_DEVIATIONS &&
	       fabsf(whole) < bpv_tuning.stray_share * MAX(fabsf(first), fabsf(second));
}

/*
 * Blocks at the ends count in part, so that the mean does not jump as a landmark crosses into the
 * next. NaN if there is a hole that the running median does not bridge.
 */
static float mean_level(const struct bpv_stage_table *table, const struct bpv_stage_row *row,
			int column)
{
	const struct bpv_observation *boot = bpv_column_boot(table, column);
	float from = row->from[column] + STEP_BLOCKS, to = row->to[column] - STEP_BLOCKS, sum = 0;

	if (isnan(from + to))
		return NAN;
	from = MAX(from, bpv_start_blocks(&table->good->stages->scale));
	to = MIN(to, boot->blocks);
	for (int j = from; j < to; j++)
		sum += (isnan(boot->levels[j]) ? boot->smooth[j] : boot->levels[j]) *
		       (MIN(j + 1, to) - MAX(j, from));
	return to - from >= 1 ? sum / (to - from) : NAN;
}

static void fill_rows(struct bpv_stage_table *table)
{
	const struct bpv_reference *good = table->good;

	float durations[BPV_MAX_BOOTS];

	table->rows = g_new0(struct bpv_stage_row, good->stages->count);
	for (int k = 0; k < good->stages->count; k++) {
		struct bpv_stage_row *row = &table->rows[table->count];

		for (int b = 0; b <= good->count; b++)
			row->from[b] = bpv_column_boot(table, b)->times[k];
		if (isnan(row->from[good->count]) || isnan(bpv_mean(row->from, good->own)) ||
		    (k && is_stray(table, row[-1].landmark, k)))
			continue;
		row->landmark = k;
		if (table->count++) {
			memcpy(row[-1].to, row->from, (good->count + 1) * sizeof(float));
			row[-1].usual = good->stages->landmarks[k].at -
					good->stages->landmarks[row[-1].landmark].at;
		}
	}
	end_last_row(table, &table->rows[table->count - 1]);

	for (struct bpv_stage_row *row = table->rows; row < table->rows + table->count; row++) {
		for (int b = 0; b <= good->count; b++)
			row->level[b] = mean_level(table, row, b);
		row->shared = isnan(row->level[0]) || bpv_agree(row->level, good->own, good->count,
								bpv_tuning.borrow_level);
		for (int b = 0; b < good->count; b++)
			durations[b] = row->to[b] - row->from[b];
		row->shared &=
			bpv_agree(durations, good->own, good->count, bpv_tuning.borrow_duration);
	}
}

/* As in a random walk, a run's variance is taken to grow with its length. */
float bpv_duration_prior(const struct bpv_stage_table *table, int first, int last)
{
	int step = MAX((last - first + 1) / 2, 1),
	    runs = MIN(bpv_tuning.prior_runs, MAX_PRIOR_RUNS);
	const struct bpv_landmark *landmarks = table->good->stages->landmarks;
	float near[2 * MAX_PRIOR_RUNS + 1], length, prior;
	int taken = 0;

	for (int shift = -runs * step; shift <= runs * step; shift += step) {
		float *jitter;

		if (first + shift < 0 || last + shift >= table->count - 1)
			continue;
		jitter = &table->jitters[(first + shift) * table->count + last + shift];
		if (*jitter < 0) {
			struct bpv_prediction good =
				bpv_predict_duration(table, first + shift, last + shift, 0);

			*jitter = good.freedom ? sqrtf(good.variance / good.mean) : NAN;
		}
		near[taken++] = *jitter;
	}
	length = landmarks[table->rows[last].landmark].at + table->rows[last].usual -
		 landmarks[table->rows[first].landmark].at;
	prior = fmax(bpv_quantile_in_place(near, taken, 0.5) * sqrtf(length), 0);
	/* A mode of one boot has no variance for any run through a stage of its own. */
	for (int r = first; r <= last && first < last && table->good->own == 1; r++)
		prior = MAX(prior, table->rows[r].prior);
	return prior;
}

static void set_priors(struct bpv_stage_table *table)
{
	float deviations[BPV_MAX_LANDMARKS];

	table->jitters = g_new(float, table->count * table->count);
	for (int run = 0; run < table->count * table->count; run++)
		table->jitters[run] = -1;
	for (int r = 0; r < table->count; r++) {
		struct bpv_prediction good = bpv_predict(table->rows[r].level, table->good->own,
							 bpv_run_boots(table, r, r), 0);

		deviations[r] = good.freedom ? sqrtf(good.variance) : NAN;
		table->rows[r].prior = bpv_duration_prior(table, r, r);
	}
	table->level_prior =
		fmax(bpv_quantile_in_place(deviations, table->count - table->open, 0.5), 0);
}

/* Weighted least squares, reweighted after Cauchy so that a changed stage has no say. */
static void fit_clock(struct bpv_stage_table *table)
{
	struct bpv_prediction good[BPV_MAX_LANDMARKS];
	int judged = table->good->count;

	for (int r = 1; r < table->count - 1; r++)
		good[r] = bpv_predict_duration(table, r, r, table->rows[r].prior);
	table->clock = 1;
	for (int round = 0; round < CLOCK_ROUNDS; round++) {
		float weights = 1 / bpv_square(bpv_tuning.clock_deviation), sum = 0;

		for (int r = 1; r < table->count - 1; r++) {
			float duration = table->rows[r].to[judged] - table->rows[r].from[judged];
			float variance = good[r].variance +
					 bpv_square(table->timing_allowance) / 16 +
					 bpv_square(duration - table->clock * good[r].mean) / 4;

			if (isnan(variance))
				continue;
			weights += good[r].mean * good[r].mean / variance;
			sum += good[r].mean * (duration - good[r].mean) / variance;
		}
		table->clock = 1 + sum / weights;
	}
}

void bpv_stage_table_init(struct bpv_stage_table *table, const struct bpv_reference *good,
			  const struct bpv_observation *seen, bool open, float slack)
{
	*table = (struct bpv_stage_table){ good, seen, .open = open };
	table->timing_allowance = bpv_tuning.timing_floor / good->stages->scale.per_block + slack;
	bpv_rule_init(&table->rule, TESTS_PER_STAGE * good->stages->count, good->count);
	table->idle = bpv_final_level(good->boots[0], &good->stages->scale);
	fill_rows(table);
	set_priors(table);
	bpv_set_allowances(table);
	bpv_allow_for_units(table);
	fit_clock(table);
}

void bpv_stage_table_clear(struct bpv_stage_table *table)
{
	g_clear_pointer(&table->rows, g_free);
	g_clear_pointer(&table->jitters, g_free);
}
