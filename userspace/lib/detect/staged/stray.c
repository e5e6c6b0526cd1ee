// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Decides how far the landmarks that a boot shows can be trusted to bound its stages. */
#include "core/stats.h"
#include "detect/staged/table.h"

/* An open boot keeps its pace within so many deviations, or blocks. */
#define PACE_DEVIATIONS 3
#define PACE_BLOCKS 1.5f
/* So many later landmarks bear out one that follows a gap. */
#define WITNESSES 2

bool bpv_keeps_pace(const struct bpv_stage_table *table, int before, int k)
{
	const struct bpv_reference *good = table->good;
	const struct bpv_observation *seen = table->seen;
	struct bpv_prediction usual;
	float times[BPV_MAX_BOOTS];
	int later = 0;

	/* If the boot is ahead, this may be a later landmark, which the chain has yet to look for. */
	if (seen->blocks - seen->times[k] < bpv_open_lead(&good->stages->scale, seen->blocks) / 2)
		return false;
	for (int after = k + 1; after < good->stages->count; after++)
		later += !isnan(seen->times[after]);
	/* A boot that has fallen behind shows the landmarks that it seems to have left out. */
	if (k > before + 1 && later < WITNESSES)
		return false;
	for (int b = 0; b < good->count; b++)
		times[b] = good->boots[b]->times[k] - good->boots[b]->times[before];
	usual = bpv_predict(times, good->own, good->count, 0);
	return fabsf(seen->times[k] - seen->times[before] - usual.mean) <
	       fmaxf(PACE_DEVIATIONS * sqrtf(usual.variance), PACE_BLOCKS);
}

bool bpv_comes_after_settling(const struct bpv_stage_table *table, int k)
{
	const struct bpv_reference *good = table->good;
	int reach = bpv_reach(&good->stages->scale), later = 0;

	if (table->open || table->seen->times[k] <= table->seen->settles + reach)
		return false;
	for (int b = 0; b < good->own; b++)
		later += good->boots[b]->times[k] > good->boots[b]->settles + reach;
	return 2 * later < good->own;
}

bool bpv_keeps_its_landmarks(const struct bpv_stages *stages, const struct bpv_stage_row *row)
{
	for (int k = row->landmark + 1; k < row[1].landmark; k++) {
		if (bpv_contrast(&stages->scale, &stages->landmarks[k]) >
		    bpv_square(bpv_tuning.settled_level))
			return false;
	}
	return true;
}

/* The mean is the time that @seen gains on the good boots from landmark @from to @to. */
static struct bpv_prediction time_gained(const struct bpv_reference *good,
					 const struct bpv_observation *seen, int from, int to)
{
	float found = bpv_time_of(good->stages, seen, to) - seen->times[from];
	float gains[BPV_MAX_OWN_BOOTS];

	for (int b = 0; b < good->own; b++)
		gains[b] = found - bpv_time_of(good->stages, good->boots[b], to) +
			   good->boots[b]->times[from];
	return bpv_predict(gains, good->own, good->own, 0);
}

/* A stage that has clearly changed, but by too little for its levels to show it. */
static bool shows_only_in_time(const struct bpv_scale *scale, const struct bpv_prediction *gained)
{
	return fabsf(gained->mean) > bpv_tuning.clear_deviations * sqrtf(gained->variance) &&
	       fabsf(gained->mean) < 2 * bpv_reach(scale);
}

/*
 * What a look-alike gives to one of its stages, it takes from the other. This is the share left. Their
 * jitter may hide it, which must not excuse a precise stage beside a wait, or one beside a lost landmark.
 */
static float share_kept(const struct bpv_reference *good, const struct bpv_observation *seen,
			int before, int k, int after)
{
	struct bpv_prediction first = time_gained(good, seen, before, k);
	struct bpv_prediction second = time_gained(good, seen, k, after);
	float jitter = sqrtf(time_gained(good, seen, before, after).variance);
	float kept = fabsf(first.mean + second.mean);

	if (shows_only_in_time(&good->stages->scale, &first) ||
	    shows_only_in_time(&good->stages->scale, &second) ||
	    seen->lost[after] > seen->lost[before])
		kept += 2 * jitter;
	return fminf(kept / (MAX(fabsf(first.mean), fabsf(second.mean)) + jitter), 1);
}

/* The edges of one burst, or of one short service, move together. */
struct bpv_doubt bpv_doubt(const struct bpv_reference *good, const struct bpv_observation *seen,
			   int k)
{
	const struct bpv_stages *stages = good->stages;
	float at = stages->landmarks[k].at, near = bpv_tuning.rival_share * stages->scale.blocks;
	struct bpv_doubt doubt = { k, k, bpv_tuning.landmark_doubt };
	int before, after;

	while (doubt.first > 1 && at - stages->landmarks[doubt.first - 1].at < near)
		doubt.first--;
	while (doubt.last + 1 < stages->count && stages->landmarks[doubt.last + 1].at - at < near)
		doubt.last++;
	before = doubt.first - 1;
	while (isnan(seen->times[before]))
		before--;
	after = doubt.last + 1;
	while (isnan(bpv_time_of(stages, seen, after)))
		after++;
	doubt.score += (1 - doubt.score) * share_kept(good, seen, before, k, after);
	return doubt;
}
