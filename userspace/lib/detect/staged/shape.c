// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "detect/staged/shape.h"

#include "core/stats.h"
#include "core/vector.h"
#include "detect/staged/anchors.h"
#include "detect/staged/prune.h"

/* The first warp ignores steps this small, so that a blinking lamp averages out. */
#define STIFFNESS 0.025
#define MIN_NOISE 0.001
/* A point's noise is pooled with that of its neighbours within this reach. */
#define NOISE_REACH 8
/* A median of three has less than half of its points' variance. This undoes that. */
#define MEDIAN_LOSS 2.5
/* With no more boots than this, this quantile of a stretch's changes is taken for its noise. */
#define FEW_BOOTS 2
#define ROUGH_SHARE 0.65
/* A strong anchor's step is this large, this many times its noise, and the largest this close. */
#define STRONG_STEP 0.045
#define STRONG_NOISE 4
#define CLOSE_POINTS 8
/* Unless both are this large. */
#define HUGE_STEP 0.1
/* At least this share of a boot is steady, and no steady stage is so many times as noisy. */
#define STEADY_SHARE 0.25
#define STEADY_TIMES 2
/* Pruning changes the mean, which can show more to prune. */
#define PRUNE_ROUNDS 4
/* No operating system runs in this first share of the boot. */
#define SERVICES_FROM_SHARE 0.45

int bpv_shape_services_from(const struct bpv_shape *shape)
{
	return MIN(
		MAX(BPV_SERVICES_FROM_S / shape->resolution_s, SERVICES_FROM_SHARE * shape->count),
		shape->count);
}

float bpv_step_size(const struct bpv_shape *shape, const struct bpv_anchor *anchor)
{
	int before = MIN(anchor->reach, anchor->at),
	    after = MIN(anchor->reach, shape->count - anchor->at);

	return fabs(bpv_mean(shape->mean + anchor->at, after) -
		    bpv_mean(shape->mean + anchor->at - before, before));
}

float bpv_shape_steady_noise(const struct bpv_shape *shape)
{
	return STEADY_TIMES * bpv_quantile(shape->noise, shape->count, STEADY_SHARE);
}

static void rate_anchors(struct bpv_shape *shape)
{
	struct bpv_anchor *anchors = shape->anchors;
	float last = 0;

	anchors[0].strong = true;
	for (int k = 1; k < shape->anchor_count; k++) {
		float step = bpv_step_size(shape, &anchors[k]);

		anchors[k].strong =
			step > MAX(STRONG_STEP, STRONG_NOISE * shape->noise[anchors[k].at]);
		if (k > 1 && anchors[k].at - anchors[k - 1].at < CLOSE_POINTS &&
		    MIN(step, last) < HUGE_STEP)
			anchors[step > last ? k - 1 : k].strong = false;
		last = step;
	}
}

void bpv_shape_prepare(struct bpv_shape *shape)
{
	rate_anchors(shape);
	bpv_warp_free(shape->warp);
	shape->warp = bpv_warp_new(shape->mean, shape->noise, shape->count,
				   shape->anchor_count > 1 ? bpv_shape_last_anchor(shape) + 2 :
							     shape->count);
}

void bpv_shape_init(struct bpv_shape *shape, const struct bpv_curve *curve, int points, float noise)
{
	*shape = (struct bpv_shape){
		.count = points,
		.mean = g_new(float, points),
		.noise = g_new(float, points),
		.anchor_count = 1,
		.anchors = g_new0(struct bpv_anchor, 1),
	};
	shape->anchors[0].reach = 1;
	for (int i = 0; i < points; i++) {
		shape->mean[i] = i < curve->count ? curve->points[i] : NAN;
		shape->noise[i] = MAX(noise, MIN_NOISE);
	}
	bpv_fill_gaps(shape->mean, points);
	bpv_shape_prepare(shape);
}

/* A mean on which one odd boot leaves no mark. */
BPV_VECTORIZED static void average_rows(float *mean, const float *rows, int count, int points)
{
	g_autofree float *storage = g_new0(float, 3 * points);
	float *sum = storage, *low = sum + points, *high = low + points;

	memcpy(low, rows, points * sizeof(float));
	memcpy(high, rows, points * sizeof(float));
	for (const float *row = rows; row < rows + count * points; row += points) {
		for (int i = 0; i < points; i++) {
			sum[i] += row[i];
			low[i] = MIN(low[i], row[i]);
			high[i] = MAX(high[i], row[i]);
		}
	}
	for (int i = 0; i < points; i++)
		mean[i] = count > 2 ? (sum[i] - low[i] - high[i]) / (count - 2) : sum[i] / count;
}

