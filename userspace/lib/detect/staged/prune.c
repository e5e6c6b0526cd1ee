// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "detect/staged/prune.h"

#include "core/stats.h"
#include "detect/staged/order.h"

/* A stage is erratic if its length ranges over more than this, in points and as its own share. */
#define ERRATIC_POINTS 3
#define ERRATIC_SHARE 0.2
/* Fewer boots than this may show an idle burst at one time by chance. */
#define TELLING_BOOTS 6
/* Two levels are the same within this. */
#define SAME_LEVEL 0.025
/* Idle activity and polls come in pulses no wider than these shares of the boot. */
#define BURST_WIDTH 0.016
#define POLL_WIDTH 0.006
/* No later anchor can vouch for the last, so its step must be this large. */
#define LAST_STEP 0.035
/* An anchor wanders if the two stages beside it vary this many times as much as their sum. */
#define WANDER_TIMES 2.5
/* That is tried between anchors up to this many away, and must exceed this many points. */
#define WANDER_REACH 12
#define WANDER_POINTS 2.0
/* With unusual noise for this many points on both sides, a step must be this many times that. */
#define CHANCE_REACH 32
#define CHANCE_TIMES 6.0

struct pruner {
	struct bpv_shape *shape;
	const struct bpv_match *matches;
	int count;
	int *kept; /* indices of the anchors that remain */
	int length; /* of @kept */
};

static int place(const struct pruner *pruner, int k)
{
	return k < pruner->length ? pruner->shape->anchors[pruner->kept[k]].at :
				    pruner->shape->count;
}

static void drop(struct pruner *pruner, int first, int count)
{
	pruner->length -= count;
	memmove(pruner->kept + first, pruner->kept + first + count,
		(pruner->length - first) * sizeof(int));
}

/* How widely the time from one anchor to another ranges. Infinite if some boot never got there. */
static float range_of(const struct pruner *pruner, int first, int last)
{
	float low = INFINITY, high = 0;

	for (int b = 0; b < pruner->count; b++) {
		const struct bpv_match *match = &pruner->matches[b];
		float length = match->times[pruner->kept[last]] - match->times[pruner->kept[first]];

		if (pruner->kept[last] >= match->passed &&
		    match->level.count > pruner->shape->count)
			return INFINITY;
		low = length < low ? length : low;
		high = length > high ? length : high;
	}
	return high - low;
}

/* Whether some boot never got to anchor @k, or none showed it. Warm boots do not show the edge. */
static bool untimed(const struct pruner *pruner, int k)
{
	return isinf(range_of(pruner, k, k));
}

static bool erratic(const struct pruner *pruner, int first, int last)
{
	int length = place(pruner, last) - place(pruner, first);

	return range_of(pruner, first, last) > ERRATIC_POINTS + ERRATIC_SHARE * MIN(length, 50);
}

static float level_of(const struct pruner *pruner, int k)
{
	int from = place(pruner, k);

	return bpv_median(pruner->shape->mean + from, place(pruner, k + 1) - from);
}

/* Whether the shape is @level between two points, but for pulses. */
static bool only_pulses(const struct bpv_shape *shape, int from, int to, float level, double widest)
{
	int run = 0;

	for (int i = from; i < to; i++) {
		run = fabsf(shape->mean[i] - level) > SAME_LEVEL ? run + 1 : 0;
		if (run > widest * shape->count)
			return false;
	}
	return true;
}

static bool stage_at(const struct pruner *pruner, int k, float level)
{
	return fabsf(level_of(pruner, k) - level) < SAME_LEVEL;
}

/* Whether the device only idles from the middle of stage @k on. */
static bool idles_from(const struct pruner *pruner, int k)
{
	const struct bpv_shape *shape = pruner->shape;
	int end = place(pruner, k + 1), middle = (place(pruner, k) + end) / 2;
	float idle = bpv_median(shape->mean + middle, shape->count - middle);

	return 2 * (end - middle) > BURST_WIDTH * shape->count &&
	       fabs(bpv_median(shape->mean + middle, end - middle) - idle) < SAME_LEVEL &&
	       only_pulses(shape, middle, shape->count, idle, BURST_WIDTH);
}

