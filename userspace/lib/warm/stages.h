/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Inside an opening. Levels are shares of its usual draw above the off level. */
#ifndef BPV_WARM_STAGES_H
#define BPV_WARM_STAGES_H

#include "warm/opening.h"

#define BPV_MAX_STAGES 48
#define BPV_STAGE_PARTS 4
/* The share of a boot that only a cold one has, at least. */
#define BPV_COLD_SHARE 0.005
/* Bounds on a stored opening, which keep a matcher's memory small. */
#define BPV_LEAST_PERIOD_S 0.0005
#define BPV_MAX_OPENING_BINS 4096

/* What lies between two steps that good boots show. Spreads are standard deviations. */
struct bpv_stage {
	double seconds, seconds_spread;
	double level, level_spread; /* the spread is of its difference from the next stage */
	double shape[BPV_STAGE_PARTS], shape_spread; /* each part, less the level */
	double turns; /* how often a boot shows its like: all turns of a loop count as one */

	/* Derived by bpv_opening_weigh(). Evidence is in nats, for a perfect match. */
	double start_s;
	double seconds_evidence, tilt_evidence;
	double level_evidence, most_level_evidence;
};

static inline double bpv_tilt(const double parts[BPV_STAGE_PARTS])
{
	return parts[BPV_STAGE_PARTS - 1] - parts[0];
}

struct bpv_opening {
	double off_level, usual_draw; /* in the model's unit, with the sensor's sign */
	double rearm; /* the device is off below this level */
	double length_s; /* of the whole boot */
	double period_s; /* of a bin */
	double step_width_s, least_step; /* a step is this much between two means this wide */
	double quiet_s; /* after a boot's edge, in which no other boot is looked for */
	size_t count;
	struct bpv_stage stages[BPV_MAX_STAGES];

	/* Derived by bpv_opening_weigh(). */
	double span_s;
	double needed_evidence;
};

static inline bool bpv_is_cold_only(const struct bpv_opening *opening,
				    const struct bpv_stage *stage)
{
	return stage->start_s < BPV_COLD_SHARE * opening->length_s;
}

void bpv_opening_weigh(struct bpv_opening *opening);

#endif
