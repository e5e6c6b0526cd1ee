/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef BPV_STAGES_HUM_H
#define BPV_STAGES_HUM_H

/* Subtracts what the mains add to @count @points, each @point_s long. NaN stays NaN. */
void bpv_remove_hum(float *points, int count, double point_s);

#endif
