/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Tests a boot's end by the time spent at each level, whatever the order of its services. */
#ifndef BPV_STAGED_TALLY_H
#define BPV_STAGED_TALLY_H

#include "detect/staged/evidence.h"

/* How much time good boots spend around each level, from one anchor to the shape's end. */
struct bpv_tally_limits {
	float usual[BPV_TALLY_LEVELS], limit[BPV_TALLY_LEVELS];
};

/* The anchor from which that tally counts, or 0 if the shape has no such tally. */
int bpv_tally_anchor(const struct bpv_shape *shape, enum bpv_tally tally);

/* Sets the evidence's tallies. */
void bpv_tally_measure(struct bpv_evidence *evidence, const struct bpv_shape *shape,
		       const struct bpv_match *match);

void bpv_tally_learn(struct bpv_tally_limits *limits, const struct bpv_shape *shape,
		     enum bpv_tally tally, const struct bpv_lessons *lessons);

/* 1 at the limit, and NaN if the boot has no such tally. @findings may be NULL. */
float bpv_tally_score(const struct bpv_tally_limits *limits, const struct bpv_shape *shape,
		      enum bpv_tally tally, const struct bpv_evidence *evidence,
		      const struct bpv_findings *findings);

#endif
