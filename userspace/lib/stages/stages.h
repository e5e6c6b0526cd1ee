/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The stages of one way to boot, and how a boot is aligned to them. */
#ifndef BPV_STAGES_STAGES_H
#define BPV_STAGES_STAGES_H

#include "stages/landmark.h"

#define BPV_MAX_LANDMARKS 255
/* Fewer boots cannot show by themselves that a step always comes, or that a level never does. */
#define BPV_LEAST_WITNESSES 5

/* Bands of levels widen with the level, and end at twelve times the usual draw. */
static inline float bpv_log_level(float level)
{
	return logf(1 + (level > 0 ? MIN(level, 12) : 0));
}

/* What one boot showed. Times are in blocks. */
struct bpv_observation {
	float *times; /* of each landmark; NaN if it was not found */
	float errors[BPV_MAX_LANDMARKS]; /* how far each may be off */
	int blocks;
	float *levels; /* of each block in the boot's own time, without its gain and offset */
	float *smooth; /* their running median */
	float *logs; /* bpv_log_level() of their trimmed mean */
	float dissent; /* in training: its lost_score if the landmarks of most boots had been kept */
	float idle; /* the level after the window */
	int settles; /* the end of the last lasting stretch that is away from that */
	float rise; /* see bpv_trace_rise() */
	float gain, offset;
	guint8 lost[BPV_MAX_LANDMARKS + 1]; /* how many before each it lacks where they were due */
};

struct bpv_stages {
	struct bpv_scale scale;
	int count;
	struct bpv_landmark *landmarks; /* in order; the first is the edge, and has no tile */
	/* The training boots: the mode's @own, then those that another mode lends. */
	int own, boot_count;
	float level_floor; /* how far levels may differ beyond what these boots show */
	bool type; /* they are for every unit of a type */
	bool restless; /* the device has bursts when it idles */
	struct bpv_observation *boots;
	float lamp; /* derived: the swing of a lamp that blinks */
	int early; /* derived: the landmarks before the place where services may start */
};

/*
 * Learns from @count @traces, of which the first @own are of this mode. The caller clears @stages.
 */
void bpv_stages_learn(struct bpv_stages *stages, const struct bpv_scale *scale,
		      const struct bpv_trace *const *traces, int own, int count);
/* Sets what is derived from the landmarks and the boots. */
void bpv_stages_derive(struct bpv_stages *stages);
void bpv_stages_clear(struct bpv_stages *stages);

bool bpv_is_restless(const struct bpv_stages *stages);
float bpv_lamp_swing(const struct bpv_stages *stages);

/* Finds the landmarks in @trace, whatever its gain, offset and clock. The caller clears @seen. */
void bpv_stages_align(const struct bpv_stages *stages, const struct bpv_trace *trace,
		      struct bpv_observation *seen);

/* When @boot shows landmark @k. After the last comes the end of the boot. */
static inline float bpv_time_of(const struct bpv_stages *stages, const struct bpv_observation *boot,
				int k)
{
	return k < stages->count ? boot->times[k] : boot->settles;
}

/* How far ahead of the good boots an open one may be after so many @blocks, by waits that end sooner. */
static inline float bpv_open_lead(const struct bpv_scale *scale, float blocks)
{
	return bpv_tuning.open_reach * bpv_square(blocks) / scale->blocks;
}

/* Whether @trace lacks that landmark. One in a hole, or not yet due, is not lost. */
bool bpv_stages_lost(const struct bpv_stages *stages, const struct bpv_trace *trace,
		     const float *times, int index);

/* How many of the first @count landmarks come before the place where @boots may start services. */
int bpv_before_services(const struct bpv_stages *stages, const struct bpv_observation *boots,
			int count);

/* How many of the landmarks come before the services that race in these @count @boots. */
int bpv_ordered_landmarks(const struct bpv_stages *stages, const struct bpv_observation *boots,
			  int count);

/* The same for @seen, in which they may race for the first time. */
int bpv_landmarks_in_order(const struct bpv_stages *stages, const struct bpv_observation *good,
			   const struct bpv_observation *seen);

/* Sets what is derived from the levels. */
void bpv_observation_smooth(struct bpv_observation *seen, const struct bpv_stages *stages);

/* 1 if a boot lacks as many of @count landmarks as a good one may. */
static inline float bpv_lost_score(int lost, int count)
{
	return lost / (bpv_tuning.lost_floor + bpv_tuning.lost_share * count);
}

/* The block from which @seen stays @within so much of the level at which it ends the window. */
int bpv_still_from(const struct bpv_observation *seen, const struct bpv_scale *scale, float within);

void bpv_observation_clear(struct bpv_observation *seen);

typedef struct bpv_stages bpv_stages;
typedef struct bpv_observation bpv_observation;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(bpv_stages, bpv_stages_clear)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(bpv_observation, bpv_observation_clear)

/* Fills @places with the block of @seen that lies at each of @count even steps over the window. */
void bpv_stages_warp(const struct bpv_stages *stages, const struct bpv_observation *seen,
		     double step, float *places, int count);

/* The entry at such a @place among the @blocks of @seen: its levels, or their medians. */
static inline float bpv_block_at(const struct bpv_observation *seen, const float *blocks,
				 float place)
{
	return place >= 0 && place < seen->blocks ? blocks[(int)place] : NAN;
}

#endif
