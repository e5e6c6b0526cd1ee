// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Plants changes along training boots, each judged by limits that were learned without it. */
#include "detect/staged/staged.h"

/* The largest changes are the floor. Each further size is smaller by its ratio. */
#define SIZES 7
#define MOST_ADDED_SHARE 0.1
#define ADDED_RATIO 0.45
#define ADDED_DRAW 0.1f
#define MOST_DRAW 0.2
#define DRAW_RATIO 0.7

struct planting {
	struct bpv_reference good;
	const struct bpv_trace *trace;
	int from, to; /* the tenth, in points */
};

/* Added code that draws a little more than its place. */
static void add_time(const struct planting *planting, float *points, double share)
{
	const struct bpv_scale *scale = &planting->good.stages->scale;
	int at = (planting->from + planting->to) / 2, count = planting->trace->count;
	int added = MIN(ceil(share * scale->blocks * scale->per_block), count - at);

	memmove(points + at + added, points + at, (count - at - added) * sizeof(*points));
	for (int i = scale->per_block; i < added; i++)
		points[at + i] = points[at + i - scale->per_block];
	for (int i = 0; i < added; i++)
		points[at + i] *= 1 + ADDED_DRAW;
}

static void add_draw(const struct planting *planting, float *points, double share)
{
	for (int i = planting->from; i < MIN(planting->to, planting->trace->count); i++)
		points[i] *= 1 + share;
}

/* The smallest size that is caught, found by bisection. NaN if none is. */
static double smallest_caught(const struct planting *planting,
			      void (*plant)(const struct planting *, float *, double), double most,
			      double ratio)
{
	const struct bpv_trace *trace = planting->trace;
	int caught = -1, passed = SIZES;

	while (passed - caught > 1) {
		float *points = g_memdup2(trace->points, trace->count * sizeof(float));
		int size = (caught + passed) / 2;
		g_auto(bpv_trace) changed;

		plant(planting, points, most * pow(ratio, size));
		bpv_trace_init(&changed, &planting->good.stages->scale, points, trace->count);
		*(bpv_trial_score(&planting->good, &changed) > 1 ? &caught : &passed) = size;
	}
	return caught < 0 ? NAN : most * pow(ratio, caught);
}

/* Takes the next boot that passes unchanged: in another, a false alarm would count as a catch. */
static bool hold_out(struct planting *planting, const struct bpv_stages *stages,
		     const struct bpv_trace *const *traces, int *next)
{
	for (int tried = 0; tried < stages->own; tried++) {
		int boot = (*next)++ % stages->own;

		planting->trace = traces[boot];
		bpv_reference_init(&planting->good, stages, stages->own > 1 ? boot : -1);
		/* What needs the late allowances of a type is not nominal either. */
		planting->good.same_unit = true;
		if (!(bpv_trial_score(&planting->good, planting->trace) > 1))
			return true;
	}
	return false;
}

void bpv_run_self_test(const struct bpv_stages *stages, const struct bpv_trace *const *traces,
		       struct bpv_self_test *result)
{
	int points = stages->scale.blocks * stages->scale.per_block, next = 0;

	result->done = true;
	for (int place = 0; place < BPV_SELF_TEST_PLACES; place++) {
		struct planting planting = {
			.from = points * place / BPV_SELF_TEST_PLACES,
			.to = points * (place + 1) / BPV_SELF_TEST_PLACES,
		};

		if (!hold_out(&planting, stages, traces, &next)) {
			result->added_s[place] = result->more_draw[place] = NAN;
			continue;
		}
		result->added_s[place] =
			ceil(smallest_caught(&planting, add_time, MOST_ADDED_SHARE, ADDED_RATIO) *
			     points) *
			stages->scale.point_s;
		result->more_draw[place] =
			smallest_caught(&planting, add_draw, MOST_DRAW, DRAW_RATIO);
	}
}
