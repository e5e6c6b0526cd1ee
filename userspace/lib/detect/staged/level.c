// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "detect/staged/level.h"

#include "core/stats.h"

/* A limit is at least this many times the usual peak at its scale. */
#define LEVEL_Z 4.5
/* And this many times the worst that ten good boots showed within NEAR points. */
#define WORST_TIMES 2.2
#define NEAR 12
/* After the last anchor the device may be idling, and an idle burst can come anywhere. */
#define IDLE_TIMES 1.5
/* A tail shorter than this share of the boot is too short to rule out such a burst as this. */
#define SHORT_TAIL 0.3
#define BURST_LEVEL 0.6
#define BURST_SHARE 0.008
/* Temperature and ageing move a stage's level by less than this, and a short one's by more. */
#define LEVEL_FLOOR 0.025
#define SHORT_FLOOR 0.07
/* A step may lie this many points from where the anchors put it. */
#define SLIP 0.7
/* Plus this many deviations of its stage's length, up to this share of its way from an anchor. */
#define SLIP_Z 1.5
#define SLIP_SHARE 0.3
/* Or, after the last anchor, this share of its way from that. */
#define TAIL_SLIP 0.03
/* Where fewer boots than this were seen, the limit is at least this many times the noise. */
#define PROVEN_BOOTS 3
#define UNPROVEN_Z 3
/* A lone boot's bursts count as such noise, and average out in cells longer than this. */
#define LONE_BURST_POINTS 16.0f

/* A year's drift in a sensor's gain and offset, which training boots do not show. */
#define GAIN_DRIFT 0.05
#define OFFSET_DRIFT 0.025
/* A warm boot has no off level to take this much of a sensor's own offset out. */
#define SENSOR_OFFSET 0.04
/* On top of drift: this many deviations between boots, which are at least the floor. */
#define GAIN_Z 4
#define GAIN_FLOOR 0.005

#define MAX_LEVEL_FINDINGS 3

/* The fewer the boots, the further the next one may lie beyond their worst. */
static float worst_times(int boots)
{
	return 1 + (WORST_TIMES - 1) * powf(10.0f / MAX(boots, 1), boots < 10 ? 0.7f : 0.35f);
}

struct cell_summary {
	float *worst, *power, *boots;
};

static void summarize(const struct cell_summary *summary, int cells,
		      const struct bpv_lessons *lessons)
{
	for (int b = 0; b < lessons->count; b++) {
		const float *peaks = lessons->boots[b]->peaks;

		for (int cell = 0; cell < cells; cell++) {
			float peak = isnan(peaks[cell]) ? 0 : peaks[cell];

			summary->worst[cell] = MAX(summary->worst[cell], peak);
			summary->power[cell] += peak * peak;
			summary->boots[cell] += !isnan(peaks[cell]);
		}
	}
	for (int cell = 0; cell < cells; cell++)
		summary->power[cell] /= summary->boots[cell];
}

static float largest(const float *values, int from, int to)
{
	float most = 0;

	for (int i = from; i < to; i++)
		most = MAX(most, values[i]);
	return most;
}

/* The part of the limit that owes nothing to the training boots' spread. */
static float cell_floor(const struct bpv_shape *shape, int size, int cell, float slip)
{
	int from = MAX(cell * size - size / 2, 0),
	    to = MIN(cell * size + 3 * size / 2, shape->count);
	float low = shape->mean[from], high = low, sum = 0;

	for (int i = from; i < to; i++) {
		low = MIN(low, shape->mean[i]);
		high = MAX(high, shape->mean[i]);
		sum += shape->mean[i];
	}
	return sqrtf(bpv_square((1 + fabsf(sum) / (to - from)) / 2 *
				(LEVEL_FLOOR + SHORT_FLOOR / size)) +
		     bpv_square(MIN(slip / size, 1) * (high - low)));
}

static float idle_limit(const struct bpv_shape *shape, float worst, int size)
{
	bool unproven = shape->count - bpv_shape_last_anchor(shape) < SHORT_TAIL * shape->count;
	float burst = BURST_LEVEL * MIN(BURST_SHARE * shape->count / size, 1);

	if (shape->unordered) {
		int from = bpv_shape_last_anchor(shape), count = shape->count - from;
		float range = bpv_quantile(shape->mean + from, count, 1) -
			      bpv_quantile(shape->mean + from, count, 0);

		/* Any service may be at any place. Their tally tests them. */
		burst = MAX(burst, range * MIN((float)count / size, 1));
	}
	return MAX(IDLE_TIMES * worst,
		   shape->unordered || unproven || worst > 4 * LEVEL_FLOOR ? burst : 0);
}

