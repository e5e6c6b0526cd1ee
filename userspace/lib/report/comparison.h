/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Two boots, or two sets of boots, over each other. */
#ifndef BPV_REPORT_COMPARISON_H
#define BPV_REPORT_COMPARISON_H

#include "model/model.h"

struct bpv_boot_set {
	const char *name;
	const GPtrArray *boots; /* of struct bpv_boot; at least one */
};

/*
 * A page of the two @sets over @length_s, aligned at their edges. With a @model, which may be
 * NULL, it also shows them in the model's time, stage by stage. The caller frees it.
 */
char *bpv_comparison_page(const struct bpv_boot_set sets[2],
			  const struct bpv_extraction *extraction, double length_s,
			  const struct bpv_model *model);

#endif
