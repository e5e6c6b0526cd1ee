// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Clusters by a forward search: a group grows from its tightest boots, likest first, while the next
 * one passes the limits of those so far. Odd boots come last, so several cannot hide one another.
 */
#include "detect/staged/group.h"

#include "core/stats.h"
#include "detect/staged/lot.h"

#define QUANTILES 32

struct bpv_group *bpv_group_new(bool warm)
{
	struct bpv_group *group = g_new0(struct bpv_group, 1);

	group->members = g_array_new(FALSE, FALSE, sizeof(int));
	group->warm = warm;
	return group;
}

void bpv_group_free(void *data)
{
	struct bpv_group *group = data;

	g_array_unref(group->members);
	bpv_stages_clear(&group->stages);
	g_free(group);
}

static const struct bpv_group *lender_for(const struct bpv_group *group,
					  const struct bpv_groups *groups)
{
	const struct bpv_group *lender = NULL;

	for (guint g = 0; g < groups->all->len && group->members->len < bpv_tuning.borrow_below;
	     g++) {
		const struct bpv_group *other = bpv_group_at(groups, g);

		if (other != group &&
		    other->members->len >= (lender ? lender->members->len + 1 : BPV_CORE_BOOTS))
			lender = other;
	}
	return lender;
}

/* The first boot proposes the landmarks, so it is the one nearest to the median of all. */
static void put_typical_first(struct bpv_group *group, const struct bpv_groups *groups, int own)
{
	float column[BPV_MAX_OWN_BOOTS], distances[BPV_MAX_OWN_BOOTS] = { 0 };
	int *members = &g_array_index(group->members, int, 0), typical = 0, boot;

	for (int j = 0; j < groups->scale.blocks - 1; j += groups->scale.blocks / QUANTILES + 1) {
		float median;

		for (int b = 0; b < own; b++)
			column[b] = groups->traces[members[b]].means[j];
		median = bpv_median(column, own);
		for (int b = 0; b < own; b++)
			distances[b] += fminf(fabsf(column[b] - median), 1);
	}
	for (int b = 1; b < own; b++)
		typical = distances[b] < distances[typical] ? b : typical;
	boot = members[typical];
	members[typical] = members[0];
	members[0] = boot;
}

void bpv_group_learn(struct bpv_group *group, const struct bpv_groups *groups)
{
	const struct bpv_group *lender = lender_for(group, groups);
	int own = group->typical ?: MIN(group->members->len, BPV_MAX_OWN_BOOTS), count = 0;
	const struct bpv_trace *traces[BPV_MAX_BOOTS];

	if (own == group->stages.own && lender == group->lender)
		return;
	put_typical_first(group, groups, own);
	while (count < own) {
		traces[count] = &groups->traces[bpv_member(group, count)];
		count++;
	}
	for (guint b = 0; lender && b < MIN(lender->members->len, BPV_MAX_LENT_BOOTS); b++)
		traces[count++] = &groups->traces[bpv_member(lender, b)];
	bpv_stages_clear(&group->stages);
	bpv_stages_learn(&group->stages, &groups->scale, traces, own, count);
	/* Boots that share no landmark cannot be aligned. What they lent would pass anything. */
	if (group->stages.count == 1 && count > own) {
		bpv_stages_clear(&group->stages);
		bpv_stages_learn(&group->stages, &groups->scale, traces, own, own);
	}
	group->stages.type = groups->type;
	group->lender = lender;
}

static int by_value(const void *one, const void *other)
{
	return (*(const float *)one > *(const float *)other) -
	       (*(const float *)one < *(const float *)other);
}

/* A rough distance, blind to the order of services: in durations, in sorted levels and in gain. */
static float distance(const struct bpv_stages *stages, float (*quantiles)[QUANTILES], int a, int b)
{
	const struct bpv_observation *one = &stages->boots[a], *other = &stages->boots[b];
	float sum = fabsf(one->gain / other->gain - 1) / QUANTILES, lag = 0;

	for (int k = 1; k < stages->count; k++) {
		if (isnan(one->times[k] - other->times[k]))
			continue;
		sum += fabsf(one->times[k] - other->times[k] - lag) / stages->scale.blocks;
		lag = one->times[k] - other->times[k];
	}
	for (int q = 0; q < QUANTILES; q++)
		sum += fmaxf(fabsf(quantiles[a][q] - quantiles[b][q]), 0) / sqrtf(QUANTILES);
	return sum;
}

