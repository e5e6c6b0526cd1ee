/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A boot on a model's grid: points at the full resolution, for timing, and blocks of them, for
 * searching and for levels. Both count from the edge, in shares of the usual draw. NaN is unseen.
 */
#ifndef BPV_STAGES_TRACE_H
#define BPV_STAGES_TRACE_H

#include <math.h>
#include <stdbool.h>

#include <glib.h>

#include "stages/tuning.h"

#define BPV_MAX_BLOCKS 1000
#define BPV_MAX_PER_BLOCK 48
#define BPV_MAX_REACH 10

struct bpv_scale {
	double point_s;
	double level; /* the usual draw above the off level, in the model's unit */
	int per_block;
	int blocks; /* in the window */
};

struct bpv_trace {
	int count, blocks;
	float *points;
	float *means; /* of each block */
	bool open; /* it ends before the boot does */
};

static inline double bpv_block_s(const struct bpv_scale *scale)
{
	return scale->point_s * scale->per_block;
}

/* The blocks at the start whose level says nothing of the firmware. */
static inline int bpv_start_blocks(const struct bpv_scale *scale)
{
	return ceilf(bpv_tuning.start_share * scale->blocks);
}

/* Takes over @points, removes hum, and fills the holes that are too short to move a landmark. */
void bpv_trace_init(struct bpv_trace *trace, const struct bpv_scale *scale, float *points,
		    int count);
void bpv_trace_clear(struct bpv_trace *trace);

typedef struct bpv_trace bpv_trace;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(bpv_trace, bpv_trace_clear)

/* How long the supply takes to come up, in blocks. */
float bpv_trace_rise(const struct bpv_trace *trace, const struct bpv_scale *scale);

/* The variance of the noise in @count @levels, from the differences between neighbours. */
float bpv_noise_variance(const float *levels, int count);

/*
 * Fills @smooth with the running median of @count @values, over an odd @width. It bridges short holes.
 * @trimmed, unless it is NULL, gets the mean of the middle three. That blurs a step, but does not
 * leap from one level of a fine texture to the other.
 */
void bpv_running_median(const float *values, int count, int width, float *smooth, float *trimmed);

static inline float bpv_square(float value)
{
	return value * value;
}

#endif
