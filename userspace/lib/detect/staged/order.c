// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "detect/staged/order.h"

#include "core/stats.h"

/* Tallied levels grow by this factor from the lowest. A point counts towards the two nearest. */
#define LOWEST_LEVEL 0.25
#define LEVEL_RATIO 1.1
/* The limit on a tally, in its deviations among good boots. */
#define TALLY_Z 5
/* A tally may be off by this share of the boot, and by this share of itself and its neighbours. */
#define TALLY_FLOOR 0.014
#define TALLY_SPILL 0.12

/* A point is out of place this far from the shape, in a run of this many. */
#define MISPLACED_LEVEL 0.08
#define MISPLACED_RUN 4
/* A service is no shorter than this share of the boot. */
#define MISPLACED_SHARE 0.008
/* Services that kept their order in every training boot are looked for from this share on. */
#define UNSEEN_FROM_SHARE 0.6
/* Where they did not, one may start this share of the boot before the first that was seen to. */
#define FIRST_SERVICE_SHARE 0.05
/* A stage has moved if its level turns up elsewhere, to within FINE_REACH steps of FINE_STEP. */
#define FINE_STEP 0.01
#define FINE_LEVELS 400
#define FINE_REACH 2
/* This share of all that is missing must turn up. */
#define MOVED_SHARE 0.75

int bpv_tally_anchor(const struct bpv_shape *shape, enum bpv_tally tally)
{
	int from = MAX(bpv_shape_services_from(shape), UNSEEN_FROM_SHARE * shape->count), k = 0;

	if (tally == BPV_TALLY_TAIL)
		return shape->unordered ? shape->anchor_count - 1 : 0;
	/* Training showed about where the services start, but may have missed the first. */
	if (shape->unordered) {
		while (k + 2 < shape->anchor_count &&
		       shape->anchors[k + 1].at <=
			       bpv_shape_last_anchor(shape) - FIRST_SERVICE_SHARE * shape->count)
			k++;
		return k;
	}
	while (k < shape->anchor_count &&
	       (shape->anchors[k].at < from || !shape->anchors[k].strong))
		k++;
	return k < shape->anchor_count - 1 ? k : 0;
}

static void count_levels(float *tally, const float *levels, int count)
{
	const float per_level = 1 / logf(LEVEL_RATIO);

	memset(tally, 0, BPV_TALLY_LEVELS * sizeof(*tally));
	/* Pairs of points are as good here, and half the work. */
	for (int j = 0; j + 1 < count; j += 2) {
		float level = (levels[j] + levels[j + 1]) / 2;
		float place = logf(MAX(level / LOWEST_LEVEL, 1)) * per_level;
		int below = MIN(place, BPV_TALLY_LEVELS - 2);
		float share = MIN(place - below, 1);

		tally[below] += 2 * (1 - share);
		tally[below + 1] += 2 * share;
	}
}

void bpv_tally_measure(struct bpv_evidence *evidence, const struct bpv_shape *shape,
		       const struct bpv_match *match)
{
	for (int tally = 0; tally < BPV_TALLIES; tally++) {
		int k = bpv_tally_anchor(shape, tally), from, count;

		evidence->tallied[tally] =
			k && match->times[k] >= 0 && match->level.count >= shape->count - 1;
		if (!evidence->tallied[tally])
			continue;
		from = MIN(match->times[k] + 1, match->level.count);
		count = MIN(shape->count - shape->anchors[k].at, match->level.count - from);
		evidence->tallied[tally] = !isnan(bpv_sum(match->level.points + from, count));
		if (evidence->tallied[tally])
			count_levels(evidence->tallies[tally], match->level.points + from, count);
	}
}

void bpv_tally_learn(struct bpv_tally_limits *limits, const struct bpv_shape *shape,
		     enum bpv_tally tally, const struct bpv_lessons *lessons)
{
	g_autofree float *column = g_new(float, lessons->own);
	float deviations[BPV_TALLY_LEVELS], doubt = sqrtf(MAX(10.0f / lessons->own, 1));

	for (int level = 0; level < BPV_TALLY_LEVELS; level++) {
		for (int b = 0; b < lessons->own; b++) {
			const struct bpv_evidence *boot = lessons->boots[b];

			column[b] = boot->tallied[tally] ? boot->tallies[tally][level] : NAN;
		}
		limits->usual[level] = fmax(bpv_mean(column, lessons->own), 0);
		deviations[level] = fmax(bpv_deviation(column, lessons->own), 0);
	}
	for (int level = 0; level < BPV_TALLY_LEVELS; level++) {
		float around = limits->usual[level] + limits->usual[MAX(level - 1, 0)] +
			       limits->usual[MIN(level + 1, BPV_TALLY_LEVELS - 1)];

		limits->limit[level] = doubt * sqrtf(bpv_square(TALLY_Z * deviations[level]) +
						     bpv_square(TALLY_FLOOR * shape->count + 2) +
						     bpv_square(TALLY_SPILL * around));
	}
}

