/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The one rule that turns a few good boots into a limit: a prediction interval of Student's t.
 *
 * A test's evidence is -ln of the chance of so large a deviation in a good boot. It fails at
 * ln(tests / false_alarms), so that by Bonferroni's bound a good boot fails any with at most that
 * chance. An allowance, for what the boots cannot have shown, widens the limit in quadrature, and a
 * deviation within a part of it is no evidence at all.
 */
#ifndef BPV_STAGED_LIMIT_H
#define BPV_STAGED_LIMIT_H

#include "stages/stages.h"

/* So many boots have a variance of their own. */
#define BPV_CORE_BOOTS 3
/* More of a mode's boots would hardly narrow a limit. */
#define BPV_MAX_OWN_BOOTS 24
#define BPV_MAX_LENT_BOOTS 16
#define BPV_MAX_BOOTS (BPV_MAX_OWN_BOOTS + BPV_MAX_LENT_BOOTS)

struct bpv_rule {
	float bar; /* the evidence at which a test fails */
	float t_squared
		[BPV_MAX_BOOTS]; /* the limit in variances, by the boots' degrees of freedom */
};

/* Whether a mode has enough @own boots to show that a stage of another mode is the same. */
static inline bool bpv_can_share(int own)
{
	return own > BPV_CORE_BOOTS;
}

/* What the good boots predict of one quantity. */
struct bpv_prediction {
	float mean; /* NaN if none of them shows it */
	float variance;
	int freedom;
};

void bpv_rule_init(struct bpv_rule *rule, int tests, int boots);

/*
 * From @count @values, of which the first @own are the mode's. The others add to the variance, and to
 * the mean if a t-test finds the two alike. @prior is the deviation that similar stages have.
 */
struct bpv_prediction bpv_predict(const float *values, int own, int count, float prior);

/* Whether the others have the mode's mean, to within their spread and a share of it. */
bool bpv_agree(const float *values, int own, int count, float tolerance);

float bpv_limit(const struct bpv_rule *rule, const struct bpv_prediction *good, float allowance);
float bpv_evidence(const struct bpv_rule *rule, const struct bpv_prediction *good, float deviation,
		   float allowance);

/* What is left of a @deviation beyond the @most by which units may differ. */
static inline float bpv_beyond(float deviation, float most)
{
	return deviation - CLAMP(deviation, -most, most);
}

#endif
