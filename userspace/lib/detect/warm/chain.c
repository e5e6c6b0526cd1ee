// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "detect/warm/chain.h"

#include <math.h>

/*
 * A warm boot may skip the usual share of a cold one. The more it skips, the likelier it is that a
 * running device runs that same code, until the stages' order is all that they show.
 */
#define USUAL_JOIN 0.03
#define LATE_JOIN 0.12
#define LATE_JOIN_EVIDENCE 30.0
/* Nor is one stage enough: a match lasts this many times what it skipped, up to this share. */
#define LATE_JOIN_LENGTHS 2
#define LATE_JOIN_SHARE 0.28
/* The parts before the first step belong to the boot while they are within so many spreads. */
#define JOIN_SPREADS 3.5
/* Drift moves a level by about this much, and a changed peripheral by up to the larger share. */
#define USUAL_OFFSET 0.04
#define USUAL_OFFSET_EVIDENCE 2.0
#define RARE_OFFSET_EVIDENCE (-1.0)
#define MOST_OFFSET 0.3
/* The offset wanders by this much from one part to the next. */
#define OFFSET_WANDER 0.002
#define MOST_TIMING_SPREADS 5
/* A step is known about this many widths after it. */
#define STEP_WIDTHS 3
/* What it costs when noise hides a step, and when interference spoils a part. */
#define MISSED_STEP_EVIDENCE (-1.0)
#define SPOILT_PART_EVIDENCE (-3.5)
/* A chain that has fallen this far below its best, or below nothing, is given up. */
#define GIVE_UP_EVIDENCE 6.5
#define LEAST_EVIDENCE (-1.5)

/* The evidence lost to an error of @spreads. The tails are longer than a Gaussian's. */
static double misfit(double spreads)
{
	spreads = fabs(spreads);
	return spreads < 2 ? spreads * spreads / 2 : 2 * spreads - 2;
}

static double square(double value)
{
	return value * value;
}

/* How far @part is from its level, in a stage that lasts @seconds from @at_s. */
static double offset_of(const struct bpv_steps *steps, const struct bpv_part *part, double at_s,
			double seconds)
{
	return bpv_steps_mean(steps, at_s + part->from * seconds, at_s + part->to * seconds) -
	       part->level;
}

/* The first part settles the offset, and leaves the gain open. */
static double weigh_first_part(struct bpv_fit *fit, const struct bpv_part *part, double offset)
{
	double gain_variance = square(BPV_GAIN_SPREAD);
	double lost = misfit(offset / (USUAL_OFFSET + part->spread));

	*fit = (struct bpv_fit){
		.offset = offset,
		.offset_variance = square(part->spread) + square(part->level) * gain_variance,
		.covariance = -part->level * gain_variance,
		.gain_variance = gain_variance,
	};
	return MAX(USUAL_OFFSET_EVIDENCE - lost, RARE_OFFSET_EVIDENCE);
}

static double weigh_part(struct bpv_fit *fit, const struct bpv_part *part, double offset)
{
	double error = offset - fit->offset - fit->gain * part->level;
	double with_offset = fit->offset_variance + fit->covariance * part->level;
	double with_gain = fit->covariance + fit->gain_variance * part->level;
	double variance = with_offset + with_gain * part->level + square(part->spread);
	double spread = sqrt(variance);
	double against_jump = MAX(log(part->jump_range / (spread * BPV_SQRT_2_PI)), 0);
	double against_holding = misfit((part->level + error - part[-1].level) / spread);
	double evidence = MIN(against_jump, against_holding) - misfit(error / spread);

	if (!(evidence > SPOILT_PART_EVIDENCE))
		return SPOILT_PART_EVIDENCE;
	fit->offset += with_offset / variance * error;
	fit->gain += with_gain / variance * error;
	fit->offset_variance += square(OFFSET_WANDER) - with_offset * with_offset / variance;
	fit->covariance -= with_offset * with_gain / variance;
	fit->gain_variance -= with_gain * with_gain / variance;
	return MIN(evidence, part->most_evidence);
}

