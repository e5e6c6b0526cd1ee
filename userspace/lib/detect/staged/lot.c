// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * One odd unit among those that are learned from removes the landmarks that would show it. So small
 * subsets are learned apart, of which some are likely to have none, and each unit gets its worst
 * score against them. The better half is typical.
 */
#include "detect/staged/lot.h"

#define SUBSET_BOOTS 5
#define SUBSETS 12

static void score_against(const struct bpv_groups *groups, const struct bpv_group *lot,
			  const struct bpv_trace *const *subset, float *worst)
{
	struct bpv_reference good;
	g_auto(bpv_stages) stages;

	bpv_stages_learn(&stages, &groups->scale, subset, SUBSET_BOOTS, SUBSET_BOOTS);
	stages.type = true;
	bpv_reference_init(&good, &stages, -1);
	for (guint b = 0; b < lot->members->len; b++) {
		int boot = bpv_member(lot, b);

		worst[boot] = fmaxf(worst[boot], bpv_trial_score(&good, &groups->traces[boot]));
	}
}

static int by_score(const void *one, const void *other, void *data)
{
	const float *scores = data;
	float a = scores[*(const int *)one], b = scores[*(const int *)other];

	return (a > b) - (a < b);
}

size_t bpv_rank_lot(const struct bpv_groups *groups, struct bpv_group *lot)
{
	int count = lot->members->len, subsets = MIN(count / SUBSET_BOOTS, SUBSETS), last = 0;
	g_autofree float *worst = NULL;

	if (count <= BPV_LEAST_TYPICAL)
		return count;
	for (int b = 0; b < count; b++)
		last = MAX(last, bpv_member(lot, b));
	worst = g_new0(float, last + 1);
	for (int s = 0; s < subsets; s++) {
		const struct bpv_trace *subset[SUBSET_BOOTS];

		for (int b = 0; b < SUBSET_BOOTS; b++)
			subset[b] = &groups->traces[bpv_member(lot, s * (count / subsets) + b)];
		score_against(groups, lot, subset, worst);
	}
	g_array_sort_with_data(lot->members, by_score, worst);
	return MAX(count / 2, BPV_LEAST_TYPICAL);
}
