// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Decides which training boots belong together, and which belong nowhere. A mode starts from cold
 * boots or from warm ones, never both, so that what warm boots skip does not pass in a cold one.
 */
#include "detect/staged/sort.h"

#include "core/error.h"
#include "detect/staged/cluster.h"

/* A boot is left out above this score against the others, whose limits are looser for being few. */
#define LONE_SCORE 1.3
/* That is doubled in a mode of fewer boots than this, whose shape is less sure. */
#define SMALL_GROUP 6
/* An accepted boot that only just fits a mode gets its own, so that its like will pass. */
#define ACCEPTED_SCORE 0.8
/* How many boots that fit nowhere are tried as the start of a rare mode. */
#define MAX_SEEDS 16

struct sorter {
	struct bpv_groups *groups;
	const struct bpv_curves *curves;
	const struct bpv_example *examples;
	bool *placed; /* in a group, or not whole */
};

static bool is_warm(const struct sorter *sorter, int boot)
{
	return sorter->curves->each[boot].warm;
}

static void place(const struct sorter *sorter, struct bpv_group *group, int boot)
{
	/* Only the operator can open a warm mode to cold boots, by naming it for one. */
	if (!is_warm(sorter, boot) && sorter->examples[boot].mode)
		group->mode.warm = false;
	g_array_append_val(group->members, boot);
	sorter->placed[boot] = true;
}

static void dissolve(const struct sorter *sorter, struct bpv_group *group)
{
	for (guint b = 0; b < group->members->len; b++)
		sorter->placed[bpv_group_member(group, b)] = false;
	bpv_groups_remove(sorter->groups, group);
}

/* Picks up to BPV_CORE_BOOTS of @boots, spread over time, and compares them. */
static int compare_core(const struct sorter *sorter, const GArray *boots, int *core,
			struct bpv_distances *distances)
{
	const struct bpv_curve *curves[BPV_CORE_BOOTS] = { 0 };
	int count = MIN(boots->len, BPV_CORE_BOOTS);

	for (int b = 0; b < count; b++) {
		core[b] = g_array_index(boots, int, (size_t)b * boots->len / count);
		curves[b] = &sorter->curves->each[core[b]];
	}
	bpv_distances_measure(distances, curves, count, sorter->curves->grid.points);
	return count;
}

static void start_from_clusters(const struct sorter *sorter, bool warm)
{
	g_autoptr(GArray) boots = g_array_new(FALSE, FALSE, sizeof(int));
	int core[BPV_CORE_BOOTS], labels[BPV_CORE_BOOTS], members[BPV_CORE_BOOTS], count;
	struct bpv_distances distances;

	for (int b = 0; b < sorter->curves->count; b++) {
		if (!sorter->placed[b] && is_warm(sorter, b) == warm)
			g_array_append_val(boots, b);
	}
	count = compare_core(sorter, boots, core, &distances);
	bpv_cluster(&distances, labels);
	for (int label = 0; label < count; label++) {
		int size = bpv_group_members(&distances, labels, label, members);
		struct bpv_group *group =
			size > 1 ? bpv_groups_add(sorter->groups, NULL, warm) : NULL;

		for (int b = 0; group && b < size; b++)
			place(sorter, group, core[members[b]]);
	}
}

static bool too_many_modes(GError **error)
{
	return bpv_fail(error, "a model has at most %d modes", BPV_MAX_MODES);
}

static struct bpv_group *named_group(const struct sorter *sorter, int boot)
{
	const char *name = sorter->examples[boot].mode;

	for (int g = 0; g < sorter->groups->count; g++) {
		if (!g_strcmp0(sorter->groups->each[g].name, name))
			return &sorter->groups->each[g];
	}
	return bpv_groups_add(sorter->groups, name, is_warm(sorter, boot));
}

static float mismatch(const struct bpv_group *group, const struct bpv_curve *curve)
{
	g_auto(bpv_match) match;
	float sum = 0;

	bpv_match_stages(&match, &group->mode.shape, curve);
	for (int j = 0; j < match.count; j++)
		sum += isnan(match.residual[j]) ? 0 : fabsf(match.residual[j]);
	/* A stage that was stretched or cut to fit counts as one that is this far off. */
	for (int j = 1; j < match.count; j++)
		sum += 0.05f * abs(match.path[j] - match.path[j - 1] - 1);
	return sum / MAX(match.count, 1);
}

/* Among the groups that are warm or cold as @curve is; NULL if there is none. */
static struct bpv_group *least_mismatched(struct bpv_groups *groups, const struct bpv_curve *curve)
{
	struct bpv_group *closest = NULL;
	float least = INFINITY;

