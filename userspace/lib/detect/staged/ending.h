/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Tells a hang: the draw stops changing earlier than in good boots, and at another level. */
#ifndef BPV_STAGED_ENDING_H
#define BPV_STAGED_ENDING_H

#include "detect/staged/evidence.h"

struct bpv_ending {
	float still_from; /* the earliest of the good boots */
	float level, deviation; /* of their final levels */
	float motion, motion_margin; /* their usual motion, and how much less is a hang */
};

/* Sets the evidence's still_from, final_level and motion. */
void bpv_ending_measure(struct bpv_evidence *evidence, const struct bpv_shape *shape,
			const struct bpv_match *match);

void bpv_ending_learn(struct bpv_ending *ending, const struct bpv_shape *shape,
		      const struct bpv_lessons *lessons);

/* 1 at the limit. */
float bpv_ending_score(const struct bpv_ending *ending, const struct bpv_shape *shape,
		       const struct bpv_evidence *evidence);

void bpv_ending_explain(const struct bpv_ending *ending, const struct bpv_shape *shape,
			const struct bpv_evidence *evidence, const struct bpv_findings *findings);

/* Whether an anomalous boot is best described as having stopped at its still_from. */
bool bpv_ending_stopped(const struct bpv_ending *ending, const struct bpv_shape *shape,
			const struct bpv_evidence *evidence);

#endif
