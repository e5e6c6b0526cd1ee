/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Between the kernel's samples and SI units, with the sensor's shunt and gain applied. */
#ifndef BPV_NETLINK_FORMAT_H
#define BPV_NETLINK_FORMAT_H

#include <linux/bpv.h>

#include "core/boot.h"

/* value = zero + sample * step */
struct bpv_calibration {
	double zero, step;
	enum bpv_unit unit;
	float clip_low, clip_high; /* NaN if unknown */
};

double bpv_ratio_value(struct bpv_ratio ratio);
struct bpv_calibration bpv_format_calibration(const struct bpv_format *format);

#endif
