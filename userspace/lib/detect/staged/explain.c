// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Turns a comparison into the findings that tell an operator the most. */
#include "core/stats.h"
#include "detect/staged/staged.h"

/* A change is given as a share of the level there, or of this if that is lower. */
#define LEAST_LEVEL 0.05f

struct explainer {
	const struct bpv_trial *trial;
	const struct bpv_stages *stages;
	struct bpv_verdict *verdict;
	double block_s;
	/* For each block of the window: the boot's own, and the good boots' levels there. */
	float places[BPV_MAX_BLOCKS];
	float low[BPV_MAX_BLOCKS], high[BPV_MAX_BLOCKS], mean[BPV_MAX_BLOCKS];
};

static void lay_over(struct explainer *explainer)
{
	const struct bpv_stages *stages = explainer->stages;
	int blocks = stages->scale.blocks;

	for (int b = 0; b < stages->own; b++) {
		bpv_stages_warp(stages, &stages->boots[b], 1, explainer->places, blocks);
		for (int j = 0; j < blocks; j++) {
			float level = bpv_block_at(&stages->boots[b], stages->boots[b].smooth,
						   explainer->places[j]);

			explainer->low[j] = b ? fminf(explainer->low[j], level) : level;
			explainer->high[j] = b ? fmaxf(explainer->high[j], level) : level;
			explainer->mean[j] = (b ? explainer->mean[j] : 0) + level / stages->own;
		}
	}
	bpv_stages_warp(stages, &explainer->trial->seen, 1, explainer->places, blocks);
}

static void add_duration(const struct explainer *explainer, const struct bpv_difference *test,
			 float score)
{
	static const char *const words[][2] = { { "shorter", "longer" },
						{ "less work", "more work" } };
	double change_s = (test->found - test->usual) * explainer->block_s;
	int decimals = fabs(change_s) < 0.1 ? 3 : fabs(change_s) < 10 ? 2 : 0;

	bpv_verdict_add(explainer->verdict, "timing", test->from * explainer->block_s,
			test->to * explainer->block_s, score, "%.*f s %s", decimals, fabs(change_s),
			words[test->test == BPV_TEST_WORK][change_s > 0]);
}

static void add_level(const struct explainer *explainer, const struct bpv_difference *test,
		      float score)
{
	bpv_verdict_add(explainer->verdict, "level", test->from * explainer->block_s,
			test->to * explainer->block_s, score, "draws %.0f%% %s",
			100 * fabsf(test->found - test->usual) / MAX(test->usual, LEAST_LEVEL),
			test->found > test->usual ? "more" : "less");
}

/* The longest stretch of @span in which the boot is above all good ones, or below them. */
static struct bpv_difference stretch_outside(const struct explainer *explainer,
					     const struct bpv_difference *span)
{
	const struct bpv_observation *seen = &explainer->trial->seen;
	struct bpv_difference longest = { 0 }, run = { 0 };
	float margin = explainer->stages->level_floor;

	for (int j = 0, side = 0, length = 0; j < explainer->stages->scale.blocks; j++) {
		float place = explainer->places[j], level = bpv_block_at(seen, seen->smooth, place);
		int now = (level > explainer->high[j] + margin) -
			  (level < explainer->low[j] - margin);

		if (place < span->from || place > span->to)
			continue;
		if (now != side) {
			run = (struct bpv_difference){ .from = place };
			side = now;
			length = 0;
		}
		length++;
		run.to = place + 1;
		run.found += (level - run.found) / length;
		run.usual += (explainer->mean[j] - run.usual) / length;
		if (side && run.to - run.from > longest.to - longest.from)
			longest = run;
	}
	return longest;
}

/* Time in a band is the hardest to read, so it is given only if nothing else says it. */
static void add_occupancy(const struct explainer *explainer, const struct bpv_difference *test,
			  bool timed, float score)
{
	struct bpv_difference outside = stretch_outside(explainer, test);
	float change = test->found - test->usual;

	if (outside.to - outside.from >= fabsf(change) / 2)
		add_level(explainer, &outside, score);
	else if (!timed)
		bpv_verdict_add(explainer->verdict, "services", test->from * explainer->block_s,
				test->to * explainer->block_s, score,
				"spends %.2g s %s at about %.0f%% of the usual draw",
				fabsf(change) * explainer->block_s, change > 0 ? "more" : "less",
				50 * (test->band[0] + test->band[1]));
}

