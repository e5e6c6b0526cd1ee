// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "detect/staged/kin.h"

#include "core/stats.h"
#include "detect/staged/match.h"

/* Two modes share a stretch if their levels agree this well, besides noise. */
#define SHARED_LEVEL 0.03
/* Anchors of two modes within this many points are the same step. */
#define SAME_ANCHOR 3
/* Where too few boots can tell, this share of the stages is taken to be in order. */
#define PRESUMED_ORDER 0.8
/* A pulse of up to this many points may be a random burst. */
#define BURST_POINTS 16
/* Pulses that a mean of several boots shows too are real, up to this many times their power. */
#define REAL_PULSES 1.5
/* Among pulses, a step is real from this many times their deviation. */
#define REAL_STEP 4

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

/* The power of the pulses around each point. A running median keeps steps and ramps out of it. */
static float *find_pulses(const struct bpv_shape *shape)
{
	float *power = g_new0(float, shape->count);

	for (int i = 0; i < shape->count; i++) {
		int from = MAX(i - BURST_POINTS, 0), to = MIN(i + BURST_POINTS + 1, shape->count);

		power[i] = bpv_square(shape->mean[i] - bpv_median(shape->mean + from, to - from));
	}
	bpv_smooth(power, shape->count, BURST_POINTS);
	return power;
}

/* Whether @other has an anchor where the stage before or after @anchor meets it. */
static bool anchor_shared(const struct bpv_shape *shape, const struct bpv_anchor *anchor,
			  const struct bpv_shape *other, const int *places)
{
	int before = places[MAX(anchor->at - 2, 0)];
	int after = places[MIN(anchor->at + 1, shape->count - 1)];

	for (int k = 0; k < other->anchor_count; k++) {
		int at = other->anchors[k].at;

		if ((before >= 0 && abs(before + 2 - at) <= SAME_ANCHOR) ||
		    (after >= 0 && abs(after - 1 - at) <= SAME_ANCHOR))
			return true;
	}
	return false;
}

void bpv_shape_doubt_bursts(struct bpv_shape *shape, const struct bpv_shape *other)
{
	g_autofree int *places = bpv_shape_map(shape, other);
	g_autofree float *own = find_pulses(shape), *real = find_pulses(other);
	int kept = 1;

	for (int i = 0; i < shape->count; i++) {
		float random = own[i] - (places[i] < 0 ? 0 : REAL_PULSES * real[places[i]]);

		shape->noise[i] = MAX(shape->noise[i], sqrtf(MAX(random, 0)));
	}
	for (int k = 1; k < shape->anchor_count; k++) {
		struct bpv_anchor anchor = shape->anchors[k];

		if (anchor_shared(shape, &anchor, other, places) ||
		    bpv_square(bpv_step_size(shape, &anchor) / REAL_STEP) > own[anchor.at])
			shape->anchors[kept++] = anchor;
	}
	shape->anchor_count = kept;
	bpv_shape_prepare(shape);
}
