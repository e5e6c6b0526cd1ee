// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Services start in any order, late in a boot. A landmark among them has other work before it in
 * each boot, and one just before or after them may have had its place only by chance.
 */
#include "stages/stages.h"

/*
 * The blocks of the stage before landmark @k that differ between two boots under the best time
 * warp. That takes up waits and random bursts.
 */
static int unlike_blocks(const struct bpv_stages *stages, const struct bpv_observation *one,
			 const struct bpv_observation *other, int k)
{
	g_autofree int *costs = g_new0(int, other->blocks + 1);
	float ends[] = { bpv_time_of(stages, one, k), bpv_time_of(stages, other, k) };
	int from, to, first;

	if (isnan(one->times[k - 1] + other->times[k - 1] + ends[0] + ends[1]))
		return 0;
	/* A burst of the idle device may have put off the end of either. */
	if (k == stages->count) {
		ends[0] = MIN(ends[0], ends[1] + one->times[k - 1] - other->times[k - 1]);
		ends[1] = MAX(ends[0] + other->times[k - 1] - one->times[k - 1], 0);
	}
	first = one->times[k - 1];
	from = other->times[k - 1];
	to = MIN(ends[1], other->blocks);
	for (int i = first; i < MIN(ends[0], one->blocks); i++) {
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

static bool races(const struct bpv_stages *stages, const struct bpv_observation *boots, int count,
		  int k)
{
	for (int b = 1; b < count; b++) {
		/* Another mode's boots are compared with their own first. */
		if (unlike_blocks(stages, &boots[b < stages->own ? 0 : stages->own], &boots[b], k) >
		    bpv_tuning.race_share * stages->scale.blocks)
			return true;
	}
	return false;
}

int bpv_ordered_landmarks(const struct bpv_stages *stages, const struct bpv_observation *boots,
			  int count)
{
	int last = stages->count - 1, ordered = stages->count;
	float from = stages->landmarks[last].at - bpv_tuning.services_share * stages->scale.blocks;
	float end = 0;

	for (int k = last; k > 0 && stages->landmarks[k].at >= from; k--)
		ordered = races(stages, boots, count, k) ? k : ordered;
	if (ordered > last && !races(stages, boots, count, stages->count))
		return ordered;
	for (int b = 0; b < stages->own; b++)
		end += (float)boots[b].settles / stages->own;
	while (ordered > 1 &&
	       stages->landmarks[ordered - 1].at > (1 - bpv_tuning.services_share) * end)
		ordered--;
	return ordered;
}
