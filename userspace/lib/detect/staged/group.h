/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Training boots that are alike, and what they teach. */
#ifndef BPV_STAGED_GROUP_H
#define BPV_STAGED_GROUP_H

#include "detect/staged/staged.h"

struct bpv_group {
	GArray *members; /* of int; the stages' own boots come first */
	struct bpv_stages stages;
	const struct bpv_group *lender; /* only to tell whether it is still the best */
	guint typical; /* in a lot only so many are learned from, so that what failed still does */
	bool warm;
	const char *name; /* the operator's */
};

struct bpv_groups {
	struct bpv_scale scale;
	const struct bpv_trace *traces; /* of each example */
	float *scores; /* of each that joined a group which was already learned; or 0 */
	GPtrArray *all;
	bool type; /* the boots may be of several units */
};

static inline int bpv_member(const struct bpv_group *group, guint index)
{
	return g_array_index(group->members, int, index);
}

static inline struct bpv_group *bpv_group_at(const struct bpv_groups *groups, guint index)
{
	return g_ptr_array_index(groups->all, index);
}

/* A new, empty group, which is not yet one of @groups. */
struct bpv_group *bpv_group_new(bool warm);
void bpv_group_free(void *group);

/* Learns the group's stages, unless they are as they would be. */
void bpv_group_learn(struct bpv_group *group, const struct bpv_groups *groups);

/* Splits @boots, which it takes over, into groups of like boots, and adds those to @groups. */
void bpv_cluster(struct bpv_groups *groups, struct bpv_group *boots);

/* The learned group of at least @least boots that @boot fits best, or NULL. */
struct bpv_group *bpv_closest_group(const struct bpv_groups *groups, int boot, bool warm_too,
				    guint least, struct bpv_trial *trial, float *score);

#endif
