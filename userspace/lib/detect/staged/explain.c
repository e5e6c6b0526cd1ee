// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Chooses the findings that tell an operator the most. */
#include "detect/staged/explain.h"

/* With this share of it wrong, a boot is other code, and how it was warped means nothing. */
#define FOREIGN_SHARE 0.3
#define FOREIGN_LEVEL 0.08
/* Its first difference is looked for in steps of this share of the boot. */
#define LOOK_SHARE 0.03

static void list_findings(const struct bpv_trial *trial, const struct bpv_staged_mode *mode,
			  const struct bpv_findings *findings)
{
	const struct bpv_limits *limits = &mode->limits;

	bpv_level_explain(&limits->level, &mode->shape, &trial->match, findings);
	bpv_timing_score(&limits->timing, &trial->evidence, findings);
	bpv_tally_score(&limits->tallies[BPV_TALLY_TAIL], &mode->shape, BPV_TALLY_TAIL,
			&trial->evidence, findings);
	if (!findings->verdict->finding_count)
		bpv_insertion_explain(limits->insertions, &mode->shape, &trial->match, findings);
	if (!findings->verdict->finding_count)
		bpv_ending_explain(&limits->ending, &mode->shape, &trial->evidence, findings);
}

/* Of the boot's first @points. */
static bool mostly_foreign(const struct bpv_match *match, int points)
{
	int wrong = 0;

	for (int j = 1; j < match->count && j < points; j++) {
		wrong += fabsf(match->residual[j]) > FOREIGN_LEVEL;
		wrong += MAX(match->path[j] - match->path[j - 1] - 1, 0);
	}
	return wrong > FOREIGN_SHARE * points;
}

/* Lists the findings of the shortest prefix that fails. False if only the whole boot does. */
static bool list_first_findings(const struct bpv_staged_mode *mode, const struct bpv_curve *curve,
				const struct bpv_findings *findings)
{
	int step = MAX(LOOK_SHARE * mode->shape.count, 2), passes = 1;
	int looks = (MIN(curve->count, mode->shape.count) - 2) / step, fails = looks + 1;
	g_auto(bpv_trial) first = { 0 };

	while (fails - passes > 1) {
		struct bpv_curve prefix = *curve;
		int look = (passes + fails) / 2;
		struct bpv_trial trial;

		prefix.count = look * step;
		bpv_trial_run(&trial, mode, &prefix);
		if (trial.form_score > findings->bar) {
			bpv_trial_clear(&first);
			first = trial;
			fails = look;
		} else {
			bpv_trial_clear(&trial);
			passes = look;
		}
	}
	if (fails <= looks)
		list_findings(&first, mode, findings);
	return findings->verdict->finding_count;
}

/* Warps that part alone, because the stillness after it can lead the warp astray. */
static bool began_foreign(const struct bpv_staged_mode *mode, const struct bpv_curve *curve,
			  float still_from)
{
	struct bpv_curve prefix = { curve->points, MIN(still_from, curve->count), curve->warm };
	g_auto(bpv_match) match = { 0 };

	if (prefix.count < FOREIGN_SHARE * mode->shape.count)
		return false;
	bpv_match_stages(&match, &mode->shape, &prefix);
	return mostly_foreign(&match, prefix.count);
}

/* After a hang, every later stage is wrong, which says nothing more. */
static void explain_hang(const struct bpv_trial *trial, const struct bpv_findings *findings)
{
	struct bpv_verdict *verdict = findings->verdict;
	double from_s = trial->evidence.still_from * findings->resolution_s;
	size_t kept = 0;

	for (size_t i = 0; i < verdict->finding_count; i++) {
		if (verdict->findings[i].to_s < from_s)
			verdict->findings[kept++] = verdict->findings[i];
	}
	verdict->finding_count = kept;
	bpv_verdict_add(verdict, "hang", from_s, trial->match.level.count * findings->resolution_s,
			trial->score, "stops at %.3g s", from_s);
}

void bpv_explain(const struct bpv_trial *trial, const struct bpv_staged_mode *mode,
		 const struct bpv_curve *curve, const struct bpv_findings *findings)
{
	struct bpv_verdict *verdict = findings->verdict;
	bool foreign = mostly_foreign(&trial->match, MAX(mode->shape.count, trial->match.count));
	bool stopped = bpv_ending_stopped(&mode->limits.ending, &mode->shape, &trial->evidence);

	if (trial->form_score <= findings->bar) {
		bpv_gain_explain(&mode->limits.level, &trial->evidence, findings);
		return;
	}
	if (!(foreign || stopped) || !list_first_findings(mode, curve, findings)) {
		list_findings(trial, mode, findings);
		foreign = false;
	}
	/* Other firmware that is done sooner has not hung. */
	if (stopped && !(foreign && began_foreign(mode, curve, trial->evidence.still_from))) {
		explain_hang(trial, findings);
		foreign &= verdict->finding_count > 1;
	}
	if (foreign) {
		double from_s = INFINITY;

		for (size_t i = 0; i < verdict->finding_count; i++)
			from_s = MIN(from_s, verdict->findings[i].from_s);
		bpv_verdict_add(verdict, "foreign", from_s,
				MIN(curve->count, mode->shape.count) * findings->resolution_s,
				trial->score, "mostly unlike the good boots");
	}
}
