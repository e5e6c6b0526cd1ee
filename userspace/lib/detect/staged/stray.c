// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Decides which of the landmarks that a boot shows can be trusted to bound its stages. */
#include "detect/staged/table.h"

/* A lag is tested from this many deviations on, and is undone within twice that. */
#define STRAY_DEVIATIONS 2
/* So many later landmarks may undo it. */
#define WITNESSES 3
/* An open boot keeps its pace within so many deviations, or blocks. */
#define PACE_DEVIATIONS 3
#define PACE_BLOCKS 1.5f

/* How much longer the judged boot takes between two landmarks, in blocks and in deviations. */
static float excess(const struct bpv_stage_table *table, int from, int to, float *deviations)
{
	const struct bpv_reference *reference = table->good;
	float durations[BPV_MAX_BOOTS], more;
	struct bpv_prediction good;

	for (int b = 0; b < reference->count; b++)
		durations[b] = bpv_time_of(table->good->stages, reference->boots[b], to) -
			       reference->boots[b]->times[from];
	good = bpv_predict(durations, reference->own, reference->count, 0);
	more = bpv_time_of(table->good->stages, table->seen, to) - table->seen->times[from] -
	       good.mean;
	*deviations = fabsf(more) / sqrtf(good.variance);
	return more;
}

bool bpv_keeps_pace(const struct bpv_stage_table *table, int before, int k)
{
	float deviations, more = excess(table, before, k, &deviations);
	int later = 0;

	for (int after = k + 1; after < table->good->stages->count; after++)
		later += !isnan(table->seen->times[after]);
	/* A boot that has fallen behind shows the landmarks that it seems to have left out. */
	if (k > before + 1 && later < WITNESSES - 1)
		return false;
	return deviations < PACE_DEVIATIONS || fabsf(more) < PACE_BLOCKS;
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

bool bpv_is_stray(const struct bpv_stage_table *table, int before, int k)
{
	float second, whole, z1, z2, z, first = excess(table, before, k, &z1);
	int count = table->good->stages->count;

	if (z1 < STRAY_DEVIATIONS)
		return false;
	if (first > 0 && comes_after_settling(table, k))
		return true;
	for (int after = k + 1, asked = 0; after <= count && asked < WITNESSES; after++) {
		if (isnan(bpv_time_of(table->good->stages, table->seen, after)))
			continue;
		asked++;
		second = excess(table, k, after, &z2);
		whole = excess(table, before, after, &z);
		if (first * second < 0 && z2 > STRAY_DEVIATIONS && z < 2 * STRAY_DEVIATIONS &&
		    fabsf(whole) < bpv_tuning.stray_share * MAX(fabsf(first), fabsf(second)))
			return true;
	}
	return false;
}
