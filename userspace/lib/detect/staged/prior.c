// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What all stages together say of each: how much it is likely to vary, and the clock's rate. */
#include "core/stats.h"
#include "detect/staged/table.h"

/* A stage's prior comes from so many on each side. */
#define NEIGHBOURS 4
#define CLOCK_ROUNDS 4

/* Each boot's duration of @row, less the mean of its mode. NaN if it lends nothing there. */
static void centre(const struct bpv_reference *good, const struct bpv_stage_row *row,
		   float *residuals)
{
	float means[2];

	for (int b = 0; b < good->count; b++)
		residuals[b] = b < row->boots ? row->to[b] - row->from[b] : NAN;
	means[0] = bpv_mean(residuals, good->own);
	means[1] = bpv_mean(residuals + good->own, good->count - good->own);
	for (int b = 0; b < good->count; b++)
		residuals[b] -= means[b >= good->own];
}

/* The error in timing a landmark lengthens one of its two stages and shortens the other. */
static float covariance(const struct bpv_reference *good, const float *one, const float *other)
{
	float sum = 0;
	int taken = 0;

	for (int b = 0; b < good->count; b++) {
		if (isnan(one[b] * other[b]))
			continue;
		sum += one[b] * other[b];
		taken++;
	}
	return MIN(sum / MAX(taken - 1 - (taken > good->own), 1), 0);
}

float bpv_usual_jitter(const struct bpv_stage_table *table, const float *jitters, int row)
{
	int first = MAX(row - NEIGHBOURS, 0), end = MIN(row + NEIGHBOURS + 1, table->count - 1);

	return fmax(bpv_median(jitters + first, end - first), 0);
}

static void set_duration_priors(struct bpv_stage_table *table)
{
	float jitters[BPV_MAX_LANDMARKS], residuals[2][BPV_MAX_BOOTS];

	for (int r = 0; r < table->count - 1; r++) {
		struct bpv_prediction good = bpv_predict_duration(table, r, r, 0);

		jitters[r] = good.freedom ? sqrtf(good.variance / good.mean) : NAN;
	}
	for (int r = 0; r < table->count; r++) {
		struct bpv_stage_row *row = &table->rows[r];

		row->prior = bpv_usual_jitter(table, jitters, r) * sqrtf(MAX(row->usual, 0));
		row->variance = bpv_predict_duration(table, r, r, row->prior).variance /
				(1 + 1.0f / table->good->own);
		centre(table->good, row, residuals[r % 2]);
		if (r)
			row[-1].covariance = covariance(table->good, residuals[0], residuals[1]);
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
}

float bpv_duration_prior(const struct bpv_stage_table *table, int first, int last)
{
	float variance = table->rows[last].variance, least = table->rows[last].prior;

	if (first == last)
		return table->rows[last].prior;
	for (int r = first; r < last; r++) {
		variance += table->rows[r].variance + 2 * table->rows[r].covariance;
		least = MAX(least, table->rows[r].prior);
	}
	/* The covariances of few boots may cancel more than there is. */
	return bpv_tuning.run_prior * sqrtf(MAX(variance, least * least));
}

/* Weighted least squares, reweighted after Cauchy so that a changed stage has no say. */
void bpv_fit_clock(struct bpv_stage_table *table)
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
