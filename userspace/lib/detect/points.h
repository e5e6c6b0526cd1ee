/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A boot as the detectors see it: evenly spaced points, above the off level. */
#ifndef BPV_DETECT_POINTS_H
#define BPV_DETECT_POINTS_H

#include "detect/training.h"
#include "stages/trace.h"

enum bpv_impulses {
	BPV_KEEP_IMPULSES,
	BPV_REMOVE_IMPULSES, /* each sample is first replaced by the median of three */
};

/* The level before the edge, with the sensor's sign. NaN if @boot does not show it. */
double bpv_lead_level(const struct bpv_boot *boot, const struct bpv_extraction *extraction);

/* The lead's level, or the model's off level for a warm boot or one without a lead. */
double bpv_off_level(const struct bpv_model *model, const struct bpv_boot *boot);

/*
 * Fills @count @points with the mean of each @resolution_s from the edge, above the off level and
 * positive for more draw. A point is NaN in a gap, in a warm boot's skipped part and past the end.
 * Returns how many points come before the end. Uses only the model's off level and extraction.
 */
size_t bpv_points(const struct bpv_model *model, const struct bpv_boot *boot, double resolution_s,
		  enum bpv_impulses impulses, float *points, size_t count);

/* As much of @boot as a model at that @scale can use. The caller clears @trace. */
void bpv_boot_trace(const struct bpv_model *model, const struct bpv_scale *scale,
		    const struct bpv_boot *boot, struct bpv_trace *trace);

/* The median of the @count examples' mean draws in their first @length_s. */
double bpv_usual_draw(const struct bpv_model *model, const struct bpv_example *examples,
		      size_t count, double length_s);

#endif
