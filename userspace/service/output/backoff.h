/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef BPV_OUTPUT_BACKOFF_H
#define BPV_OUTPUT_BACKOFF_H

#include <math.h>

#include <glib.h>

/* Doubles with each of the @failures in a row. The spread keeps gateways out of step. */
static inline double bpv_backoff_s(unsigned int failures, double first_s, double longest_s)
{
	return fmin(first_s * exp2(failures), longest_s) * g_random_double_range(0.75, 1);
}

#endif
