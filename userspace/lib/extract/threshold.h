/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Finds the threshold, the re-arm level and the polarity from a device's levels over time. */
#ifndef BPV_EXTRACT_THRESHOLD_H
#define BPV_EXTRACT_THRESHOLD_H

#include "core/boot.h"

/* One stretch of levels: means or medians of about 50 ms, or slower samples. NaN in a gap. */
struct bpv_stretch {
	const float *values;
	size_t count;
	double rate_hz;
};

/* What the levels showed. */
struct bpv_power_levels {
	double off; /* with the sensor's sign */
	double on; /* the boot's lowest steady level */
	size_t rises; /* from off to on */
};

/*
 * Sets all of @extraction but its window, from the @count @stretches. @threshold is the user's
 * choice, or NaN. Without one it fails, with the cause, if they show no start from an off level.
 */
bool bpv_find_threshold(const struct bpv_stretch *stretches, size_t count, double threshold,
			struct bpv_extraction *extraction, struct bpv_power_levels *found,
			GError **error);

#endif