struct ranked {
	float value;
	int boot;
};

/* Orders all boots by their distance from the one whose neighbours are closest. */
static void rank_from_centre(const struct bpv_stages *stages, struct ranked *order)
{
	float quantiles[BPV_MAX_OWN_BOOTS][QUANTILES], tightest = NAN;
	int own = stages->own, core = MIN(own, BPV_CORE_BOOTS);

	for (int b = 0; b < own; b++) {
		const struct bpv_observation *boot = &stages->boots[b];

		for (int q = 0; q < QUANTILES; q++)
			quantiles[b][q] =
				bpv_quantile(boot->smooth, MIN(boot->blocks, stages->scale.blocks),
					     (q + 0.5) / QUANTILES);
	}
	for (int a = 0; a < own; a++) {
		struct ranked near[BPV_MAX_OWN_BOOTS];

		for (int b = 0; b < own; b++)
			near[b] = (struct ranked){ a == b ? -1 : distance(stages, quantiles, a, b),
						   b };
		qsort(near, own, sizeof(*near), by_value);
		if (!(near[core - 1].value >= tightest)) {
			tightest = near[core - 1].value;
			memcpy(order, near, own * sizeof(*near));
		}
	}
}

/*
 * Beside another mode, the search starts from one boot, so that even the first few are tested. If
 * that mode shows too few of the landmarks to lend a variance, a larger group uses its own core.
 */
static int core_size(const struct bpv_stages *stages)
{
	int lenders = 0;

	if (stages->boot_count == stages->own)
		return MIN(stages->own, BPV_CORE_BOOTS);
	for (int b = stages->own; b < stages->boot_count; b++)
		lenders += 2 * stages->boots[b].lost[stages->count] < stages->count;
	return lenders < BPV_CORE_BOOTS && stages->own > BPV_CORE_BOOTS ? BPV_CORE_BOOTS : 1;
}

/*
 * The score up to which a boot joins so many @alike ones. One that just fails the limits of a few
 * is more likely a rare good boot than a changed one.
 */
static float latitude(int alike)
{
	return 1 + MIN(bpv_tuning.group_latitude / alike, 1);
}

/* Returns how many of the stages' own boots are alike. They come first in @order. */
static int search_forward(const struct bpv_stages *stages, struct ranked *order)
{
	int own = stages->own, joined = core_size(stages);
	bool is_lot = stages->type && own > BPV_LEAST_TYPICAL;

	rank_from_centre(stages, order);
	while (joined < own) {
		int most = MIN(joined + MAX(joined / 2, 1), own), before = joined;
		float bar = is_lot ? bpv_tuning.lot_score : latitude(joined);
		struct bpv_reference good;

		bpv_reference_init(&good, stages, -1);
		memmove(good.boots + joined, good.boots + own, (good.count - own) * sizeof(void *));
		for (int b = 0; b < joined; b++)
			good.boots[b] = &stages->boots[order[b].boot];
		good.count -= own - joined;
		good.own = joined;
		/* Or the first few would make a mode of the order that they happen to share. */
		good.may_race = true;
		for (int b = joined; b < own; b++) {
			struct bpv_trial trial;

			order[b].value = bpv_trial_compare(&trial, &good,
							   &stages->boots[order[b].boot], false, 0);
			if (stages->boots[order[b].boot].dissent > 1 ||
			    trial.comparison.gross_score > 1 || trial.supply_score > 1)
				order[b].value = INFINITY;
		}
		qsort(order + joined, own - joined, sizeof(*order), by_value);
		while (joined < most && order[joined].value <= bar)
			joined++;
		if (joined == before)
			break;
	}
	return joined;
}

static void add_member(struct bpv_group *group, int boot)
{
	g_array_append_val(group->members, boot);
}

/* Returns those of @boots that fit no group. The units of a lot are being inspected, and must pass. */
static struct bpv_group *join_groups(struct bpv_groups *groups, struct bpv_group *boots)
{
	struct bpv_group *left = bpv_group_new(boots->warm);

