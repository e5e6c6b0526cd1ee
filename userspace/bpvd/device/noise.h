/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A sensor that is alive has noise. Good boots show for how long a reading can stay the same. */
#ifndef BPVD_DEVICE_NOISE_H
#define BPVD_DEVICE_NOISE_H

#include "device/state.h"

/* From a good boot. */
void bpvd_learn_noise(struct bpvd_state *state, const struct bpv_boot *boot);

/* Whether the reading is frozen somewhere after the edge. */
bool bpvd_boot_freezes(const struct bpvd_state *state, const struct bpv_boot *boot);

#endif