/* A burst that one boot showed within a stage can come anywhere in that stage. */
static void pool_within_stages(float *pooled, const float *worst, const struct bpv_shape *shape,
			       int scale)
{
	int size = bpv_scale_points(scale), margin = size / 2 + 2;

	for (int k = 0; k < shape->anchor_count; k++) {
		bool last = k + 1 == shape->anchor_count;
		int from = shape->anchors[k].at,
		    to = last ? shape->count : shape->anchors[k + 1].at;
		int end = last ? (to - 1) / size + 1 : (to - margin) / size;
		float most = largest(worst, MIN((from + margin) / size + 1, end - last), end);

		for (int cell = from / size; cell <= (to - 1) / size; cell++)
			pooled[cell] =
				MAX(pooled[cell], last ? idle_limit(shape, most, size) : most);
	}
}

/* One boot's bursts leave no residual in itself, but the next boot has them elsewhere. */
static void presume_bursts(float *worst, const struct bpv_shape *shape, int scale)
{
	int size = bpv_scale_points(scale);
	float steady = bpv_shape_steady_noise(shape);

	for (int cell = 0; cell < bpv_scale_cells(shape->count, scale); cell++) {
		float noise = shape->noise[MIN(cell * size + size / 2, shape->count - 1)];
		float power = MAX(bpv_square(noise) - bpv_square(steady), 0);

		worst[cell] = MAX(worst[cell],
				  UNPROVEN_Z * sqrtf(power * MIN(LONE_BURST_POINTS / size, 1)));
	}
}

static void learn_scale(float *limits, const struct bpv_shape *shape, int scale,
			const struct cell_summary *summary, const struct bpv_lessons *lessons,
			const float *slips)
{
	int size = bpv_scale_points(scale), cells = bpv_scale_cells(shape->count, scale);
	int near = NEAR / size + (size <= 4 * NEAR), boots = lessons->count;
	g_autofree float *pooled = g_new0(float, cells);
	float usual = LEVEL_Z * sqrt(fmax(bpv_median(summary->power, cells), 0));
	float times = worst_times(boots);

	for (int cell = 0; cell < cells; cell++)
		summary->worst[cell] *=
			summary->boots[cell] < boots ? worst_times(summary->boots[cell]) : times;
	if (lessons->lone)
		presume_bursts(summary->worst, shape, scale);
	pool_within_stages(pooled, summary->worst, shape, scale);
	for (int cell = 0; cell < cells; cell++) {
		float worst =
			largest(summary->worst, MAX(cell - near, 0), MIN(cell + near + 1, cells));

		int middle = MIN(cell * size + size / 2, shape->count - 1);

		worst = MAX(worst, pooled[cell]);
		if (summary->boots[cell] < PROVEN_BOOTS)
			worst = MAX(worst, UNPROVEN_Z * shape->noise[middle]);
		limits[cell] = sqrtf(bpv_square(MAX(usual, worst)) +
				     bpv_square(cell_floor(shape, size, cell, slips[middle])));
	}
}

static void learn_gain(struct bpv_level_limits *limits, const struct bpv_lessons *lessons)
{
	float gains = 0, offsets = 0, widen = worst_times(lessons->own + 2) / WORST_TIMES;

	for (int b = 0; b < lessons->own; b++) {
		const struct bpv_evidence *boot = lessons->boots[b];

		gains += bpv_square(boot->gain + boot->offset - 1) / MAX(lessons->own - 1, 1);
		offsets += bpv_square(boot->offset) / MAX(lessons->own - 1, 1);
	}
	widen = GAIN_Z * MAX(widen, 1);
	limits->gain = GAIN_DRIFT + widen * sqrtf(gains + bpv_square(GAIN_FLOOR));
	limits->offset = OFFSET_DRIFT + 1.5f * widen * sqrtf(offsets + bpv_square(GAIN_FLOOR));
}

/* How far a step may lie from where the anchors put it: more where their stage's length varies. */
static float *find_slips(const struct bpv_shape *shape, const struct bpv_timing *timing)
{
	float *slips = g_new0(float, shape->count);

	for (int k = 0; k < shape->anchor_count; k++) {
		bool last = k + 1 == shape->anchor_count;
		int from = shape->anchors[k].at,
		    to = last ? shape->count : shape->anchors[k + 1].at;

		for (int i = from; i < to; i++)
			slips[i] = SLIP + (last ? TAIL_SLIP * (i - from) :
						  MIN(SLIP_Z * timing->spans[k].plain,
						      SLIP_SHARE * MIN(i - from, to - i)));
	}
	return slips;
}

void bpv_level_learn(struct bpv_level_limits *limits, const struct bpv_shape *shape,
		     const struct bpv_lessons *lessons, const struct bpv_timing *timing)
{
	g_autofree float *slips = find_slips(shape, timing);
	int cells = bpv_first_cell(shape->count, BPV_SCALES);
	g_autofree float *storage = g_new0(float, 3 * cells);
	struct cell_summary all = { storage, storage + cells, storage + 2 * cells };

	summarize(&all, cells, lessons);
	limits->cells = g_new(float, cells);
	for (int scale = 0; scale < BPV_SCALES; scale++) {
		int first = bpv_first_cell(shape->count, scale);
		struct cell_summary part = { all.worst + first, all.power + first,
					     all.boots + first };

		learn_scale(limits->cells + first, shape, scale, &part, lessons, slips);
	}
	for (int cell = 0; cell < cells; cell++)
		limits->cells[cell] *= bpv_lessons_margin(lessons);
	learn_gain(limits, lessons);
}

