// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "detect/staged/timing.h"

#include "core/stats.h"

/*
 * Another release changes several stages a little. Each of up to JOINT_SPANS adds what its
 * squared deviations exceed JOINT_FROM's by, and the sum's root may reach JOINT_Z.
 */
#define JOINT_SPANS 4
#define JOINT_FROM 2.5
#define JOINT_Z 6.8

struct deviation {
	float points; /* positive if the span took longer */
	float z;
	float weight; /* in the joint test */
};

static struct deviation deviation_of(const struct bpv_span *span,
				     const struct bpv_evidence *evidence)
{
	float length = evidence->times[span->last] - evidence->times[span->first];
	struct deviation deviation = { .points = length - span->usual };
	float level_z, length_z;

	/* A span that has not ended is at least as long as what was seen of it. */
	if (span->last == evidence->passed)
		deviation.points =
			fmaxf(evidence->seen - evidence->times[span->first] - span->usual - 2, 0);
	if (isnan(deviation.points))
		return (struct deviation){ 0 };
	deviation.z = deviation.points / (deviation.points > 0 ? span->longer : -span->shorter);
	level_z = fabsf(evidence->drawn[span->last] - evidence->drawn[span->first]) /
		  (MAX(length, 1) * span->level);
	/* Other code also draws differently. But level alone may be drift, so length caps it. */
	level_z = level_z > 0 ? MIN(level_z, fabsf(deviation.points) / span->plain) : 0;
	/* A wait that runs long keeps its level, so with another level it gets no allowance. */
	length_z = MAX(deviation.z, level_z);
	deviation.weight = MIN(bpv_square(length_z) + bpv_square(level_z), bpv_square(BPV_SPAN_Z)) -
			   bpv_square(JOINT_FROM);
	return deviation;
}

static float span_score(const struct deviation *deviation)
{
	return deviation->z / (deviation->points > 0 ? BPV_LONG_Z : BPV_SPAN_Z);
}

static void add_finding(const struct bpv_findings *findings, const struct bpv_span *span,
			const struct bpv_evidence *evidence, float points, float score)
{
	double from = evidence->times[span->first], step_s = findings->resolution_s;

	bpv_verdict_add(findings->verdict, "timing", from * step_s,
			(from + MAX(span->usual + points, 1)) * step_s, score, "%s%.*f s %s",
			span->last == evidence->passed ? "at least " : "",
			CLAMP(1 - (int)floor(log10(fabsf(points) * step_s)), 0, 9),
			fabsf(points) * step_s, points > 0 ? "longer" : "shorter");
}

/* Ties go to the earlier in the list, which is the narrower. */
static int strongest(const struct bpv_timing *timing, const struct deviation *deviations)
{
	int best = 0;

	for (int s = 1; s < timing->count; s++) {
		if (deviations[s].weight > deviations[best].weight ||
		    (deviations[s].weight == deviations[best].weight &&
		     deviations[s].z > deviations[best].z))
			best = s;
	}
	return best;
}

float bpv_timing_score(const struct bpv_timing *timing, const struct bpv_evidence *evidence,
		       const struct bpv_findings *findings)
{
	g_autofree struct deviation *deviations = g_new0(struct deviation, timing->count);
	struct deviation chosen[JOINT_SPANS];
	const struct bpv_span *spans[JOINT_SPANS];
	float worst = 0, joint = 0;
	int count;

	for (int s = 0; s < timing->count; s++) {
		deviations[s] = deviation_of(&timing->spans[s], evidence);
		worst = MAX(worst, span_score(&deviations[s]));
	}
	for (count = 0; count < JOINT_SPANS && timing->count; count++) {
		int best = strongest(timing, deviations);

		if (deviations[best].weight <= 0)
			break;
		chosen[count] = deviations[best];
		spans[count] = &timing->spans[best];
		joint += chosen[count].weight;
		/* Spans that share an anchor would count one misplaced anchor twice. */
		for (int s = 0; s < timing->count; s++) {
			if (timing->spans[s].first <= spans[count]->last &&
			    timing->spans[s].last >= spans[count]->first)
				deviations[s].weight = 0;
		}
	}
	joint = sqrtf(joint) / JOINT_Z;

	for (int i = 0; findings && i < count; i++) {
		float score = span_score(&chosen[i]);

		if (worst <= findings->bar)
			score = joint;
		if (score > findings->bar)
			add_finding(findings, spans[i], evidence, chosen[i].points, score);
	}
	return MAX(worst, joint);
}

float bpv_timing_reach(const struct bpv_timing *timing, int anchors)
{
	g_autofree float *limits = g_new(float, anchors - 1);

	for (int k = 0; k < anchors - 1; k++)
		limits[k] = BPV_LONG_Z * timing->spans[k].longer;
	return bpv_quantile_in_place(limits, anchors - 1, 0.5);
}