	for (guint b = 0; b < boots->members->len; b++) {
		struct bpv_group *closest;
		struct bpv_trial trial;
		float score;

		closest = bpv_closest_group(groups, bpv_member(boots, b), boots->warm,
					    BPV_CORE_BOOTS, &trial, &score);
		bpv_observation_clear(&trial.seen);
		if (!closest || score > (groups->type ? 1 : latitude(closest->stages.own)) ||
		    trial.supply_score > 1 || trial.comparison.gross_score > 1 ||
		    closest->warm != boots->warm)
			closest = left;
		else if (closest->members->len >= BPV_MAX_OWN_BOOTS)
			groups->scores[bpv_member(boots, b)] = score;
		add_member(closest, bpv_member(boots, b));
	}
	bpv_group_free(boots);
	return left;
}

/*
 * Stages learned from unlike boots keep only the landmarks that those share. So each part is
 * learned again, and may split on what it then shows.
 */
static void split(struct bpv_groups *groups, struct bpv_group *boots)
{
	struct ranked order[BPV_MAX_OWN_BOOTS];
	struct bpv_group *parts[2];
	int count, alike = 1, larger;

	if (boots->members->len < BPV_CORE_BOOTS)
		boots = join_groups(groups, boots);
	count = boots->members->len;
	if (!count) {
		bpv_group_free(boots);
		return;
	}
	for (int b = 0; b < count; b++)
		order[b].boot = b;
	/* With so many groups, training will fail, and need not learn more. */
	if (count > 1 && groups->all->len <= 2 * BPV_MAX_MODES) {
		bpv_group_learn(boots, groups);
		alike = search_forward(&boots->stages, order);
	}
	if (alike == count) {
		g_ptr_array_add(groups->all, boots);
		return;
	}
	parts[0] = bpv_group_new(boots->warm);
	parts[1] = bpv_group_new(boots->warm);
	for (int b = 0; b < count; b++)
		add_member(parts[b >= alike], bpv_member(boots, order[b].boot));
	bpv_group_free(boots);
	larger = 2 * alike < count;
	split(groups, parts[larger]);
	split(groups, parts[!larger]);
}

/* Many boots are grouped by an even sample of all dates. The rest are only judged. */
void bpv_cluster(struct bpv_groups *groups, struct bpv_group *boots)
{
	while (boots->members->len) {
		struct bpv_group *sample = bpv_group_new(boots->warm),
				 *rest = bpv_group_new(boots->warm);
		size_t count = boots->members->len, known = groups->all->len;
		size_t typical = groups->type ? bpv_rank_lot(groups, boots) : count;

		for (size_t b = 0; b < count; b++) {
			bool due = sample->members->len * typical <= b * BPV_MAX_OWN_BOOTS;

			add_member(due && b < typical ? sample : rest, bpv_member(boots, b));
		}
		bpv_group_free(boots);
		split(groups, sample);
		for (guint g = known; g < groups->all->len && typical < count; g++)
			bpv_group_at(groups, g)->typical = bpv_group_at(groups, g)->stages.own;
		boots = join_groups(groups, rest);
	}
	bpv_group_free(boots);
}

struct bpv_group *bpv_closest_group(const struct bpv_groups *groups, int boot, bool warm_too,
				    guint least, struct bpv_trial *trial, float *score)
{
	struct bpv_group *closest = NULL;

	*trial = (struct bpv_trial){ 0 };
	*score = INFINITY;
	for (guint g = 0; g < groups->all->len; g++) {
		struct bpv_group *group = bpv_group_at(groups, g);
		struct bpv_reference good;
		struct bpv_trial tried;
		float found;

		if (!group->stages.own || group->members->len < least || (group->warm && !warm_too))
			continue;
		bpv_reference_init(&good, &group->stages, -1);
		found = bpv_trial_run(&tried, &good, &groups->traces[boot], 0);
		bpv_observation_clear(found < *score ? &trial->seen : &tried.seen);
		if (found < *score) {
			*trial = tried;
			*score = found;
			closest = group;
		}
	}
	return closest;
}
