/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef BPVD_OUTPUTS_H
#define BPVD_OUTPUTS_H

#include "output/outputs.h"

/* For bpv_outputs_new(). */
extern const struct bpv_output_kind bpvd_output_kinds[];

#endif
