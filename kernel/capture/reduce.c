// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "reduce.h"

#define WEIGHT_BITS 10
/* A mean takes two periods, and the offset of mains the last three means. */
#define MEAN_PERIODS 2
#define MAINS_PERIODS 4

void bpv_reducer_restart(struct bpv_reducer *reducer, uint32_t phase)
{
	*reducer = (struct bpv_reducer){
		.step = reducer->step,
		.mains = reducer->mains,
		.clip_low = reducer->clip_low,
		.clip_high = reducer->clip_high,
		.phase = phase,
		.partial = phase >= reducer->step,
	};
}

static BPV_VECTORIZED void add_samples(struct bpv_reducer *reducer, const int32_t *samples,
				       uint32_t count)
{
	int32_t sum = 0, least = INT32_MAX, most = -INT32_MAX;
	int64_t squares = 0, rising_sum = 0, rising_squares = 0;
	uint32_t phase = reducer->phase, weights = 0;

	for (uint32_t i = 0; i < count; i++, phase += reducer->step) {
		int32_t sample = samples[i], weight = phase >> (32 - WEIGHT_BITS);

		least = sample < least ? sample : least;
		most = sample > most ? sample : most;
		sum += sample;
		squares += (int64_t)sample * sample;
		weights += weight;
		rising_sum += sample * weight;
		rising_squares += (int64_t)(sample * weight) * sample;
	}
	reducer->phase = phase;
	reducer->clipped |= least <= reducer->clip_low || most >= reducer->clip_high;
	reducer->flat.weight += count << WEIGHT_BITS;
	reducer->flat.sum += (int64_t)sum * (1 << WEIGHT_BITS);
	reducer->flat.squares += squares << WEIGHT_BITS;
	reducer->rising.weight += weights;
	reducer->rising.sum += rising_sum;
	reducer->rising.squares += rising_squares;
}

/* Weights of 1, 2, 1 over half cycles cancel the mains, even while it grows or shrinks. */
static int32_t mains_level(struct bpv_reducer *reducer, const struct bpv_moments *all, int32_t mean)
{
	int64_t offset = (mean + 2 * reducer->means[0] + reducer->means[1]) / 4;
	/* Only the total is sure to fit, so the terms are left to wrap. */
	uint64_t squares = (uint64_t)all->squares - 2 * (uint64_t)offset * all->sum +
			   (uint64_t)(offset * offset) * all->weight;

	reducer->means[1] = reducer->means[0];
	reducer->means[0] = mean;
	if (reducer->clipped || reducer->was_clipped)
		return BPV_REDUCE_CLIPPED;
	return int_sqrt64(div_u64(squares, all->weight));
}

static int32_t end_period(struct bpv_reducer *reducer)
{
	const struct bpv_moments *flat = &reducer->flat, *rising = &reducer->rising;
	struct bpv_moments all = {
		.weight = reducer->earlier.weight + flat->weight - rising->weight,
		.sum = reducer->earlier.sum + flat->sum - rising->sum,
		.squares = reducer->earlier.squares + flat->squares - rising->squares,
	};
	int32_t level = div_s64(all.sum, all.weight);

	if (reducer->mains)
		level = mains_level(reducer, &all, level);
	reducer->earlier = *rising;
	reducer->flat = (struct bpv_moments){};
	reducer->rising = reducer->flat;
	reducer->was_clipped = reducer->clipped;
	reducer->clipped = false;
	reducer->periods += !reducer->partial && reducer->periods < MAINS_PERIODS;
	reducer->partial = false;
	if (reducer->periods < (reducer->mains ? MAINS_PERIODS : MEAN_PERIODS))
		return BPV_REDUCE_NO_LEVEL;
	return level;
}

size_t bpv_reduce(struct bpv_reducer *reducer, const int32_t *samples, size_t count, int32_t *level)
{
	size_t left = ~reducer->phase / reducer->step + 1;

	add_samples(reducer, samples, count < left ? count : left);
	*level = count < left ? BPV_REDUCE_NO_LEVEL : end_period(reducer);
	return count < left ? count : left;
}
