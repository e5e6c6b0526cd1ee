// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Decides which groups of boots may be modes. Cold and warm boots are grouped apart, so that what
 * warm boots skip does not pass in a cold one.
 */
#include "detect/staged/modes.h"

#include "core/error.h"

/* Of the fewest boots that training takes, one may be left out. */
#define MIN_ALIKE (BPV_MIN_TRAINING_BOOTS - 1)

struct sorter {
	struct bpv_groups *groups;
	const struct bpv_example *examples;
	int count;
	struct bpv_outcome *outcomes;
	int whole, cold, unaccepted; /* counts of boots */
	int *peers; /* for each boot of a group that was too small, its size */
};

static bool is_warm(const struct sorter *sorter, int boot)
{
	return sorter->examples[boot].boot->trigger == BPV_TRIGGER_WARM;
}

static bool is_whole(const struct sorter *sorter, int boot)
{
	return !sorter->groups->traces[boot].open;
}

/* Warm boots cannot speak against the only cold one, and no cold boot could pass without it. */
static bool is_vouched(const struct sorter *sorter, int boot)
{
	return sorter->examples[boot].accepted || sorter->examples[boot].mode ||
	       (sorter->cold == 1 && !is_warm(sorter, boot));
}

static bool has_vouched(const struct sorter *sorter, const struct bpv_group *group)
{
	for (guint b = 0; b < group->members->len; b++) {
		if (is_vouched(sorter, bpv_member(group, b)))
			return true;
	}
	return false;
}

static void drop_small(const struct sorter *sorter)
{
	for (guint g = sorter->groups->all->len; g--;) {
		struct bpv_group *group = bpv_group_at(sorter->groups, g);
		guint size = group->members->len;

		if (has_vouched(sorter, group) ||
		    (size > 1 && size + 0.01 >= bpv_tuning.mode_share * sorter->unaccepted))
			continue;
		for (guint b = 0; b < size; b++)
			sorter->peers[bpv_member(group, b)] = size;
		g_ptr_array_remove_index(sorter->groups->all, g);
	}
}

/* Warm boots that pass a cold group join it. The rest go to @left. */
static void admit_warm(const struct sorter *sorter, bool vouched, struct bpv_group *left)
{
	for (int b = 0; b < sorter->count; b++) {
		struct bpv_group *group;
		struct bpv_trial trial;
		float score;

		if (!is_whole(sorter, b) || !is_warm(sorter, b) || is_vouched(sorter, b) != vouched)
			continue;
		group = bpv_closest_group(sorter->groups, b, false, 2, &trial, &score);
		bpv_observation_clear(&trial.seen);
		g_array_append_val((score <= 1 ? group : left)->members, b);
	}
}

static struct bpv_group *named_group(struct bpv_groups *groups, const char *name)
{
	struct bpv_group *group;

	for (guint g = 0; g < groups->all->len; g++) {
		if (!g_strcmp0(bpv_group_at(groups, g)->name, name))
			return bpv_group_at(groups, g);
	}
	group = bpv_group_new(true);
	group->name = name;
	g_ptr_array_add(groups->all, group);
	return group;
}

/* The operator's names overrule the groups. A boot without one follows the first of its group. */
static void apply_names(const struct sorter *sorter)
{
	for (guint g = sorter->groups->all->len; g--;) {
		struct bpv_group *group = bpv_group_at(sorter->groups, g);
		const char *first = NULL;

		for (guint b = 0; b < group->members->len && !first; b++)
			first = sorter->examples[bpv_member(group, b)].mode;
		for (guint b = 0; first && b < group->members->len; b++) {
			int boot = bpv_member(group, b);
			struct bpv_group *named =
				named_group(sorter->groups, sorter->examples[boot].mode ?: first);

			g_array_insert_val(named->members,
					   is_warm(sorter, boot) ? named->members->len : 0, boot);
			named->warm &= is_warm(sorter, boot);
		}
		if (first)
			g_ptr_array_remove_index(sorter->groups->all, g);
	}
}

