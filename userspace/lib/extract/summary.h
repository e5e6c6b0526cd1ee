/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A few figures for each 50 ms of a signal. They tell what kind it is, and how to cut it. */
#ifndef BPV_EXTRACT_SUMMARY_H
#define BPV_EXTRACT_SUMMARY_H

#include "extract/threshold.h"
#include "input/recording.h"

struct bpv_summary;

struct bpv_summary *bpv_summary_new(double rate_hz);
void bpv_summary_free(struct bpv_summary *summary);

typedef struct bpv_summary bpv_summary;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(bpv_summary, bpv_summary_free)

/* A sample may be NaN too, for a gap. */
void bpv_summary_add(struct bpv_summary *summary, const struct bpv_block *block);

/* In steps of 50 ms, or samples if those are longer. */
size_t bpv_summary_length(const struct bpv_summary *summary);
void bpv_summary_keep_last(struct bpv_summary *summary, size_t length);

/* Whether it begins with a ramp or an inrush. */
bool bpv_summary_begins_abruptly(const struct bpv_summary *summary);

/* What its mains or bursts need, if it has any. */
struct bpv_reduction bpv_summary_reduction(struct bpv_summary *summary);

/*
 * As bpv_find_threshold(), for @count @summaries of one device, and with the reduction that they
 * need. With @from_zero, each is taken to begin at power-on, from 0 unless its first samples show
 * the off level.
 */
bool bpv_summary_find(struct bpv_summary *const *summaries, size_t count, double threshold,
		      bool from_zero, struct bpv_extraction *extraction,
		      struct bpv_power_levels *found, GError **error);

#endif