	for (int g = 0; g < groups->count; g++) {
		float distance;

		if (groups->each[g].mode.warm != curve->warm)
			continue;
		distance = mismatch(&groups->each[g], curve);
		if (!closest || distance < least) {
			closest = &groups->each[g];
			least = distance;
		}
	}
	return closest;
}

/* Keeps a core of the group's members, the most typical first. The rest can join later. */
static void thin_out(const struct sorter *sorter, struct bpv_group *group)
{
	int core[BPV_CORE_BOOTS], labels[BPV_CORE_BOOTS] = { 0 }, members[BPV_CORE_BOOTS], count;
	struct bpv_distances distances;

	count = compare_core(sorter, group->members, core, &distances);
	bpv_group_members(&distances, labels, 0, members);
	for (guint b = 0; b < group->members->len; b++)
		sorter->placed[bpv_group_member(group, b)] = false;
	g_array_set_size(group->members, 0);
	for (int b = 0; b < count; b++)
		place(sorter, group, core[members[b]]);
}

/* The operator's modes may have one boot each, and so no limits yet to judge the others by. */
static bool start_from_names(const struct sorter *sorter, GError **error)
{
	struct bpv_groups *groups = sorter->groups;

	for (int b = 0; b < sorter->curves->count; b++) {
		struct bpv_group *group;

		if (sorter->placed[b] || !sorter->examples[b].mode)
			continue;
		group = named_group(sorter, b);
		if (!group)
			return too_many_modes(error);
		place(sorter, group, b);
	}
	bpv_groups_shape(groups);
	for (int b = 0; b < sorter->curves->count; b++) {
		struct bpv_group *closest =
			sorter->placed[b] ? NULL :
					    least_mismatched(groups, &sorter->curves->each[b]);

		if (closest)
			place(sorter, closest, b);
	}
	for (int g = 0; g < groups->count; g++)
		thin_out(sorter, &groups->each[g]);
	return true;
}

/* Takes out the member that is least like the others, if it is unlike them. */
static bool weed(const struct sorter *sorter, struct bpv_group *group)
{
	float scores[BPV_CORE_BOOTS],
		worst = group->members->len < SMALL_GROUP && sorter->groups->count > 1 ?
				2 * LONE_SCORE :
				LONE_SCORE;
	int weed = -1;

	if (group->members->len < 2 || (group->members->len < 4 && sorter->groups->count == 1))
		return false;
	bpv_group_cross_check(group, sorter->groups, scores);
	for (guint b = 0; b < group->members->len; b++) {
		if (scores[b] > worst && !sorter->examples[bpv_group_member(group, b)].mode) {
			worst = scores[b];
			weed = b;
		}
	}
	if (weed < 0)
		return false;
	sorter->placed[bpv_group_member(group, weed)] = false;
	g_array_remove_index(group->members, weed);
	bpv_group_shape(group, sorter->groups);
	return true;
}

static void learn_all(struct bpv_groups *groups)
{
	for (int g = 0; g < groups->count; g++)
		bpv_group_learn(&groups->each[g], groups);
}

struct bpv_group *bpv_closest_group(struct bpv_groups *groups, const struct bpv_curve *curve,
				    struct bpv_trial *trial)
{
	const struct bpv_staged_mode *modes[BPV_MAX_MODES];

	for (int g = 0; g < groups->count; g++)
		modes[g] = &groups->each[g].mode;
	return &groups->each[bpv_closest_mode(modes, groups->count, curve, trial)];
}

static bool passes(const struct sorter *sorter, const struct bpv_group *group, int boot)
{
	g_auto(bpv_trial) trial = { 0 };

	bpv_trial_run(&trial, &group->mode, &sorter->curves->each[boot]);
	return trial.score <= 1;
}

static bool passes_as_cold(const struct sorter *sorter, int boot)
{
	for (int g = 0; g < sorter->groups->count; g++) {
		const struct bpv_group *group = &sorter->groups->each[g];

		if (!group->mode.warm && passes(sorter, group, boot))
			return true;
	}
	return false;
}

/* Warm boots that are like cold ones need no mode of their own, and can join those. */
static void dissolve_needless(const struct sorter *sorter)
{
	for (int g = sorter->groups->count - 1; g >= 0; g--) {
		struct bpv_group *group = &sorter->groups->each[g];
		bool needless = group->mode.warm && !group->name;

		for (guint b = 0; needless && b < group->members->len; b++)
			needless = passes_as_cold(sorter, bpv_group_member(group, b));
		if (needless)
			dissolve(sorter, group);
	}
}

