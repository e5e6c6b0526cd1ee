// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "detect/warm/reach.h"

#include <math.h>

#include "detect/warm/chain.h"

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
	const struct bpv_step *step =
		bpv_steps_find(steps, stage->height, bpv_stage_end_s(stage),
			       bpv_warm.cold_share * opening->length_s +
				       bpv_warm.lag_share * bpv_stage_end_s(stage));
	enum bpv_chain_state state = BPV_CHAIN_BROKEN;
	struct bpv_chain chain;

	if (step && stage->height)
		state = bpv_chain_start(&chain, steps, index, step->at_s,
					bpv_goal(opening) + bpv_warm.spare_evidence);
	if (state == BPV_CHAIN_WAITING)
		state = bpv_chain_follow(&chain, steps);
	return state == BPV_CHAIN_MATCHED ? chain.reached_s : opening->length_s;
}

double bpv_needed_s(const struct bpv_opening *opening, const struct bpv_boots *boots)
{
	struct bpv_per_boot needs;
	size_t first = 0;

	while (first < opening->count && bpv_stage_end_s(&opening->stages[first]) <
						 bpv_warm.power_up_share * opening->length_s)
		first++;
	for (size_t boot = 0; boot < boots->count; boot++) {
		double least_s = opening->length_s;

		for (size_t i = first; i < MIN(first + bpv_warm.first_steps, opening->count); i++)
			least_s = fmin(least_s, needed_from_s(&boots->steps[boot], i));
		needs.of[boot] = (float)least_s;
	}
	return bpv_quantile(needs.of, boots->count, bpv_warm.usual_boots);
}

static bool keeps_time(const struct bpv_opening *opening, const struct bpv_stage *stage)
{
	return stage->start_s < bpv_warm.cold_share * opening->length_s ||
	       bpv_stage_end_s(stage) < bpv_warm.power_up_share * opening->length_s ||
	       stage->seconds_spread <
		       bpv_warm.rom_jitter_spreads *
			       (opening->period_s + bpv_warm.rom_jitter * stage->seconds);
}

double bpv_cautious_rom_s(const struct bpv_opening *opening)
{
	double most_s = bpv_warm.rom_share * opening->length_s;
	size_t levels = 0;

	for (size_t i = 0; i < opening->count; i++) {
		const struct bpv_stage *stage = &opening->stages[i];

		if (!keeps_time(opening, stage))
			return fmin(most_s, stage->start_s + opening->period_s);
		for (size_t k = stage->first_part; k < stage->end_part; k++) {
			const struct bpv_part *part = &opening->parts[k];

			/* Only new levels count, and not a cold boot's own. */
			levels += isinf(part->most_evidence) &&
				  fabs(part->level - part[-1].level) > bpv_warm.rom_change &&
				  bpv_stage_at_s(stage, part->to) >
					  2 * bpv_warm.cold_share * opening->length_s;
			if (levels > bpv_warm.rom_levels)
				return fmin(most_s, bpv_stage_at_s(stage, part->from));
		}
	}
	return most_s;
}
