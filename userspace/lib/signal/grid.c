// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "signal/grid.h"

#include <string.h>

#include "core/vector.h"

/* How far, in samples, a reading may be from the next sample and still go there. */
#define SLACK 0.75
/* Keeps an absurd time within the indexes that a double holds exactly. */
#define MAX_INDEX 1e15

void bpv_grid_init(struct bpv_grid *grid, const struct bpv_signal *signal)
{
	grid->timing = signal->timing;
	grid->rate_hz = signal->rate_hz;
	grid->start_s = grid->sum = 0;
	grid->index = -1;
	grid->rest.count = grid->summed = grid->given = grid->gap = 0;
	grid->ended = false;
}

static void drop(struct bpv_readings *readings, size_t count)
{
	readings->values += count;
	readings->times_s += count;
	readings->count -= count;
	readings->lost = 0;
}

void bpv_grid_put(struct bpv_grid *grid, const struct bpv_readings *readings)
{
	grid->rest = *readings;
	grid->ended = !readings->count;
	if (grid->index >= 0 || grid->ended || !readings->times_s)
		return;
	grid->start_s = *readings->times_s;
	grid->sum = grid->last_value = *readings->values;
	grid->summed = 1;
	grid->index = 0;
	drop(&grid->rest, 1);
}

static double place(const struct bpv_grid *grid, double time_s)
{
	double samples = (time_s - grid->start_s) * grid->rate_hz;

	return MIN(samples, MAX_INDEX);
}

static float open_sample(const struct bpv_grid *grid)
{
	return grid->summed == 1 ? grid->sum : grid->sum / grid->summed;
}

/* The sample for the next reading, or -1 if it only repeats what a polled meter last read. */
static int64_t find_index(const struct bpv_grid *grid)
{
	const struct bpv_readings *rest = &grid->rest;
	double at = place(grid, *rest->times_s);
	bool polled = grid->timing == BPV_TIMING_POLLED;
	int64_t next = grid->index + 1 + (polled ? 0 : (int64_t)rest->lost);

	if (polled && !rest->lost && *rest->values == grid->last_value)
		return at > next + SLACK ? next : -1;
	if (fabs(at - next) <= SLACK || (grid->timing == BPV_TIMING_COUNTED && next < MAX_INDEX))
		return next;
	/* A hole shows however short it is, unless it only came between two polls. */
	return MAX((int64_t)(at + 0.5), grid->index + (rest->lost && !polled ? 2 : 0));
}

/* The last sample before @index that is not missing. */
static int64_t last_seen(const struct bpv_grid *grid, int64_t index, bool holds)
{
	int64_t held;

	if (!grid->rest.lost)
		return index - 1;
	held = holds ? place(grid, grid->rest.lost_since_s) - (1 - SLACK) : 0;
	return MAX(grid->index, MIN(held, index - 2));
}

/* Gives the samples before @index, or as many as fit in the block. Returns whether that was all. */
static bool advance_to(struct bpv_grid *grid, int64_t index, size_t *count)
{
	bool holds = grid->timing == BPV_TIMING_POLLED || grid->timing == BPV_TIMING_ON_CHANGE;
	int64_t last = last_seen(grid, index, holds);
	float from = open_sample(grid), rise = *grid->rest.values - from;

	for (; grid->given <= last && *count < BPV_BLOCK_READINGS; grid->given++) {
		int64_t steps = grid->given - grid->index;

		grid->samples[(*count)++] = holds && steps ?
						    grid->last_value :
						    from + rise * steps / (index - grid->index);
	}
	if (grid->given <= last || (grid->given < index && *count))
		return false;
	grid->gap += index - grid->given;
	grid->given = grid->index = index;
	grid->sum = grid->summed = 0;
	return true;
}

/* Whether reading @i of the rest is near the sample that lies as far after the next. */
static inline bool is_even(const struct bpv_grid *grid, int i)
{
	double at = (grid->rest.times_s[i] - grid->start_s) * grid->rate_hz;

	return fabs(at - ((double)(grid->index + 1) + i)) <= SLACK;
}

static BPV_VECTORIZED int count_even(const struct bpv_grid *grid, int most)
{
	int count = 0;

	/* A logger that is seldom even would waste each batch. */
	while (count + BPV_BATCH_READINGS <= most &&
	       is_even(grid, count + BPV_BATCH_READINGS - 1)) {
		int all = 1;

		for (int i = count; i < count + BPV_BATCH_READINGS; i++)
			all &= is_even(grid, i);
		if (!all)
			break;
		count += BPV_BATCH_READINGS;
	}
	while (count < most && is_even(grid, count))
		count++;
	return count;
}

/* The usual case, in which each reading is the next sample. */
static size_t copy_even(struct bpv_grid *grid, float *samples, size_t room)
{
	const float *values = grid->rest.values;
	size_t count;

	if (grid->rest.lost || grid->given != grid->index || grid->timing == BPV_TIMING_POLLED)
		return 0;
	count = count_even(grid, MIN(room, grid->rest.count));
	if (!count)
		return 0;
	samples[0] = open_sample(grid);
	memcpy(samples + 1, values, (count - 1) * sizeof(*values));
	grid->given = grid->index += count;
	grid->sum = grid->last_value = values[count - 1];
	grid->summed = 1;
	drop(&grid->rest, count);
	return count;
}

static size_t place_readings(struct bpv_grid *grid)
{
	size_t count = 0;

	while (grid->rest.count) {
		int64_t index;

		count += copy_even(grid, grid->samples + count, BPV_BLOCK_READINGS - count);
		if (!grid->rest.count)
			break;
		index = find_index(grid);
		if (index > grid->index && !advance_to(grid, index, &count))
			break;
		if (index >= 0) {
			grid->sum += grid->last_value = *grid->rest.values;
			grid->summed++;
		}
		drop(&grid->rest, 1);
	}
	if (grid->ended && grid->summed) {
		grid->samples[count++] = open_sample(grid);
		grid->summed = 0;
	}
	return count;
}

bool bpv_grid_take(struct bpv_grid *grid, struct bpv_block *block)
{
	struct bpv_readings *rest = &grid->rest;

	if (grid->timing == BPV_TIMING_NONE) {
		*block = (struct bpv_block){ rest->values, rest->count,
					     rest->count ? rest->lost : 0 };
		grid->index += block->gap + block->count;
		rest->count = 0;
		return block->count;
	}
	*block = (struct bpv_block){ grid->samples, .count = place_readings(grid) };
	if (block->count) {
		block->gap = grid->gap;
		grid->gap = 0;
	}
	return block->count;
}
