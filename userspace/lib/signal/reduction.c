// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "signal/reduction.h"

#include <math.h>

#include "capture/reduce.h"

/* The integers resolve the threshold to this many steps, and reach as many times as far. */
#define THRESHOLD_STEPS 1024
#define MIN_SAMPLES_PER_LEVEL 1.5
#define SLICE 4096

struct bpv_reduced {
	struct bpv_reducer reducer;
	float origin, scale; /* an integer is (sample - origin) * scale */
	float low, high, clipped_level; /* the sensor's limits, and what mains gives beyond them */
	uint64_t stride, skip; /* of very fast samples only some are taken */
	uint64_t periods, given; /* how many have ended, and the index after the last level given */
	float *levels;
	size_t room;
};

struct bpv_reduced *bpv_reduced_new(const struct bpv_extraction *extraction,
				    struct bpv_signal *signal)
{
	const struct bpv_reduction *reduction = &extraction->reduction;
	double per_level = signal->rate_hz / reduction->level_hz;
	double height = reduction->mains ? 0 : 2 * fabs(extraction->threshold - extraction->rearm);
	struct bpv_reduced *reduced;

	if (!reduction->level_hz || per_level < MIN_SAMPLES_PER_LEVEL)
		return NULL;
	height = height ?: fabs(extraction->threshold) ?: 1;
	reduced = g_new0(struct bpv_reduced, 1);
	reduced->scale = CLAMP(THRESHOLD_STEPS / height, FLT_MIN, FLT_MAX);
	reduced->origin = reduction->mains ? NAN : extraction->threshold;
	reduced->stride = ceil(per_level / BPV_REDUCE_MAX_SAMPLES);
	reduced->reducer.step = llround(ldexp(reduced->stride / per_level, 32));
	reduced->reducer.mains = reduction->mains;
	reduced->low = signal->clip_low;
	reduced->high = signal->clip_high;

	signal->rate_hz = reduction->level_hz;
	if (reduction->mains) {
		/* No waveform within the limits has a higher RMS. */
		signal->clip_high = reduced->clipped_level = (reduced->high - reduced->low) / 2;
		signal->clip_low = -signal->clip_high;
	}
	return reduced;
}

void bpv_reduced_free(struct bpv_reduced *reduced)
{
	if (!reduced)
		return;
	g_free(reduced->levels);
	g_free(reduced);
}

static inline int32_t to_integer(float sample, float origin, float scale)
{
	float value = (sample - origin) * scale;

	value = value > -BPV_REDUCE_LIMIT ? value : -BPV_REDUCE_LIMIT;
	return value < BPV_REDUCE_LIMIT ? value : BPV_REDUCE_LIMIT;
}

static BPV_VECTORIZED void to_integers(int32_t *restrict integers, const float *restrict samples,
				       size_t count, size_t stride, float origin, float scale)
{
	if (stride == 1)
		for (size_t i = 0; i < count; i++)
			integers[i] = to_integer(samples[i], origin, scale);
	else
		for (size_t i = 0; i < count; i++)
			integers[i] = to_integer(samples[i * stride], origin, scale);
}

/* A limit that is unknown or out of reach is never met. */
static int32_t to_limit(const struct bpv_reduced *reduced, float limit, int32_t never)
{
	int32_t integer = to_integer(limit, reduced->origin, reduced->scale);

	return abs(integer) < BPV_REDUCE_LIMIT ? integer : never;
}

/* A sensor's offset may be far larger than the mains, so it is taken out first. */
static void set_origin(struct bpv_reduced *reduced, float sample)
{
	reduced->origin = sample;
	reduced->reducer.clip_low = to_limit(reduced, reduced->low, -INT32_MAX);
	reduced->reducer.clip_high = to_limit(reduced, reduced->high, INT32_MAX);
}

static void pass_gap(struct bpv_reduced *reduced, uint64_t gap)
{
	uint64_t step = reduced->reducer.step, missing, phase;

	if (gap <= reduced->skip) {
		reduced->skip -= gap;
		return;
	}
	missing = (gap - reduced->skip - 1) / reduced->stride + 1;
	reduced->skip = reduced->skip + missing * reduced->stride - gap;
	phase = reduced->reducer.phase + (missing & UINT32_MAX) * step;
	reduced->periods += (missing >> 32) * step + (phase >> 32);
	bpv_reducer_restart(&reduced->reducer, phase);
}

static float to_level(const struct bpv_reduced *reduced, int32_t level)
{
	if (!reduced->reducer.mains)
		return reduced->origin + level / reduced->scale;
	return level == BPV_REDUCE_CLIPPED ? reduced->clipped_level : level / reduced->scale;
}

static void reduce_slice(struct bpv_reduced *reduced, const int32_t *integers, size_t count,
			 struct bpv_block *levels)
{
	for (size_t done = 0; done < count;) {
		int32_t level;

		done += bpv_reduce(&reduced->reducer, integers + done, count - done, &level);
		reduced->periods += reduced->reducer.phase < reduced->reducer.step;
		if (level == BPV_REDUCE_NO_LEVEL)
			continue;
		if (!levels->count)
			levels->gap = reduced->periods - 1 - reduced->given;
		reduced->given = reduced->periods;
		reduced->levels[levels->count++] = to_level(reduced, level);
	}
}

void bpv_reduced_feed(struct bpv_reduced *reduced, const struct bpv_block *block,
		      struct bpv_block *levels)
{
	int32_t integers[SLICE];
	uint64_t at;

	if (reduced->room < block->count) {
		reduced->room = block->count;
		reduced->levels = g_renew(float, reduced->levels, reduced->room);
	}
	*levels = (struct bpv_block){ .samples = reduced->levels };
	if (isnan(reduced->origin) && block->count)
		set_origin(reduced, block->samples[0]);
	pass_gap(reduced, block->gap);
	for (at = reduced->skip; at < block->count;) {
		size_t count = MIN((block->count - at - 1) / reduced->stride + 1, SLICE);

		to_integers(integers, block->samples + at, count, reduced->stride, reduced->origin,
			    reduced->scale);
		reduce_slice(reduced, integers, count, levels);
		at += count * reduced->stride;
	}
	reduced->skip = at - block->count;
}
