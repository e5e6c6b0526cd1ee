/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Tests a boot's level: its residual at each time scale, and its gain and offset as a whole. */
#ifndef BPV_STAGED_LEVEL_H
#define BPV_STAGED_LEVEL_H

#include "detect/staged/timing.h"

struct bpv_level_limits {
	float *cells; /* for the evidence's peaks */
	float gain, offset;
};

/* The caller frees the cells. */
void bpv_level_learn(struct bpv_level_limits *limits, const struct bpv_shape *shape,
		     const struct bpv_lessons *lessons, const struct bpv_timing *timing);

/* Scores are 1 at the limit. */
float bpv_level_score(const struct bpv_level_limits *limits, const struct bpv_shape *shape,
		      const struct bpv_evidence *evidence);
float bpv_gain_score(const struct bpv_level_limits *limits, const struct bpv_evidence *evidence);

void bpv_level_explain(const struct bpv_level_limits *limits, const struct bpv_shape *shape,
		       const struct bpv_match *match, const struct bpv_findings *findings);
void bpv_gain_explain(const struct bpv_level_limits *limits, const struct bpv_evidence *evidence,
		      const struct bpv_findings *findings);

#endif
