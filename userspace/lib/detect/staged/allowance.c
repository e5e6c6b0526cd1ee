// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * What a good boot may do that ten boots need not have shown: wait longer for a disk, a link or a
 * lease, or get it a poll sooner.
 */
#include "detect/staged/table.h"

#define LEVEL_TRIES 16
#define MEAN_SHIFTS 3

/* How many blocks of the row are near @level. @sum gets their levels, unless it is NULL. */
static inline int blocks_near(const struct bpv_stage_table *table, const struct bpv_stage_row *row,
			      int column, float level, float *sum)
{
	const float *smooth = bpv_column_boot(table, column)->smooth;
	float margin = bpv_level_margin(table);
	int from = 0, to = 0, count = 0;

	bpv_row_blocks(table, row, column, 0, &from, &to);
	for (int j = from; j < to; j++) {
		bool near = fabsf(smooth[j] - level) <= margin;

		count += near;
		if (sum && near)
			*sum += smooth[j];
	}
	return count;
}

/* A wait keeps its level: the most time that the boot gains at a low one, where good boots dwell. */
static float time_waited(const struct bpv_stage_table *table, const struct bpv_stage_row *row)
{
	int judged = table->good->count, own = table->good->own, from = 0, to = 0;
	float least = bpv_tuning.least_stage * table->good->stages->scale.blocks;
	float highest = bpv_highest_wait(table);
	bool ends_idle = row == &table->rows[table->count - 1] && !table->open;
	float most = 0, tried = NAN, margin = bpv_level_margin(table);

	bpv_row_blocks(table, row, judged, 0, &from, &to);
	for (int j = from; j < to; j += MAX((to - from) / LEVEL_TRIES, 2)) {
		float peak = table->seen->smooth[j], usual = 0, found = 0;

		for (int shift = 0; shift < MEAN_SHIFTS; shift++) {
			float sum = 0;

			found = blocks_near(table, row, judged, peak, &sum);
			peak = sum / found;
		}
		if (found < MAX(most, least) || fabsf(peak - tried) < margin / 4 ||
		    peak > highest || (ends_idle && fabsf(peak - table->idle) < margin))
			continue;
		tried = peak;
		for (int b = 0; b < own; b++)
			usual += (float)blocks_near(table, row, b, peak, NULL) / own;
		if (usual >= MIN(least, row->usual / 2))
			most = MAX(most, found - usual);
	}
	return most;
}

/*
 * A wait shows no polls if every good boot took as many. But it idles, or runs on a timer and so is
 * more exact than its neighbours. A poll is up to half of it.
 */
static float longest_poll(const struct bpv_stage_table *table, const struct bpv_stage_row *row)
{
	const float *smooth = table->good->boots[0]->smooth;
	int index = row - table->rows, from = 0, to = 0, most = 0;
	bool timed = bpv_predict_duration(table, index, index, 0).variance <=
		     bpv_square(bpv_tuning.timer_jitter * row->prior);
	float highest = timed ? bpv_highest_wait(table) : bpv_tuning.idle_level;

	bpv_row_blocks(table, row, 0, 0, &from, &to);
	for (int j = from; j < to; j += MAX((to - from) / LEVEL_TRIES, 2)) {
		if (smooth[j] < highest)
			most = fmax(most, blocks_near(table, row, 0, smooth[j], NULL));
	}
	return most / 2.0f;
}

static int blocks_below(const struct bpv_stage_table *table, const struct bpv_stage_row *row,
			float level)
{
	const float *smooth = table->good->boots[0]->smooth;
	int below = 0, from = 0, to = 0;

	bpv_row_blocks(table, row, 0, 0, &from, &to);
	for (int j = from; j < to; j++)
		below += smooth[j] < level;
	return below;
}

/* How far a good boot's levels lie from their mean in @row, at most. */
static float half_range(const struct bpv_stage_table *table, const struct bpv_stage_row *row)
{
	const float *smooth = table->good->boots[0]->smooth;
	int from = 0, to = 0;
	float most = 0;

	bpv_row_blocks(table, row, 0, 1, &from, &to);
	for (int j = from; j < to; j++)
		most = fmaxf(most, fabsf(smooth[j] - row->level[0]));
	return most;
}

