/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Tests how long a boot takes over each span: one stage, or several in a row. */
#ifndef BPV_STAGED_TIMING_H
#define BPV_STAGED_TIMING_H

#include "detect/staged/evidence.h"

/* From one anchor to a later one. */
struct bpv_span {
	int first, last;
	float usual; /* its length */
	float longer, shorter; /* the deviation of that, on each side */
	float plain; /* the same, were it no wait */
	float level; /* the deviation of its mean residual */
};

struct bpv_timing {
	int count;
	struct bpv_span *spans; /* the single stages come first, in order */
};

/* Lists the spans that are tested among that many anchors. The caller frees them. */
void bpv_timing_init(struct bpv_timing *timing, int anchors);

/* The caller frees the spans. */
void bpv_timing_learn(struct bpv_timing *timing, const struct bpv_shape *shape,
		      const struct bpv_lessons *lessons);

/* 1 at the limit. @findings may be NULL. */
float bpv_timing_score(const struct bpv_timing *timing, const struct bpv_evidence *evidence,
		       const struct bpv_findings *findings);

/* How much longer the median stage must take to be seen, in points. */
float bpv_timing_reach(const struct bpv_timing *timing, int anchors);

/* How many deviations one span may be off. */
#define BPV_SPAN_Z 7
/* Chance delays a stage more often than it hastens one, so a lone delay may go further. */
#define BPV_LONG_Z 9.0

#endif