static double weigh_seconds(const struct bpv_stage *stage, double seconds, double spread)
{
	double evidence =
		bpv_seconds_evidence(stage, spread) - misfit((seconds - stage->seconds) / spread);

	return MAX(MIN(evidence, stage->most_seconds_evidence), MISSED_STEP_EVIDENCE);
}

static enum bpv_chain_state add(struct bpv_chain *chain, double evidence, double reached_s)
{
	chain->evidence += evidence;
	chain->peak = MAX(chain->peak, chain->evidence);
	chain->reached_s = reached_s;
	if (chain->evidence < MAX(chain->peak - GIVE_UP_EVIDENCE, LEAST_EVIDENCE))
		return BPV_CHAIN_BROKEN;
	if (chain->evidence < MAX(chain->goal + chain->handicap, chain->peak) ||
	    reached_s < chain->goal_s)
		return BPV_CHAIN_WAITING;
	return BPV_CHAIN_MATCHED;
}

/* Weighs the next stage's parts from @first on, if it lasts @seconds. */
static enum bpv_chain_state add_parts(struct bpv_chain *chain, const struct bpv_steps *steps,
				      size_t first, double seconds)
{
	const struct bpv_stage *stage = &steps->opening->stages[chain->stage];
	enum bpv_chain_state state = BPV_CHAIN_WAITING;

	for (size_t i = first; i < stage->end_part && state == BPV_CHAIN_WAITING; i++) {
		const struct bpv_part *part = &steps->opening->parts[i];
		double offset = offset_of(steps, part, chain->at_s, seconds);

		state = add(chain, weigh_part(&chain->fit, part, offset),
			    bpv_stage_at_s(stage, part->to));
	}
	return state;
}

static double timing_spread(const struct bpv_chain *chain, const struct bpv_stage *stage)
{
	return sqrt(chain->at_variance + square(stage->seconds_spread));
}

static double timing_error_s(const struct bpv_stage *stage, double spread)
{
	return MIN(MOST_TIMING_SPREADS * spread, stage->seconds / 2);
}

/* Goes on to the next stage, which starts at @at_s. */
static enum bpv_chain_state move_on(struct bpv_chain *chain, const struct bpv_steps *steps,
				    double at_s)
{
	const struct bpv_opening *opening = steps->opening;
	const struct bpv_stage *stage = &opening->stages[++chain->stage];

	if (chain->stage == opening->count)
		return BPV_CHAIN_BROKEN;
	chain->at_s = at_s;
	chain->due_s = at_s + stage->seconds + timing_error_s(stage, timing_spread(chain, stage)) +
		       STEP_WIDTHS * opening->step_width_s;
	return BPV_CHAIN_WAITING;
}

static enum bpv_chain_state follow_stage(struct bpv_chain *chain, const struct bpv_steps *steps)
{
	const struct bpv_stage *stage = &steps->opening->stages[chain->stage];
	double spread = timing_spread(chain, stage), error_s = timing_error_s(stage, spread);
	double due_s = chain->at_s + stage->seconds, evidence = MISSED_STEP_EVIDENCE;
	const struct bpv_step *end = NULL;
	enum bpv_chain_state state;

	/* The boot ROM's last stage ends on time, but in a step to whatever the firmware draws. */
	if (stage->height)
		end = bpv_steps_find(steps, stage->height, due_s, error_s) ?:
			      bpv_steps_find(steps, 0, due_s, error_s);
	if (end)
		evidence = weigh_seconds(stage, end->at_s - chain->at_s, spread);
	chain->at_variance = square(spread);
	if (end && evidence > MISSED_STEP_EVIDENCE) {
		due_s = end->at_s;
		chain->at_variance = 0;
	}
	state = add_parts(chain, steps, stage->first_part, due_s - chain->at_s);
	if (state == BPV_CHAIN_WAITING)
		state = add(chain, evidence, bpv_stage_end_s(stage));
	return state == BPV_CHAIN_WAITING ? move_on(chain, steps, due_s) : state;
}

