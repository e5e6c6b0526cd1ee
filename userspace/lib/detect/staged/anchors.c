// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Chooses the steps by which a boot's progress is timed. */
#include "detect/staged/anchors.h"

#include <stdbool.h>

#include "core/stats.h"

/* Steps are measured between the means of 2, 4, 8 and 16 points on either side. */
#define MIN_REACH 2
#define MAX_REACH 16
/* A step is an anchor from this many of its own deviations. */
#define ANCHOR_Z 5.5
/* No step is known better than this, however clean the signal. */
#define STEP_FLOOR 0.002
/* On a ramp, the step doubles with the reach. A ramp has no time of its own. */
#define RAMP_GROWTH 1.7
/* The least distance between anchors, in points. */
#define SPACING 5
/* One boot in this many may lack an anchor: it may be the changed one. */
#define DISSENT 8

struct candidate {
	float z;
	struct bpv_anchor anchor;
};

/* The mean of up to @reach points from @at, less that of the points before. */
static float step_at(const float *sums, int points, int at, int reach)
{
	int before = MIN(reach, at), after = MIN(reach, points - at);

	return (sums[at + after] - sums[at]) / after - (sums[at] - sums[at - before]) / before;
}

/* @sums holds the cumulated rows, then the cumulated mean. */
static float step_deviation(const float *sums, int count, int points, int reach)
{
	const float *mean = sums + count * (points + 1);
	g_autofree float *variances = g_new0(float, points / reach);
	int places = 0;

	for (int at = reach; at + reach <= points; at += reach, places++) {
		float usual = step_at(mean, points, at, reach);

		for (int b = 0; b < count; b++)
			variances[places] += bpv_square(
				step_at(sums + b * (points + 1), points, at, reach) - usual);
	}
	return sqrtf(bpv_quantile_in_place(variances, places, 0.5) / MAX(count - 1, 1));
}

static bool is_peak(const float *sizes, int points, int at, int reach)
{
	for (int i = MAX(at - reach / 2, 1); i <= MIN(at + reach / 2, points - 1); i++) {
		if (fabsf(sizes[i]) > fabsf(sizes[at]))
			return false;
	}
	return true;
}

static bool all_show(const float *sums, int count, int points, int at, int reach, float size)
{
	int lacking = 0;

	for (int b = 0; b < count; b++)
		lacking += step_at(sums + b * (points + 1), points, at, reach) / size < 0.5f;
	return lacking <= count / DISSENT;
}

static void find_candidates(const struct bpv_shape *shape, const float *sums, int count, int reach,
			    GArray *candidates)
{
	int points = shape->count;
	const float *mean = sums + count * (points + 1);
	g_autofree float *sizes = g_new(float, points);
	float deviation = count > 2 ? step_deviation(sums, count, points, reach) :
				      bpv_median(shape->noise, points) * sqrtf(2.0f / reach);

	deviation = hypotf(deviation, STEP_FLOOR);
	for (int at = 1; at < points; at++)
		sizes[at] = step_at(mean, points, at, reach);
	for (int at = reach; at + reach < points; at++) {
		float local = shape->noise[at] * sqrtf(2.0f / reach);
		struct candidate candidate = { fabsf(sizes[at]) / MAX(deviation, local),
					       { .at = at, .reach = reach + 1 } };

		if (candidate.z >= ANCHOR_Z && is_peak(sizes, points, at, reach) &&
		    fabsf(step_at(mean, points, at, 2 * reach)) < RAMP_GROWTH * fabsf(sizes[at]) &&
		    all_show(sums, count, points, at, reach, sizes[at]))
			g_array_append_val(candidates, candidate);
	}
}

/* The sharpest view of a step comes first, and among those the strongest step. */
static int compare_candidates(const void *first, const void *second)
{
	const struct candidate *a = first, *b = second;

	if (a->anchor.reach != b->anchor.reach)
		return a->anchor.reach - b->anchor.reach;
	return (a->z < b->z) - (a->z > b->z);
}

void bpv_anchors_find(struct bpv_shape *shape, const float *rows, int count)
{
	g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(struct candidate));
	int points = shape->count, spacing = CLAMP(points / 40, 2, SPACING);
	g_autofree float *sums = g_new(float, (count + 1) * (points + 1));
	g_autofree int *reaches = g_new0(int, points);

	for (int b = 0; b <= count; b++)
		bpv_cumulate(b < count ? rows + b * points : shape->mean, points,
			     sums + b * (points + 1));
	for (int reach = MIN_REACH; reach <= MAX_REACH && 4 * reach < points; reach *= 2)
		find_candidates(shape, sums, count, reach, candidates);
	g_array_sort(candidates, compare_candidates);

	reaches[0] = 1;
	for (guint c = 0; c < candidates->len; c++) {
		struct bpv_anchor anchor = g_array_index(candidates, struct candidate, c).anchor;
		int apart = MAX(spacing, anchor.reach - 1);
		bool crowded = false;

		for (int i = MAX(anchor.at - apart + 1, 0); i < MIN(anchor.at + apart, points); i++)
			crowded |= reaches[i] != 0;
		if (!crowded)
			reaches[anchor.at] = anchor.reach;
	}
	shape->anchors = g_renew(struct bpv_anchor, shape->anchors, points / spacing + 1);
	shape->anchor_count = 0;
	for (int at = 0; at < points; at++) {
		if (reaches[at])
			shape->anchors[shape->anchor_count++] =
				(struct bpv_anchor){ .at = at, .reach = reaches[at] };
	}
}
