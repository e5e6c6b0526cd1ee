// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "detect/staged/cluster.h"

#include "core/stats.h"
#include "detect/staged/match.h"

/* Boots are compared at about this many points, over windows of this share of them. */
#define COMPARE_POINTS 300
#define WINDOW_SHARE 0.04
/* Services start in any order, and look like many modes. They do not run this early. */
#define EARLY_SHARE 0.5
/* Groups are modes if they are this many times as far apart as their members. */
#define EARLY_SPLIT 1.8
#define LATE_SPLIT 2.5
/* Mismatches smaller than this say nothing. */
#define MISMATCH_FLOOR 0.01
#define MIN_APART 0.035
/* Lag beyond this share of the boot, at this quantile, is mismatch at this weight. */
#define WAIT_LAG 0.04
#define LAG_WEIGHT 2.5
#define LAG_QUANTILE 0.75
/* A late stage that one mode lacks shows as a cut, longer than this share that a wait may make. */
#define USUAL_CUT 0.055
#define CUT_SPLIT 1.4
#define MAX_GROUPS 6

/* The largest share of the shape that the boot lacks within @size points, but for its own level. */
static float largest_cut(const struct bpv_match *match, const struct bpv_shape *shape, int size)
{
	g_autofree int *lacking = g_new0(int, match->count + 1);
	int most = 0;

	for (int j = 1; j < match->count; j++) {
		lacking[j] = lacking[j - 1];
		for (int i = match->path[j - 1] + 1; i < match->path[j]; i++)
			lacking[j] +=
				fabsf(shape->mean[i] - match->level.points[j - 1]) > MIN_APART &&
				fabsf(shape->mean[i] - match->level.points[j]) > MIN_APART;
		most = MAX(most, lacking[j] - lacking[MAX(j - size, 0)]);
	}
	return (float)most / shape->count;
}

static void compare(struct bpv_distances *distances, int a, int b, const struct bpv_shape *shape,
		    const struct bpv_curve *curve)
{
	int size = MAX(WINDOW_SHARE * shape->count, 3);
	float early = 0, whole = 0, lag = 0, cut, shifted;
	g_autofree float *lags = g_new(float, curve->count);
	g_autofree float *sums = g_new(float, curve->count + 1);
	g_auto(bpv_match) match;

	bpv_match_freely(&match, shape, curve);
	bpv_cumulate(match.residual, match.count, sums);
	for (int j = 0; j + size <= match.count; j++) {
		int middle = match.path[j + size / 2];

		whole = MAX(whole, fabsf(sums[j + size] - sums[j]) / size);
		if (middle <= EARLY_SHARE * shape->count)
			early = whole;
	}
	for (int j = 0; j < match.count; j++) {
		lags[j] = abs(match.path[j] - j);
		lag += lags[j];
	}
	cut = MAX(largest_cut(&match, shape, size), USUAL_CUT);
	/* A stage that one boot lacks may have its neighbour's level. It still delays the rest. */
	shifted =
		LAG_WEIGHT *
		(bpv_quantile_in_place(lags, match.count, LAG_QUANTILE) / shape->count - WAIT_LAG);
	early = fmaxf(early, shifted);
	whole = fmaxf(whole, shifted);
	distances->early[a][b] = MAX(distances->early[a][b], early + MISMATCH_FLOOR);
	distances->whole[a][b] = MAX(distances->whole[a][b], whole + MISMATCH_FLOOR);
	distances->cut[a][b] = MAX(distances->cut[a][b], cut);
	distances->lag[a][b] += lag;
	distances->early[b][a] = distances->early[a][b];
	distances->whole[b][a] = distances->whole[a][b];
	distances->cut[b][a] = distances->cut[a][b];
	distances->lag[b][a] = distances->lag[a][b];
}

