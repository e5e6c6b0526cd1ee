/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Puts blocks of samples through the reducer that bpv.ko has too, which works in integers. */
#ifndef BPV_SIGNAL_REDUCTION_H
#define BPV_SIGNAL_REDUCTION_H

#include "signal/grid.h"

struct bpv_reduced;

/*
 * Changes @signal to describe the levels. NULL, with no change, if @extraction asks for none, or if
 * the samples are so slow that they must be levels already.
 */
struct bpv_reduced *bpv_reduced_new(const struct bpv_extraction *extraction,
				    struct bpv_signal *signal);
void bpv_reduced_free(struct bpv_reduced *reduced);

/* The @levels that @block completes, which may be none. They are valid until the next call. */
void bpv_reduced_feed(struct bpv_reduced *reduced, const struct bpv_block *block,
		      struct bpv_block *levels);

#endif
