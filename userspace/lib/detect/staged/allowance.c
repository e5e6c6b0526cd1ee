// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * What a good boot may do that ten boots need not have shown: wait longer for a disk, a link or a
 * lease, or get it a poll sooner.
 */
#include "detect/staged/table.h"

#define MEAN_SHIFTS 3

static float wait_spread(const struct bpv_stage_table *table)
{
	return MAX(bpv_tuning.wait_spread + table->good->stages->lamp / 2, table->level_margin);
}

/* That @column's commonest level near @level, by mean shift. NaN if it is brief. */
static float common_level(const struct bpv_stage_table *table, const struct bpv_stage_row *row,
			  int column, float level)
{
	const float *smooth = bpv_column_boot(table, column)->smooth;
	float margin = wait_spread(table);
	int count = 0, from = 0, to = 0;

	bpv_row_blocks(table, row, column, 0, &from, &to);
	for (int shift = 0; shift < MEAN_SHIFTS; shift++) {
		float sum = 0;

		count = 0;
		for (int j = from; j < to; j++) {
			bool near = fabsf(smooth[j] - level) <= margin;

			count += near;
			sum += near ? smooth[j] : 0;
		}
		level = sum / count;
	}
	return count < bpv_tuning.burst_share * table->good->stages->scale.blocks ? NAN : level;
}

/* The longest stretch of the row in which that @column stays about @level, before it idles. */
static int dwell(const struct bpv_stage_table *table, const struct bpv_stage_row *row, int column,
		 float level)
{
	const struct bpv_observation *boot = bpv_column_boot(table, column);
	float margin = wait_spread(table);
	int from = 0, to = 0, most = 0;

	bpv_row_blocks(table, row, column, 0, &from, &to);
	if (row == &table->rows[table->count - 1] && !(table->open && boot == table->seen))
		to = MIN(to, boot->settles);
	for (int j = from, run = 0; j < to; j++) {
		run = fabsf(boot->smooth[j] - level) > margin ? 0 : run + 1;
		most = MAX(most, run);
	}
	return most;
}

/* The mean of that in the good boots. Each has drifted to its own level. */
static float usual_dwell(const struct bpv_stage_table *table, const struct bpv_stage_row *row,
			 float level)
{
	float sum = 0;

	for (int b = 0; b < table->good->own; b++) {
		float own = common_level(table, row, b, level);

		sum += dwell(table, row, b, isnan(own) ? level : own);
	}
	return sum / table->good->own;
}

/*
 * A wait is one stretch at a low level, which the good boots have too. Allows for the time that it
 * gains, or loses with a poll fewer, up to @longest.
 */
static void allow_for_wait(const struct bpv_stage_table *table, struct bpv_stage_row *row,
			   float longest)
{
	int judged = table->good->count, from = 0, to = 0;
	float least = bpv_tuning.least_stage * table->good->stages->scale.blocks;
	float tried = NAN;

	bpv_row_blocks(table, row, judged, 0, &from, &to);
	for (int j = from; j < to; j += (to - from) / BPV_MAX_WAITS + 1) {
		float level = common_level(table, row, judged, table->seen->smooth[j]);
		struct bpv_wait *wait = &row->waits[row->wait_count];
		float usual, found, allowance;

		if (!(level <= bpv_highest_wait(table)) ||
		    fabsf(level - tried) < table->level_margin / 4)
			continue;
		wait->level = tried = level;
		usual = usual_dwell(table, row, level);
		found = dwell(table, row, judged, level);
		allowance = MIN(bpv_tuning.wait_margin * fabsf(found - usual), longest);
		if (found > usual && usual >= MIN(least, row->usual / 2))
			wait->waited = allowance;
		else if (found < usual && level < 1 &&
			 usual - found <= bpv_tuning.poll_share * usual)
			wait->polled = allowance;
		row->waited = MAX(row->waited, wait->waited);
		row->polled = MAX(row->polled, wait->polled);
		row->wait_count++;
	}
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
	int index = row - table->rows;
	bool last = index == table->count - 1;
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
	if (index >= table->count - 2 && stages->restless)
		row->burst = tuning->end_burst_share * blocks;
	/* Where a boot may stall, all the good ones may have stalled a little. */
	row->shorter = tuning->stall_saving * stall;
	if (table->good->may_skip && !last && row[1].landmark > row->landmark + 1 &&
	    -gained > tuning->least_stage * blocks) {
		row->skips = true;
		row->shorter = INFINITY;
	} else if (wait > stall &&
		   (last || (fabsf(gained) > stall / 2 && bpv_keeps_its_landmarks(stages, row)))) {
		/* A wait leaves the landmarks around it as they are. */
		allow_for_wait(table, row, wait);
	}
	row->longer = MAX(stall, row->stalled);
	if (!last)
		row->longer = MAX(row->longer, row->burst);
	/* Few boots have not shown how far a level strays. */
	row->margin = (1 + 1.0f / row->witnesses) * table->level_margin + row->rails + row->load;

	/* Time that a good boot may gain or lose moves the mean of several levels. A stall is at idle. */
	change = MAX(row->waited, row->polled) + stall + row->stretch +
		 sqrtf(row->duration.variance);
	change = fminf(fabsf(gained), change) + 1;
	stall = MAX(stall, row->stalled);
	moved = half_range(table, row) * change / (row->usual + change) +
		fmaxf(usual - table->idle, 0) * stall / (row->usual + stall);
	row->level_allowance = hypotf(table->level_floor * fmaxf(usual, 1),
				      fmaxf(tuning->wait_margin * moved, row->impulses));
}

void bpv_set_allowances(struct bpv_stage_table *table)
{
	float jitters[BPV_MAX_LANDMARKS];

	measure_jitter(table, jitters);
	for (int r = 0; r < table->count; r++)
		allow(table, &table->rows[r], jitters[r]);
}