void bpv_distances_measure(struct bpv_distances *distances, const struct bpv_curve *const *curves,
			   int count, int points)
{
	int factor = MAX(points / COMPARE_POINTS, 1);
	struct bpv_curve small[BPV_CORE_BOOTS];

	*distances = (struct bpv_distances){ .count = count };
	for (int b = 0; b < count; b++)
		small[b] = bpv_curve_shrink(curves[b], factor);
	/* Both ways round, because a cut hides the stage that it leaves out. */
	for (int a = 0; a < count; a++) {
		struct bpv_shape shape;

		bpv_shape_init(&shape, &small[a], points / factor,
			       G_SQRT2 * bpv_curve_noise(&small[a]));
		for (int b = 0; b < count; b++) {
			if (b != a)
				compare(distances, a, b, &shape, &small[b]);
		}
		bpv_shape_clear(&shape);
	}
	for (int b = 0; b < count; b++)
		g_free(small[b].points);
}

/* Joins the two groups that are closest on average, and returns that distance. */
static float join_closest(const float (*distance)[BPV_CORE_BOOTS], int count, int *labels)
{
	float sums[BPV_CORE_BOOTS][BPV_CORE_BOOTS] = { 0 }, closest = INFINITY;
	int sizes[BPV_CORE_BOOTS] = { 0 }, kept = 0, joined = 0;

	for (int a = 0; a < count; a++) {
		sizes[labels[a]]++;
		for (int b = 0; b < count; b++)
			sums[labels[a]][labels[b]] += distance[a][b];
	}
	for (int a = 0; a < count; a++) {
		for (int b = a + 1; b < count; b++) {
			if (sizes[a] && sizes[b] && sums[a][b] / (sizes[a] * sizes[b]) < closest) {
				closest = sums[a][b] / (sizes[a] * sizes[b]);
				kept = a;
				joined = b;
			}
		}
	}
	for (int a = 0; a < count; a++)
		labels[a] = labels[a] == joined ? kept : labels[a];
	return closest;
}

static float gap_between_groups(const float (*distance)[BPV_CORE_BOOTS], int count,
				const int *labels)
{
	float gap = INFINITY;

	for (int a = 0; a < count; a++) {
		for (int b = 0; b < a; b++) {
			if (labels[a] != labels[b])
				gap = MIN(gap, distance[a][b]);
		}
	}
	return gap;
}

/* Average linkage, stopped at the most groups that stand clearly apart. Returns how many. */
static int split(const float (*distance)[BPV_CORE_BOOTS], int count, float times, int most,
		 int *labels)
{
	/* Few boots in many groups always stand apart. */
	most = MIN(most, count / 2 - (count > 7));
	for (int a = 0; a < count; a++)
		labels[a] = a;
	for (int groups = count - 1; groups >= 1; groups--) {
		float within = join_closest(distance, count, labels);

		if (groups <= most &&
		    gap_between_groups(distance, count, labels) > MAX(times * within, MIN_APART))
			return groups;
	}
	return 1;
}

void bpv_cluster(const struct bpv_distances *distances, int *labels)
{
	if (split(distances->early, distances->count, EARLY_SPLIT, MAX_GROUPS, labels) == 1 &&
	    split(distances->whole, distances->count, LATE_SPLIT, 2, labels) == 1)
		split(distances->cut, distances->count, CUT_SPLIT, 2, labels);
}

int bpv_group_members(const struct bpv_distances *distances, const int *labels, int label,
		      int *members)
{
	float least = INFINITY;
	int count = 0;

	for (int a = 0; a < distances->count; a++) {
		float lag = 1, mismatch = 0;

		if (labels[a] != label)
			continue;
		for (int b = 0; b < distances->count; b++) {
			lag += labels[b] == label ? distances->lag[a][b] : 0;
			mismatch += labels[b] == label ? distances->whole[a][b] : 0;
		}
		members[count++] = a;
		if (lag * mismatch < least) {
			least = lag * mismatch;
			members[count - 1] = members[0];
			members[0] = a;
		}
	}
	return count;
}