enum bpv_chain_state bpv_chain_follow(struct bpv_chain *chain, const struct bpv_steps *steps)
{
	enum bpv_chain_state state = BPV_CHAIN_WAITING;

	while (state == BPV_CHAIN_WAITING && chain->due_s <= bpv_steps_now_s(steps))
		state = follow_stage(chain, steps);
	return state;
}

/* The first part from which @stage holds to its end, and its @offset. A reset may cut a stage. */
static size_t find_join(const struct bpv_steps *steps, const struct bpv_stage *stage, double at_s,
			double seconds, double *offset)
{
	size_t first = stage->end_part - 1;

	*offset = offset_of(steps, &steps->opening->parts[first], at_s, seconds);
	for (; first > stage->first_part && fabs(*offset) < MOST_OFFSET; first--) {
		const struct bpv_part *later = &steps->opening->parts[first], *part = later - 1;
		double earlier = offset_of(steps, part, at_s, seconds);
		double variance = square(part->spread) + square(later->spread) +
				  square(BPV_GAIN_SPREAD * (part->level - later->level));

		if (square(earlier - *offset) > square(JOIN_SPREADS) * variance)
			break;
		*offset = earlier;
	}
	return first;
}

enum bpv_chain_state bpv_chain_start(struct bpv_chain *chain, const struct bpv_steps *steps,
				     size_t index, double at_s, double goal)
{
	const struct bpv_opening *opening = steps->opening;
	const struct bpv_stage *stage = &opening->stages[index];
	const struct bpv_step *start = bpv_steps_find(steps, 0, at_s - stage->seconds,
						      timing_error_s(stage, stage->seconds_spread));
	double seconds = start ? at_s - start->at_s : stage->seconds, offset, lateness, evidence;
	size_t first = find_join(steps, stage, at_s - seconds, seconds, &offset);
	const struct bpv_part *part = &opening->parts[first];
	enum bpv_chain_state state;

	*chain = (struct bpv_chain){
		.edge_s = at_s - stage->seconds - stage->start_s,
		.joined_s = bpv_stage_at_s(stage, part->from),
		.stage = index,
		.at_s = at_s - seconds,
	};
	if (chain->joined_s > BPV_LATEST_JOIN * opening->length_s || !(fabs(offset) < MOST_OFFSET))
		return BPV_CHAIN_BROKEN;
	lateness = (chain->joined_s / opening->length_s - USUAL_JOIN) / (LATE_JOIN - USUAL_JOIN);
	chain->handicap = LATE_JOIN_EVIDENCE * square(CLAMP(lateness, 0, 1));
	chain->goal = goal;
	/* The first part may match by chance, and a reset only resembles a cold boot's start. */
	chain->sure_s = MAX(bpv_stage_at_s(stage, part->to),
			    MIN(bpv_stage_end_s(stage), USUAL_JOIN * opening->length_s));
	chain->goal_s = chain->joined_s + MIN(LATE_JOIN_LENGTHS * chain->joined_s,
					      LATE_JOIN_SHARE * opening->length_s);
	evidence = weigh_first_part(&chain->fit, part, offset);
	/* No step need begin the first stage: the device may have drawn as much before. */
	if (start && first == stage->first_part)
		evidence += MAX(weigh_seconds(stage, seconds, stage->seconds_spread), 0);
	state = add(chain, evidence, bpv_stage_at_s(stage, part->to));
	if (state == BPV_CHAIN_WAITING)
		state = add_parts(chain, steps, first + 1, seconds);
	return state == BPV_CHAIN_WAITING ? move_on(chain, steps, at_s) : state;
}
