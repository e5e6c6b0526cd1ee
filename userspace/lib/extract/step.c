// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Steps are measured side by side, one in each lane of the processor's vectors. */
#include "extract/step.h"

#include <math.h>

#include <glib.h>

#include "core/vector.h"

#define LANES BPV_STEPS_AT_ONCE
/* Unrolled first, such a loop would not become vector code. */
#define for_each_lane() _Pragma("GCC unroll 1") for (int lane = 0; lane < LANES; lane++)

/*
 * Half a period later, mains current has the opposite sign. That of a half-wave rectifier pauses
 * then, and repeats after a whole one.
 */
#define MAINS_CORRELATION 0.6f
#define PAUSE_CORRELATION 0.2f
#define MIN_MAINS_RATE_HZ 200
static const int mains_hz[] = { 50, 60 };

struct lanes {
	size_t count;
	float picks[BPV_MAX_STEP_PICKS][LANES];
	float centred[BPV_MAX_STEP_PICKS][LANES]; /* less their mean, and in their first order */
};

static BPV_VECTORIZED void centre(struct lanes *restrict lanes, float *restrict means)
{
	double sums[LANES] = { 0 };

	for (size_t i = 0; i < lanes->count; i++)
		for_each_lane()
			sums[lane] += lanes->picks[i][lane];
	for_each_lane()
		means[lane] = sums[lane] / lanes->count;
	for (size_t i = 0; i < lanes->count; i++)
		for_each_lane()
			lanes->centred[i][lane] = lanes->picks[i][lane] - means[lane];
}

static inline void order(float *restrict low, float *restrict high)
{
	for_each_lane() {
		float a = low[lane], b = high[lane];

		low[lane] = a < b ? a : b;
		high[lane] = a > b ? a : b;
	}
}

/* Batcher's merge exchange (Knuth, 5.2.2 M), whose comparisons do not depend on the values. */
static BPV_VECTORIZED void sort(struct lanes *lanes)
{
	const size_t count = lanes->count, top = 1 << (g_bit_storage(count - 1) - 1);

	for (size_t p = top; p; p /= 2)
		for (size_t q = top, r = 0, d = p; d; d = q - p, q /= 2, r = p)
			for (size_t i = r; i + d < count; i++, i += (i & p) != r ? p : 0)
				order(lanes->picks[i], lanes->picks[i + d]);
}

static BPV_VECTORIZED void measure_spread(const struct lanes *restrict lanes,
					  const int *restrict below, float *restrict squares,
					  int *restrict pauses)
{
	int runs[LANES] = { 0 };

	for (size_t i = 0; i < lanes->count; i++) {
		for_each_lane() {
			float value = lanes->centred[i][lane];

			squares[lane] += value * value;
			runs[lane] = (value < 0) == below[lane] ? runs[lane] + 1 : 0;
			pauses[lane] = MAX(pauses[lane], runs[lane]);
		}
	}
}

/* Of the picks with themselves @lag earlier, which need not be whole. */
static BPV_VECTORIZED void correlate(const struct lanes *restrict lanes, double lag,
				     float *restrict correlations)
{
	const size_t whole = lag;
	const float part = lag - whole;
	float products[LANES] = { 0 }, squares[LANES] = { 0 };

	for (size_t i = whole + 1; i < lanes->count; i++) {
		for_each_lane() {
			float now = lanes->centred[i][lane], then = lanes->centred[i - whole][lane];

			then += part * (lanes->centred[i - whole - 1][lane] - then);
			products[lane] += now * then;
			squares[lane] += now * now + then * then;
		}
	}
	for_each_lane()
		correlations[lane] = 2 * products[lane] / squares[lane];
}

static BPV_VECTORIZED void find_mains(const struct lanes *lanes, double rate_hz,
				      int *restrict levels_hz)
{
	float halves[LANES], wholes[LANES], best[LANES];

	for_each_lane()
		best[lane] = MAINS_CORRELATION;
	for (size_t i = 0; i < G_N_ELEMENTS(mains_hz); i++) {
		correlate(lanes, rate_hz / mains_hz[i] / 2, halves);
		correlate(lanes, rate_hz / mains_hz[i], wholes);
		for_each_lane() {
			float half = halves[lane], whole = wholes[lane];
			int half_wave =
				(half < PAUSE_CORRELATION) & (whole + half > PAUSE_CORRELATION);
			float fit = half_wave ? whole : -half;

			levels_hz[lane] =
				fit > best[lane] ? (2 - half_wave) * mains_hz[i] : levels_hz[lane];
			best[lane] = MAX(fit, best[lane]);
		}
	}
}

void bpv_measure_steps(struct bpv_summary_step *steps, size_t count, const float *picks,
		       size_t per_step, double rate_hz)
{
	float means[LANES], medians[LANES], squares[LANES] = { 0 };
	int below[LANES], pauses[LANES] = { 0 }, levels_hz[LANES] = { 0 };
	struct lanes lanes;

	lanes.count = per_step;
	for (size_t lane = 0; lane < LANES; lane++)
		for (size_t i = 0; i < per_step; i++)
			lanes.picks[i][lane] = picks[lane * per_step + i];
	centre(&lanes, means);
	sort(&lanes);
	for_each_lane() {
		medians[lane] = ((double)lanes.picks[(per_step - 1) / 2][lane] +
				 lanes.picks[per_step / 2][lane]) /
				2;
		below[lane] = medians[lane] < means[lane];
	}
	measure_spread(&lanes, below, squares, pauses);
	if (rate_hz >= MIN_MAINS_RATE_HZ)
		find_mains(&lanes, rate_hz, levels_hz);
	for (size_t lane = 0; lane < count; lane++) {
		float *figures = steps[lane].figures;

		steps[lane] = (struct bpv_summary_step){ .level_hz = levels_hz[lane],
							 .pause = pauses[lane] };
		figures[BPV_STEP_MEDIAN] = isnan(means[lane]) ? NAN : medians[lane];
		figures[BPV_STEP_MEAN] = means[lane];
		figures[BPV_STEP_DEVIATION] = sqrtf(MIN(FLT_MAX, squares[lane]) / per_step);
	}
}
