// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "detect/staged/ending.h"

#include "core/stats.h"

/* Stillness is judged on the medians of this many blocks, which pass over bursts. */
#define BLOCKS 64
#define MIN_BLOCK 3
/* A block is still within this of the final level, besides its noise. */
#define STILL_LEVEL 0.025
#define STILL_Z 3
/* The final level is a low quantile, since activity only adds, of this last share of the boot. */
#define FINAL_SHARE 0.2
#define FINAL_QUANTILE 0.25
/* A hang is still for this share of the boot longer than any good one. */
#define EARLY_SHARE 0.15
/* And it ends this many deviations from them, or ALONE_TIMES as many if it is not still. */
#define FINAL_Z 3
#define ALONE_TIMES 2.2
#define FINAL_FLOOR 0.015
/* Another boot's final level may be any between these quantiles of a lone boot's last share. */
#define LONE_LOW 0.1
#define LONE_HIGH 0.5
/* Motion is the range of the medians of this many blocks, from this share of the boot on. */
#define MOTION_BLOCKS 20
#define MOTION_FROM 0.3
/* A hang lacks this many deviations of it, this share of it, and this much at least. */
#define MOTION_Z 3
#define MOTION_LOST 0.6
#define MOTION_FLOOR 0.08

static float motion_of(const float *level, int end, int size)
{
	float low = INFINITY, high = -INFINITY;

	for (int from = end - size; from >= MOTION_FROM * end; from -= size) {
		float median = bpv_median(level + from, size);

		low = fminf(low, median);
		high = fmaxf(high, median);
	}
	return high >= low ? high - low : NAN;
}

/* One block may stray by chance. */
static int still_from(const float *level, int end, int size, float still, float tolerance)
{
	int from = end;

	for (int at = end - size; at >= 0 && at >= from - 2 * size; at -= size) {
		if (fabs(bpv_median(level + at, size) - still) < tolerance)
			from = at;
	}
	while (from > 0 && fabsf(level[from - 1] - still) < tolerance)
		from--;
	return from;
}

void bpv_ending_measure(struct bpv_evidence *evidence, const struct bpv_shape *shape,
			const struct bpv_match *match)
{
	int size = MAX(shape->count / BLOCKS, MIN_BLOCK), last = MAX(FINAL_SHARE * shape->count, 2);
	int end = MIN(MAX(match->count, shape->count), match->level.count);
	const float *level = match->level.points;
	struct bpv_curve late;
	float still, tolerance;

	evidence->still_from = NAN;
	evidence->final_level = NAN;
	evidence->motion = NAN;
	if (!bpv_curve_covers(&match->level, shape->count))
		return;
	evidence->final_level = bpv_quantile(level + end - last, last, FINAL_QUANTILE);
	still = bpv_median(level + end - last / 2, last / 2);
	late = (struct bpv_curve){ .points = match->level.points + end / 2, .count = end / 2 };
	tolerance = STILL_LEVEL + STILL_Z * bpv_curve_noise(&late) / sqrtf(size);
	evidence->still_from = still_from(level, end, size, still, tolerance);
	evidence->motion = motion_of(level, end, MAX(size, end / MOTION_BLOCKS));
}

/* Two boots differ by the errors of both, and by which stages fall into their last share. */
static float lone_deviation(const struct bpv_shape *shape)
{
	int last = MAX(FINAL_SHARE * shape->count, 2);
	const float *late = shape->mean + shape->count - last;
	float range = bpv_quantile(late, last, LONE_HIGH) - bpv_quantile(late, last, LONE_LOW);

	return hypot(G_SQRT2 * FINAL_FLOOR, range / 2);
}

void bpv_ending_learn(struct bpv_ending *ending, const struct bpv_shape *shape,
		      const struct bpv_lessons *lessons)
{
	g_autofree float *levels = g_new(float, lessons->own);
	g_autofree float *motions = g_new(float, lessons->own);

	ending->still_from = shape->count;
	for (int b = 0; b < lessons->own; b++) {
		ending->still_from = fminf(ending->still_from, lessons->boots[b]->still_from);
		levels[b] = lessons->boots[b]->final_level;
		motions[b] = lessons->boots[b]->motion;
	}
	ending->motion = fmax(bpv_mean(motions, lessons->own), 0);
	ending->motion_margin = fmax(MOTION_Z * bpv_deviation(motions, lessons->own),
				     MAX(MOTION_LOST * ending->motion, MOTION_FLOOR));
	ending->level = fmax(bpv_mean(levels, lessons->own), 0);
	ending->deviation = hypot(fmax(bpv_deviation(levels, lessons->own), 0), FINAL_FLOOR);
	if (lessons->lone)
		ending->deviation = lone_deviation(shape);
}

static float stillness(const struct bpv_ending *ending, const struct bpv_evidence *evidence)
{
	return (ending->motion - evidence->motion) / ending->motion_margin;
}

static float earliness(const struct bpv_ending *ending, const struct bpv_shape *shape,
		       const struct bpv_evidence *evidence)
{
	return (ending->still_from - evidence->still_from) / (EARLY_SHARE * shape->count);
}

float bpv_ending_score(const struct bpv_ending *ending, const struct bpv_shape *shape,
		       const struct bpv_evidence *evidence)
{
	float early = earliness(ending, shape, evidence);
	float other = fabsf(evidence->final_level - ending->level) / (FINAL_Z * ending->deviation);

	if (isnan(other))
		return 0;
	return fmaxf(MAX(MIN(early, other), other / ALONE_TIMES), stillness(ending, evidence));
}

void bpv_ending_explain(const struct bpv_ending *ending, const struct bpv_shape *shape,
			const struct bpv_evidence *evidence, const struct bpv_findings *findings)
{
	float score = bpv_ending_score(ending, shape, evidence);
	float extra = evidence->final_level - ending->level;
	double end_s = shape->count * findings->resolution_s;

	if (score > findings->bar)
		bpv_verdict_add(findings->verdict, "level", (1 - FINAL_SHARE) * end_s, end_s, score,
				"draws %.0f%% %s",
				100 * fabsf(extra) / MAX(ending->level, FINAL_FLOOR),
				extra > 0 ? "more" : "less");
}

bool bpv_ending_stopped(const struct bpv_ending *ending, const struct bpv_shape *shape,
			const struct bpv_evidence *evidence)
{
	return earliness(ending, shape, evidence) > 0.5f || stillness(ending, evidence) > 1;
}
