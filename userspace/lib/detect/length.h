/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef BPV_DETECT_LENGTH_H
#define BPV_DETECT_LENGTH_H

#include "detect/training.h"

/*
 * How long a window must be to hold the boots, and no more. Fails if they were not seen to settle.
 * Uses only the model's off level, extraction and rate.
 */
bool bpv_find_length(const struct bpv_model *model, const struct bpv_example *examples,
		     size_t count, double *length_s, GError **error);

#endif
