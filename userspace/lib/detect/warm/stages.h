/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Inside an opening. Levels are shares of its usual draw above the off level, spreads are standard
 * deviations, and evidence is in nats.
 */
#ifndef BPV_WARM_STAGES_H
#define BPV_WARM_STAGES_H

#include "detect/warm/plateau.h"
#include "detect/warm/tuning.h"

#define BPV_YEAR_S (365.25 * 86400)
#define BPV_SQRT_2_PI 2.5066282746310002
/* More boots would add little but time. */
#define BPV_OPENING_BOOTS 16
#define BPV_MAX_STAGES 64
#define BPV_MAX_PARTS 256
/* Bounds on a stored opening, which keep a matcher's memory small. */
#define BPV_LEAST_PERIOD_S 0.0005
#define BPV_MAX_OPENING_BINS 4096

/* A stretch of a stage in which good boots draw about one level. */
struct bpv_part {
	size_t stage;
	double from, to; /* shares of the stage */
	double level, spread;

	/* Derived. */
	double jump_range; /* one over the density of a running device's jump to this level */
	double most_evidence; /* infinite for a new level, little for one in a pattern */
};

/* What lies between two steps that good boots show. */
struct bpv_stage {
	double seconds, seconds_spread;
	double height, height_spread; /* of the step that ends it; 0 if the opening just ends */
	double commonness; /* the share of the device's later stages that are as long */
	size_t first_part, end_part;

	/* Derived. */
	double start_s;
	double most_seconds_evidence;
};

struct bpv_opening {
	double off_level, usual_draw; /* in the model's unit, with the sensor's sign */
	double rearm; /* the device is off below this level */
	double length_s; /* of the whole boot */
	double period_s; /* of a bin */
	bool impulses; /* lone spikes come at random, and are removed */
	double step_width_s, least_step; /* a step is this much between two means this wide */
	double quiet_s; /* after a boot's edge, in which no other boot is looked for */
	double likeness; /* the evidence that the device's own code gives, beyond chance */
	size_t count, part_count;
	struct bpv_stage stages[BPV_MAX_STAGES];
	struct bpv_part parts[BPV_MAX_PARTS];
	struct bpv_plateau plateau; /* if it has one, it has no steps and no stages */
	struct bpv_opening *other; /* of warm boots that are unlike cold ones, or NULL */

	/* Derived. */
	double span_s;
	size_t joinable; /* the stages in which a warm boot may start */
	double needed_evidence;
};

static inline double bpv_stage_end_s(const struct bpv_stage *stage)
{
	return stage->start_s + stage->seconds;
}

/* The time from the edge at that @share of @stage. */
static inline double bpv_stage_at_s(const struct bpv_stage *stage, double share)
{
	return stage->start_s + share * stage->seconds;
}

static inline double bpv_goal(const struct bpv_opening *opening)
{
	return opening->needed_evidence + opening->likeness;
}

/* What it shows that @stage is on time to within @spread, if the running device has no habit. */
double bpv_seconds_evidence(const struct bpv_stage *stage, double spread);

/* Sets all that is derived. */
void bpv_opening_weigh(struct bpv_opening *opening);

#endif
