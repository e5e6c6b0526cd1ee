/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Sorts boots into groups by how they differ once their timing is set aside. */
#ifndef BPV_STAGED_CLUSTER_H
#define BPV_STAGED_CLUSTER_H

#include "detect/staged/curve.h"

/* The most boots that are compared in pairs, and that a shape is averaged from. */
#define BPV_CORE_BOOTS 24

struct bpv_distances {
	int count;
	float early[BPV_CORE_BOOTS][BPV_CORE_BOOTS]; /* the worst mismatch in the first part */
	float whole[BPV_CORE_BOOTS][BPV_CORE_BOOTS];
	float cut[BPV_CORE_BOOTS][BPV_CORE_BOOTS]; /* the most that one of the two lacks */
	float lag[BPV_CORE_BOOTS][BPV_CORE_BOOTS]; /* how far apart they run */
};

/* Compares the first @points of up to BPV_CORE_BOOTS curves. */
void bpv_distances_measure(struct bpv_distances *distances, const struct bpv_curve *const *curves,
			   int count, int points);

/* Fills @labels with each boot's group: the index of its first member. */
void bpv_cluster(const struct bpv_distances *distances, int *labels);

/* Lists the boots that have that @label, the most typical first. Returns how many. */
int bpv_group_members(const struct bpv_distances *distances, const int *labels, int label,
		      int *members);

#endif