static void drop_idle_activity(struct pruner *pruner)
{
	while (pruner->length > 1 && untimed(pruner, pruner->length - 1))
		pruner->length--;
	for (int k = 1; k + 1 < pruner->length; k++) {
		if ((pruner->count < TELLING_BOOTS || erratic(pruner, k, k + 1)) &&
		    idles_from(pruner, k))
			pruner->length = k + 1;
	}
	while (pruner->length > 1 &&
	       bpv_step_size(pruner->shape, &pruner->shape->anchors[pruner->length - 1]) <
		       LAST_STEP)
		pruner->length--;
}

/* The next stage at @level beyond the pulse that borders stage @k in that @direction, or @k. */
static int beyond_pulse(const struct pruner *pruner, int k, int direction, float level)
{
	for (int next = k + direction; abs(next - k) <= 3; next += direction) {
		if (next < 0 || next + 1 >= pruner->length)
			break;
		if (stage_at(pruner, next, level))
			return only_pulses(pruner->shape, place(pruner, MIN(k, next)),
					   place(pruner, MAX(k, next) + 1), level, POLL_WIDTH) ?
				       next :
				       k;
	}
	return k;
}

/* A wait that ends on a poll shows a varying number of like pulses. It is one stage. */
static void drop_polls(struct pruner *pruner)
{
	for (int k = 0; k + 1 < pruner->length; k++) {
		int first = k, last = k, next;
		float level;

		if (!erratic(pruner, k, k + 1))
			continue;
		level = level_of(pruner, k);
		while ((next = beyond_pulse(pruner, first, -1, level)) != first)
			first = next;
		while ((next = beyond_pulse(pruner, last, 1, level)) != last)
			last = next;
		drop(pruner, first + 1, last - first);
		k = first;
	}
}

static bool wanders(const struct pruner *pruner, int k)
{
	int first = MAX(k - WANDER_REACH, 0), last = MIN(k + WANDER_REACH, pruner->length - 1);

	for (int before = first; before < k; before++) {
		float since = range_of(pruner, before, k) - WANDER_POINTS;

		for (int after = k + 1; since > 0 && after <= last; after++) {
			float whole = WANDER_TIMES * range_of(pruner, before, after);

			if (since > whole && range_of(pruner, k, after) - WANDER_POINTS > whole)
				return true;
		}
	}
	return false;
}

static void drop_wanderers(struct pruner *pruner)
{
	for (int k = pruner->length - 2; k > 0; k--) {
		if (wanders(pruner, k))
			drop(pruner, k, 1);
	}
}

/* In a stage of random bursts, the warp lines up some steps by chance. */
static void drop_chance_steps(struct pruner *pruner)
{
	const struct bpv_shape *shape = pruner->shape;
	float steady = bpv_shape_steady_noise(shape);

	for (int k = pruner->length - 2; k > 0; k--) {
		const struct bpv_anchor *anchor = &shape->anchors[pruner->kept[k]];
		int reach = MIN(CHANCE_REACH, MIN(anchor->at, shape->count - anchor->at));
		const float *noise = shape->noise + anchor->at;
		float quieter = MIN(bpv_median(noise - reach, reach), bpv_median(noise, reach));

		if (bpv_step_size(shape, anchor) < CHANCE_TIMES * (quieter - steady))
			drop(pruner, k, 1);
	}
}

static void drop_services(struct pruner *pruner)
{
	struct bpv_shape *shape = pruner->shape;
	int first = bpv_disorder_from(pruner->matches, pruner->count, shape,
				      place(pruner, pruner->length - 1),
				      bpv_shape_services_from(shape));

	shape->unordered = first;
	while (first && pruner->length > 1 && place(pruner, pruner->length - 1) >= first)
		pruner->length--;
}

bool bpv_prune_anchors(struct bpv_shape *shape, const struct bpv_match *matches, int count)
{
	g_autofree int *kept = g_new(int, shape->anchor_count);
	struct pruner pruner = { shape, matches, count, kept, shape->anchor_count };
	int before = shape->anchor_count;

	for (int k = 0; k < before; k++)
		kept[k] = k;
	drop_idle_activity(&pruner);
	if (!shape->unordered)
		drop_services(&pruner);
	drop_chance_steps(&pruner);
	drop_wanderers(&pruner);
	drop_polls(&pruner);
	for (int k = 0; k < pruner.length; k++)
		shape->anchors[k] = shape->anchors[kept[k]];
	shape->anchor_count = pruner.length;
	return pruner.length < before;
}
