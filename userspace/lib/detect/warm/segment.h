/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Inside an opening: the mean of the aligned good boots, cut at its steps. Levels are shares of the
 * usual draw above the off level, spreads are standard deviations, and evidence is in nats.
 */
#ifndef BPV_WARM_SEGMENT_H
#define BPV_WARM_SEGMENT_H

#include <math.h>

#include "detect/warm/plateau.h"
#include "stages/tuning.h"

#define BPV_YEAR_S (365.25 * 86400)
/* More boots would add little but time. */
#define BPV_OPENING_BOOTS 16
#define BPV_MAX_SEGMENTS 64
#define BPV_MAX_PARTS 256
/* Bounds on a stored opening, which keep a matcher's memory small. */
#define BPV_LEAST_PERIOD_S 0.0005
#define BPV_MAX_OPENING_BINS 4096

/* A stretch of a segment, whose mean level is compared. */
struct bpv_part {
	double from, to; /* shares of the segment */
	double level, spread;
	double predicted; /* derived: by a running device that holds, ramps or loops */
};

/* What lies between two steps. */
struct bpv_segment {
	double seconds, spread;
	double height; /* of the step that ends it; 0 if the opening just ends */
	size_t first_part, end_part;
	double start_s; /* derived */
	bool repeats; /* derived: it is a further turn of a loop */
};

struct bpv_opening {
	double off_level, usual_draw; /* in the model's unit, with the sensor's sign */
	double rearm; /* the device is off below this level */
	double length_s; /* of the whole boot */
	double period_s; /* of a bin */
	double step_width_s, least_step; /* a step is this much between two means this wide */
	double quiet_s; /* after a boot's edge, in which no other boot is looked for */
	double likeness; /* the evidence that the device's own code gives, beyond chance */
	size_t count, part_count;
	struct bpv_segment segments[BPV_MAX_SEGMENTS];
	struct bpv_part parts[BPV_MAX_PARTS];
	struct bpv_plateau plateau; /* if it has one, it has no segments */
	struct bpv_opening *other; /* of warm boots that are unlike cold ones, or NULL */
	double span_s; /* derived */
};

/* The evidence that a match needs. Chance gives E in one boot's length out of e^E. */
static inline double bpv_opening_threshold(const struct bpv_opening *opening)
{
	return log(BPV_YEAR_S / opening->length_s) + bpv_tuning.warm_margin + opening->likeness;
}

/* How long a boot ROM is trusted to be. */
static inline double bpv_opening_rom_s(const struct bpv_opening *opening)
{
	return bpv_tuning.rom_share * opening->length_s;
}

/* Sets all that is derived. */
void bpv_opening_derive(struct bpv_opening *opening);

#endif
