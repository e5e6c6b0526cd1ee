// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Nothing tells where a warm boot joins a cold one, or where the boot ROM ends. So each step in
 * the stream is tried as the end of each stage, and the stages before it are followed back for
 * as long as they match. Between steps, the cost is a few additions a bin.
 */
#include "warm/matcher.h"

#include <math.h>

#include "warm/steps.h"

/*
 * A warm boot may skip this share of a cold one. Beyond the usual share it must show more, since
 * a running device may well run those later stages' code.
 */
#define LATEST_JOIN 0.2
#define USUAL_JOIN 0.03
#define LATE_JOIN_EVIDENCE 14.0
/*
 * While a boot is under way, a later part of it that was delayed would look like a warm boot that
 * skipped the part before. A reboot must then show the very first stages.
 */
#define LATEST_JOIN_IN_BOOT 0.05
/* A stream may be this much slower than the opening's period. */
#define MOST_BIN_PERIODS 1.5
/* Drift moves a level by about this much, and a changed peripheral by up to the larger share. */
#define USUAL_OFFSET 0.04
#define USUAL_OFFSET_EVIDENCE 1.5
#define RARE_OFFSET_EVIDENCE (-1.0)
#define MOST_OFFSET 0.3
/* What it costs when noise hides a step. */
#define MISSED_STEP_EVIDENCE (-2.0)
#define MOST_TIMING_SPREADS 6
/* The worst of a stage's parts is often this far off. */
#define SHAPE_SPREADS 2.5
/* A chain that has fallen this far below its best is given up. */
#define GIVE_UP_EVIDENCE 4.0
/* What came before the reset must not be judged, so a stage counts as the boot's only on this. */
#define SURE_EVIDENCE 5.0

struct bpv_matcher {
	const struct bpv_opening *opening;
	struct bpv_steps steps;
	double last_edge_s; /* matched, or told of */
};

/* A run of stages, followed from its end towards the edge. */
struct chain {
	uint64_t step; /* the first at or after @at_s */
	double at_s;
	double offset; /* of the last stage's level from the opening's */
	double evidence;
};

struct candidate {
	struct bpv_match match;
	double joined_s; /* the start of its first stage, which may match by chance */
};

struct bpv_matcher *bpv_matcher_new(const struct bpv_opening *opening, double rate_hz)
{
	struct bpv_matcher *matcher;

	if (!opening || !(rate_hz * opening->period_s * MOST_BIN_PERIODS >= 1))
		return NULL;
	matcher = g_new0(struct bpv_matcher, 1);
	matcher->opening = opening;
	matcher->last_edge_s = -INFINITY;
	bpv_steps_init(&matcher->steps, opening, rate_hz, bpv_opening_delay_s(opening));
	return matcher;
}

void bpv_matcher_free(struct bpv_matcher *matcher)
{
	if (!matcher)
		return;
	bpv_steps_clear(&matcher->steps);
	g_free(matcher);
}

/* The evidence lost to an error of @spreads. The tails are longer than a Gaussian's. */
static double misfit(double spreads)
{
	spreads = fabs(spreads);
	return spreads < 2 ? spreads * spreads / 2 : 2 * spreads - 2;
}

/* Moves @chain to the step that begins @stage, or where that should be. False in that case. */
static bool step_back(const struct bpv_steps *steps, const struct bpv_stage *stage,
		      struct chain *chain)
{
	uint64_t oldest = steps->count - MIN(steps->count, steps->mask);
	double due_s = chain->at_s - stage->seconds;
	double error_s = MIN(MOST_TIMING_SPREADS * stage->seconds_spread, stage->seconds / 2);
	bool found = false;

	chain->at_s = due_s;
	while (chain->step > oldest) {
		double at_s = bpv_step(steps, chain->step - 1)->at_s;

		if (at_s <= due_s - error_s)
			break;
		chain->step--;
		if (at_s < due_s + error_s) {
			error_s = fabs(at_s - due_s);
			chain->at_s = at_s;
			found = true;
		}
	}
	return found;
}

static double shape_evidence(const struct bpv_stage *stage, const double *parts, double level)
{
	double tilt_error = bpv_tilt(parts) - bpv_tilt(stage->shape);
	double worst = 0, evidence = 0;

	if (stage->tilt_evidence)
		evidence =
			stage->tilt_evidence - misfit(tilt_error / (G_SQRT2 * stage->shape_spread));
	for (int i = 0; i < BPV_STAGE_PARTS; i++)
		worst = MAX(worst, fabs(parts[i] - level - stage->shape[i]));
	return evidence - MAX(0, misfit(worst / stage->shape_spread) - misfit(SHAPE_SPREADS));
}

/* A gain or an offset moves two neighbouring levels alike, so only their difference counts. */
static double level_evidence(const struct bpv_stage *stage, double error)
{
	return MIN(stage->level_evidence - misfit(error / stage->level_spread),
		   stage->most_level_evidence);
}

static double seconds_evidence(const struct bpv_stage *stage, double seconds)
{
	double lost = misfit((seconds - stage->seconds) / stage->seconds_spread);

	return MAX(stage->seconds_evidence - lost, MISSED_STEP_EVIDENCE);
}

static double offset_evidence(double offset)
{
	if (fabs(offset) > MOST_OFFSET)
		return -INFINITY;
	return MAX(USUAL_OFFSET_EVIDENCE - misfit(offset / USUAL_OFFSET), RARE_OFFSET_EVIDENCE);
}

