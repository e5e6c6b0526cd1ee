// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "detect/staged/tally.h"

#include "core/stats.h"

/* Tallied levels grow by this factor from the lowest. A point counts towards the two nearest. */
#define LOWEST_LEVEL 0.25
#define LEVEL_RATIO 1.1
/* The limit on a tally, in its deviations among good boots. */
#define TALLY_Z 4.0
/* A tally may be off by this share of the boot, and by this share of itself and its neighbours. */
#define TALLY_FLOOR 0.014
#define TALLY_SPILL 0.06

/* Services that kept their order in every training boot are looked for from this share on. */
#define UNSEEN_FROM_SHARE 0.6
/* Where they did not, one may start this share of the boot before the first that was seen to. */
#define FIRST_SERVICE_SHARE 0.05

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
	float deviations[BPV_TALLY_LEVELS], doubt = bpv_lessons_doubt(lessons);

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
