/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * What every source looks for in a device's levels, which are the means of short periods: the first
 * threshold, the off level, and a reading that has frozen.
 */
#ifndef BPVD_SOURCE_LEVELS_H
#define BPVD_SOURCE_LEVELS_H

#include "extract/summary.h"
#include "gateway/device.h"

#define BPVD_LEVEL_PERIOD_S 0.05
/* A rise is recognised within so many levels. */
#define BPVD_RECENT_LEVELS 200
#define BPVD_OFF_READINGS 5

/* Starts as all zero. */
struct bpvd_follower {
	struct bpv_summary *summary; /* of the last samples, while a reduction is sought */
	double summary_hz;

	double period_s;
	struct bpv_reduction reduction; /* of the samples whose means the levels are */
	GArray *recent; /* of float: the last levels, while the threshold is sought */
	size_t below_count; /* levels in a row that were far below the off level */
	double off_s; /* how long the device has been off */
	float off_readings[BPVD_OFF_READINGS];
	size_t off_count;
	float repeated;
	double repeated_s;
};

void bpvd_follower_clear(struct bpvd_follower *follower);

/* What comes next does not follow on from the last level. */
void bpvd_follower_break(struct bpvd_follower *follower);

/* Whether levels can tell anything. */
bool bpvd_wants_levels(const struct bpvd_state *state);

/*
 * Looks in the next unreduced samples for a boot that needs another reduction, or none, if
 * bpvd_seeks_reduction(). Call it before their levels are followed. It returns 1 if it has set a
 * threshold with that, or else 0; or -1 if the store failed. The sensor's @range may be NaN.
 */
int bpvd_follow_samples(struct bpvd_follower *follower, struct bpvd_device *device,
			const struct bpv_block *block, double rate_hz, double range);

/*
 * Takes the next @count levels, which are NaN in a gap. If it has set a threshold, it returns how
 * many levels ago the boot rose that showed it; or else 0. It returns -1 if the store failed.
 */
ssize_t bpvd_follow_levels(struct bpvd_follower *follower, struct bpvd_device *device,
			   const float *levels, size_t count, double period_s);

#endif
