// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "detect/staged/mode.h"

#include "detect/staged/order.h"

/* Gain is known only once this share of the boot has been seen. */
#define GAIN_KNOWN_FROM 0.5
/* Below this score, another order could only lower a score that passes at any threshold in use. */
#define SECOND_LOOK 0.5
/* In a whole boot, the warp is doubted over this share of it before the last anchor. */
#define DOUBTED_SHARE 0.04

void bpv_limits_learn(struct bpv_limits *limits, const struct bpv_shape *shape,
		      const struct bpv_lessons *lessons)
{
	bpv_timing_learn(&limits->timing, shape, lessons);
	bpv_level_learn(&limits->level, shape, lessons, &limits->timing);
	limits->insertions = bpv_insertion_learn(shape, lessons);
	bpv_ending_learn(&limits->ending, shape, lessons);
	for (int tally = 0; tally < BPV_TALLIES; tally++)
		bpv_tally_learn(&limits->tallies[tally], shape, tally, lessons);
}

void bpv_limits_clear(struct bpv_limits *limits)
{
	g_free(limits->level.cells);
	g_free(limits->timing.spans);
	g_free(limits->insertions);
	*limits = (struct bpv_limits){ 0 };
}

static float score_in_order(const struct bpv_evidence *evidence, const struct bpv_shape *shape,
			    const struct bpv_limits *limits)
{
	float level = bpv_level_score(&limits->level, shape, evidence);
	float timing = bpv_timing_score(&limits->timing, evidence, NULL);
	float insertion = bpv_insertion_score(limits->insertions, shape, evidence);
	float ending = bpv_ending_score(&limits->ending, shape, evidence);
	float tail = bpv_tally_score(&limits->tallies[BPV_TALLY_TAIL], shape, BPV_TALLY_TAIL,
				     evidence, NULL);

	return fmaxf(MAX(MAX(level, timing), MAX(insertion, ending)), tail);
}

/* With the late part in any order. Until the boot is whole, that part proves nothing. */
static float score_in_any_order(const struct bpv_trial *trial, const struct bpv_shape *shape,
				const struct bpv_limits *limits)
{
	int k = bpv_tally_anchor(shape, BPV_TALLY_LATE);
	g_auto(bpv_evidence) early = { 0 };
	float late = 0;

	if (!k)
		return INFINITY;
	if (trial->evidence.tallied[BPV_TALLY_LATE]) {
		int first = bpv_disorder_from(&trial->match, 1, shape, bpv_shape_last_anchor(shape),
					      shape->anchors[k].at);

		if (!first)
			return INFINITY;
		while (k + 1 < shape->anchor_count && shape->anchors[k + 1].at < first)
			k++;
		late = bpv_tally_score(&limits->tallies[BPV_TALLY_LATE], shape, BPV_TALLY_LATE,
				       &trial->evidence, NULL);
	} else if (trial->match.level.count >= shape->count - 1) {
		return INFINITY;
	}
	bpv_evidence_before(&early, &trial->evidence, shape, k);
	early.tallied[BPV_TALLY_TAIL] = false;
	return MAX(score_in_order(&early, shape, limits), late);
}

void bpv_trial_score(struct bpv_trial *trial, const struct bpv_shape *shape,
		     const struct bpv_limits *limits)
{
	trial->form_score = score_in_order(&trial->evidence, shape, limits);
	if (trial->form_score > SECOND_LOOK)
		trial->form_score =
			fminf(trial->form_score, score_in_any_order(trial, shape, limits));
	trial->score = MAX(trial->form_score, bpv_gain_score(&limits->level, &trial->evidence));
}

/*
 * The warp may stray where it has no later steps to hold it: in a boot that is not whole, and at
 * the last step, which an idle burst can mimic. The boot must also fail when taken as on time.
 */
static void doubt_the_warp(struct bpv_trial *trial, const struct bpv_staged_mode *mode, bool whole)
{
	const struct bpv_shape *shape = &mode->shape;
	int from = whole ? bpv_shape_last_anchor(shape) - DOUBTED_SHARE * shape->count : 0;

	if (whole && shape->unordered)
		return;
	for (int k = trial->match.passed - 1;
	     k >= 0 && shape->anchors[k].at >= from && trial->form_score > 1; k--) {
		g_auto(bpv_trial) plain = { 0 };

		if (!shape->anchors[k].strong || (k && isnan(trial->match.times[k])))
			continue;
		bpv_match_on_time(&plain.match, &trial->match, shape, k);
		bpv_evidence_gather(&plain.evidence, shape, &plain.match);
		bpv_trial_score(&plain, shape, &mode->limits);
		trial->form_score = MIN(trial->form_score, plain.form_score);
		trial->score = MIN(trial->score, plain.score);
	}
}

void bpv_trial_run(struct bpv_trial *trial, const struct bpv_staged_mode *mode,
		   const struct bpv_curve *curve)
{
	bpv_match_stages(&trial->match, &mode->shape, curve);
	bpv_evidence_gather(&trial->evidence, &mode->shape, &trial->match);
	bpv_trial_score(trial, &mode->shape, &mode->limits);
	doubt_the_warp(trial, mode, bpv_curve_covers(curve, mode->shape.count));
}

float bpv_trial_outcome(const struct bpv_trial *trial, const struct bpv_staged_mode *mode,
			const struct bpv_curve *curve)
{
	return bpv_known(curve) < GAIN_KNOWN_FROM * mode->shape.count ? trial->form_score :
									trial->score;
}

int bpv_closest_mode(const struct bpv_staged_mode *const *modes, int count,
		     const struct bpv_curve *curve, struct bpv_trial *best)
{
	int closest = -1;

	*best = (struct bpv_trial){ 0 };
	for (int m = 0; m < count; m++) {
		struct bpv_trial trial;

		if (!curve->warm && modes[m]->warm)
			continue;
		bpv_trial_run(&trial, modes[m], curve);
		if (closest < 0 || trial.score < best->score) {
			bpv_trial_clear(best);
			*best = trial;
			closest = m;
		} else {
			bpv_trial_clear(&trial);
		}
	}
	return closest;
}

void bpv_trial_clear(struct bpv_trial *trial)
{
	bpv_match_clear(&trial->match);
	bpv_evidence_clear(&trial->evidence);
}