static int first_boot(const struct bpv_group *group)
{
	int first = G_MAXINT;

	for (guint b = 0; b < group->members->len; b++)
		first = MIN(first, bpv_member(group, b));
	return first;
}

static int by_first_boot(const void *one, const void *other)
{
	return first_boot(*(struct bpv_group *const *)one) -
	       first_boot(*(struct bpv_group *const *)other);
}

/* The first boot of a group that begins after all earlier ones have ended, or 0. */
static int date_of_change(const struct sorter *sorter)
{
	int last = -1;

	for (guint g = 0; g < sorter->groups->all->len; g++) {
		const struct bpv_group *group = bpv_group_at(sorter->groups, g);

		if (has_vouched(sorter, group))
			continue;
		if (last >= 0 && first_boot(group) > last)
			return first_boot(group);
		for (guint b = 0; b < group->members->len; b++)
			last = MAX(last, bpv_member(group, b));
	}
	return 0;
}

static int count_kept(const struct bpv_groups *groups, bool warm_too)
{
	int kept = 0;

	for (guint g = 0; g < groups->all->len; g++) {
		if (warm_too || !bpv_group_at(groups, g)->warm)
			kept += bpv_group_at(groups, g)->members->len;
	}
	return kept;
}

static bool heed_dates(const struct sorter *sorter, bool agreed, struct bpv_training *training,
		       GError **error)
{
	int change = date_of_change(sorter), kept;
	const char *name = sorter->examples[change].boot->name;

	if (!change)
		return true;
	bpv_training_note(
		training,
		"The modes split by date, from %s on. That looks like a firmware change. %s", name,
		agreed ? "Both are used, as agreed." :
			 "The later boots are used only with --dated-modes.");
	if (agreed)
		return true;
	training->split_by_date = true;
	for (guint g = sorter->groups->all->len; g--;) {
		struct bpv_group *group = bpv_group_at(sorter->groups, g);

		if (first_boot(group) < change || has_vouched(sorter, group))
			continue;
		for (guint b = 0; b < group->members->len; b++)
			sorter->outcomes[bpv_member(group, b)].why =
				g_strdup("after what looks like a firmware change");
		g_ptr_array_remove_index(sorter->groups->all, g);
	}
	kept = count_kept(sorter->groups, true);
	return kept >= BPV_MIN_TRAINING_BOOTS ||
	       bpv_fail(error,
			"the boots from %s on differ from the %d before, which looks like a "
			"firmware change: train on one firmware, or agree with --dated-modes",
			name, kept);
}

static char *why_unlike(const struct sorter *sorter, int boot)
{
	struct bpv_verdict verdict = { 0 };
	g_autofree char *reason = NULL;
	const struct bpv_group *closest;
	struct bpv_trial trial;
	float score;

	closest = bpv_closest_group(sorter->groups, boot, is_warm(sorter, boot), 1, &trial, &score);
	if (closest && trial.comparison.score > 1)
		bpv_explain(&trial, &closest->stages, 1, &verdict);
	else if (closest)
		bpv_explain_supply(&trial, &closest->stages, &verdict);
	bpv_observation_clear(&trial.seen);
	reason = bpv_verdict_reason(&verdict);
	if (sorter->peers[boot] > 1)
		return g_strdup_printf("unlike the others, in a group of %d, too few for a mode "
				       "until one is accepted%s%s",
				       sorter->peers[boot], *reason ? ": " : "", reason);
	return g_strconcat("unlike the others", *reason ? ": " : "", reason, NULL);
}

