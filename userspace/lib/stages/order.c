// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Services start in any order, late in a boot. A landmark among them has other work before it in
 * each boot, and one just before or after them may have had its place only by chance.
 */
#include "stages/stages.h"

/*
 * The blocks that differ between two boots under the best time warp, which takes up waits and random
 * bursts. Each is taken from landmark @k on, for its own of the @lengths.
 */
static int unlike_blocks(const struct bpv_observation *one, const struct bpv_observation *other,
			 int k, const float *lengths)
{
	g_autofree int *costs = g_new0(int, other->blocks + 1);
	int from, to, first;

	if (isnan(one->times[k] + other->times[k] + lengths[0] + lengths[1]))
		return 0;
	first = one->times[k];
	from = other->times[k];
	to = CLAMP(other->times[k] + lengths[1], 0, other->blocks);
	for (int i = first; i < MIN(one->times[k] + lengths[0], one->blocks); i++) {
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

/* Whether the boots differ in the stage after landmark @k. */
static bool races(const struct bpv_stages *stages, const struct bpv_observation *boots, int count,
		  int k)
{
	for (int b = 1; b < count; b++) {
		/* Another mode's boots are compared with their own first. */
		const struct bpv_observation *first = &boots[b < stages->own ? 0 : stages->own];
		float lengths[] = { bpv_time_of(stages, first, k + 1) - first->times[k],
				    bpv_time_of(stages, &boots[b], k + 1) - boots[b].times[k] };

		/* A burst of the idle device may have put off the end of either. */
		if (k == stages->count - 1)
			lengths[0] = lengths[1] = MIN(lengths[0], lengths[1]);
		if (unlike_blocks(first, &boots[b], k, lengths) >
		    bpv_tuning.race_share * stages->scale.blocks)
			return true;
	}
	return false;
}

int bpv_before_services(const struct bpv_stages *stages, const struct bpv_observation *boots,
			int count)
{
	float end = 0;

	for (int b = 0; b < stages->own; b++)
		end += (float)boots[b].settles / stages->own;
	while (count > 1 && stages->landmarks[count - 1].at > (1 - bpv_tuning.services_share) * end)
		count--;
	return count;
}

int bpv_ordered_landmarks(const struct bpv_stages *stages, const struct bpv_observation *boots,
			  int count)
{
	int last = stages->count - 1, ordered = stages->count;
	float from = stages->landmarks[last].at - bpv_tuning.services_share * stages->scale.blocks;

	for (int k = last; k > 0 && stages->landmarks[k].at >= from; k--)
		ordered = races(stages, boots, count, k - 1) ? k : ordered;
	if (ordered > last && !races(stages, boots, count, last))
		return ordered;
	return bpv_before_services(stages, boots, ordered);
}

int bpv_landmarks_in_order(const struct bpv_stages *stages, const struct bpv_observation *good,
			   const struct bpv_observation *seen)
{
	int early = stages->early, k = early - 1;
	float lengths[2];

	if (early == stages->count)
		return early;
	while (k && isnan(seen->times[k]))
		k--;
	/* Both end in idling, so that code which is cut short does not count. */
	lengths[0] = lengths[1] =
		MAX(good->settles - good->times[k], seen->settles - seen->times[k]) +
		bpv_reach(&stages->scale);
	/* Twice what training takes for a race, so that a little added code does not count either. */
	if (unlike_blocks(good, seen, k, lengths) >
	    2 * bpv_tuning.race_share * stages->scale.blocks)
		return early;
	return stages->count;
}
