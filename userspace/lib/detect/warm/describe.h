/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Finds the steps that good boots share, and how exactly the stages between them repeat. */
#ifndef BPV_WARM_DESCRIBE_H
#define BPV_WARM_DESCRIBE_H

#include "core/stats.h"
#include "detect/warm/steps.h"

/* The first few go on beyond the opening, to show what else the device does. */
#define BPV_WHOLE_BOOTS 3

/* One quantity in each boot, or NaN where a boot lacks it. */
struct bpv_per_boot {
	float of[BPV_OPENING_BOOTS];
};

struct bpv_boots {
	size_t count;
	struct bpv_steps steps[BPV_OPENING_BOOTS]; /* each from its edge */
	double span_s;
	double noise; /* of one bin */
	struct bpv_per_boot levels[BPV_MAX_PARTS]; /* of each part that is described */
};

/* A deviation from a few boots is often too small. */
static inline double bpv_column_spread(const struct bpv_boots *boots,
				       const struct bpv_per_boot *column)
{
	return bpv_deviation(column->of, boots->count) * (1 + 2.0 / (double)boots->count);
}

/* Sets and weighs the stages and the parts of @opening. */
void bpv_describe_stages(struct bpv_boots *boots, struct bpv_opening *opening);

#endif