static void group_boots(struct sorter *sorter)
{
	struct bpv_group *cold = bpv_group_new(false), *warm = bpv_group_new(true);

	for (int b = 0; b < sorter->count; b++) {
		if (is_whole(sorter, b) && !is_warm(sorter, b))
			g_array_append_val(cold->members, b);
	}
	sorter->cold = cold->members->len;
	for (int b = 0; b < sorter->count; b++) {
		sorter->whole += is_whole(sorter, b);
		sorter->unaccepted += is_whole(sorter, b) && !sorter->examples[b].accepted;
	}
	if (sorter->cold < BPV_MIN_TRAINING_BOOTS) {
		/* So few can be compared only by what the warm ones lend them. */
		admit_warm(sorter, false, warm);
		admit_warm(sorter, true, warm);
		bpv_cluster(sorter->groups, warm);
		bpv_cluster(sorter->groups, cold);
	} else {
		bpv_cluster(sorter->groups, cold);
		admit_warm(sorter, false, warm);
		drop_small(sorter);
		/* Only now, so that an accepted reboot does not vouch for cold boots like it. */
		admit_warm(sorter, true, warm);
		bpv_cluster(sorter->groups, warm);
	}
	drop_small(sorter);
	apply_names(sorter);
	g_ptr_array_sort(sorter->groups->all, by_first_boot);
}

/* A boot that the finished model passes is not odd, whatever group it was in. */
static void readmit(const struct sorter *sorter, int boot)
{
	struct bpv_group *closest;
	struct bpv_trial trial;
	guint index;
	float score;

	closest = bpv_closest_group(sorter->groups, boot, is_warm(sorter, boot), 1, &trial, &score);
	bpv_observation_clear(&trial.seen);
	if (score > 1 || !g_ptr_array_find(sorter->groups->all, closest, &index))
		return;
	g_array_append_val(closest->members, boot);
	sorter->outcomes[boot].mode = index;
}

bool bpv_find_modes(struct bpv_groups *groups, const struct bpv_example *examples, int count,
		    bool dated_modes, struct bpv_training *training, GError **error)
{
	g_autofree int *peers = g_new0(int, count);
	struct sorter sorter = { groups, examples, count, training->outcomes, .peers = peers };
	int kept;

	group_boots(&sorter);
	kept = count_kept(groups, true);
	if (sorter.whole < BPV_MIN_TRAINING_BOOTS)
		return bpv_fail(error, "training needs at least %d boots of %.3g s, and has %d",
				BPV_MIN_TRAINING_BOOTS,
				groups->scale.blocks * bpv_block_s(&groups->scale), sorter.whole);
	if (kept < MIN_ALIKE || 2 * kept <= sorter.whole)
		return bpv_fail(error,
				"the boots share too little: only %d of %d are like enough others",
				kept, sorter.whole);
	if (groups->all->len > BPV_MAX_MODES)
		return bpv_fail(error, "a model has at most %d modes", BPV_MAX_MODES);
	if (!heed_dates(&sorter, dated_modes, training, error))
		return false;
	if (!count_kept(groups, false))
		return bpv_fail(error, "training needs cold boots that are whole and like another, "
				       "and has only warm ones: power the device off and on");

	for (guint g = 0; g < groups->all->len; g++) {
		struct bpv_group *group = bpv_group_at(groups, g);

		bpv_group_learn(group, groups);
		for (guint b = 0; b < group->members->len; b++)
			sorter.outcomes[bpv_member(group, b)].mode = g;
	}
	for (int b = 0; b < count; b++) {
		struct bpv_outcome *outcome = &sorter.outcomes[b];

		if (outcome->mode == BPV_LEFT_OUT && !outcome->why && is_whole(&sorter, b))
			readmit(&sorter, b);
		outcome->odd = outcome->mode == BPV_LEFT_OUT && is_whole(&sorter, b);
		if (outcome->mode != BPV_LEFT_OUT || outcome->why)
			continue;
		outcome->why =
			is_whole(&sorter, b) ?
				why_unlike(&sorter, b) :
				g_strdup_printf("it ends early, at %.3g s",
						groups->traces[b].count * groups->scale.point_s);
	}
	return true;
}
