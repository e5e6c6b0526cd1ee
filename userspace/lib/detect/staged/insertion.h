/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Tests for added code. A wait that runs long holds the boot up at its own level. Added code does
 * so at another, which shows even where the stage's length proves nothing.
 */
#ifndef BPV_STAGED_INSERTION_H
#define BPV_STAGED_INSERTION_H

#include "detect/staged/evidence.h"

/* Sets the evidence's bumps and insertions. */
void bpv_insertion_measure(struct bpv_evidence *evidence, const struct bpv_shape *shape,
			   const struct bpv_match *match);

/* Returns a limit for the stage from each anchor. The caller frees them. */
float *bpv_insertion_learn(const struct bpv_shape *shape, const struct bpv_lessons *lessons);

/* 1 at the limit. */
float bpv_insertion_score(const float *limits, const struct bpv_shape *shape,
			  const struct bpv_evidence *evidence);

void bpv_insertion_explain(const float *limits, const struct bpv_shape *shape,
			   const struct bpv_match *match, const struct bpv_findings *findings);

#endif
