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

/* After the last landmark comes the end of the boot. */
static float time_of(const struct bpv_stage_table *table, const struct bpv_observation *boot, int k)
{
	return k < table->good->stages->count ? boot->times[k] : boot->settles;
}

/* How much longer the judged boot takes between two landmarks, in blocks and in deviations. */
static float excess(const struct bpv_stage_table *table, int from, int to, float *deviations)
{
	const struct bpv_reference *reference = table->good;
	float durations[BPV_MAX_BOOTS], more;
	struct bpv_prediction good;

	for (int b = 0; b < reference->count; b++)
		durations[b] =
			time_of(table, reference->boots[b], to) - reference->boots[b]->times[from];
	good = bpv_predict(durations, reference->own, reference->count, 0);
	more = time_of(table, table->seen, to) - table->seen->times[from] - good.mean;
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

/* Whether a service from after the last landmark may have overtaken it, by so many @blocks. */
static bool may_be_overtaken(const struct bpv_reference *good, float blocks)
{
	float least = bpv_tuning.race_share * good->stages->scale.blocks;

	for (int b = 0; b < good->count && fabsf(blocks) > least; b++) {
		if (good->boots[b]->settles >
		    good->boots[b]->times[good->stages->count - 1] + least)
			return true;
	}
	return false;
}

bool bpv_is_stray(const struct bpv_stage_table *table, int before, int k)
{
	float second, whole, z1, z2, z, first = excess(table, before, k, &z1);
	int count = table->good->stages->count;

	if (z1 < STRAY_DEVIATIONS)
		return false;
	if (k == count - 1 && may_be_overtaken(table->good, first))
		return true;
	for (int after = k + 1, asked = 0; after <= count && asked < WITNESSES; after++) {
		if (isnan(time_of(table, table->seen, after)))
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
