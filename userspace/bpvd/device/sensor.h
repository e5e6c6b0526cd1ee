/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What a source sees of a device apart from its boots, and what time alone shows. */
#ifndef BPVD_DEVICE_SENSOR_H
#define BPVD_DEVICE_SENSOR_H

#include "device/step.h"

/* Counts a boot at that Unix time towards a boot loop. */
void bpvd_check_loop(struct bpvd_step *step, int64_t time_us);

/* Whether @boot is none: the device ran on. An early alarm stands, and so does its boot. */
bool bpvd_is_dip(const struct bpvd_state *state, const struct bpv_boot *boot);
void bpvd_on_dip(struct bpvd_step *step, const struct bpv_boot *dip);

#endif
