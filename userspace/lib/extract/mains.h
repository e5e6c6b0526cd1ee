/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Tells 50 and 60 Hz current from direct current, however much that hums. */
#ifndef BPV_EXTRACT_MAINS_H
#define BPV_EXTRACT_MAINS_H

#include <glib.h>

#include "extract/step.h"

/*
 * The rate of levels if @count @recordings, each an array of steps, are mains current; or 0.
 * @strongest gets the highest RMS at which it lasts.
 */
unsigned int bpv_find_mains_level_hz(const GArray *const *recordings, size_t count,
				     float *strongest);

#endif
