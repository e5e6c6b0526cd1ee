// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Learns how much each span's length varies, from few boots. */
#include "core/stats.h"
#include "detect/staged/timing.h"

/* Weak anchors are vague, so spans reach over several. */
static const int leaps[] = { 1, 2, 3, 4, 6, 9, 13, 20 };

/* No length is known better than this, in points, nor than this share of itself. */
#define TIME_FLOOR 0.4
#define LENGTH_FLOOR 0.004
/* Spans of a similar length count as this many more boots. */
#define PRIOR_BOOTS 4
#define OCTAVES 16
/* No span's mean level is known better than this. */
#define SPAN_LEVEL_FLOOR 0.004

/* A stage is a wait, as for a link or a lease, if a boot overran it by this many deviations. */
#define WAIT_Z 4
/* It may then run over by this many times as much, and at least by this share of the boot. */
#define WAIT_TIMES 4
#define WAIT_SHARE 0.06
/* A quiet stage after this time may be a wait that no training boot showed. */
#define WAITS_FROM_S 5
#define WAITS_FROM_SHARE 0.3
#define QUIET_STEP 0.012
#define QUIET_POINTS 6
#define UNSEEN_WAIT_SHARE 0.03
/* An idle burst can hide the last step. */
#define LAST_STEP_SHARE 0.015

/* What the boots showed of one span. */
struct spread {
	float variance, short_variance, level_variance;
	float overrun; /* of the slowest boot, over a quick one */
	int freedom;
};

/* The median of each variance among the spans of each octave of length. */
struct prior {
	float variance[OCTAVES], short_variance[OCTAVES], level_variance[OCTAVES];
};

void bpv_timing_init(struct bpv_timing *timing, int anchors)
{
	timing->count = 0;
	timing->spans = g_new0(struct bpv_span, G_N_ELEMENTS(leaps) * anchors);
	for (size_t i = 0; i < G_N_ELEMENTS(leaps); i++) {
		for (int first = 0; first + leaps[i] < anchors; first++)
			timing->spans[timing->count++] =
				(struct bpv_span){ .first = first, .last = first + leaps[i] };
	}
}

static float span_length(const struct bpv_span *span, const struct bpv_evidence *boot)
{
	if (boot->unshared && boot->unshared[span->first] != boot->unshared[span->last])
		return NAN;
	return boot->times[span->last] - boot->times[span->first];
}

static struct spread measure_span(struct bpv_span *span, const struct bpv_shape *shape,
				  const struct bpv_lessons *lessons, float *scratch)
{
	struct spread spread = { 0 };
	int count = 0, levels = 0;

	for (int b = 0; b < lessons->own; b++)
		scratch[b] = span_length(span, lessons->boots[b]);
	span->usual = bpv_quantile_in_place(scratch, lessons->own, 0.5);
	if (isnan(span->usual))
		span->usual = shape->anchors[span->last].at - shape->anchors[span->first].at;

	for (int b = 0; b < lessons->count; b++) {
		const struct bpv_evidence *boot = lessons->boots[b];
		float off = span_length(span, boot) - (b < lessons->own ? span->usual : 0);
		float level =
			(boot->drawn[span->last] - boot->drawn[span->first]) / MAX(span->usual, 1);

		if (isnan(off))
			continue;
		scratch[count++] = off;
		spread.variance += off * off;
		spread.short_variance += off < 0 ? 2 * off * off : 0;
		spread.overrun = MAX(spread.overrun, off);
		if (!isnan(level)) {
			spread.level_variance += level * level;
			levels++;
		}
	}
	spread.freedom = MAX(count - 1 - (count > lessons->own), 0);
	spread.variance /= spread.freedom ?: NAN;
	spread.short_variance /= spread.freedom ?: NAN;
	spread.level_variance /= levels;
	if (span->last == span->first + 1 && count)
		spread.overrun -= bpv_quantile_in_place(scratch, count, 0.3);
	return spread;
}

static int octave_of(const struct bpv_span *span)
{
	return MIN(g_bit_storage(MAX(span->usual, 1)) - 1, OCTAVES - 1);
}

/* Variance in length grows with length, so it is pooled per point; that of a level as it is. */
static void learn_prior(struct prior *prior, const struct bpv_timing *timing,
			const struct spread *spreads)
{
	const int enough = 9;
	g_autofree float *all = g_new(float, 3 * timing->count);
	float *low = all + timing->count, *level = low + timing->count;
	int population[OCTAVES] = { 0 };

	for (int s = 0; s < timing->count; s++)
		population[octave_of(&timing->spans[s])]++;
	for (int octave = 0; octave < OCTAVES; octave++) {
		int count = 0;

		for (int apart = 0; population[octave] && apart < OCTAVES && count < enough;
		     apart++) {
			for (int s = 0; s < timing->count; s++) {
				float length = MAX(timing->spans[s].usual, 1);

				if (abs(octave_of(&timing->spans[s]) - octave) != apart ||
				    !spreads[s].freedom)
					continue;
				all[count] = spreads[s].variance / length;
				low[count] = spreads[s].short_variance / length;
				level[count++] = spreads[s].level_variance;
			}
		}
		prior->variance[octave] = fmax(bpv_quantile_in_place(all, count, 0.5), 0);
		prior->short_variance[octave] = fmax(bpv_quantile_in_place(low, count, 0.5), 0);
		prior->level_variance[octave] = fmax(bpv_quantile_in_place(level, count, 0.5), 0);
	}
}

