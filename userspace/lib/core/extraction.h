/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* How boots are cut from a stream. */
#ifndef BPV_CORE_EXTRACTION_H
#define BPV_CORE_EXTRACTION_H

#include "core/json.h"

/* For a signal whose single samples say nothing of the draw: it is first reduced to levels. */
struct bpv_reduction {
	unsigned int level_hz; /* 0 leaves the samples as they are */
	bool mains; /* a level is the RMS of a half cycle, and not the mean of bursts */
};

/* Levels are in the stream's unit, with the sensor's sign. */
struct bpv_extraction {
	double threshold; /* the device is on beyond this level */
	double rearm; /* and off again on the off level's side of this one */
	bool inverted; /* the sensor reads lower when the device draws more */
	double window_s; /* how much to keep after the edge */
	struct bpv_reduction reduction;
};

/* 1, or -1 for a reversed sensor: times this, a level rises with the draw. */
static inline double bpv_draw_sign(const struct bpv_extraction *extraction)
{
	return extraction->inverted ? -1 : 1;
}

/* A level between the threshold and the one that re-arms is neither, and so is NaN. */
static inline bool bpv_level_is_on(const struct bpv_extraction *extraction, double level)
{
	return extraction->inverted ? level < extraction->threshold : level > extraction->threshold;
}

static inline bool bpv_level_is_off(const struct bpv_extraction *extraction, double level)
{
	return extraction->inverted ? level >= extraction->rearm : level <= extraction->rearm;
}

/* The off level that the other two were set from, for want of a boot that shows it. */
static inline double bpv_implied_off_level(const struct bpv_extraction *extraction)
{
	return 2 * extraction->rearm - extraction->threshold;
}

/* A new object. It leaves out a window or a reduction that is 0. */
json_t *bpv_extraction_to_json(const struct bpv_extraction *extraction);

/* Passes over other keys. False, with a threshold of NaN, if @json holds no valid extraction. */
bool bpv_extraction_from_json(const json_t *json, struct bpv_extraction *extraction);

#endif
