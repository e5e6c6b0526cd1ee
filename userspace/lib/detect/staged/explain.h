/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef BPV_STAGED_EXPLAIN_H
#define BPV_STAGED_EXPLAIN_H

#include "detect/staged/mode.h"

/* Says where and how @curve fails its @trial against @mode. */
void bpv_explain(const struct bpv_trial *trial, const struct bpv_staged_mode *mode,
		 const struct bpv_curve *curve, const struct bpv_findings *findings);

#endif
