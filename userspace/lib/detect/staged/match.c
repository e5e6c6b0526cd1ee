// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "detect/staged/match.h"

#include "detect/staged/fit.h"
#include "detect/staged/spread.h"

/* Warp again if the fit moves the levels by more than this. */
#define REWARP_CHANGE 0.01

/* How far from the warp's choice an anchor is looked for, and the cost of each point of that. */
#define MAX_SHIFT 4
#define SHIFT_COST 0.5
/* How many points a weak anchor may lie outside the lags of the strong ones around it. */
#define WEAK_PLAY 1
/* Plus this share of its way from the nearer, if its step is this large and only noise weakens it. */
#define LARGE_STEP 0.06
#define WEAK_SHARE 0.08

static void remove_gain(struct bpv_match *match, const struct bpv_curve *curve)
{
	float scale = 1 / match->gain, offset = match->offset;

	for (int j = 0; j < curve->count; j++)
		match->level.points[j] = (curve->points[j] - offset) * scale;
}

void bpv_match_freely(struct bpv_match *match, const struct bpv_shape *shape,
		      const struct bpv_curve *curve)
{
	float guess = bpv_guess_gain(shape, curve);

	*match = (struct bpv_match){
		.gain = guess,
		.level = { g_new(float, curve->count), curve->count, curve->warm },
		.path = g_new(int, curve->count),
		.residual = g_new(float, curve->count),
	};
	remove_gain(match, curve);
	for (int pass = 0; pass < 2; pass++) {
		match->count = bpv_warp_run(shape->warp, &match->level, match->path);
		bpv_fit_gain(match, shape, curve);
		remove_gain(match, curve);
		if (fabsf(match->gain - guess + match->offset) + fabsf(match->offset) / 4 <
		    REWARP_CHANGE * guess)
			break;
	}
	for (int j = 0; j < match->count; j++)
		match->residual[j] = match->level.points[j] - shape->mean[match->path[j]];
}

/* The cost of the boot passing @anchor at @time. NaN if that part of the boot was not seen. */
static float anchor_cost(const struct bpv_match *match, const struct bpv_shape *shape,
			 const struct bpv_anchor *anchor, int time)
{
	int before = MIN(anchor->reach, anchor->at);
	int after = MIN(anchor->reach, shape->count - anchor->at);
	float squares = 0;

	if (time < before || time + after > match->level.count)
		return NAN;
	for (int i = -before; i < after; i++)
		squares += bpv_square(match->level.points[time + i] - shape->mean[anchor->at + i]);
	return squares / (2 * bpv_square(shape->noise[anchor->at]));
}

/* The warp ignores shifts too small to pay for. This finds them, to a fraction of a point. */
static float refine_time(const struct bpv_match *match, const struct bpv_shape *shape,
			 const struct bpv_anchor *anchor, int time)
{
	float storage[2 * MAX_SHIFT + 3] = { 0 }, *costs = storage + MAX_SHIFT + 1, bend;
	int most = MIN(anchor->reach / 2 + 1, MAX_SHIFT), best = 0;

	for (int shift = -most - 1; shift <= most + 1; shift++)
		costs[shift] = anchor_cost(match, shape, anchor, time + shift);
	if (isnan(costs[0]))
		return NAN;
	for (int shift = -most; shift <= most; shift++) {
		if (costs[shift] + SHIFT_COST * abs(shift) < costs[best] + SHIFT_COST * abs(best))
			best = shift;
	}
	bend = costs[best - 1] + costs[best + 1] - 2 * costs[best];
	if (!(bend > 0))
		return time + best;
	return time + best + CLAMP((costs[best - 1] - costs[best + 1]) / (2 * bend), -0.5f, 0.5f);
}

/*
 * A stage of another length moves all later anchors. A weak anchor that moves alone has only
 * changed its level a little, so it is held between the lags of the strong ones around it.
 */
static void rein_in_weak_anchors(struct bpv_match *match, const struct bpv_shape *shape,
				 float *knots)
{
	const struct bpv_anchor *anchors = shape->anchors;

	for (int before = 0, after = 1; after < match->passed; after++) {
		float lag = knots[before] - anchors[before].at,
		      next = knots[after] - anchors[after].at;

		if (!anchors[after].strong)
			continue;
		for (int k = before + 1; k < after; k++) {
			int way = MIN(anchors[k].at - anchors[before].at,
				      anchors[after].at - anchors[k].at);
			bool large = bpv_step_size(shape, &anchors[k]) > LARGE_STEP;
			float play = WEAK_PLAY + (large ? WEAK_SHARE * way : 0);

			knots[k] = CLAMP(knots[k], anchors[k].at + MIN(lag, next) - play,
					 anchors[k].at + MAX(lag, next) + play);
			match->times[k] = isnan(match->times[k]) ? NAN : knots[k];
		}
		before = after;
	}
}