/* A variance that looks small may be luck, so it moves towards the prior. A large one stands. */
static float shrink(float variance, int freedom, float prior)
{
	if (isnan(variance))
		return prior;
	return MAX(variance, (PRIOR_BOOTS * prior + freedom * variance) / (PRIOR_BOOTS + freedom));
}

static float floor_variance(const struct bpv_span *span)
{
	return bpv_square(TIME_FLOOR) + bpv_square(LENGTH_FLOOR * span->usual);
}

static bool quiet(const struct bpv_shape *shape, int from, int to)
{
	const int reach = 3, margin = 2;
	int count = to - from - 2 * margin - reach;
	g_autofree float *steps = g_new(float, MAX(count, 0));

	if (to - from < QUIET_POINTS)
		return false;
	for (int i = 0; i < count; i++)
		steps[i] = fabsf(shape->mean[from + margin + i + reach] -
				 shape->mean[from + margin + i]);
	return !(bpv_quantile_in_place(steps, MAX(count, 0), 0.5) > QUIET_STEP);
}

/* How much longer than its spread suggests each stage may take, and whether it is a known wait. */
static void allow_for_waits(float *allowances, bool *waits, const struct bpv_timing *timing,
			    const struct bpv_shape *shape, const struct spread *spreads,
			    const struct prior *prior, double resolution_s)
{
	int stages = shape->anchor_count - 1;

	for (int k = 0; k < stages; k++) {
		const struct bpv_span *span = &timing->spans[k];
		int from = shape->anchors[k].at, to = shape->anchors[k + 1].at;
		float usual = sqrtf(prior->variance[octave_of(span)] * span->usual +
				    floor_variance(span));
		bool late =
			to * resolution_s > WAITS_FROM_S && to > WAITS_FROM_SHARE * shape->count;

		waits[k] = spreads[k].overrun > WAIT_Z * usual;
		allowances[k] = waits[k] ? WAIT_TIMES * spreads[k].overrun : 0;
		if (late && waits[k])
			allowances[k] = MAX(allowances[k], WAIT_SHARE * shape->count);
		if (late && quiet(shape, from, to))
			allowances[k] = MAX(allowances[k], UNSEEN_WAIT_SHARE * shape->count);
	}
	if (stages)
		allowances[stages - 1] =
			MAX(allowances[stages - 1], LAST_STEP_SHARE * shape->count);
}

void bpv_timing_learn(struct bpv_timing *timing, const struct bpv_shape *shape,
		      const struct bpv_lessons *lessons, double resolution_s)
{
	g_autofree float *scratch = g_new(float, lessons->count);
	g_autofree float *allowances = g_new(float, shape->anchor_count);
	g_autofree bool *waits = g_new(bool, shape->anchor_count);
	g_autofree struct spread *spreads = NULL;
	struct prior prior;

	bpv_timing_init(timing, shape->anchor_count);
	spreads = g_new(struct spread, timing->count);
	for (int s = 0; s < timing->count; s++)
		spreads[s] = measure_span(&timing->spans[s], shape, lessons, scratch);
	learn_prior(&prior, timing, spreads);
	allow_for_waits(allowances, waits, timing, shape, spreads, &prior, resolution_s);

	for (int s = 0; s < timing->count; s++) {
		struct bpv_span *span = &timing->spans[s];
		const struct spread *spread = &spreads[s];
		int octave = octave_of(span), freedom = spread->freedom;
		float length = MAX(span->usual, 1), allowance = 0;
		/* The usual length is itself uncertain, and so is a variance from few boots. */
		float doubt = (1 + 1.5f / lessons->own) * MAX(9.0f / MAX(lessons->count - 1, 1), 1);
		float variance = shrink(spread->variance, freedom, prior.variance[octave] * length);
		float short_variance = variance;
		bool has_wait = false;

		for (int k = span->first; k < span->last; k++) {
			allowance += bpv_square(allowances[k]);
			has_wait |= waits[k];
		}
		/* A wait may run long, but only the quick boots say how short. */
		if (has_wait)
			short_variance =
				MIN(variance, 1.5f * shrink(spread->short_variance, freedom / 2,
							    prior.short_variance[octave] * length));
		span->longer = sqrtf(doubt * variance + floor_variance(span)) +
			       sqrtf(allowance) / BPV_SPAN_Z;
		span->shorter = sqrtf(doubt * short_variance + floor_variance(span));
		span->level = sqrtf(doubt * shrink(spread->level_variance, freedom,
						   prior.level_variance[octave]) +
				    bpv_square(SPAN_LEVEL_FLOOR));
	}
}