/* Returns the block at which the boot has hung, or -1. Other firmware goes its own way first. */
static int hung_at(const struct bpv_observation *seen, const struct bpv_stages *stages)
{
	int still = bpv_still_from(seen, &stages->scale, bpv_tuning.hang_level), lost = 0,
	    blocks = stages->scale.blocks;
	float lag = 0;

	if (seen->blocks < blocks ||
	    still + bpv_tuning.hang_share / 2 * blocks >=
		    bpv_still_from(stages->boots, &stages->scale, 2 * bpv_tuning.hang_level))
		return -1;
	for (int k = 1; k < stages->count; k++) {
		if (seen->times[k] < still)
			lag = seen->times[k] - stages->landmarks[k].at;
		else
			lost += stages->landmarks[k].at + lag < still;
	}
	return lost <= bpv_tuning.lost_floor ? still : -1;
}

/* The landmark before the first two in a row that the boot lacks. */
static float foreign_from(const struct bpv_observation *seen, const struct bpv_stages *stages)
{
	float from = 0;

	for (int k = 1; k < stages->count && !(isnan(seen->times[k - 1]) && isnan(seen->times[k]));
	     k++)
		from = fmaxf(from, seen->times[k]);
	return from;
}

void bpv_explain(const struct bpv_trial *trial, const struct bpv_stages *stages, float margin,
		 struct bpv_verdict *verdict)
{
	double block_s = bpv_block_s(&stages->scale);
	struct explainer explainer = { trial, stages, verdict, .block_s = block_s };
	const struct bpv_comparison *comparison = &trial->comparison;
	double end_s = MIN(stages->scale.blocks, trial->seen.blocks) * block_s;
	float score = comparison->score / margin, until = INFINITY;
	int hang = hung_at(&trial->seen, stages);

	/* After a hang or in other firmware, every later stage is wrong, which says nothing more. */
	if (hang >= 0) {
		bpv_verdict_add(verdict, "hang", hang * block_s, end_s, score, "stops at %.3g s",
				hang * block_s);
		until = hang;
	} else if (comparison->lost_score > 1) {
		float from = foreign_from(&trial->seen, stages);

		bpv_verdict_add(verdict, "foreign", from * block_s, end_s, score,
				"mostly unlike the good boots");
		until = MAX(from, comparison->count ? comparison->differences[0].to : 0);
	}
	lay_over(&explainer);
	for (int i = 0; i < comparison->count && comparison->differences[i].to <= until; i++) {
		const struct bpv_difference *test = &comparison->differences[i];
		float own = MIN(test->evidence / comparison->bar / margin, score);

		/* A stage may be listed only for the landmarks that it lacks. */
		if (test->evidence < 1 && verdict->finding_count)
			continue;
		if (test->test == BPV_TEST_DURATION || test->test == BPV_TEST_WORK)
			add_duration(&explainer, test, own);
		else if (test->test == BPV_TEST_LEVEL)
			add_level(&explainer, test, own);
		else
			add_occupancy(&explainer, test, i && test[-1].from == test->from, own);
	}
}

void bpv_explain_supply(const struct bpv_trial *trial, const struct bpv_stages *stages,
			struct bpv_verdict *verdict)
{
	double length_s = stages->scale.blocks * bpv_block_s(&stages->scale);
	float change = trial->gain + trial->offset - 1;

	if (fabsf(change) <= bpv_tuning.gain_notice && trial->supply_score <= 1)
		return;
	if (fabsf(trial->gain - 1) >= fabsf(trial->offset))
		bpv_verdict_add(verdict, "gain", 0, length_s, trial->supply_score,
				"every level is %.0f%% %s", 100 * fabsf(change),
				change > 0 ? "higher" : "lower");
	else
		bpv_verdict_add(verdict, "offset", 0, length_s, trial->supply_score,
				"every level is %s by %.0f%% of the usual draw",
				trial->offset > 0 ? "higher" : "lower", 100 * fabsf(trial->offset));
}