/* Noise that lasts over several points counts at its size over those points. */
BPV_VECTORIZED static void measure_noise(struct bpv_shape *shape, const float *rows, int count)
{
	int points = shape->count;
	g_autofree float *variance = g_new0(float, points);
	const float *mean = shape->mean;
	float usual;

	for (const float *row = rows; row < rows + count * points; row += points) {
		for (int i = 1; i + 1 < points; i++) {
			/* The median of three passes over a step that is a point early. */
			float middle =
				bpv_median_of_three(row[i - 1] - mean[i - 1], row[i] - mean[i],
						    row[i + 1] - mean[i + 1]);

			variance[i] += middle * middle;
		}
	}
	bpv_smooth(variance, points, NOISE_REACH);
	usual = bpv_median(variance, points);
	for (int i = 0; i < points; i++)
		shape->noise[i] =
			MAX(sqrtf(MEDIAN_LOSS * MAX(variance[i], usual) / (count - 1)), MIN_NOISE);
}

/* Few boots cannot show that busy stages differ each time, so roughness counts as noise. */
static void presume_noise(struct bpv_shape *shape, const struct bpv_curve *curve)
{
	for (int from = 0; from < shape->count; from += NOISE_REACH) {
		int first = CLAMP(from - NOISE_REACH, 0, curve->count);
		struct bpv_curve part = { .points = curve->points + first,
					  .count = MIN(3 * NOISE_REACH, curve->count - first) };
		float roughness = bpv_curve_roughness(&part, ROUGH_SHARE);

		for (int i = from; i < MIN(from + NOISE_REACH, shape->count); i++)
			shape->noise[i] = MAX(shape->noise[i], roughness);
	}
}

/* Moves the shape to the middle of the @matches, and leaves them in @rows. */
static void recentre(struct bpv_shape *shape, const struct bpv_match *matches, int count,
		     float *rows)
{
	int points = shape->count;
	float gain = 0, offset = 0;

	for (int b = 0; b < count; b++) {
		gain += matches[b].gain / count;
		offset += matches[b].offset / count;
	}
	for (int b = 0; b < count; b++) {
		float *row = rows + b * points;

		bpv_match_row(&matches[b], shape, row);
		for (int i = 0; i < points; i++)
			row[i] = gain * (isnan(row[i]) ? shape->mean[i] : row[i]) + offset;
	}
	average_rows(shape->mean, rows, count, points);
	if (count > 1)
		measure_noise(shape, rows, count);
}

static void clear_matches(struct bpv_match *matches, int count)
{
	for (int b = 0; b < count; b++)
		bpv_match_clear(&matches[b]);
}

void bpv_shape_learn(struct bpv_shape *shape, const struct bpv_curve *const *curves, int count,
		     int points, double resolution_s)
{
	g_autofree struct bpv_match *matches = g_new(struct bpv_match, count);
	g_autofree float *rows = g_new0(float, count *points);
	float noise = bpv_curve_noise(curves[0]);

	bpv_shape_init(shape, curves[0], points, hypotf(G_SQRT2 * noise, STIFFNESS));
	shape->resolution_s = resolution_s;
	for (int round = 0; round < 2; round++) {
		for (int b = 0; b < count; b++)
			bpv_match_freely(&matches[b], shape, curves[b]);
		for (int i = 0; i < points; i++)
			shape->noise[i] = MAX(noise, MIN_NOISE);
		recentre(shape, matches, count, rows);
		clear_matches(matches, count);
		bpv_shape_prepare(shape);
	}
	if (count <= FEW_BOOTS)
		presume_noise(shape, curves[0]);
	bpv_anchors_find(shape, rows, count);
	bpv_shape_prepare(shape);

	/* A free warp fits the noise too. The mean and noise that stay come from even stages. */
	for (int round = 0; round <= PRUNE_ROUNDS; round++) {
		bool pruned;

		for (int b = 0; b < count; b++)
			bpv_match_stages(&matches[b], shape, curves[b]);
		pruned = round < PRUNE_ROUNDS && bpv_prune_anchors(shape, matches, count);
		/* The first pruning is so heavy that its matches are of no use. */
		if (round || !pruned)
			recentre(shape, matches, count, rows);
		if (count <= FEW_BOOTS)
			presume_noise(shape, curves[0]);
		clear_matches(matches, count);
		bpv_shape_prepare(shape);
		if (round && !pruned)
			break;
	}
}

void bpv_shape_clear(struct bpv_shape *shape)
{
	g_free(shape->mean);
	g_free(shape->noise);
	g_free(shape->anchors);
	bpv_warp_free(shape->warp);
	*shape = (struct bpv_shape){ 0 };
}
