// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "detect/staged/kin.h"

#include "detect/staged/match.h"

/* Two modes share a stretch if their levels agree this well, besides noise. */
#define SHARED_LEVEL 0.03
/* Anchors of two modes within this many points are the same step. */
#define SAME_ANCHOR 3
/* Where too few boots can tell, this share of the stages is taken to be in order. */
#define PRESUMED_ORDER 0.8

/* How many of the @shape's points the @other has too, with the other's point for each or -1. */
static int map_onto(const struct bpv_shape *shape, const struct bpv_shape *other, int *places)
{
	g_autofree float *unlike = g_new(float, shape->count);
	g_auto(bpv_match) match;
	int shared = 0;

	bpv_match_freely(&match, other,
			 &(struct bpv_curve){ .points = shape->mean, .count = shape->count });
	for (int i = 0; i < shape->count; i++)
		unlike[i] =
			i >= match.count ||
			fabsf(match.residual[i]) > SHARED_LEVEL + 3 * other->noise[match.path[i]];
	bpv_smooth(unlike, shape->count, 3);
	for (int i = 0; i < shape->count; i++) {
		places[i] = i < match.count && unlike[i] < 0.5f ? match.path[i] : -1;
		shared += places[i] >= 0 && (!i || places[i] != places[i - 1]);
	}
	return shared;
}

int *bpv_shape_map(const struct bpv_shape *shape, const struct bpv_shape *other)
{
	g_autofree int *back = g_new0(int, other->count);
	int *places = g_new0(int, shape->count);

	/* The warp passes over a stage that its curve lacks more surely than over an extra one. */
	if (map_onto(shape, other, places) >= map_onto(other, shape, back))
		return places;
	for (int i = 0; i < shape->count; i++)
		places[i] = -1;
	for (int j = 0; j < other->count; j++) {
		if (back[j] >= 0)
			places[back[j]] = j;
	}
	/* Where the shape is only longer, its points stay on the other's last. */
	for (int i = 1, last = 0; i < shape->count; i++) {
		last = places[i - 1] >= 0 && back[places[i - 1]] == i - 1 ? i - 1 : last;
		if (places[i] < 0 && fabsf(shape->mean[i] - shape->mean[last]) < SHARED_LEVEL)
			places[i] = places[i - 1];
	}
	return places;
}

static void end_order(struct bpv_shape *shape, float from)
{
	while (bpv_shape_last_anchor(shape) > from)
		shape->anchor_count--;
	shape->unordered = true;
	bpv_shape_prepare(shape);
}

void bpv_shape_presume_disorder(struct bpv_shape *shape)
{
	float from = PRESUMED_ORDER * bpv_shape_last_anchor(shape);

	if (from * shape->resolution_s > BPV_SERVICES_FROM_S)
		end_order(shape, from);
}

void bpv_shape_share_disorder(struct bpv_shape *shape, const struct bpv_shape *other)
{
	g_autofree int *places = NULL;
	int at = bpv_shape_last_anchor(other) - 1;

	if (!other->unordered || at < 0)
		return;
	places = bpv_shape_map(other, shape);
	while (at && places[at] < 0)
		at--;
	if (places[at] > bpv_shape_services_from(shape) / 2)
		end_order(shape, places[at] + bpv_shape_last_anchor(other) - at + SAME_ANCHOR);
}
