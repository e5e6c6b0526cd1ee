// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Decides which of the landmarks that a boot shows can be trusted to bound its stages. */
#include "detect/staged/table.h"

/* A lag is tested from this many deviations on, and is undone within twice that. */
#define STRAY_DEVIATIONS 2
/* So many later landmarks may undo it. */
#define WITNESSES 3
/* Where there are none, so many levels are tried. */
#define LEVELS 24
/* An open boot keeps its pace within so many deviations, or blocks. */
#define PACE_DEVIATIONS 3
#define PACE_BLOCKS 1.5f

/* How much more time the judged boot takes than the good ones. */
struct excess {
	float blocks, deviations;
};

/* The time between two landmarks, or only that which is further from idling than @level. */
static float time_between(const struct bpv_stage_table *table, const struct bpv_observation *boot,
			  int from, int to, float level)
{
	float start = boot->times[from], end = bpv_time_of(table->good->stages, boot, to);
	int beyond = 0;

	if (isnan(start + end + level))
		return end - start;
	for (int j = start; j < MIN(end, boot->blocks); j++)
		beyond += (boot->smooth[j] - level) * (level - table->idle) > 0;
	return beyond;
}

static struct excess excess(const struct bpv_stage_table *table, int from, int to, float level)
{
	const struct bpv_reference *reference = table->good;
	float times[BPV_MAX_BOOTS], more;
	struct bpv_prediction good;

	for (int b = 0; b < reference->count; b++)
		times[b] = time_between(table, reference->boots[b], from, to, level);
	good = bpv_predict(times, reference->own, reference->count, 0);
	more = time_between(table, table->seen, from, to, level) - good.mean;
	/* A count of blocks is no finer than one. */
	return (struct excess){ more, fabsf(more) / sqrtf(good.variance + !isnan(level)) };
}

bool bpv_keeps_pace(const struct bpv_stage_table *table, int before, int k)
{
	const struct bpv_observation *seen = table->seen;
	struct excess lag = excess(table, before, k, NAN);
	int later = 0;

	/* If the boot is ahead, this may be a later landmark, which the chain has yet to look for. */
	if (seen->blocks - seen->times[k] <
	    bpv_open_lead(&table->good->stages->scale, seen->blocks) / 2)
		return false;
	for (int after = k + 1; after < table->good->stages->count; after++)
		later += !isnan(seen->times[after]);
	/* A boot that has fallen behind shows the landmarks that it seems to have left out. */
	if (k > before + 1 && later < WITNESSES - 1)
		return false;
	return lag.deviations < PACE_DEVIATIONS || fabsf(lag.blocks) < PACE_BLOCKS;
}

/* The end of a burst of the idle device looks like the end of its boot. */
static bool comes_after_settling(const struct bpv_stage_table *table, int k)
{
	const struct bpv_reference *good = table->good;
	int reach = bpv_reach(&good->stages->scale), later = 0;

	for (int b = 0; b < good->own; b++)
		later += good->boots[b]->times[k] > good->boots[b]->settles + reach;
	return 2 * later < good->own && table->seen->times[k] > table->seen->settles + reach;
}

/* Whether the time that is gained before landmark @k is lost after it, or the other way round. */
static bool is_undone(const struct bpv_stage_table *table, struct excess first, int before, int k,
		      int after, float level)
{
	struct excess second, whole;

	if (!(first.deviations >= STRAY_DEVIATIONS))
		return false;
	second = excess(table, k, after, level);
	whole = excess(table, before, after, level);
	return first.blocks * second.blocks < 0 && second.deviations > STRAY_DEVIATIONS &&
	       whole.deviations < 2 * STRAY_DEVIATIONS &&
	       fabsf(whole.blocks) <
		       bpv_tuning.stray_share * MAX(fabsf(first.blocks), fabsf(second.blocks));
}

/*
 * A service may look like the last landmark. Waits hide that in the time to the boot's end, but not
 * in the time at the levels of the code that has changed sides.
 */
static bool is_undone_at_a_level(const struct bpv_stage_table *table, int before, int k)
{
	const struct bpv_observation *seen = table->seen;
	float low = table->idle, high = table->idle;

	for (int j = seen->times[before]; j < seen->settles; j++) {
		low = fminf(low, seen->smooth[j]);
		high = fmaxf(high, seen->smooth[j]);
	}
	for (int i = 0; i < LEVELS; i++) {
		float level = low + (high - low) * (i + 0.5f) / LEVELS;

		if (is_undone(table, excess(table, before, k, level), before, k,
			      table->good->stages->count, level))
			return true;
	}
	return false;
}

bool bpv_is_stray(const struct bpv_stage_table *table, int before, int k)
{
	struct excess lag = excess(table, before, k, NAN);
	int asked = 0;

	if (lag.blocks > 0 && lag.deviations >= STRAY_DEVIATIONS && comes_after_settling(table, k))
		return true;
	for (int after = k + 1; after <= table->good->stages->count && asked < WITNESSES; after++) {
		if (isnan(bpv_time_of(table->good->stages, table->seen, after)))
			continue;
		if (is_undone(table, lag, before, k, after, NAN))
			return true;
		asked++;
	}
	return asked == 1 && is_undone_at_a_level(table, before, k);
}
