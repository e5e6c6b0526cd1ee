/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef BPV_STAGED_LENGTH_H
#define BPV_STAGED_LENGTH_H

#include "detect/training.h"

/*
 * How long after the edge the boots keep doing the same, with a margin. Uses only the model's off
 * level, extraction and rate.
 */
double bpv_find_length_s(const struct bpv_model *model, const struct bpv_example *examples,
			 size_t count);

#endif
