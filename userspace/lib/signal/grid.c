// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "signal/grid.h"

#include <math.h>

#include "core/error.h"
#include "core/stats.h"
#include "input/formats.h"

/* The rate comes from the first readings: this many intervals and seconds, or else the most. */
#define ENOUGH_INTERVALS 1024
#define FEW_INTERVALS 16
#define ENOUGH_S 2.0
#define MOST_READINGS (1 << 18)
/* Files of one instrument get the same rate, whatever rounding did to their times. */
#define RATE_FORMAT "%.6g"
#define MIN_RATE_HZ 1e-6
#define MAX_RATE_HZ 1e13
/* Keeps an absurd time within the range of an index. */
#define MAX_INDEX 1e18

struct reading {
	double time_s;
	float value;
	bool after_loss;
};

struct bpv_grid {
	GArray *readings;
	size_t taken;
	size_t sampled, intervals; /* how many readings choose the rate, and their distinct steps */
	size_t enough_intervals;
	bool enough, ended;
	double start_s, rate_hz, gap_s;

	int64_t index; /* of the sample that is being summed */
	double sum, last_s;
	size_t summed;
	uint64_t gap; /* before that sample */
	float samples[BPV_BLOCK_READINGS];
};

struct bpv_grid *bpv_grid_new(bool live)
{
	struct bpv_grid *grid = g_new0(struct bpv_grid, 1);

	grid->enough_intervals = live ? FEW_INTERVALS : ENOUGH_INTERVALS;
	grid->readings = g_array_new(FALSE, FALSE, sizeof(struct reading));
	return grid;
}

void bpv_grid_free(struct bpv_grid *grid)
{
	if (!grid)
		return;
	g_array_unref(grid->readings);
	g_free(grid);
}

/* Stops at the same reading however the input was split into blocks. */
static void extend_sample(struct bpv_grid *grid)
{
	const struct reading *all = (struct reading *)grid->readings->data;

	while (!grid->enough && grid->sampled < grid->readings->len) {
		size_t i = grid->sampled++;

		grid->intervals += i && all[i].time_s > all[i - 1].time_s;
		grid->enough = grid->sampled == MOST_READINGS ||
			       (grid->intervals >= grid->enough_intervals &&
				all[i].time_s - all[0].time_s >= ENOUGH_S);
	}
}

void bpv_grid_add(struct bpv_grid *grid, const struct bpv_readings *readings, double shift_s)
{
	size_t held = grid->readings->len;
	struct reading *added;

	grid->ended = !readings->count;
	if (grid->ended)
		return;
	g_array_set_size(grid->readings, held + readings->count);
	added = &g_array_index(grid->readings, struct reading, held);
	for (size_t i = 0; i < readings->count; i++)
		added[i] = (struct reading){ .time_s = readings->times_s[i] + shift_s,
					     .value = readings->values[i] };
	added->after_loss = readings->lost;
	extend_sample(grid);
}

bool bpv_grid_has_enough(const struct bpv_grid *grid)
{
	return grid->enough || grid->ended;
}

/* Times rounded to whole seconds turn steps of 1.4 s into 1 s and 2 s. Pairs undo most of that. */
static double median_interval_s(const struct bpv_grid *grid)
{
	const struct reading *all = (struct reading *)grid->readings->data;
	g_autofree float *steps = g_new(float, grid->intervals);
	size_t count = 0;

	for (size_t i = 1; i < grid->sampled; i++)
		if (all[i].time_s > all[i - 1].time_s)
			steps[count++] = all[i].time_s - all[i - 1].time_s;
	if (count >= FEW_INTERVALS) {
		count--;
		for (size_t i = 0; i < count; i++)
			steps[i] = (steps[i] + steps[i + 1]) / 2;
	}
	return bpv_quantile_in_place(steps, count, 0.5);
}

bool bpv_grid_start(struct bpv_grid *grid, double *rate_hz, double *start_s, GError **error)
{
	const struct reading *all = (struct reading *)grid->readings->data;
	char text[G_ASCII_DTOSTR_BUF_SIZE];
	size_t count = 0;
	double sum_s = 0;

	if (!grid->intervals)
		return bpv_fail(error, "its times never advance, so it has no sample rate");
	/* A hole of exactly the limit is no gap, however its times were rounded. */
	grid->gap_s = (BPV_GAP_INTERVALS + 0.01) * median_interval_s(grid);
	for (size_t i = 1; i < grid->sampled; i++) {
		double step_s = all[i].time_s - all[i - 1].time_s;

		if (step_s > 0 && step_s <= grid->gap_s && !all[i].after_loss) {
			sum_s += step_s;
			count++;
		}
	}
	g_ascii_formatd(text, sizeof(text), RATE_FORMAT, count / sum_s);
	*rate_hz = grid->rate_hz = g_ascii_strtod(text, NULL);
	*start_s = grid->start_s = grid->last_s = all[0].time_s;
	return (*rate_hz >= MIN_RATE_HZ && *rate_hz <= MAX_RATE_HZ) ||
	       bpv_fail(error, "its times give no usable sample rate");
}

static float close_sample(struct bpv_grid *grid)
{
	float mean = grid->summed == 1 ? grid->sum : grid->sum / grid->summed;

	grid->sum = 0;
	grid->summed = 0;
	return mean;
}

/* Makes samples from the readings, up to a gap or as far as there is room. Returns how many. */
static size_t place_readings(struct bpv_grid *grid)
{
	const struct reading *all = (struct reading *)grid->readings->data;
	size_t count = 0;

	while (grid->taken < grid->readings->len && !grid->gap) {
		const struct reading *next = &all[grid->taken];
		double place = (next->time_s - grid->start_s) * grid->rate_hz + 0.5;
		int64_t steps = (int64_t)MIN(place, MAX_INDEX) - grid->index;
		bool gap = next->after_loss || next->time_s - grid->last_s > grid->gap_s;

		if (grid->summed && (steps > 0 || gap)) {
			float from;

			/* A hole that is no gap is far shorter than a block. */
			if (count > BPV_BLOCK_READINGS / 2)
				break;
			from = grid->samples[count++] = close_sample(grid);
			if (gap || steps >= BPV_BLOCK_READINGS / 2) {
				steps = MAX(steps, 2);
				grid->gap = steps - 1;
			}
			for (int64_t i = 1; i < steps && !grid->gap; i++)
				grid->samples[count++] = from + (next->value - from) * i / steps;
			grid->index += steps;
		}
		grid->sum += next->value;
		grid->summed++;
		grid->last_s = next->time_s;
		grid->taken++;
	}
	return count;
}

void bpv_grid_take(struct bpv_grid *grid, struct bpv_block *block)
{
	*block = (struct bpv_block){ .samples = grid->samples, .gap = grid->gap };
	grid->gap = 0;
	block->count = place_readings(grid);
	if (grid->taken == grid->readings->len) {
		g_array_set_size(grid->readings, 0);
		grid->taken = 0;
	}
	if (!block->count && grid->ended && grid->summed)
		grid->samples[block->count++] = close_sample(grid);
	if (!block->count) {
		grid->gap = block->gap;
		block->gap = 0;
	}
}
