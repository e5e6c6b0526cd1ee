/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Modes while they are being learned: groups of training boots. */
#ifndef BPV_STAGED_GROUP_H
#define BPV_STAGED_GROUP_H

#include "detect/staged/grid.h"
#include "detect/staged/mode.h"

struct bpv_group {
	const char *name; /* the operator's, or NULL */
	GArray *members; /* of int: indices of curves, the most typical first */
	GArray *trials; /* of struct bpv_trial, for each member */
	int averaged; /* how many of the first members the shape is the mean of */
	bool lone; /* it has one member, and no other will join */
	struct bpv_staged_mode mode;
};

struct bpv_groups {
	const struct bpv_curves *curves;
	int count;
	struct bpv_group each[BPV_MAX_MODES];
};

static inline int bpv_group_member(const struct bpv_group *group, guint index)
{
	return g_array_index(group->members, int, index);
}

static inline struct bpv_trial *bpv_group_trial(const struct bpv_group *group, guint index)
{
	return &g_array_index(group->trials, struct bpv_trial, index);
}

/* An empty group, or NULL if there are too many. */
struct bpv_group *bpv_groups_add(struct bpv_groups *groups, const char *name, bool warm);
void bpv_groups_remove(struct bpv_groups *groups, struct bpv_group *group);
void bpv_groups_clear(struct bpv_groups *groups);

typedef struct bpv_groups bpv_groups;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(bpv_groups, bpv_groups_clear)

bool bpv_has_group(const struct bpv_groups *groups, bool warm);
const struct bpv_group *bpv_largest_group(const struct bpv_groups *groups);

/* Learns the shape, and each member's evidence against it. */
void bpv_group_shape(struct bpv_group *group, const struct bpv_groups *groups);

/* Does that for all, the largest first, because a small group learns from a larger one. */
void bpv_groups_shape(struct bpv_groups *groups);

/* Learns the limits. A small group borrows from the others, which must have their shapes. */
void bpv_group_learn(struct bpv_group *group, const struct bpv_groups *groups);

/* Fills @scores with each member's score against limits that were learned without it. */
void bpv_group_cross_check(const struct bpv_group *group, const struct bpv_groups *groups,
			   float *scores);

#endif
