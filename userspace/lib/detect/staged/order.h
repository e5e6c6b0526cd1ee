/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Tells a service that has moved from code that was added or removed. */
#ifndef BPV_STAGED_ORDER_H
#define BPV_STAGED_ORDER_H

#include "detect/staged/match.h"

/* The point, @from on, from which any of @count boots has its stages in another order, or 0. */
int bpv_disorder_from(const struct bpv_match *matches, int count, const struct bpv_shape *shape,
		      int last_anchor, int from);

#endif
