/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Capture faults: what keeps a boot from being trained on or called nominal. */
#ifndef BPV_DETECT_FAULT_H
#define BPV_DETECT_FAULT_H

#include "detect/verdict.h"

/* Each looks at @length_s after the edge. If it finds its fault, it describes the first. */

/* More missing samples than a detector can judge around. A few short gaps are no fault. */
bool bpv_find_gap(const struct bpv_boot *boot, double length_s, struct bpv_finding *fault);

/* Also sets @limit to the level at which the sensor stuck. */
bool bpv_find_clipping(const struct bpv_boot *boot, double length_s, bool inverted,
		       struct bpv_finding *fault, float *limit);

/* A boot may be one point or one sample short. */
bool bpv_find_early_end(const struct bpv_boot *boot, double length_s, double resolution_s,
			struct bpv_finding *fault);

/* A restart that was noticed by too little to place it on the model. */
bool bpv_find_bare_restart(const struct bpv_boot *boot, double length_s, struct bpv_finding *fault);

/* A rate that changed, or that is too low for a model of @model_hz and @resolution_s. */
bool bpv_find_bad_rate(const struct bpv_boot *boot, double model_hz, double resolution_s,
		       struct bpv_finding *fault);

#endif