/* The deviation of the time from the first landmark to the end of each row. */
static void measure_jitter(const struct bpv_stage_table *table, float *jitters)
{
	int last = table->count - 1;
	float variance = 0, measured = last > 1 ? INFINITY : 0;

	/* The priors leave out the waits that training saw. */
	for (int r = 0; r <= last; r++)
		jitters[r] = variance += bpv_square(table->rows[r].prior);
	/* What later landmarks do not share is the error of measuring this one. */
	for (int r = last; r >= 0; r--) {
		if (r && last > 1)
			measured =
				fminf(measured,
				      bpv_predict_duration(table, 1, MIN(r, last - 1), 0).variance);
		jitters[r] = sqrtf(fminf(jitters[r], measured));
	}
}

/*
 * Waits come late, and after other dealings with hardware. So the allowances grow with the jitter
 * that has built up by then, and a boot that has been exact so far gets none unless it idles.
 */
static void allow(const struct bpv_stage_table *table, struct bpv_stage_row *row, float jitter)
{
	const struct bpv_stages *stages = table->good->stages;
	const struct bpv_tuning *tuning = &bpv_tuning;
	int blocks = stages->scale.blocks, judged = table->good->count;
	bool last = row == &table->rows[table->count - 1];
	float place = MIN(
		(stages->landmarks[row->landmark].at + row->usual) / blocks / tuning->wait_from, 1);
	float late = place * place * place, wait = tuning->wait_share * blocks * late;
	float stall =
		MIN(tuning->stall_growth * jitter * late * late, tuning->stall_share * blocks);
	float gained = row->to[judged] - row->from[judged] - row->usual;
	float usual = row->level[0], change, moved;

	/* One that is seen needs no jitter before it. */
	row->stalled *= tuning->wait_margin * late;
	if (!bpv_may_wait(&stages->scale))
		wait = 0;
	else if (blocks_below(table, row, tuning->idle_level) < tuning->least_stage * blocks)
		wait *= bpv_square(MIN(jitter / (tuning->wait_jitter * blocks), 1));
	/* A burst straight after the boot's end cannot be told from it. */
	if (row - table->rows >= table->count - 2 && stages->restless)
		row->burst = tuning->end_burst_share * blocks;
	/* Where a boot may stall, all the good ones may have stalled a little. */
	row->shorter = tuning->stall_saving * stall;
	/* A wait leaves the landmarks around it as they are. */
	if (last || row[1].landmark == row->landmark + 1) {
		if (wait > stall && (last || gained > stall / 2))
			row->waited = MIN(tuning->wait_margin * time_waited(table, row), wait);
		row->polled = last ? 0 : fminf(longest_poll(table, row), MAX(wait, stall));
		row->shorter = MAX(row->shorter, row->polled);
	} else if (table->good->may_skip && -gained > tuning->least_stage * blocks) {
		row->skips = true;
		row->shorter = INFINITY;
	}
	row->longer = MAX(MAX(stall, row->stalled), row->waited);
	if (!last)
		row->longer = MAX(row->longer, row->burst);
	/* Few boots have not shown how far a level strays. */
	row->margin =
		(1 + 1.0f / row->witnesses) * bpv_level_margin(table) + row->rails + row->load;

	/* Time that a stage of several levels gains or loses moves its mean. A stall is at idle. */
	change = MAX(fabsf(gained), row->waited) + 1;
	stall = MAX(stall, row->stalled);
	moved = half_range(table, row) * change / (row->usual + change) +
		fmaxf(usual - table->idle, 0) * stall / (row->usual + stall);
	row->level_allowance = hypotf(table->level_floor * fmaxf(usual, 1),
				      fmaxf(tuning->moved_margin * moved, row->impulses));
}

void bpv_set_allowances(struct bpv_stage_table *table)
{
	float jitters[BPV_MAX_LANDMARKS];

	measure_jitter(table, jitters);
	for (int r = 0; r < table->count; r++)
		allow(table, &table->rows[r], jitters[r]);
}
