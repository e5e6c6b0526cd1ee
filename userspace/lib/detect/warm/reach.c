// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "detect/warm/reach.h"

#include <math.h>

#include "detect/warm/chain.h"

/* A training boot fits its own opening a little better than a later one will. */
#define SPARE_EVIDENCE 3.0
#define USUAL_BOOTS 0.8
/* Stages that end in this share of a boot may be a cold one's wait for supplies and clocks. */
#define POWER_UP_SHARE 0.025
/* A match starts at one of the next few steps, which may lag by this share of its time. */
#define FIRST_STEPS 4
#define LAG_SHARE 0.125

/* A boot ROM is short and simple, and its timing follows the crystal, to a bin and this share. */
#define ROM_SHARE (1.0 / 6)
#define ROM_LEVELS 5
#define ROM_JITTER 0.005
#define ROM_JITTER_SPREADS 1.2
/* A smaller change is no new level. */
#define ROM_CHANGE 0.02

static double best_repeat(const struct bpv_steps *steps, double from_s, double to_s)
{
	const struct bpv_opening *opening = steps->opening;
	double best = 0;

	for (size_t k = 0; k < steps->count; k++) {
		const struct bpv_step *step = bpv_step(steps, k);

		for (size_t i = 0; i < opening->joinable; i++) {
			double edge_s = step->at_s - bpv_stage_end_s(&opening->stages[i]);
			struct bpv_chain chain;

			if (edge_s < from_s || edge_s > to_s ||
			    !bpv_chain_may_start(opening, i, step))
				continue;
			if (bpv_chain_start(&chain, steps, i, step->at_s, INFINITY) ==
			    BPV_CHAIN_WAITING)
				bpv_chain_follow(&chain, steps);
			/* A late join has a goal of its own. */
			if (chain.reached_s >= chain.goal_s || !chain.handicap)
				best = fmax(best, chain.peak - chain.handicap);
		}
	}
	return best;
}

double bpv_best_repeat(const struct bpv_opening *opening, const struct bpv_boots *boots,
		       double from_s, double to_s)
{
	float bests[BPV_WHOLE_BOOTS];

	for (size_t boot = 0; boot < BPV_WHOLE_BOOTS; boot++)
		bests[boot] = (float)best_repeat(&boots->steps[boot], from_s, to_s);
	return bpv_quantile_in_place(bests, BPV_WHOLE_BOOTS, 0.5);
}

static double needed_from_s(const struct bpv_steps *steps, size_t index)
{
	const struct bpv_opening *opening = steps->opening;
	const struct bpv_stage *stage = &opening->stages[index];
	const struct bpv_step *step = bpv_steps_find(steps, stage->height, bpv_stage_end_s(stage),
						     BPV_COLD_SHARE * opening->length_s +
							     LAG_SHARE * bpv_stage_end_s(stage));
	enum bpv_chain_state state = BPV_CHAIN_BROKEN;
	struct bpv_chain chain;

	if (step && stage->height)
		state = bpv_chain_start(&chain, steps, index, step->at_s,
					bpv_goal(opening) + SPARE_EVIDENCE);
	if (state == BPV_CHAIN_WAITING)
		state = bpv_chain_follow(&chain, steps);
	return state == BPV_CHAIN_MATCHED ? chain.reached_s : opening->length_s;
}

double bpv_needed_s(const struct bpv_opening *opening, const struct bpv_boots *boots)
{
	struct bpv_per_boot needs;
	size_t first = 0;

	while (first < opening->count &&
	       bpv_stage_end_s(&opening->stages[first]) < POWER_UP_SHARE * opening->length_s)
		first++;
	for (size_t boot = 0; boot < boots->count; boot++) {
		double least_s = opening->length_s;

		for (size_t i = first; i < MIN(first + FIRST_STEPS, opening->count); i++)
			least_s = fmin(least_s, needed_from_s(&boots->steps[boot], i));
		needs.of[boot] = (float)least_s;
	}
	return bpv_quantile(needs.of, boots->count, USUAL_BOOTS);
}

static bool keeps_time(const struct bpv_opening *opening, const struct bpv_stage *stage)
{
	return stage->start_s < BPV_COLD_SHARE * opening->length_s ||
	       bpv_stage_end_s(stage) < POWER_UP_SHARE * opening->length_s ||
	       stage->seconds_spread <
		       ROM_JITTER_SPREADS * (opening->period_s + ROM_JITTER * stage->seconds);
}

double bpv_cautious_rom_s(const struct bpv_opening *opening)
{
	double most_s = ROM_SHARE * opening->length_s;
	size_t levels = 0;

	for (size_t i = 0; i < opening->count; i++) {
		const struct bpv_stage *stage = &opening->stages[i];

		if (!keeps_time(opening, stage))
			return fmin(most_s, stage->start_s + opening->period_s);
		for (size_t k = stage->first_part; k < stage->end_part; k++) {
			const struct bpv_part *part = &opening->parts[k];

			/* Only new levels count, and not a cold boot's own. */
			levels += isinf(part->most_evidence) &&
				  fabs(part->level - part[-1].level) > ROM_CHANGE &&
				  bpv_stage_at_s(stage, part->to) >
					  2 * BPV_COLD_SHARE * opening->length_s;
			if (levels > ROM_LEVELS)
				return fmin(most_s, bpv_stage_at_s(stage, part->from));
		}
	}
	return most_s;
}