float bpv_level_score(const struct bpv_level_limits *limits, const struct bpv_shape *shape,
		      const struct bpv_evidence *evidence)
{
	int cells = bpv_first_cell(shape->count, BPV_SCALES);
	float score = 0;

	for (int cell = 0; cell < cells; cell++) {
		float ratio = evidence->peaks[cell] / limits->cells[cell];

		score = ratio > score ? ratio : score;
	}
	return score;
}

float bpv_gain_score(const struct bpv_level_limits *limits, const struct bpv_evidence *evidence)
{
	float unknown = evidence->warm ? SENSOR_OFFSET : 0;

	return fmaxf(fabsf(evidence->gain + evidence->offset - 1) / (limits->gain + unknown),
		     fabsf(evidence->offset) / (limits->offset + unknown));
}

void bpv_gain_explain(const struct bpv_level_limits *limits, const struct bpv_evidence *evidence,
		      const struct bpv_findings *findings)
{
	float score = bpv_gain_score(limits, evidence),
	      change = evidence->gain + evidence->offset - 1;
	double end_s = evidence->seen * findings->resolution_s;

	if (score <= findings->bar)
		return;
	if (fabsf(evidence->offset) > fabsf(change) / 2)
		bpv_verdict_add(findings->verdict, "offset", 0, end_s, score,
				"every level is %s by %.0f%% of the usual draw",
				evidence->offset > 0 ? "raised" : "lowered",
				100 * fabsf(evidence->offset));
	else
		bpv_verdict_add(findings->verdict, "gain", 0, end_s, score,
				"every level is %.0f%% %s", 100 * fabsf(change),
				change > 0 ? "higher" : "lower");
}

struct stretch {
	int from, to;
	float score;
};

static struct stretch worst_window(const struct bpv_level_limits *limits,
				   const struct bpv_shape *shape, const struct bpv_match *match,
				   const float *sums)
{
	struct stretch worst = { 0 };

	for (int scale = 0; scale < BPV_SCALES; scale++) {
		const float *cells = limits->cells + bpv_first_cell(shape->count, scale);
		int size = bpv_scale_points(scale);

		for (int j = 0; j < match->count; j += bpv_scale_stride(scale)) {
			struct bpv_interval window = bpv_interval_around(match, j, size);
			float score = fabsf(sums[window.to] - sums[window.from]) / size /
				      cells[match->path[j] / size];

			if (score > worst.score)
				worst = (struct stretch){ window.from, window.to, score };
		}
	}
	return worst;
}

/* Moves each end to where the residual best looks like one level against none. */
static void fit_stretch(struct stretch *stretch, const float *sums, int count)
{
	float half = (sums[stretch->to] - sums[stretch->from]) / (stretch->to - stretch->from) / 2;
	int middle = (stretch->from + stretch->to) / 2;

	for (int j = middle + 1; j <= count; j++) {
		if ((sums[j] - sums[stretch->to]) / half > j - stretch->to)
			stretch->to = j;
	}
	for (int j = stretch->to - 1; j >= 0; j--) {
		if ((sums[stretch->from] - sums[j]) / half > stretch->from - j)
			stretch->from = j;
	}
}

void bpv_level_explain(const struct bpv_level_limits *limits, const struct bpv_shape *shape,
		       const struct bpv_match *match, const struct bpv_findings *findings)
{
	g_autofree float *sums = g_new(float, match->count + 1);

	bpv_cumulate_steady(match->residual, match->count, sums);
	for (int found = 0; found < MAX_LEVEL_FINDINGS; found++) {
		struct stretch stretch = worst_window(limits, shape, match, sums);
		float extra, usual = 0;

		if (stretch.score <= findings->bar)
			return;
		fit_stretch(&stretch, sums, match->count);
		extra = sums[stretch.to] - sums[stretch.from];
		for (int j = stretch.from; j < stretch.to; j++)
			usual += MAX(shape->mean[match->path[j]], BPV_LEAST_LEVEL);
		bpv_verdict_add(findings->verdict, "level", stretch.from * findings->resolution_s,
				stretch.to * findings->resolution_s, stretch.score,
				"draws %.0f%% %s", MAX(100 * fabsf(extra) / usual, 1),
				extra > 0 ? "more" : "less");
		/* Take it out, so that the next finding is another. */
		for (int j = stretch.from + 1; j <= match->count; j++)
			sums[j] = j <= stretch.to ? sums[stretch.from] : sums[j] - extra;
	}
}
