/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A mode's shape: its mean boot, and the anchors that divide it into stages. */
#ifndef BPV_STAGED_SHAPE_H
#define BPV_STAGED_SHAPE_H

#include <stdbool.h>

#include "detect/staged/warp.h"

/* A step that every boot shows. It lies just before the point @at. */
struct bpv_anchor {
	int at;
	int reach; /* how many points on each side it takes to see it */
	bool strong; /* so large that no drift could move or hide it */
};

struct bpv_shape {
	int count;
	double resolution_s;
	float *mean;
	float *noise; /* each point's deviation between boots */
	int anchor_count;
	struct bpv_anchor *anchors; /* in order; the first is the edge */
	bool unordered; /* what follows the last anchor comes in any order */
	struct bpv_warp *warp;
};

/* The shape of the first @points of one @curve, with even @noise and no anchors but the edge. */
void bpv_shape_init(struct bpv_shape *shape, const struct bpv_curve *curve, int points,
		    float noise);

/* Averages @count curves, of which the first should be the most typical, and finds the anchors. */
void bpv_shape_learn(struct bpv_shape *shape, const struct bpv_curve *const *curves, int count,
		     int points, double resolution_s);

/* Brings the warp and the anchors' strength up to date with the mean and the noise. */
void bpv_shape_prepare(struct bpv_shape *shape);

void bpv_shape_clear(struct bpv_shape *shape);

/* How far the mean changes at @anchor, either way. */
float bpv_step_size(const struct bpv_shape *shape, const struct bpv_anchor *anchor);

/* The noise that a steady stage may have. What exceeds it comes from random bursts. */
float bpv_shape_steady_noise(const struct bpv_shape *shape);

/* No operating system runs sooner after the edge. */
#define BPV_SERVICES_FROM_S 3

/* The point from which an operating system may be running. */
int bpv_shape_services_from(const struct bpv_shape *shape);

static inline int bpv_shape_last_anchor(const struct bpv_shape *shape)
{
	return shape->anchors[shape->anchor_count - 1].at;
}

#endif
