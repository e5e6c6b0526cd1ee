// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * What a running device might do in the place of each stage and part of an opening.
 *
 * Evidence is the logarithm of a likelihood ratio: a boot against a running device that holds,
 * ramps, wobbles and loops just as the opening does, and otherwise jumps at random. Such a device
 * reaches evidence E at no more than one step in e^E, which gives the goal.
 */
#include <math.h>

#include "core/stats.h"
#include "detect/warm/stages.h"

/* Or it wobbles as much as the opening does in so many parts on each side. */
#define NEIGHBOURS 4

/* For the @index of @count @changes of level. */
static double jump_range(struct bpv_part **changes, size_t count, size_t index)
{
	size_t end = MIN(index + NEIGHBOURS + 1, count), others = 0;
	const struct bpv_part *part = changes[index];
	double jump = fabs(part->level - part[-1].level) + part->spread, wobble, deviations;
	float around[2 * NEIGHBOURS];

	for (size_t i = index - MIN(index, NEIGHBOURS); i < end; i++) {
		if (i != index)
			around[others++] = (float)changes[i]->level;
	}
	wobble = hypot(bpv_deviation(around, others), part->spread);
	deviations = (part->level - bpv_mean(around, others)) / wobble;
	return fmin(bpv_warm.jump_range / (1 + bpv_warm.small_jump / jump),
		    wobble * BPV_SQRT_2_PI * exp(deviations * deviations / 2));
}

static bool is_at(const struct bpv_part *part, double level)
{
	return fabs(part->level - level) < bpv_warm.same_level_spreads * part->spread;
}

static bool goes_on_ramp(const struct bpv_part *part, const struct bpv_part *last,
			 const struct bpv_part *before)
{
	double ratio = (part->level - last->level) / (last->level - before->level);

	return part->stage == last->stage && ratio > 1 / bpv_warm.ramp_factor &&
	       ratio < bpv_warm.ramp_factor;
}

/* The most that @part shows, after the @count @earlier ones at which the level changed. */
static double most_evidence(const struct bpv_part *part, struct bpv_part **earlier, size_t count)
{
	const struct bpv_part *last = earlier[count - 1];
	double most = INFINITY;

	if (count > 1 && goes_on_ramp(part, last, earlier[count - 2]))
		most = bpv_warm.ramp_evidence;
	for (size_t back = 2; back <= MIN(count, bpv_warm.turn_levels); back++) {
		if (!is_at(part, earlier[count - back]->level))
			continue;
		if (back < count && is_at(last, earlier[count - back - 1]->level))
			return bpv_warm.pattern_evidence;
		most = MIN(most, bpv_warm.return_evidence);
	}
	return most;
}

static void weigh_parts(struct bpv_opening *opening)
{
	struct bpv_part *changes[BPV_MAX_PARTS] = { opening->parts };
	size_t count = 1;

	for (size_t i = 1; i < opening->part_count; i++) {
		struct bpv_part *part = &opening->parts[i];

		/* Holding a level is no surprise either. */
		part->jump_range = bpv_warm.jump_range / 2;
		part->most_evidence = bpv_warm.hold_evidence;
		if (!is_at(part, changes[count - 1]->level))
			changes[count++] = part;
	}
	for (size_t i = 1; i < count; i++) {
		changes[i]->jump_range = jump_range(changes, count, i);
		changes[i]->most_evidence = most_evidence(changes[i], changes, i);
	}
}

double bpv_seconds_evidence(const struct bpv_stage *stage, double spread)
{
	return MAX(log(stage->seconds * bpv_warm.length_e_folds / (spread * BPV_SQRT_2_PI)), 0);
}

/* Only a loop's first turn shows its timing. */
static double most_seconds_evidence(const struct bpv_opening *opening, size_t index)
{
	const struct bpv_stage *stage = &opening->stages[index];

	for (size_t back = 1; back <= MIN(index, bpv_warm.turn_levels); back++) {
		const struct bpv_stage *other = stage - back;

		if (fabs(stage->seconds - other->seconds) <
		    bpv_warm.same_seconds_spreads *
			    MIN(stage->seconds_spread, other->seconds_spread))
			return bpv_warm.pattern_evidence;
	}
	return -log(stage->commonness);
}

void bpv_opening_weigh(struct bpv_opening *opening)
{
	weigh_parts(opening);
	opening->span_s = 0;
	opening->joinable = 0;
	for (size_t i = 0; i < opening->count; i++) {
		struct bpv_stage *stage = &opening->stages[i];

		stage->start_s = opening->span_s;
		if (stage->start_s < bpv_warm.latest_join * opening->length_s)
			opening->joinable = i + 1;
		opening->span_s += stage->seconds;
		stage->most_seconds_evidence = most_seconds_evidence(opening, i);
	}
	/* The running device steps as often as the opening does. */
	opening->needed_evidence = log(BPV_YEAR_S * (double)opening->count / opening->span_s /
				       bpv_warm.yearly_false_alerts);
}
