/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Finds warm reboots in a stream. It passes over openings that follow the off level, which have
 * an edge, so feed it everything: off, booting and running.
 */
#ifndef BPV_WARM_MATCHER_H
#define BPV_WARM_MATCHER_H

#include "detect/warm/opening.h"

struct bpv_matcher;

struct bpv_match {
	bool found;
	double edge_s; /* the boot's edge, from the first sample that was fed; never negative */
	double skipped_s; /* see struct bpv_boot; all of it, if nothing tells what booted */
	double reached_s; /* from the edge to where it was recognised */
	double evidence; /* the logarithm of how much likelier a boot is than a running device */
};

/* What the user must be told if @rate_hz loses reboots, or NULL. The caller frees it. */
char *bpv_matcher_rate_warning(const struct bpv_opening *opening, double rate_hz);

/* NULL if @opening is NULL or @rate_hz is too low for it. @opening must outlive the matcher. */
struct bpv_matcher *bpv_matcher_new(const struct bpv_opening *opening, double rate_hz);
void bpv_matcher_free(struct bpv_matcher *matcher);

/*
 * Takes samples or mean levels in the model's unit, with the sensor's sign and NaN in a gap.
 * Stops early at a match. Returns how many it took.
 */
size_t bpv_matcher_feed(struct bpv_matcher *matcher, const float *samples, size_t count,
			struct bpv_match *match);

/* Tells of a cold boot's edge. A drop in power too short for the stream's levels can make one. */
void bpv_matcher_edge(struct bpv_matcher *matcher, double edge_s);

/* As feeding @count NaNs, at no cost. */
void bpv_matcher_skip(struct bpv_matcher *matcher, uint64_t count);

/*
 * What is most like @opening in @boot, with its edge later than @from_s after the boot's. It is
 * found, and the search ends, once it has @enough evidence. That is NaN if @boot is too slow.
 */
struct bpv_match bpv_best_match(const struct bpv_opening *opening, const struct bpv_boot *boot,
				double from_s, double enough);

typedef struct bpv_matcher bpv_matcher;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(bpv_matcher, bpv_matcher_free)

#endif