/* Adds @stage to the front of @chain. Returns whether a step began it. */
static bool extend(const struct bpv_steps *steps, const struct bpv_stage *stage, bool last,
		   struct chain *chain)
{
	double end_s = chain->at_s, parts[BPV_STAGE_PARTS];
	bool stepped = step_back(steps, stage, chain);
	double evidence, level, offset;

	if (chain->at_s < 0 || (last && !stepped)) {
		chain->evidence = -INFINITY;
		return false;
	}
	level = bpv_steps_measure(steps, chain->at_s, end_s, parts);
	offset = level - stage->level;
	evidence = stepped ? seconds_evidence(stage, end_s - chain->at_s) : MISSED_STEP_EVIDENCE;
	evidence += shape_evidence(stage, parts, level);
	chain->evidence += MIN(evidence, evidence / stage->turns);
	chain->evidence +=
		last ? offset_evidence(offset) : level_evidence(stage, offset - chain->offset);
	chain->offset = offset;
	return stepped;
}

static double join_evidence(const struct bpv_opening *opening, double skipped_s)
{
	double share = skipped_s / opening->length_s;

	if (share > LATEST_JOIN)
		return -INFINITY;
	return -LATE_JOIN_EVIDENCE * MAX(0, share - USUAL_JOIN) / (LATEST_JOIN - USUAL_JOIN);
}

/* The best match, however weak, in which the newest step ends the stage @last. */
static struct candidate follow_back(const struct bpv_matcher *matcher, size_t last)
{
	const struct bpv_opening *opening = matcher->opening;
	const struct bpv_steps *steps = &matcher->steps;
	struct chain chain = { .step = steps->count - 1 };
	struct candidate best = {}, tried = { .match = { .found = true, .edge_s = NAN } };
	double peak = 0, sure = -INFINITY;

	chain.at_s = bpv_step(steps, chain.step)->at_s;
	for (size_t i = last + 1; i-- && chain.evidence > peak - GIVE_UP_EVIDENCE;) {
		const struct bpv_stage *stage = &opening->stages[i];
		double end_s = chain.at_s;
		bool stepped = extend(steps, stage, i == last, &chain);

		if (stepped)
			tried.joined_s = stage->start_s;
		if (stepped && chain.evidence > sure + SURE_EVIDENCE &&
		    !bpv_is_cold_only(opening, stage)) {
			sure = chain.evidence;
			/* Its start may be the reset itself, so its end dates the boot. */
			tried.match.edge_s = end_s - stage->seconds - stage->start_s;
			tried.match.skipped_s =
				MAX(stage->start_s, chain.at_s - tried.match.edge_s);
		}
		peak = MAX(peak, chain.evidence);
		/* No step need begin the first stage: the device may have drawn as much before. */
		tried.match.evidence = chain.evidence - (stepped ? 0 : MISSED_STEP_EVIDENCE) +
				       join_evidence(opening, tried.joined_s);
		if (tried.match.evidence > best.match.evidence)
			best = tried;
	}
	return best;
}

/* Whether this is another boot than the last one, which had an edge or was matched before. */
static bool is_new(const struct bpv_matcher *matcher, const struct candidate *candidate)
{
	const struct bpv_opening *opening = matcher->opening;
	double since_s =
		candidate->match.edge_s - MAX(matcher->steps.on_since_s, matcher->last_edge_s);

	return since_s > opening->quiet_s &&
	       (since_s > opening->length_s ||
		candidate->joined_s <= LATEST_JOIN_IN_BOOT * opening->length_s);
}

static void try_newest_step(struct bpv_matcher *matcher, struct bpv_match *match)
{
	const struct bpv_opening *opening = matcher->opening;
	const struct bpv_steps *steps = &matcher->steps;
	double oldest_s = (double)steps->bins * steps->bin_s - bpv_opening_delay_s(opening);

	match->evidence = opening->needed_evidence;
	for (size_t last = 1; last < opening->count; last++) {
		struct candidate tried = follow_back(matcher, last);

		if (tried.match.evidence > match->evidence && tried.match.edge_s >= oldest_s &&
		    is_new(matcher, &tried))
			*match = tried.match;
	}
	if (!match->found)
		return;
	matcher->last_edge_s = match->edge_s;
	/* The step out of the reset is not a cold boot's. */
	match->skipped_s += opening->step_width_s + opening->period_s;
	/* A boot that began before the stream did was not seen. */
	match->found = match->edge_s >= 0;
}

size_t bpv_matcher_feed(struct bpv_matcher *matcher, const float *samples, size_t count,
			struct bpv_match *match)
{
	size_t taken = 0;

	match->found = false;
	while (taken < count && !match->found) {
		uint64_t steps_before = matcher->steps.count;

		taken += bpv_steps_feed(&matcher->steps, &samples[taken], count - taken);
		if (matcher->steps.count != steps_before)
			try_newest_step(matcher, match);
	}
	return taken;
}

void bpv_matcher_edge(struct bpv_matcher *matcher, double edge_s)
{
	matcher->last_edge_s = MAX(matcher->last_edge_s, edge_s);
}

void bpv_matcher_skip(struct bpv_matcher *matcher, uint64_t count)
{
	bpv_steps_skip(&matcher->steps, count);
}
