// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What all stages together say of each: how much it is likely to vary, and the clock's rate. */
#include "core/stats.h"
#include "detect/staged/table.h"

/* A stage's prior comes from so many on each side. */
#define NEIGHBOURS 4
#define CLOCK_ROUNDS 4
/* A lamp is lit, and dark, for at least this share of the time. Bursts are rarer. */
#define LAMP_DUTY 0.3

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
	for (int r = 0; r < table->count; r++)
		table->rows[r].prior =
			bpv_usual_jitter(table, jitters, r) * sqrtf(MAX(table->rows[r].usual, 0));
}

/* A lamp that blinks during the boot does so in idling too, and after every boot. */
static float lamp_swing(const struct bpv_reference *good)
{
	float least = NAN;

	for (int b = 0; b < MIN(good->count, BPV_CORE_BOOTS); b++) {
		const struct bpv_observation *boot = good->boots[b];
		const float *idle = boot->smooth + boot->settles;
		int count = MIN(boot->blocks - boot->settles, good->stages->scale.blocks / 5);

		least = fmin(least, bpv_quantile(idle, count, 1 - LAMP_DUTY) -
					    bpv_quantile(idle, count, LAMP_DUTY));
	}
	return fmaxf(least, 0);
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
		fmaxf(table->level_margin, fminf(bpv_tuning.band_lamp * lamp_swing(table->good),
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
