/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef BPV_DETECT_MARGIN_H
#define BPV_DETECT_MARGIN_H

#include <stddef.h>

/*
 * The threshold between @good and higher @bad values that a one-dimensional support vector machine
 * would choose: the middle of the gap between the classes. Where they overlap, it is the middle of
 * the widest gap among those with the lowest error, both classes counting equally. Both arrays
 * must hold a value, and are sorted on return.
 */
double bpv_widest_margin(float *good, size_t good_count, float *bad, size_t bad_count);

#endif
