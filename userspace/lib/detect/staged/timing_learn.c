// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Learns how much each span's length varies, from few boots. */
#include "core/stats.h"
#include "detect/staged/timing.h"

/* Weak anchors are vague, so spans reach over several. */
static const int leaps[] = { 1, 2, 3, 4, 6, 9, 13, 20 };

/* No length is known better than this, in points, nor than this share of itself. */
#define TIME_FLOOR 0.4
#define LENGTH_FLOOR 0.004
/* Noise within this reach, as a share of a step, blurs its time this many times, up to a limit. */
#define VAGUE_REACH 24
#define VAGUE_TIMES 5.0
#define VAGUE_POINTS 1.5
/* Spans of a similar length count as this many more boots. */
#define PRIOR_BOOTS 4
#define OCTAVES 16
/* No span's mean level is known better than this. */
#define SPAN_LEVEL_FLOOR 0.0025

/*
 * The allowances below are those of a span that counts in full in the joint test, at BPV_SPAN_Z.
 * A lone delay fails only at BPV_LONG_Z, so it may run over by BPV_LONG_Z / BPV_SPAN_Z times these.
 */

/* A stage is a wait, as for a link or a lease, if a boot was off by this many deviations. */
#define WAIT_Z 4
/* It may then run over by this many times as much, and at least by this share of the boot. */
#define WAIT_TIMES 4
#define WAIT_SHARE 0.06
/* Or fall short by this many times as much, as when it ends a poll earlier. */
#define SHORT_WAIT 1.2
/* A quiet stage after this time and share of the boot may be a wait that training did not show. */
#define WAITS_FROM_S 5
#define WAITS_FROM_SHARE 0.27
/* It may run over by this share of the boot, or fall short by this share of itself. */
#define UNSEEN_WAIT_SHARE 0.045
#define UNSEEN_SHORT 0.1
/* A stage rests if this share of it is flat, to within this and the noise, and below this level. */
#define REST_MOST 0.7
#define REST_FLAT 0.008
#define REST_LEVEL 0.9
/* It may end a poll earlier, which is up to this share of itself. */
#define POLL_SHORT 0.4
/* Neither takes more than this share of the boot. */
#define UNSEEN_SHORT_SHARE 0.03
/* These shares shrink beyond this many boots. */
#define UNSEEN_BOOTS 20
/* Quiet is flat to within this level, plus this much of the noise. */
#define QUIET_STEP 0.015
#define QUIET_NOISE 0.7
/* And so for this share of the stage, but for at least and at most this many points. */
#define QUIET_SHARE 0.1
#define QUIET_POINTS 3
#define QUIET_ENOUGH 6
/* An idle burst can hide the last step. */
#define LAST_STEP_SHARE 0.015

