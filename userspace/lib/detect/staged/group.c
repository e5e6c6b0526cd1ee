// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "detect/staged/group.h"

#include "detect/staged/cluster.h"
#include "detect/staged/kin.h"

/* A group borrows evidence until it has this many boots' worth. */
#define ENOUGH_BOOTS 20

static GArray *evidence_array(void)
{
	GArray *array = g_array_new(FALSE, TRUE, sizeof(struct bpv_evidence));

	g_array_set_clear_func(array, (GDestroyNotify)bpv_evidence_clear);
	return array;
}

static struct bpv_evidence *evidence_at(const GArray *array, guint index)
{
	return &g_array_index(array, struct bpv_evidence, index);
}

struct bpv_group *bpv_groups_add(struct bpv_groups *groups, const char *name, bool warm)
{
	if (groups->count == BPV_MAX_MODES)
		return NULL;
	groups->each[groups->count] = (struct bpv_group){
		.name = name,
		.members = g_array_new(FALSE, FALSE, sizeof(int)),
		.trials = g_array_new(FALSE, TRUE, sizeof(struct bpv_trial)),
		.mode.warm = warm,
	};
	g_array_set_clear_func(groups->each[groups->count].trials, (GDestroyNotify)bpv_trial_clear);
	return &groups->each[groups->count++];
}

void bpv_groups_remove(struct bpv_groups *groups, struct bpv_group *group)
{
	g_array_unref(group->members);
	g_array_unref(group->trials);
	bpv_shape_clear(&group->mode.shape);
	bpv_limits_clear(&group->mode.limits);
	groups->count--;
	memmove(group, group + 1, (groups->each + groups->count - group) * sizeof(*group));
}

void bpv_groups_clear(struct bpv_groups *groups)
{
	while (groups->count)
		bpv_groups_remove(groups, &groups->each[groups->count - 1]);
}

bool bpv_has_group(const struct bpv_groups *groups, bool warm)
{
	for (int g = 0; g < groups->count; g++) {
		if (groups->each[g].mode.warm == warm)
			return true;
	}
	return false;
}

const struct bpv_group *bpv_largest_group(const struct bpv_groups *groups)
{
	const struct bpv_group *largest = groups->each;

	for (int g = 1; g < groups->count; g++) {
		if (groups->each[g].members->len > largest->members->len)
			largest = &groups->each[g];
	}
	return largest;
}

void bpv_group_shape(struct bpv_group *group, const struct bpv_groups *groups)
{
	const struct bpv_curves *curves = groups->curves;
	const struct bpv_curve *core[BPV_CORE_BOOTS];
	struct bpv_shape *shape = &group->mode.shape;

	group->averaged = MIN(group->members->len, BPV_CORE_BOOTS);
	for (int b = 0; b < group->averaged; b++)
		core[b] = &curves->each[bpv_group_member(group, b)];
	bpv_shape_clear(shape);
	bpv_shape_learn(shape, core, group->averaged, curves->grid.points,
			curves->grid.resolution_s);
	if (curves->count < BPV_SURE_BOOTS)
		bpv_shape_presume_disorder(shape);
	for (int g = 0; g < groups->count; g++) {
		if (groups->each[g].averaged > group->averaged)
			bpv_shape_share_disorder(shape, &groups->each[g].mode.shape);
	}
	if (group->lone)
		bpv_shape_doubt_bursts(shape, &bpv_largest_group(groups)->mode.shape);

	g_array_set_size(group->trials, 0);
	g_array_set_size(group->trials, group->members->len);
	for (guint b = 0; b < group->members->len; b++) {
		struct bpv_trial *trial = bpv_group_trial(group, b);

		bpv_match_stages(&trial->match, shape, &curves->each[bpv_group_member(group, b)]);
		bpv_evidence_gather(&trial->evidence, shape, &trial->match);
		if (b < BPV_CORE_BOOTS)
			bpv_evidence_discount_own(&bpv_group_trial(group, b)->evidence, shape,
						  group->averaged);
	}
}

void bpv_groups_shape(struct bpv_groups *groups)
{
	for (guint size = BPV_CORE_BOOTS; size; size--) {
		for (int g = 0; g < groups->count; g++) {
			if (MIN(groups->each[g].members->len, BPV_CORE_BOOTS) == size)
				bpv_group_shape(&groups->each[g], groups);
		}
	}
}

static GArray *borrow(const struct bpv_group *group, const struct bpv_groups *groups)
{
	GArray *borrowed = evidence_array();
	struct bpv_evidence lent[ENOUGH_BOOTS];

	for (const struct bpv_group *lender = groups->each; lender < groups->each + groups->count;
	     lender++) {
		int had = borrowed->len, count = MIN(lender->trials->len, ENOUGH_BOOTS);

		if (lender == group || count < 2 || group->members->len + had >= ENOUGH_BOOTS)
			continue;
		for (int b = 0; b < count; b++)
			lent[b] = bpv_group_trial(lender, b)->evidence;
		g_array_set_size(borrowed, had + count);
		bpv_evidence_borrow(evidence_at(borrowed, had), &group->mode.shape, group->averaged,
				    lent, count, &lender->mode.shape);
	}
	return borrowed;
}

/* From all evidence but that of the member @without. */
static void learn_limits(struct bpv_limits *limits, const struct bpv_group *group,
			 const GArray *borrowed, guint without)
{
	g_autofree const struct bpv_evidence **boots =
		g_new(const struct bpv_evidence *, group->trials->len + borrowed->len);
	struct bpv_lessons lessons = {
		.boots = boots,
		.doubtful = without != G_MAXUINT,
		.lone = group->lone,
	};

	for (guint b = 0; b < group->trials->len; b++) {
		if (b != without)
			boots[lessons.count++] = &bpv_group_trial(group, b)->evidence;
	}
	lessons.own = lessons.count;
	for (guint b = 0; b < borrowed->len; b++)
		boots[lessons.count++] = evidence_at(borrowed, b);
	bpv_limits_learn(limits, &group->mode.shape, &lessons);
}

void bpv_group_learn(struct bpv_group *group, const struct bpv_groups *groups)
{
	g_autoptr(GArray) borrowed = borrow(group, groups);

	bpv_limits_clear(&group->mode.limits);
	learn_limits(&group->mode.limits, group, borrowed, G_MAXUINT);
}

void bpv_group_cross_check(const struct bpv_group *group, const struct bpv_groups *groups,
			   float *scores)
{
	g_autoptr(GArray) borrowed = borrow(group, groups);

	for (guint b = 0; b < group->members->len; b++) {
		struct bpv_trial trial = *bpv_group_trial(group, b);
		struct bpv_limits limits;

		learn_limits(&limits, group, borrowed, b);
		bpv_trial_score(&trial, &group->mode.shape, &limits);
		scores[b] = trial.score;
		bpv_limits_clear(&limits);
	}
}
