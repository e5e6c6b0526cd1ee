// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Services start in any order, late in a boot. A landmark among them has other work before it in
 * each boot, and one just after them may have come last only by chance.
 */
#include "stages/stages.h"

/*
 * The blocks of the stage before landmark @k that differ between two boots under the best time
 * warp. That takes up waits and random bursts.
 */
static int unlike_blocks(const struct bpv_observation *one, const struct bpv_observation *other,
			 int k)
{
	g_autofree int *costs = g_new0(int, other->blocks + 1);
	int from, to, first;

	if (isnan(one->times[k - 1] + one->times[k] + other->times[k - 1] + other->times[k]))
		return 0;
	first = one->times[k - 1];
	from = other->times[k - 1];
	to = MIN(other->times[k], other->blocks);
	for (int i = first; i < MIN(one->times[k], one->blocks); i++) {
		int diagonal = i > first ? G_MAXINT : 0, left = G_MAXINT;

		for (int j = from; j < to; j++) {
			int above = i > first ? costs[j + 1] : G_MAXINT;

			left = costs[j + 1] =
				MIN(MIN(above, left), diagonal) +
				(fabsf(one->smooth[i] - other->smooth[j]) > bpv_tuning.race_level);
			diagonal = above;
		}
	}
	return costs[to];
}

int bpv_ordered_landmarks(const struct bpv_stages *stages, const struct bpv_observation *boots,
			  int count)
{
	int ordered = stages->count, blocks = stages->scale.blocks;
	float from = stages->landmarks[ordered - 1].at - bpv_tuning.race_reach * blocks;

	for (int k = ordered - 1; k > 0 && stages->landmarks[k].at >= from; k--) {
		for (int b = 1; b < count && ordered > k; b++) {
			/* Another mode's boots are compared with their own first. */
			if (unlike_blocks(&boots[b < stages->own ? 0 : stages->own], &boots[b], k) >
			    bpv_tuning.race_share * blocks)
				ordered = k;
		}
	}
	return ordered;
}
