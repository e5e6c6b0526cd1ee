/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A landmark: a step or a piece of texture that every good boot shows. Two bound a stage. */
#ifndef BPV_STAGES_LANDMARK_H
#define BPV_STAGES_LANDMARK_H

#include "stages/trace.h"

#define BPV_MAX_CONTEXT (2 * BPV_MAX_REACH + 1)
/* A faint step stands out only in wider means. */
#define BPV_WIDE_STRIDE 3
#define BPV_MAX_TILE (2 * (BPV_MAX_REACH + 1) * BPV_WIDE_STRIDE * BPV_MAX_PER_BLOCK)

/* A mismatch is a variance between two contexts. */
struct bpv_landmark {
	float at; /* in blocks from the edge */
	int stride; /* 1 or BPV_WIDE_STRIDE blocks */
	float tolerance; /* the largest mismatch */
	float *tile; /* the points around it */
	float context[BPV_MAX_CONTEXT]; /* those as means of two strides, one stride apart */
};

/* A trace's means of two strides, around the start of each block. */
struct bpv_means {
	int count;
	float narrow[2 * BPV_MAX_BLOCKS], wide[2 * BPV_MAX_BLOCKS];
};

/* The values of a context on each side of its middle. */
static inline int bpv_reach(const struct bpv_scale *scale)
{
	return CLAMP(lroundf(bpv_tuning.context_share * scale->blocks), 2, BPV_MAX_REACH);
}

/* The blocks of a tile on each side of its middle. */
static inline int bpv_tile_blocks(const struct bpv_scale *scale, int stride)
{
	return (bpv_reach(scale) + 1) * stride;
}

/* The same in points. */
static inline int bpv_half_tile(const struct bpv_scale *scale, const struct bpv_landmark *landmark)
{
	return bpv_tile_blocks(scale, landmark->stride) * scale->per_block;
}

void bpv_context(const struct bpv_scale *scale, int stride, const float *tile, float *context);

/* The mismatch between the landmark and a flat line. */
float bpv_contrast(const struct bpv_scale *scale, const struct bpv_landmark *landmark);

/* A difference in mean @level is free. */
float bpv_mismatch(const struct bpv_scale *scale, const struct bpv_landmark *landmark,
		   const float *context, float level);

void bpv_means_init(struct bpv_means *means, const struct bpv_trace *trace, float gain,
		    float offset);

/*
 * Fills @mismatches for each block within @range of @middle at which the tile fits in, from the
 * block *@first. Returns how many those are.
 */
int bpv_mismatches(const struct bpv_scale *scale, const struct bpv_landmark *landmark,
		   const struct bpv_means *means, int middle, int range, float level, int *first,
		   float *mismatches);

/*
 * The place within a stride of @block that fits the tile best, in points. NaN if it is not seen.
 * Any place within *@error of it fits about as well.
 */
float bpv_landmark_refine(const struct bpv_scale *scale, const struct bpv_landmark *landmark,
			  const struct bpv_trace *trace, int block, float gain, float *error);

#endif
