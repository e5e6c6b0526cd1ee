/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* One guess that a boot is under way in a stream, followed stage by stage while it holds. */
#ifndef BPV_WARM_CHAIN_H
#define BPV_WARM_CHAIN_H

#include <math.h>

#include "detect/warm/steps.h"

/* A Kalman filter for how the stream's levels differ from the opening's. */
struct bpv_fit {
	double offset, gain; /* the difference at level 0, and its growth with the level */
	double offset_variance, covariance, gain_variance;
};

struct bpv_chain {
	double edge_s; /* in the stream */
	/* From the edge: where it began, where it is surely the boot, and how far it has come. */
	double joined_s, sure_s, reached_s;
	double evidence, peak;
	size_t marks; /* how many of the matcher's it has passed */
	double handicap; /* the further evidence that its late join needs */
	double goal, goal_s; /* it is a match with this evidence, once it has come this far */

	size_t stage; /* the next one */
	double at_s, at_variance; /* its start in the stream, unsure after a step that was missed */
	double due_s; /* when the stream will have shown all of it */
	struct bpv_fit fit;
};

enum bpv_chain_state {
	BPV_CHAIN_WAITING,
	BPV_CHAIN_MATCHED,
	BPV_CHAIN_BROKEN,
};

/* Whether @step is high enough and low enough to end the stage @index. */
static inline bool bpv_chain_may_start(const struct bpv_opening *opening, size_t index,
				       const struct bpv_step *step)
{
	const struct bpv_stage *stage = &opening->stages[index];

	return fabs(step->height - stage->height) < bpv_warm.height_spreads * stage->height_spread;
}

/* Guesses that a step at @at_s ends the stage @index. */
enum bpv_chain_state bpv_chain_start(struct bpv_chain *chain, const struct bpv_steps *steps,
				     size_t index, double at_s, double goal);

/* Follows the stages that are due. */
enum bpv_chain_state bpv_chain_follow(struct bpv_chain *chain, const struct bpv_steps *steps);

#endif
