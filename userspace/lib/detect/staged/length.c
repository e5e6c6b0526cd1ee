// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Finds where the repeatable part of a boot ends, looking closer until it fills the view. */
#include "detect/staged/length.h"

#include "core/stats.h"
#include "detect/staged/cluster.h"
#include "detect/staged/grid.h"
#include "detect/staged/shape.h"

#define SEARCH_POINTS 500
#define SEARCH_BOOTS 12
/* Each look is at most this much closer than the last, which may have blurred late steps. */
#define MAX_ZOOM 6
/* What is kept after the last change, to show that nothing follows it. */
#define TAIL_SHARE 0.08
#define TAIL_POINTS 4
/* No window is shorter than either of these. */
#define MIN_SAMPLES 64
#define MIN_LENGTH_S 0.2
/* The draw has settled once it stays this close to its final level, besides what idling varies by. */
#define SETTLED_LEVEL 0.03
#define SETTLED_Z 2
#define IDLE_QUANTILE 0.9
/* That is judged in blocks of this share of the view. */
#define SETTLE_SHARE 0.02
/* A boot shorter than this share of the median was cut short. */
#define CUT_SHORT 0.7
/* The most that is given up, so that a shorter good boot is still whole. */
#define MAX_MARGIN 0.15

/* How much every good boot can be expected to have, given how much these vary. */
static double dependable_length_s(const struct bpv_example *examples, size_t count)
{
	g_autofree float *lengths = g_new(float, count);
	double median, shortest;

	for (size_t b = 0; b < count; b++)
		lengths[b] = bpv_boot_length_s(examples[b].boot);
	shortest = median = bpv_median(lengths, count);
	for (size_t b = 0; b < count; b++) {
		if (lengths[b] >= CUT_SHORT * median)
			shortest = MIN(shortest, lengths[b]);
	}
	return shortest - MIN(3 * (median - shortest), MAX_MARGIN * shortest);
}

/* The end of the last block in which most of the boots are away from their final level. */
static int settles_at(const struct bpv_curve *const *curves, int count, int points)
{
	int size = MAX(SETTLE_SHARE * points, 2), last = MIN(8 * size, points / 2);
	int blocks = last / size, taken = 0;
	g_autofree float *idle = g_new(float, count *blocks);
	float final, tolerance;

	for (int b = 0; b < count; b++) {
		for (int i = 1; i <= blocks; i++)
			idle[taken++] = bpv_median(curves[b]->points + points - i * size, size);
	}
	final = bpv_median(idle, taken);
	for (int i = 0; i < taken; i++)
		idle[i] = fabsf(idle[i] - final);
	tolerance = SETTLED_LEVEL + SETTLED_Z * bpv_quantile_in_place(idle, taken, IDLE_QUANTILE);
	for (int end = points; end >= size; end -= size) {
		int away = 0;

		for (int b = 0; b < count; b++)
			away += fabs(bpv_median(curves[b]->points + end - size, size) - final) >
				tolerance;
		if (2 * away > count)
			return end;
	}
	return 0;
}

/* The point of the last change in the longest mode. */
static int last_change(const struct bpv_curves *curves)
{
	const struct bpv_curve *whole[BPV_CORE_BOOTS] = { 0 }, *members[BPV_CORE_BOOTS];
	int labels[BPV_CORE_BOOTS], count = 0, end = 0;
	struct bpv_distances distances;

	for (int b = 0; b < curves->count; b++) {
		if (bpv_curve_whole(curves, b))
			whole[count++] = &curves->each[b];
	}
	bpv_distances_measure(&distances, whole, count, curves->grid.points);
	bpv_cluster(&distances, labels);
	for (int label = 0; label < count; label++) {
		int order[BPV_CORE_BOOTS],
			size = bpv_group_members(&distances, labels, label, order);
		struct bpv_shape shape;

		if (size < 2)
			continue;
		for (int b = 0; b < size; b++)
			members[b] = whole[order[b]];
		bpv_shape_learn(&shape, members, size, curves->grid.points,
				curves->grid.resolution_s);
		end = MAX(end, MAX(bpv_shape_last_anchor(&shape),
				   settles_at(members, size, shape.count - 1)));
		bpv_shape_clear(&shape);
	}
	return end;
}

double bpv_find_length_s(const struct bpv_model *model, const struct bpv_example *examples,
			 size_t count)
{
	double view_s = dependable_length_s(examples, count);
	double least_s = MAX(MIN_SAMPLES / model->rate_hz, MIN_LENGTH_S);
	struct bpv_example some[SEARCH_BOOTS];
	int taken = MIN(count, SEARCH_BOOTS);

	for (int b = 0; b < taken; b++)
		some[b] = examples[b * count / taken];
	while (view_s > least_s) {
		int points = MIN(SEARCH_POINTS, view_s * model->rate_hz);
		double step_s = view_s / points, length_s;
		g_auto(bpv_curves) curves;

		bpv_curves_init(&curves, model, some, taken, step_s, points);
		if (!(curves.grid.level > 0))
			break;
		length_s = (last_change(&curves) * (1 + TAIL_SHARE) + TAIL_POINTS) * step_s;
		if (length_s > view_s / 3)
			return CLAMP(length_s, least_s, view_s);
		view_s = MAX(MAX(2 * length_s, view_s / MAX_ZOOM), least_s);
	}
	return view_s;
}
