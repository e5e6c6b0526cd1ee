// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "detect/staged/fit.h"

#include "core/stats.h"

/* Gain is fitted to means of this many points, or of fewer in a short shape. */
#define FIT_BLOCK 8
#define FIT_ROUNDS 4
/* A block this far off, besides its noise, has little say in the fit: it may be the change. */
#define FIT_TOLERANCE 0.012
/* Holds the offset near zero where all levels are alike and it cannot be told from gain. */
#define OFFSET_PRIOR 0.004
#define MIN_GAIN 0.25
#define MAX_GAIN 4
/* The first guess at the gain comes from this share of the boot, before jitter has added up. */
#define GUESS_SHARE 0.2

static int fit_block(const struct bpv_shape *shape)
{
	return CLAMP(shape->count / 64, 1, FIT_BLOCK);
}

float bpv_guess_gain(const struct bpv_shape *shape, const struct bpv_curve *curve)
{
	int block = fit_block(shape), blocks = MIN(curve->count, shape->count) / block, found = 0;
	int wanted = MAX(GUESS_SHARE * shape->count / block, 3);
	g_autofree float *ratios = g_new(float, wanted);

	for (int b = 0; b < blocks && found < wanted; b++) {
		float seen = 0, expected = 0;

		for (int i = b * block; i < (b + 1) * block; i++) {
			seen += curve->points[i];
			expected += shape->mean[i];
		}
		if (isfinite(seen / expected))
			ratios[found++] = seen / expected;
	}
	return found > 2 ? CLAMP(bpv_median(ratios, found), MIN_GAIN, MAX_GAIN) : 1;
}

struct block {
	float seen, expected, variance;
};

/* One round of reweighted least squares. */
static void refit(struct bpv_match *match, const struct block *blocks, int count)
{
	double sum = 0, x = 0, y = 0, xx = 0, xy = 0, ridge, determinant;

	for (int b = 0; b < count; b++) {
		const struct block *block = &blocks[b];
		float miss = (block->seen - match->offset) / match->gain - block->expected;
		float weight = block->variance / bpv_square(block->variance + miss * miss);

		sum += weight;
		x += weight * block->expected;
		y += weight * block->seen;
		xx += weight * block->expected * block->expected;
		xy += weight * block->expected * block->seen;
	}
	ridge = sum * (1 + OFFSET_PRIOR);
	determinant = xx * ridge - x * x;
	if (!(determinant > 0))
		return;
	match->gain = CLAMP((xy * ridge - x * y) / determinant, MIN_GAIN, MAX_GAIN);
	match->offset = (y - match->gain * x) / ridge;
}

void bpv_fit_gain(struct bpv_match *match, const struct bpv_shape *shape,
		  const struct bpv_curve *curve)
{
	int size = fit_block(shape), count = 0;
	g_autofree struct block *blocks = g_new(struct block, match->count / size + 1);

	for (int first = 0; first + size <= match->count; first += size) {
		float low = INFINITY, high = -INFINITY;
		struct block block = { 0 };

		for (int j = first; j < first + size; j++) {
			float expected = shape->mean[match->path[j]];

			block.seen += curve->points[j];
			block.expected += expected;
			low = MIN(low, expected);
			high = MAX(high, expected);
		}
		block.seen /= size;
		block.expected /= size;
		block.variance = bpv_square(FIT_TOLERANCE) + bpv_square((high - low) / size) +
				 4 * bpv_square(shape->noise[match->path[first + size / 2]]) / size;
		if (!isnan(block.seen))
			blocks[count++] = block;
	}
	for (int round = 0; round < FIT_ROUNDS; round++)
		refit(match, blocks, count);
}
