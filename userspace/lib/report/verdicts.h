/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A page of many verdicts: a table, then the pictures, the worst boots first. */
#ifndef BPV_REPORT_VERDICTS_H
#define BPV_REPORT_VERDICTS_H

#include "model/judge.h"

struct bpv_verdicts_page;

/* @model must outlive it. */
struct bpv_verdicts_page *bpv_verdicts_page_new(const struct bpv_model *model);

void bpv_verdicts_page_add(struct bpv_verdicts_page *page, const struct bpv_boot *boot,
			   const struct bpv_verdict *verdict);

/* @kind is a word or two for a badge, such as "error". @why may be NULL if @what says it. */
void bpv_verdicts_page_add_problem(struct bpv_verdicts_page *page, const char *kind,
				   const char *what, const char *why);

/* Frees @page and returns the HTML, which the caller frees. */
char *bpv_verdicts_page_finish(struct bpv_verdicts_page *page, const char *model_name);

#endif
