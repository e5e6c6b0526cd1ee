/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Pictures of boots and models. The caller frees the strings. */
#ifndef BPV_REPORT_REPORT_H
#define BPV_REPORT_REPORT_H

#include "model/train.h"
#include "model/judge.h"
#include "report/page.h"

/*
 * Appends a boot's trace over the model's band, with the findings shaded and named, and a close-up
 * of each. @model or @verdict may be NULL, as for a training boot.
 */
void bpv_report_picture(GString *page, const struct bpv_model *model, const struct bpv_boot *boot,
			const struct bpv_verdict *verdict);

/* Appends the verdict, that picture and the findings. */
void bpv_report_boot(GString *page, const struct bpv_model *model, const struct bpv_boot *boot,
		     const struct bpv_verdict *verdict);

/* Appends what the model caught in its self-test, or that it has none. */
void bpv_page_self_test(GString *page, const struct bpv_model *model);

/* A page with each mode's mean, each example's score, and the training's notes. */
char *bpv_model_page(const char *title, const struct bpv_model *model,
		     const struct bpv_example *examples, const struct bpv_training *training);

#endif
