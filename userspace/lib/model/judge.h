/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef BPV_MODEL_JUDGE_H
#define BPV_MODEL_JUDGE_H

#include "detect/verdict.h"
#include "model/model.h"

/*
 * Judges as much of @boot as there is. A boot that is still open is anomalous only on evidence
 * strong enough for an early alarm, and inconclusive otherwise. So is one with a gap, clipping or
 * an early end, with a finding that names the fault.
 */
void bpv_judge(const struct bpv_model *model, const struct bpv_boot *boot,
	       struct bpv_verdict *verdict);

/* How often to judge an open boot. */
double bpv_early_interval_s(const struct bpv_model *model);

/* When, after its edge, the alarm for an anomalous @boot would have been raised. */
double bpv_decided_s(const struct bpv_model *model, const struct bpv_boot *boot);

/*
 * Fills @curve, of the model's points, with @boot in the time and gain of that @mode, for laying
 * over its mean. NaN where nothing was seen. @lags_s, unless it is NULL, gets how much later than
 * the good boots it reaches each point; NaN if the detector does not align.
 */
void bpv_align(const struct bpv_model *model, int mode, const struct bpv_boot *boot, float *curve,
	       float *lags_s);

#endif
