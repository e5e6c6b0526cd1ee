// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "detect/staged/insertion.h"

/* A bump is the warp's mean residual over this many points. */
#define BUMP_POINTS 6
/* It is an insertion if the boot falls this share of itself behind, within each of two reaches. */
#define HELD_SHARE 0.006
#define NEAR_REACH 6
#define FAR_REACH 24
/* The limit is this many times the worst bump of ten good boots, or of this much of the noise. */
#define BUMP_TIMES 1.75
#define BUMP_NOISE 0.8
#define BUMP_FLOOR 0.016

/* Steps through the bumps of the stages that have ended. */
struct scan {
	const struct bpv_shape *shape;
	const struct bpv_match *match;
	float *sums;
	int at, stage;
	float bump;
	int held; /* in points; 0 if this is no insertion */
};

static struct scan start_scan(const struct bpv_shape *shape, const struct bpv_match *match)
{
	struct scan scan = { shape, match, g_new(float, match->free_count + 1), .at = NEAR_REACH };
	g_autofree float *residual = g_new0(float, match->free_count);

	for (int j = 0; j < match->free_count; j++)
		residual[j] = match->level.points[j] - shape->mean[match->free_path[j]];
	bpv_cumulate_steady(residual, match->free_count, scan.sums);
	return scan;
}

static int held_within(const struct scan *scan, int reach)
{
	int from = MAX(scan->at - reach, 0),
	    to = MIN(scan->at + reach, scan->match->free_count - 1);

	return to - from - (scan->match->free_path[to] - scan->match->free_path[from]);
}

/* Of the stage alone, or with a neighbour that may hold the rest of the insertion. */
static float stage_overrun(const struct scan *scan)
{
	const struct bpv_anchor *anchors = scan->shape->anchors;
	const float *times = scan->match->times;
	int k = scan->stage, before = MAX(k - 1, 0),
	    after = MIN(k + 2, scan->shape->anchor_count - 1);

	return fmaxf(times[k + 1] - anchors[k + 1].at, times[after] - anchors[after].at) -
	       fminf(times[k] - anchors[k].at, times[before] - anchors[before].at);
}

static bool next_bump(struct scan *scan)
{
	const struct bpv_shape *shape = scan->shape;
	const int *path = scan->match->free_path;
	int at = ++scan->at, reach = BUMP_POINTS / 2 + NEAR_REACH;

	/* Next to the last anchor, a bump may be an idle burst. */
	if (at + reach >= scan->match->free_count ||
	    path[at + reach] >= bpv_shape_last_anchor(shape))
		return false;
	while (shape->anchors[scan->stage + 1].at <= path[at])
		scan->stage++;
	scan->bump =
		(scan->sums[at + BUMP_POINTS / 2] - scan->sums[at - BUMP_POINTS / 2]) / BUMP_POINTS;
	scan->held = held_within(scan, reach);
	if (MIN(scan->held, held_within(scan, FAR_REACH)) < HELD_SHARE * shape->count ||
	    stage_overrun(scan) < scan->held / 3.0f)
		scan->held = 0;
	return scan->stage + 1 < scan->match->passed && !isnan(scan->match->times[scan->stage + 1]);
}

void bpv_insertion_measure(struct bpv_evidence *evidence, const struct bpv_shape *shape,
			   const struct bpv_match *match)
{
	struct scan scan = start_scan(shape, match);

	while (next_bump(&scan)) {
		float size = fabsf(scan.bump);

		if (!(evidence->bumps[scan.stage] > size))
			evidence->bumps[scan.stage] = size;
		if (scan.held && !(evidence->insertions[scan.stage] > size))
			evidence->insertions[scan.stage] = size;
	}
	g_free(scan.sums);
}

float *bpv_insertion_learn(const struct bpv_shape *shape, const struct bpv_lessons *lessons)
{
	float *limits = g_new0(float, shape->anchor_count);

	for (int k = 0; k < shape->anchor_count; k++) {
		int end = k + 1 < shape->anchor_count ? shape->anchors[k + 1].at : shape->count;
		float worst = 0;

		for (int b = 0; b < lessons->own; b++)
			worst = fmaxf(worst, lessons->boots[b]->bumps[k]);
		worst *= bpv_lessons_doubt(lessons);
		for (int b = lessons->own; lessons->lone && b < lessons->count; b++)
			worst = fmaxf(worst, lessons->boots[b]->bumps[k]);
		worst = MAX(worst, BUMP_NOISE * shape->noise[(shape->anchors[k].at + end) / 2]);
		limits[k] = hypotf(BUMP_TIMES * worst, BUMP_FLOOR);
	}
	return limits;
}

float bpv_insertion_score(const float *limits, const struct bpv_shape *shape,
			  const struct bpv_evidence *evidence)
{
	float score = 0;

	for (int k = 0; k < shape->anchor_count; k++)
		score = fmaxf(score, evidence->insertions[k] / limits[k]);
	return score;
}

void bpv_insertion_explain(const float *limits, const struct bpv_shape *shape,
			   const struct bpv_match *match, const struct bpv_findings *findings)
{
	struct scan scan = start_scan(shape, match), worst = { 0 };
	double step_s = findings->resolution_s;
	float score = findings->bar;

	while (next_bump(&scan)) {
		if (scan.held && fabsf(scan.bump) / limits[scan.stage] > score) {
			score = fabsf(scan.bump) / limits[scan.stage];
			worst = scan;
		}
	}
	if (worst.held)
		bpv_verdict_add(
			findings->verdict, "timing", MAX(worst.at - worst.held / 2.0, 0) * step_s,
			(worst.at + worst.held / 2.0) * step_s, score,
			"%.2g s longer, and draws %.0f%% %s", worst.held * step_s,
			100 * fabsf(worst.bump) /
				MAX(shape->mean[match->free_path[worst.at]], BPV_LEAST_LEVEL),
			worst.bump > 0 ? "more" : "less");
	g_free(scan.sums);
}
