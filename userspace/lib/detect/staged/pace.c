// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Decides how far the landmarks of an open boot can be trusted. */
#include "detect/staged/table.h"

/* It keeps its pace within so many deviations, or blocks. */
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