/* Also fills @knots with a time for each anchor passed, seen or not, in order. */
static void time_anchors(struct bpv_match *match, const struct bpv_shape *shape, float *knots)
{
	int time = 0;

	match->times = g_new(float, shape->anchor_count);
	for (int k = 0; k < shape->anchor_count; k++)
		match->times[k] = NAN;
	if (match->count && !isnan(match->level.points[0]))
		match->times[0] = 0;
	knots[0] = 0;
	for (match->passed = 1; match->passed < shape->anchor_count; match->passed++) {
		int k = match->passed;
		const struct bpv_anchor *anchor = &shape->anchors[k];

		while (time < match->count && match->path[time] < anchor->at)
			time++;
		/* If the warp ended before the boot did, it cut out all the stages that were left. */
		if (time == match->level.count)
			break;
		match->times[k] = refine_time(match, shape, anchor, time);
		knots[k] = isnan(match->times[k]) ? time : match->times[k];
	}
	rein_in_weak_anchors(match, shape, knots);
	for (int k = 1; k < match->passed; k++)
		knots[k] = MAX(knots[k], knots[k - 1]);
}

static void finish_on_time(struct bpv_match *match, const struct bpv_shape *shape, int k,
			   float time)
{
	int rest = shape->count - shape->anchors[k].at;

	bpv_spread_stage(match, shape, time, time + rest, shape->anchors[k].at, shape->count);
	match->count = MIN(bpv_nearest(time + rest), match->level.count);
	match->tail = MIN(bpv_nearest(time + bpv_shape_last_anchor(shape) - shape->anchors[k].at),
			  match->count);
	match->passed = shape->anchor_count;
}

void bpv_match_stages(struct bpv_match *match, const struct bpv_shape *shape,
		      const struct bpv_curve *curve)
{
	g_autofree float *knots = g_new(float, shape->anchor_count);
	int last;

	bpv_match_freely(match, shape, curve);
	match->tail = match->count;
	match->free_count = match->count;
	match->free_path = g_memdup2(match->path, match->count * sizeof(int));
	time_anchors(match, shape, knots);
	last = match->passed - 1;
	for (int k = 0; k < last; k++)
		bpv_spread_stage(match, shape, knots[k], knots[k + 1], shape->anchors[k].at,
				 shape->anchors[k + 1].at);
	/* A stage whose end was not reached has no length yet, so there the warp stands. */
	if (match->passed == shape->anchor_count)
		finish_on_time(match, shape, last, knots[last]);
}

void bpv_match_on_time(struct bpv_match *copy, const struct bpv_match *match,
		       const struct bpv_shape *shape, int k)
{
	size_t count = match->level.count;

	*copy = *match;
	copy->level.points = g_memdup2(match->level.points, count * sizeof(float));
	copy->path = g_memdup2(match->path, count * sizeof(int));
	copy->free_path = g_memdup2(match->free_path, match->free_count * sizeof(int));
	copy->residual = g_memdup2(match->residual, count * sizeof(float));
	copy->times = g_new(float, shape->anchor_count);
	for (int i = 0; i < shape->anchor_count; i++)
		copy->times[i] = i <= k ? match->times[i] : NAN;
	finish_on_time(copy, shape, k, k ? CLAMP(match->times[k], 0, match->count) : 0);
}

void bpv_match_row(const struct bpv_match *match, const struct bpv_shape *shape, float *row)
{
	for (int i = 0; i < shape->count; i++)
		row[i] = NAN;
	for (int j = 0, first = 0; j < match->count; j++) {
		if (j + 1 < match->count && match->path[j + 1] == match->path[j])
			continue;
		/* Of a stretch, the middle is the least likely to belong to a step. */
		row[match->path[j]] =
			shape->mean[match->path[j]] + match->residual[(first + j) / 2];
		first = j + 1;
	}
}

void bpv_match_clear(struct bpv_match *match)
{
	g_free(match->level.points);
	g_free(match->path);
	g_free(match->free_path);
	g_free(match->residual);
	g_free(match->times);
}