float bpv_tally_score(const struct bpv_tally_limits *limits, const struct bpv_shape *shape,
		      enum bpv_tally tally, const struct bpv_evidence *evidence,
		      const struct bpv_findings *findings)
{
	int k = bpv_tally_anchor(shape, tally), worst = 0;
	float score = 0, extra = 0;

	if (!evidence->tallied[tally])
		return NAN;
	for (int level = 0; level < BPV_TALLY_LEVELS; level++) {
		float off = evidence->tallies[tally][level] - limits->usual[level];

		if (fabsf(off) / limits->limit[level] > score) {
			score = fabsf(off) / limits->limit[level];
			extra = off;
			worst = level;
		}
	}
	if (findings && score > findings->bar)
		bpv_verdict_add(findings->verdict, "services",
				evidence->times[k] * findings->resolution_s,
				(evidence->times[k] + shape->count - shape->anchors[k].at) *
					findings->resolution_s,
				score, "spends %.2g s %s at about %.0f%% of the usual draw",
				fabsf(extra) * findings->resolution_s, extra > 0 ? "more" : "less",
				100 * LOWEST_LEVEL * pow(LEVEL_RATIO, worst));
	return score;
}

/* Counts only runs, which a step that is a little early does not make. */
static int misplaced_points(const struct bpv_match *match, float from, float to)
{
	int count = 0, run = 0;

	for (int j = fmaxf(from, 0); j < fminf(to, match->count); j++) {
		if (!(fabsf(match->residual[j]) > MISPLACED_LEVEL))
			run = 0;
		else
			run = run && match->residual[j] * match->residual[j - 1] > 0 ? run + 1 : 1;
		count += run == MISPLACED_RUN ? run : run > MISPLACED_RUN;
	}
	return count;
}

bool bpv_stage_missing(const struct bpv_match *match, const struct bpv_shape *shape, int k)
{
	float length = match->times[k + 1] - match->times[k], lacking;
	int usual = shape->anchors[k + 1].at - shape->anchors[k].at;

	if (isnan(length))
		return k + 1 == match->passed && match->level.count > shape->count;
	lacking = misplaced_points(match, match->times[k], match->times[k + 1]);
	/* A stage that is only shorter may be a wait. */
	if (lacking || length < usual / 4.0f)
		lacking += usual - length;
	return lacking > MAX(MISPLACED_SHARE * shape->count, usual / 4.0f);
}

static int fine_level(float level)
{
	return CLAMP(level / FINE_STEP, 0, FINE_LEVELS - 1);
}

/* Tallies the levels that the shape has and the boot lacks there, and the reverse. */
static void tally_strays(float *missing, float *foreign, const struct bpv_match *match,
			 const struct bpv_shape *shape, const struct bpv_timing *timing, int k)
{
	bool last = k + 1 == shape->anchor_count, ended = k + 1 < match->passed;
	int from = shape->anchors[k].at, to = last ? shape->count : shape->anchors[k + 1].at;
	int start = bpv_nearest(MAX(match->times[k], 0));
	int end = ended ? bpv_nearest(match->times[k + 1]) : match->count;
	float extra = last ? 0 : end - start - timing->spans[k].usual;

	if (!last && extra < 3 * timing->spans[k].plain && extra > -3 * timing->spans[k].plain)
		extra = 0;
	for (int i = from; i < to && extra < 0; i++)
		missing[fine_level(shape->mean[i])] -= extra / (to - from);
	for (int j = start; j < MIN(end, match->count); j++) {
		int seen = fine_level(match->level.points[j]);

		if (fabsf(match->residual[j]) > MISPLACED_LEVEL) {
			foreign[seen]++;
			missing[fine_level(shape->mean[match->path[j]])] +=
				1 - MAX(extra, 0) / (end - start);
		} else if (extra > 0) {
			foreign[seen] += extra / (end - start);
		}
	}
}

bool bpv_looks_reordered(const struct bpv_match *match, const struct bpv_shape *shape,
			 const struct bpv_timing *timing)
{
	float missing[FINE_LEVELS] = { 0 }, foreign[FINE_LEVELS] = { 0 }, moved = 0, lost = 0;
	int first = bpv_tally_anchor(shape, BPV_TALLY_LATE);

	/* An unordered tail has no places to compare, so any stage out of place before it will do. */
	for (int k = first; shape->unordered && k + 1 < shape->anchor_count; k++) {
		if (bpv_stage_missing(match, shape, k) ||
		    misplaced_points(match, match->times[k], match->times[k + 1]) >
			    MISPLACED_SHARE * shape->count)
			return true;
	}
	for (int k = first; k < shape->anchor_count; k++) {
		int end = k + 1 < shape->anchor_count ? shape->anchors[k + 1].at : 0;

		if (k < match->passed && !isnan(match->times[k]) &&
		    (k + 1 >= match->passed || !isnan(match->times[k + 1])))
			tally_strays(missing, foreign, match, shape, timing, k);
		for (int i = shape->anchors[k].at; k >= match->passed && i < end; i++)
			missing[fine_level(shape->mean[i])]++;
	}
	for (int level = 0; level < FINE_LEVELS; level++) {
		for (int near = MAX(level - FINE_REACH, 0);
		     near <= MIN(level + FINE_REACH, FINE_LEVELS - 1); near++) {
			float both = MIN(missing[level], foreign[near]);

			missing[level] -= both;
			foreign[near] -= both;
			moved += both;
		}
		lost += missing[level];
	}
	return moved > MISPLACED_SHARE * shape->count && moved > MOVED_SHARE * (moved + lost);
}