/* What the boots showed of one span. */
struct spread {
	float variance, short_variance, level_variance;
	float overrun; /* of the slowest boot, over a quick one */
	float underrun; /* of the quickest, below the usual */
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
		spread.underrun = MAX(spread.underrun, -off);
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

/* A step beside random bursts may be timed by one of them. Returns that variance for each anchor. */
static float *find_vagueness(const struct bpv_shape *shape)
{
	float *variances = g_new0(float, shape->anchor_count);
	float steady = bpv_shape_steady_noise(shape);

	for (int k = 1; k < shape->anchor_count; k++) {
		const struct bpv_anchor *anchor = &shape->anchors[k];
		int from = MAX(anchor->at - VAGUE_REACH, 0),
		    to = MIN(anchor->at + VAGUE_REACH, shape->count);
		float bursts = bpv_mean(shape->noise + from, to - from) - steady;

		variances[k] = bpv_square(CLAMP(VAGUE_TIMES * bursts / bpv_step_size(shape, anchor),
						0, VAGUE_POINTS));
	}
	return variances;
}

/* The longest run between @from and @to in which the shape is flat. */
static int quiet_points(const struct bpv_shape *shape, int from, int to)
{
	int longest = 0;

	for (int first = from, i = from; i < to; i++) {
		float tolerance = QUIET_STEP + QUIET_NOISE * shape->noise[i];

		for (int j = i - 1; j >= first; j--) {
			if (fabsf(shape->mean[j] - shape->mean[i]) > tolerance)
				first = j + 1;
		}
		first = MAX(first, i - QUIET_ENOUGH);
		longest = MAX(longest, i + 1 - first);
	}
	return longest;
}

/* How many points between @from and @to rest at one low level, if most of them do. */
static int resting_points(const struct bpv_shape *shape, int from, int to)
{
	float level = bpv_median(shape->mean + from, to - from);
	int count = 0;

	for (int i = from; level < REST_LEVEL && i < to; i++)
		count += fabsf(shape->mean[i] - level) < REST_FLAT + QUIET_NOISE * shape->noise[i];
	return count > REST_MOST * (to - from) ? count : 0;
}

/* How much longer and shorter than its spread suggests a stage may be. */
struct allowance {
	float longer, shorter;
	bool wait; /* training showed that it is one */
};

static struct allowance allow_for_wait(const struct bpv_span *stage, const struct bpv_shape *shape,
				       const struct spread *spread, const struct prior *prior,
				       const struct bpv_lessons *lessons)
{
	int from = shape->anchors[stage->first].at, to = shape->anchors[stage->last].at;
	float usual =
		sqrtf(prior->variance[octave_of(stage)] * stage->usual + floor_variance(stage));
	bool late = to * shape->resolution_s > WAITS_FROM_S && to > WAITS_FROM_SHARE * shape->count;
	struct allowance allowance = { .wait = MAX(spread->overrun, spread->underrun) >
					       WAIT_Z * usual };
	/* The more boots there are, the less they can have missed. */
	float unseen = MIN((float)UNSEEN_BOOTS / lessons->own, 1) * shape->count, early = 0;

	if (allowance.wait) {
		allowance.longer =
			MAX(WAIT_TIMES * spread->overrun, late * WAIT_SHARE * shape->count);
		allowance.shorter = SHORT_WAIT * MAX(spread->overrun, spread->underrun);
	}
	if (late && quiet_points(shape, from, to) >=
			    MAX(QUIET_POINTS, MIN(QUIET_SHARE * (to - from), QUIET_ENOUGH))) {
		allowance.longer = MAX(allowance.longer, UNSEEN_WAIT_SHARE * unseen);
		early = UNSEEN_SHORT * stage->usual;
	}
	if (late)
		early = MAX(early, POLL_SHORT * resting_points(shape, from, to));
	allowance.shorter = MAX(allowance.shorter, MIN(early, UNSEEN_SHORT_SHARE * unseen));
	/* A training boot that is only slower, late and at one level, most likely shows a wait. */
	if (late && lessons->doubtful)
		allowance.longer = MAX(allowance.longer, WAIT_SHARE * shape->count);
	if (stage->last + 1 == shape->anchor_count)
		allowance.longer = MAX(allowance.longer, LAST_STEP_SHARE * shape->count);
	allowance.shorter = MIN(allowance.shorter, MAX(stage->usual, 0));
	return allowance;
}

void bpv_timing_learn(struct bpv_timing *timing, const struct bpv_shape *shape,
		      const struct bpv_lessons *lessons)
{
	g_autofree float *scratch = g_new(float, lessons->count);
	g_autofree struct allowance *allowances = g_new0(struct allowance, shape->anchor_count);
	g_autofree struct spread *spreads = NULL;
	g_autofree float *vagueness = find_vagueness(shape);
	float margin = bpv_lessons_margin(lessons);
	struct prior prior;

	bpv_timing_init(timing, shape->anchor_count);
	spreads = g_new0(struct spread, timing->count);
	for (int s = 0; s < timing->count; s++)
		spreads[s] = measure_span(&timing->spans[s], shape, lessons, scratch);
	learn_prior(&prior, timing, spreads);
	for (int k = 0; k + 1 < shape->anchor_count; k++) {
		allowances[k] =
			allow_for_wait(&timing->spans[k], shape, &spreads[k], &prior, lessons);
	}

	for (int s = 0; s < timing->count; s++) {
		struct bpv_span *span = &timing->spans[s];
		const struct spread *spread = &spreads[s];
		int octave = octave_of(span), freedom = spread->freedom;
		float length = MAX(span->usual, 1), longer = 0, shorter = 0;
		/* The usual length is itself uncertain, and so is a variance from few boots. */
		float doubt = (1 + 1.5f / lessons->own) * MAX(9.0f / MAX(lessons->count - 1, 1), 1);
		float variance = shrink(spread->variance, freedom, prior.variance[octave] * length);
		float short_variance = variance;
		float least = floor_variance(span) + vagueness[span->first] + vagueness[span->last];
		bool has_wait = false;

		for (int k = span->first; k < span->last; k++) {
			longer += bpv_square(allowances[k].longer);
			shorter += bpv_square(allowances[k].shorter);
			has_wait |= allowances[k].wait;
		}
		/* A wait may run long, but only the quick boots say how short. */
		if (has_wait)
			short_variance =
				MIN(variance, 1.5f * shrink(spread->short_variance, freedom / 2,
							    prior.short_variance[octave] * length));
		span->plain = sqrtf(doubt * variance + least);
		span->longer = span->plain + sqrtf(longer) / BPV_SPAN_Z;
		span->shorter =
			sqrtf(doubt * short_variance + least + shorter / bpv_square(BPV_SPAN_Z));
		span->plain *= margin;
		span->longer *= margin;
		span->shorter *= margin;
		span->level = sqrtf(doubt * shrink(spread->level_variance, freedom,
						   prior.level_variance[octave]) +
				    bpv_square(SPAN_LEVEL_FLOOR));
	}
}
