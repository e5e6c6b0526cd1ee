// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "stages/landmark.h"

#include "core/stats.h"
#include "core/vector.h"

#define MAX_LAGS (2 * BPV_WIDE_STRIDE * BPV_MAX_PER_BLOCK + 3)

void bpv_context(const struct bpv_scale *scale, int stride, const float *tile, float *context)
{
	int width = stride * scale->per_block;
	float before = bpv_sum(tile, width);

	for (int i = 0; i <= 2 * bpv_reach(scale); i++) {
		float after = bpv_sum(tile + (i + 1) * width, width);

		context[i] = (before + after) / (2 * width);
		before = after;
	}
}

BPV_VECTORIZED
static void slide(const float *context, int width, const float *values, int stride, int count,
		  float level, float *restrict mismatches)
{
	float sums[2 * BPV_MAX_BLOCKS], share = 1.0f / width;

	for (int j = 0; j < count; j++)
		sums[j] = mismatches[j] = 0;
	for (int i = 0; i < width; i++, values += stride) {
		for (int j = 0; j < count; j++) {
			float difference = values[j] - context[i];

			sums[j] += difference;
			mismatches[j] += difference * difference;
		}
	}
	for (int j = 0; j < count; j++) {
		float mean = sums[j] * share, beyond = fabsf(mean) - level;

		mismatches[j] = mismatches[j] * share - mean * mean +
				bpv_square((beyond + fabsf(beyond)) / 2);
	}
}

float bpv_mismatch(const struct bpv_scale *scale, const struct bpv_landmark *landmark,
		   const float *context, float level)
{
	float mismatch;

	slide(landmark->context, 2 * bpv_reach(scale) + 1, context, 1, 1, level, &mismatch);
	return mismatch;
}

float bpv_contrast(const struct bpv_scale *scale, const struct bpv_landmark *landmark)
{
	static const float flat[BPV_MAX_CONTEXT];

	return bpv_mismatch(scale, landmark, flat, FLT_MAX / 2);
}

void bpv_means_init(struct bpv_means *means, const struct bpv_trace *trace, float gain,
		    float offset)
{
	means->count = trace->blocks;
	for (int j = 1; j < trace->blocks; j++)
		means->narrow[j] = ((trace->means[j - 1] + trace->means[j]) / 2 - offset) / gain;
	for (int j = BPV_WIDE_STRIDE; j + BPV_WIDE_STRIDE <= trace->blocks; j++) {
		means->wide[j] = 0;
		for (int i = 1 - BPV_WIDE_STRIDE; i < BPV_WIDE_STRIDE; i += 2)
			means->wide[j] += means->narrow[j + i] / BPV_WIDE_STRIDE;
	}
}

int bpv_mismatches(const struct bpv_scale *scale, const struct bpv_landmark *landmark,
		   const struct bpv_means *means, int middle, int range, float level, int *first,
		   float *mismatches)
{
	int stride = landmark->stride, half = bpv_tile_blocks(scale, stride), count;
	const float *values = stride == 1 ? means->narrow : means->wide;

	*first = MAX(middle - range, half);
	count = MIN(middle + range, means->count - half) - *first + 1;
	if (count < 1)
		return 0;
	slide(landmark->context, 2 * bpv_reach(scale) + 1, values + *first - half + stride, stride,
	      count, level, mismatches);
	return count;
}

/* Fills @costs with the squared distance of @tile, less its mean, at each of @lags. */
BPV_VECTORIZED
static void tile_costs(const float *tile, int width, const float *points, int lags, float gain,
		       float *restrict costs)
{
	float mean = bpv_sum(tile, width) / width, level = points[0];
	double sum = 0, squares = 0;
	float energy = 0;

	for (int lag = 0; lag < lags; lag++)
		costs[lag] = 0;
	for (int i = 0; i < width; i++) {
		float weight = -2 * gain * (tile[i] - mean);

		energy += weight * weight / 4;
		for (int lag = 0; lag < lags; lag++)
			costs[lag] += weight * (points[i + lag] - level);
	}
	for (int i = 0; i < width + lags - 1; i++) {
		int lag = i - width + 1;

		sum += points[i] - level;
		squares += bpv_square(points[i] - level);
		if (lag < 0)
			continue;
		costs[lag] += energy + squares - sum * sum / width;
		sum -= points[lag] - level;
		squares -= bpv_square(points[lag] - level);
	}
}

float bpv_landmark_refine(const struct bpv_scale *scale, const struct bpv_landmark *landmark,
			  const struct bpv_trace *trace, int block, float gain, float *error)
{
	int half = bpv_half_tile(scale, landmark), best = 0;
	int middle = block * scale->per_block, range = landmark->stride * scale->per_block + 1;
	int first = MAX(middle - range, half);
	int lags = MIN(middle + range, trace->count - half) - first + 1;
	float costs[MAX_LAGS], curvature;

	if (lags < 1)
		return NAN;
	tile_costs(landmark->tile, 2 * half, trace->points + first - half, lags, gain, costs);
	if (isnan(costs[lags - 1]))
		return NAN;
	for (int lag = 1; lag < lags; lag++)
		best = costs[lag] < costs[best] ? lag : best;
	/* A likelihood interval: the residual at the best place stands for the noise. */
	*error = 0;
	for (int lag = 0; lag < lags; lag++) {
		if (costs[lag] <= costs[best] * (1 + bpv_tuning.timing_confidence / (2 * half)))
			*error = MAX(*error, abs(lag - best));
	}
	if (!best || best == lags - 1)
		return first + best;
	/* The vertex of the parabola through the three lowest costs. */
	curvature = costs[best - 1] - 2 * costs[best] + costs[best + 1];
	return first + best + (costs[best - 1] - costs[best + 1]) / (2 * curvature + FLT_MIN);
}