/* Adds each boot that passes to its group. Returns whether there was one. */
static bool admit(const struct sorter *sorter)
{
	bool any = false;

	for (int b = 0; b < sorter->curves->count; b++) {
		const struct bpv_example *example = &sorter->examples[b];
		const struct bpv_curve *curve = &sorter->curves->each[b];
		g_auto(bpv_trial) trial = { 0 };
		struct bpv_group *group;

		if (sorter->placed[b] || !(curve->warm || bpv_has_group(sorter->groups, false)))
			continue;
		if (example->mode) {
			group = named_group(sorter, b);
			bpv_trial_run(&trial, &group->mode, curve);
		} else {
			group = bpv_closest_group(sorter->groups, curve, &trial);
			if (trial.score > (example->accepted ? ACCEPTED_SCORE : 1))
				continue;
		}
		place(sorter, group, b);
		g_array_append_val(group->trials, trial);
		trial = (struct bpv_trial){ 0 };
		any = true;
	}
	if (any)
		learn_all(sorter->groups);
	return any;
}

/* Warm boots cannot speak against the only cold one, and no cold boot could pass without it. */
static bool must_be_kept(const struct sorter *sorter, int boot)
{
	if (sorter->examples[boot].accepted)
		return true;
	for (int b = 0; b < sorter->curves->count; b++) {
		if (b != boot && !is_warm(sorter, b) && bpv_curve_whole(sorter->curves, b))
			return false;
	}
	return !is_warm(sorter, boot);
}

/* Makes @seed a mode, with borrowed limits, if another boot passes them or it must be kept. */
static bool sow(const struct sorter *sorter, int seed, GError **error)
{
	struct bpv_group *group = bpv_groups_add(sorter->groups, NULL, is_warm(sorter, seed));
	bool kept = must_be_kept(sorter, seed);

	if (!group)
		return !kept || too_many_modes(error);
	place(sorter, group, seed);
	bpv_group_shape(group, sorter->groups);
	bpv_group_learn(group, sorter->groups);
	for (int b = 0; b < sorter->curves->count && group->members->len < BPV_CORE_BOOTS; b++) {
		if (!sorter->placed[b] && is_warm(sorter, b) == is_warm(sorter, seed) &&
		    passes(sorter, group, b))
			place(sorter, group, b);
	}
	if (group->members->len > 1) {
		bpv_group_shape(group, sorter->groups);
		bpv_group_learn(group, sorter->groups);
		admit(sorter);
	} else if (!kept) {
		dissolve(sorter, group);
	}
	return true;
}

static bool sow_the_rest(const struct sorter *sorter, GError **error)
{
	int left = 0, seeds = 0;

	for (int b = 0; b < sorter->curves->count; b++)
		left += !sorter->placed[b];
	for (int b = 0; b < sorter->curves->count; b++) {
		if (sorter->placed[b])
			continue;
		if ((must_be_kept(sorter, b) || (--left && seeds++ < MAX_SEEDS)) &&
		    !sow(sorter, b, error))
			return false;
	}
	return true;
}

/* This comes last, so that no boot is learned from on the strength of these wider limits. */
static void widen_lone_groups(struct bpv_groups *groups)
{
	for (struct bpv_group *group = groups->each; group < groups->each + groups->count;
	     group++) {
		group->lone = group->members->len == 1;
		if (group->lone) {
			bpv_group_shape(group, groups);
			bpv_group_learn(group, groups);
		}
	}
}

bool bpv_sort_boots(struct bpv_groups *groups, const struct bpv_example *examples, GError **error)
{
	g_autofree bool *placed = g_new(bool, groups->curves->count);
	struct sorter sorter = { groups, groups->curves, examples, placed };

	for (int b = 0; b < groups->curves->count; b++)
		placed[b] = !bpv_curve_whole(groups->curves, b);
	if (!start_from_names(&sorter, error))
		return false;
	for (int warm = 0; warm < 2; warm++) {
		if (!bpv_has_group(groups, warm))
			start_from_clusters(&sorter, warm);
	}
	bpv_groups_shape(groups);

	for (int g = groups->count - 1; g >= 0; g--) {
		struct bpv_group *group = &groups->each[g];

		while (weed(&sorter, group))
			;
		if (group->members->len == 1 && !group->name && groups->count > 1)
			dissolve(&sorter, group);
	}
	learn_all(groups);
	dissolve_needless(&sorter);
	/* Limits from many boots admit some that those from the core did not. */
	if (admit(&sorter))
		admit(&sorter);
	if (!sow_the_rest(&sorter, error))
		return false;
	widen_lone_groups(groups);
	return true;
}
