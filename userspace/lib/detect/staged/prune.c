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
/* Services run until the end, with no more than this share of the boot in order among them. */
#define ORDERED_SHARE 0.12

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

static bool erratic(const struct pruner *pruner, int first, int last)
{
	int length = place(pruner, last) - place(pruner, first);

	return range_of(pruner, first, last) > ERRATIC_POINTS + ERRATIC_SHARE * MIN(length, 50);
}

static float level_of(const struct pruner *pruner, int first, int last)
{
	int from = place(pruner, first);

	return bpv_median(pruner->shape->mean + from, place(pruner, last) - from);
}

/* Whether the shape between two anchors is @level, but for pulses. */
static bool only_pulses(const struct pruner *pruner, int first, int last, float level,
			double widest)
{
	int run = 0;

	for (int i = place(pruner, first); i < place(pruner, last); i++) {
		run = fabsf(pruner->shape->mean[i] - level) > SAME_LEVEL ? run + 1 : 0;
		if (run > widest * pruner->shape->count)
			return false;
	}
	return true;
}

static bool stage_at(const struct pruner *pruner, int k, float level)
{
	return fabsf(level_of(pruner, k, k + 1) - level) < SAME_LEVEL;
}

static void drop_idle_activity(struct pruner *pruner)
{
	while (pruner->length > 1 && isinf(range_of(pruner, 0, pruner->length - 1)))
		pruner->length--;
	for (int k = 1; k + 1 < pruner->length; k++) {
		float idle = level_of(pruner, k, pruner->length);

		if ((pruner->count < TELLING_BOOTS || erratic(pruner, k, k + 1)) &&
		    stage_at(pruner, k, idle) &&
		    only_pulses(pruner, k, pruner->length, idle, BURST_WIDTH))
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
			return only_pulses(pruner, MIN(k, next), MAX(k, next) + 1, level,
					   POLL_WIDTH) ?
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
		level = level_of(pruner, k, k + 1);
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

/* Whether any boot lacks much of the stage from anchor @k. */
static bool displaced(const struct pruner *pruner, int k)
{
	for (int b = 0; b < pruner->count; b++) {
		if (bpv_stage_missing(&pruner->matches[b], pruner->shape, k))
			return true;
	}
	return false;
}

/* Needs the kept anchors to be the shape's own, so it runs before any is dropped from the middle. */
static void drop_services(struct pruner *pruner)
{
	struct bpv_shape *shape = pruner->shape;
	int first = shape->anchor_count - 1;

	for (int k = first - 1; k > 0 && shape->anchors[k].at >= bpv_shape_services_from(shape);
	     k--) {
		if (shape->anchors[first].at - shape->anchors[k + 1].at >
		    ORDERED_SHARE * shape->count)
			break;
		if (displaced(pruner, k))
			first = k;
	}
	shape->unordered = first < shape->anchor_count - 1;
	/* The step into the first of them differs with their order. */
	if (shape->unordered)
		pruner->length = MIN(pruner->length, first);
}

bool bpv_prune_anchors(struct bpv_shape *shape, const struct bpv_match *matches, int count)
{
	g_autofree int *kept = g_new(int, shape->anchor_count);
	struct pruner pruner = { shape, matches, count, kept, shape->anchor_count };
	int before = shape->anchor_count;

	for (int k = 0; k < before; k++)
		kept[k] = k;
	drop_idle_activity(&pruner);
	shape->anchor_count = pruner.length;
	drop_services(&pruner);
	drop_wanderers(&pruner);
	drop_polls(&pruner);
	for (int k = 0; k < pruner.length; k++)
		shape->anchors[k] = shape->anchors[kept[k]];
	shape->anchor_count = pruner.length;
	return pruner.length < before;
}
