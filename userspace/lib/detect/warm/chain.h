/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* One hypothesis that a boot is under way in a stream, followed segment by segment. */
#ifndef BPV_WARM_CHAIN_H
#define BPV_WARM_CHAIN_H

#include "detect/warm/bins.h"

/* A Kalman filter for how the stream's levels differ from the opening's. */
struct bpv_fit {
	double offset, gain; /* the difference at level 0, and its growth with the level */
	double offset_variance, covariance, gain_variance;
};

struct bpv_chain {
	const struct bpv_opening *opening;
	double edge_s; /* in the stream */
	/* From the edge: where it began, where it is surely the boot, and how far it has come. */
	double joined_s, sure_s, reached_s;
	double evidence, peak; /* now, and at most */
	double score; /* the most, less the cost of what it then lacked of the boot ROM */

	const struct bpv_segment *segment; /* the next one; NULL once the chain has ended */
	double at_s, at_variance; /* its start in the stream, unsure after a step that was missed */
	double due_s; /* when the stream will have shown all of it */
	double started_s; /* in the stream */
	int64_t steps; /* the stream's count of steps, as far as the opening explains it */
	struct bpv_fit fit;
};

/* Supposes that @step ends @segment. False if the stream before it is unlike that. */
bool bpv_chain_start(struct bpv_chain *chain, const struct bpv_opening *opening,
		     const struct bpv_segment *segment, const struct bpv_bins *bins,
		     const struct bpv_step *step);

/* Follows the next segment, which must be due. */
void bpv_chain_follow(struct bpv_chain *chain, const struct bpv_bins *bins);

#endif
