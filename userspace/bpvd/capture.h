/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* How a device's boots are to be cut from its stream. */
#ifndef BPVD_CAPTURE_H
#define BPVD_CAPTURE_H

#include "device.h"
#include "extract/threshold.h"

/* The window is always set. False if the threshold is yet to be found. */
bool bpvd_capture_extraction(const struct bpvd_device *device, struct bpv_extraction *extraction);

/* What finds the device's warm reboots, or NULL. It lives until the source's next update. */
const struct bpv_opening *bpvd_capture_opening(const struct bpvd_device *device);

/* The level that the device is known to have when it is off, or NaN. */
double bpvd_capture_off_level(const struct bpvd_device *device);

/* Whether @level shows that what was taken for off was not: the device can draw far less. */
bool bpvd_capture_is_below_off(const struct bpvd_device *device, double level);

/* Whether the threshold is one that bpvd found, and that no model has confirmed. */
bool bpvd_capture_is_tentative(const struct bpvd_device *device);

/* Whether a rise with these levels is so large that it must replace a tentative threshold. */
bool bpvd_capture_is_dwarfed(const struct bpvd_device *device, double threshold, double off_level);

/* Whether only a threshold that has since been given up would find @boot. */
bool bpvd_capture_is_outdated(const struct bpvd_device *device, const struct bpv_boot *boot);

/* Takes the threshold that a source found for a device that had none. */
bool bpvd_capture_found(struct bpvd_device *device, const struct bpv_extraction *extraction,
			double off_level);

/* The index at which @samples first rise, as the kernel dates it, or -1. */
ssize_t bpvd_find_edge(const float *samples, size_t count, double rate_hz,
		       const struct bpv_extraction *extraction);

#endif
