/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* One mode as the staged detector knows it, and the tests that a boot must pass to belong. */
#ifndef BPV_STAGED_MODE_H
#define BPV_STAGED_MODE_H

#include "detect/staged/ending.h"
#include "detect/staged/insertion.h"
#include "detect/staged/level.h"
#include "detect/staged/tally.h"

/* Less of a boot than this cannot tell a change from a gain. */
#define BPV_LEAST_SHARE 0.04

struct bpv_limits {
	struct bpv_level_limits level;
	struct bpv_timing timing;
	float *insertions;
	struct bpv_ending ending;
	struct bpv_tally_limits tallies[BPV_TALLIES];
};

struct bpv_staged_mode {
	struct bpv_shape shape;
	struct bpv_limits limits;
	bool warm; /* it rests on warm boots, and a cold boot may not skip what they skip */
	int novel_from; /* the first point that a novel mode shows (see novel.h), or 0 */
};

void bpv_limits_learn(struct bpv_limits *limits, const struct bpv_shape *shape,
		      const struct bpv_lessons *lessons);
void bpv_limits_clear(struct bpv_limits *limits);

/* One boot tried against one mode. */
struct bpv_trial {
	struct bpv_match match;
	struct bpv_evidence evidence;
	float score; /* 1 at the limit */
	float form_score; /* the same, were gain and offset free */
};

/* Sets the trial's scores from its evidence. */
void bpv_trial_score(struct bpv_trial *trial, const struct bpv_shape *shape,
		     const struct bpv_limits *limits);

void bpv_trial_run(struct bpv_trial *trial, const struct bpv_staged_mode *mode,
		   const struct bpv_curve *curve);

/* The score that counts for @curve: while too little of it is known, the gain has no say. */
float bpv_trial_outcome(const struct bpv_trial *trial, const struct bpv_staged_mode *mode,
			const struct bpv_curve *curve);

/*
 * Returns the index of the mode that @curve fits best, and fills @best with its trial. A cold boot
 * is not tried against warm modes, so there must be another.
 */
int bpv_closest_mode(const struct bpv_staged_mode *const *modes, int count,
		     const struct bpv_curve *curve, struct bpv_trial *best);

void bpv_trial_clear(struct bpv_trial *trial);

typedef struct bpv_trial bpv_trial;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(bpv_trial, bpv_trial_clear)

#endif
