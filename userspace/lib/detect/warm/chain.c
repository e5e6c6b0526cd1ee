// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "detect/warm/chain.h"

#include <math.h>

/* A step is known about this many widths after it. */
#define STEP_WIDTHS 3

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
	double gain_variance = square(bpv_warm.gain_spread);
	double lost = misfit(offset / (bpv_warm.usual_offset + part->spread));

	*fit = (struct bpv_fit){
		.offset = offset,
		.offset_variance = square(part->spread) + square(part->level) * gain_variance,
		.covariance = -part->level * gain_variance,
		.gain_variance = gain_variance,
	};
	return MAX(bpv_warm.usual_offset_evidence - lost, bpv_warm.rare_offset_evidence);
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

	if (!(evidence > bpv_warm.spoilt_part_evidence))
		return bpv_warm.spoilt_part_evidence;
	fit->offset += with_offset / variance * error;
	fit->gain += with_gain / variance * error;
	fit->offset_variance +=
		square(bpv_warm.offset_wander) - with_offset * with_offset / variance;
	fit->covariance -= with_offset * with_gain / variance;
	fit->gain_variance -= with_gain * with_gain / variance;
	return MIN(evidence, part->most_evidence);
}

static double weigh_seconds(const struct bpv_stage *stage, double seconds, double spread)
{
	double evidence =
		bpv_seconds_evidence(stage, spread) - misfit((seconds - stage->seconds) / spread);

	return MAX(MIN(evidence, stage->most_seconds_evidence), bpv_warm.missed_step_evidence);
}

static enum bpv_chain_state add(struct bpv_chain *chain, double evidence, double reached_s)
{
	chain->evidence += evidence;
	chain->peak = MAX(chain->peak, chain->evidence);
	chain->reached_s = reached_s;
	if (chain->evidence < MAX(chain->peak - bpv_warm.give_up_evidence, bpv_warm.least_evidence))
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
	return MIN(bpv_warm.most_timing_spreads * spread, stage->seconds / 2);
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
	double due_s = chain->at_s + stage->seconds, evidence = bpv_warm.missed_step_evidence;
	const struct bpv_step *end = NULL;
	enum bpv_chain_state state;

	/* The boot ROM's last stage ends on time, but in a step to whatever the firmware draws. */
	if (stage->height)
		end = bpv_steps_find(steps, stage->height, due_s, error_s) ?:
			      bpv_steps_find(steps, 0, due_s, error_s);
	if (end)
		evidence = weigh_seconds(stage, end->at_s - chain->at_s, spread);
	chain->at_variance = square(spread);
	if (end && evidence > bpv_warm.missed_step_evidence) {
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
	for (; first > stage->first_part && fabs(*offset) < bpv_warm.most_offset; first--) {
		const struct bpv_part *later = &steps->opening->parts[first], *part = later - 1;
		double earlier = offset_of(steps, part, at_s, seconds);
		double variance = square(part->spread) + square(later->spread) +
				  square(bpv_warm.gain_spread * (part->level - later->level));

		if (square(earlier - *offset) > square(bpv_warm.join_spreads) * variance)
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
	if (chain->joined_s > bpv_warm.latest_join * opening->length_s ||
	    !(fabs(offset) < bpv_warm.most_offset))
		return BPV_CHAIN_BROKEN;
	lateness = (chain->joined_s / opening->length_s - bpv_warm.usual_join) /
		   (bpv_warm.late_join - bpv_warm.usual_join);
	chain->handicap = bpv_warm.late_join_evidence * square(CLAMP(lateness, 0, 1));
	chain->goal = goal;
	/* The first part may match by chance, and a reset only resembles a cold boot's start. */
	chain->sure_s = MAX(bpv_stage_at_s(stage, part->to),
			    MIN(bpv_stage_end_s(stage), bpv_warm.usual_join * opening->length_s));
	chain->goal_s = chain->joined_s + MIN(bpv_warm.late_join_lengths * chain->joined_s,
					      bpv_warm.late_join_share * opening->length_s);
	evidence = weigh_first_part(&chain->fit, part, offset);
	/* No step need begin the first stage: the device may have drawn as much before. */
	if (start && first == stage->first_part)
		evidence += MAX(weigh_seconds(stage, seconds, stage->seconds_spread), 0);
	state = add(chain, evidence, bpv_stage_at_s(stage, part->to));
	if (state == BPV_CHAIN_WAITING)
		state = add_parts(chain, steps, first + 1, seconds);
	return state == BPV_CHAIN_WAITING ? move_on(chain, steps, at_s) : state;
}
