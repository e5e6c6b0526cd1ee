/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * How a new sensor or supply changes the readings. A model holds its scale from the device's first
 * sensor, so models from before and after any rebase or revert can be compared.
 */
#ifndef BPVD_DEVICE_SCALE_H
#define BPVD_DEVICE_SCALE_H

#include "core/boot.h"

/* A reading now is @gain * (a reading before) + @offset. */
struct bpvd_scale {
	double gain, offset;
};

#define BPVD_SAME_SCALE ((struct bpvd_scale){ .gain = 1 })

static inline double bpvd_scale_apply(struct bpvd_scale scale, double reading)
{
	return scale.gain * reading + scale.offset;
}

static inline struct bpvd_scale bpvd_scale_chain(struct bpvd_scale first, struct bpvd_scale second)
{
	return (struct bpvd_scale){ second.gain * first.gain,
				    bpvd_scale_apply(second, first.offset) };
}

static inline struct bpvd_scale bpvd_scale_invert(struct bpvd_scale scale)
{
	return (struct bpvd_scale){ 1 / scale.gain, -scale.offset / scale.gain };
}

void bpvd_scale_boot(struct bpv_boot *boot, struct bpvd_scale scale);

#endif
