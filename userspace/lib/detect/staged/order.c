// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Warping a boot whose services have swapped leaves gaps in pairs: what the boot lacks at one
 * place turns up at another. Added or removed code leaves a gap without a partner.
 */
#include "detect/staged/order.h"

/* Levels are smoothed over this many points to each side, so that a loop has one level. */
#define SMOOTH_REACH 2
/* Levels this far apart are those of different stages. */
#define OTHER_LEVEL 0.04
/* A service lasts at least, and overtakes at most, these shares of the boot. */
#define SERVICE_SHARE 0.006
#define MOVE_SHARE 0.14
/* A pair's evidence is how far it stands out, up to this, less this many times its mismatch. */
#define MAX_CONTRAST 0.12
#define MISMATCH_TIMES 4.0
/* This many times the noise is no mismatch. */
#define FORGIVEN_NOISE 0.7
/* It must add up to this level over the boot, plus this over its run: parts can match by chance. */
#define MOVE_EVIDENCE 0.0005
#define RUN_EVIDENCE 0.015
/* Services run until the end, with no more than this share of the boot in order among them. */
#define ORDERED_SHARE 0.12
/* The step into the first service differs with their order, and may be this many points early. */
#define STEP_POINTS 5

/* A point that only one of the boot and the shape has at its place. */
struct stray {
	float level;
	float contrast; /* to the stages around it; none if it only makes one of them longer */
	float forgiven;
	int from, to; /* the shape's points that its run covers */
};

struct run {
	int from, to;
	float before, after; /* the levels around it */
	float forgiven;
	float least; /* points in a service */
};

struct comparison {
	const struct bpv_shape *shape;
	const float *level, *mean;
	const int *path;
	int count;
	GArray *foreign, *missing;
};

static bool strays_at(const struct comparison *both, int j)
{
	return both->path[j] != both->path[j - 1] + 1 ||
	       fabsf(both->level[j] - both->mean[both->path[j]]) > OTHER_LEVEL;
}

/* Lists @count @levels, unless they are too few. The other side has its @other levels there. */
static void add_strays(GArray *strays, const float *levels, int count, const float *other,
		       int others, const struct run *run)
{
	for (int i = 0; count > run->least && i < count; i++) {
		float around = MIN(fabsf(levels[i] - run->before), fabsf(levels[i] - run->after));
		float instead =
			others > count / 2 ? fabsf(levels[i] - other[i * others / count]) : 1;
		struct stray stray = { levels[i], MIN(around, instead), run->forgiven, run->from,
				       run->to };

		g_array_append_val(strays, stray);
	}
}

/* Lists the boot's points from @first to @end, and the shape's under them. */
static void add_run(const struct comparison *both, int first, int end)
{
	struct run run = {
		.from = both->path[first - 1] + 1,
		.to = both->path[end - 1] + 1,
		.before = both->level[MAX(first - 1 - SMOOTH_REACH, 0)],
		.after = both->level[MIN(end + SMOOTH_REACH, both->count - 1)],
		.least = SERVICE_SHARE * both->shape->count,
	};
	const float *level = both->level + first, *mean = both->mean + run.from;

	run.forgiven = FORGIVEN_NOISE * both->shape->noise[(run.from + run.to - 1) / 2];
	add_strays(both->foreign, level, end - first, mean, run.to - run.from, &run);
	add_strays(both->missing, mean, run.to - run.from, level, end - first, &run);
}

static void list_strays(const struct comparison *both, int from)
{
	int start = 1, last = bpv_shape_last_anchor(both->shape), idle;

	while (start < both->count && both->path[start] < from)
		start++;
	for (int j = start; j <= both->count; j++) {
		if (j < both->count && strays_at(both, j))
			continue;
		if (j > start)
			add_run(both, start, j);
		start = j + 1;
	}
	/* A service at the idle level that comes last cannot be told from idling. */
	for (idle = both->count; idle > 1 && both->path[idle - 1] > last; idle--)
		;
	for (int j = idle; j < both->count; j++) {
		struct stray stray = { both->level[j], 0, 0, last, last };

		if (!strays_at(both, j))
			g_array_append_val(both->foreign, stray);
	}
}

/* Aligns the two lists locally, and sets @moved between the two places of each good pair. */
static void pair_strays(const struct comparison *both, bool *moved)
{
	g_autofree float *sums = g_new0(float, both->missing->len + 1);
	int points = both->shape->count;

	for (guint f = 0; f < both->foreign->len; f++) {
		struct stray here = g_array_index(both->foreign, struct stray, f);

		for (int m = both->missing->len; m > 0; m--) {
			struct stray there = g_array_index(both->missing, struct stray, m - 1);
			int from = MIN(here.from, there.from), to = MAX(here.to, there.to);
			int apart = MAX(here.from, there.from) - MIN(here.to, there.to);
			float mismatch = MAX(fabsf(here.level - there.level) - there.forgiven, 0);
			float gain = MIN(MAX(here.contrast, there.contrast), MAX_CONTRAST) -
				     MISMATCH_TIMES * mismatch;

			sums[m] = apart > MOVE_SHARE * points ? 0 : MAX(sums[m - 1] + gain, 0);
			if (sums[m] <
			    MOVE_EVIDENCE * points + RUN_EVIDENCE * (there.to - there.from))
				continue;
			memset(moved + from, true, to - from);
			sums[m] = 0;
		}
	}
}

static float *smoothed(const float *values, int count)
{
	float *copy = g_memdup2(values, count * sizeof(*values));

	bpv_fill_gaps(copy, count);
	bpv_smooth(copy, count, SMOOTH_REACH);
	return copy;
}

static void mark_moves(const struct bpv_match *match, const struct bpv_shape *shape, int from,
		       bool *moved)
{
	g_autoptr(GArray) foreign = g_array_new(FALSE, FALSE, sizeof(struct stray));
	g_autoptr(GArray) missing = g_array_new(FALSE, FALSE, sizeof(struct stray));
	g_autofree float *level = smoothed(match->level.points, match->level.count);
	g_autofree float *mean = smoothed(shape->mean, shape->count);
	int count = MAX(match->free_count, MIN(match->level.count, shape->count));
	g_autofree int *path = g_new0(int, count);
	struct comparison both = { shape, level, mean, path, count, foreign, missing };

	/* The warp may end the shape early rather than pass a service that came last. */
	for (int j = 0; match->free_count && j < count; j++)
		path[j] = match->free_path[MIN(j, match->free_count - 1)];
	list_strays(&both, from);
	pair_strays(&both, moved);
}

int bpv_disorder_from(const struct bpv_match *matches, int count, const struct bpv_shape *shape,
		      int last_anchor, int from)
{
	g_autofree bool *moved = g_new0(bool, shape->count);
	int first = 0, stop = last_anchor;

	for (int b = 0; b < count; b++)
		mark_moves(&matches[b], shape, from, moved);
	for (int i = shape->count - 1; i > MAX(stop - ORDERED_SHARE * shape->count, 0); i--) {
		if (moved[i]) {
			first = i;
			stop = MIN(stop, i);
		}
	}
	return first ? MAX(first - STEP_POINTS, 1) : 0;
}
