// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What all stages together say of each: how much it is likely to vary, and the clock's rate. */
#include "core/stats.h"
#include "detect/staged/table.h"

/* A stage's prior comes from so many on each side. */
#define NEIGHBOURS 4
#define CLOCK_ROUNDS 4

float bpv_usual_jitter(const struct bpv_stage_table *table, const float *jitters, int row)
{
	int first = MAX(row - NEIGHBOURS, 0), end = MIN(row + NEIGHBOURS + 1, table->count - 1);

	return fmax(bpv_median(jitters + first, end - first), 0);
}

static void set_duration_priors(struct bpv_stage_table *table)
{
	float jitters[BPV_MAX_LANDMARKS];

	for (int r = 0; r < table->count - 1; r++) {
		struct bpv_prediction good = bpv_predict_duration(table, r, r, 0);

		jitters[r] = good.freedom ? sqrtf(good.variance / good.mean) : NAN;
	}
	for (int r = 0; r < table->count; r++) {
		struct bpv_stage_row *row = &table->rows[r];

		row->prior = bpv_usual_jitter(table, jitters, r) * sqrtf(MAX(row->usual, 0));
		row->duration = bpv_predict_duration(table, r, r, row->prior);
	}
}

void bpv_set_priors(struct bpv_stage_table *table)
{
	float deviations[BPV_MAX_LANDMARKS];

	set_duration_priors(table);
	for (int r = 0; r < table->count; r++) {
		struct bpv_prediction good = bpv_predict(table->rows[r].level, table->good->own,
							 table->rows[r].boots, 0);

		deviations[r] = good.freedom ? sqrtf(good.variance) : NAN;
	}
	table->level_prior =
		fmax(bpv_quantile_in_place(deviations, table->count - table->open, 0.5), 0);
	table->level_margin =
		MAX(table->level_floor, bpv_tuning.band_deviations * table->level_prior);
	table->level_margin =
		fmaxf(table->level_margin, fminf(bpv_tuning.band_lamp * table->good->stages->lamp,
						 bpv_tuning.settled_level));
}

float bpv_duration_prior(const struct bpv_stage_table *table, int first, int last)
{
	float most = 0, sum = 0;

	if (first == last)
		return table->rows[first].prior;
	for (int r = first; r <= last; r++) {
		most = MAX(most, bpv_square(table->rows[r].prior));
		sum += bpv_square(table->rows[r].prior);
	}
	/* The errors in timing its inner landmarks cancel, but only many boots can show how far. */
	return bpv_tuning.run_prior * sqrtf(MAX(most, sum / table->good->own));
}

/* Weighted least squares, reweighted after Cauchy so that a changed stage has no say. */
void bpv_fit_clock(struct bpv_stage_table *table)
{
	int judged = table->good->count;

	table->clock = 1;
	for (int round = 0; round < CLOCK_ROUNDS; round++) {
		float weights = 1 / bpv_square(bpv_tuning.clock_deviation), sum = 0;

		for (int r = 1; r < table->count - 1; r++) {
			const struct bpv_prediction *good = &table->rows[r].duration;
			float duration = table->rows[r].to[judged] - table->rows[r].from[judged];
			float variance = good->variance + bpv_square(table->timing_allowance) / 16 +
					 bpv_square(duration - table->clock * good->mean) / 4;

			if (isnan(variance))
				continue;
			weights += good->mean * good->mean / variance;
			sum += good->mean * (duration - good->mean) / variance;
		}
		table->clock = 1 + sum / weights;
	}
}
