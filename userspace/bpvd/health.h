/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What a source sees of a device apart from its boots, and what time alone shows. */
#ifndef BPVD_HEALTH_H
#define BPVD_HEALTH_H

#include "device.h"

/* These commit by themselves, and only if there is news. */

/* The device is off, since that Unix time, or on if it is 0. */
void bpvd_health_power(struct bpvd_device *device, int64_t off_since_us);

/* No samples come, for that @reason; or if it is NULL, they do. */
void bpvd_health_silence(struct bpvd_device *device, const char *reason);

/* Its samples come at @rate_hz, after any averaging. */
void bpvd_health_rate(struct bpvd_device *device, double rate_hz);

/* The steady @level of a device that counts as off. */
void bpvd_health_off_level(struct bpvd_device *device, double level);

/* Once a second. */
void bpvd_health_tick(struct bpvd_device *device);

/* These only stage, so that the source can move its mark in the same commit. */

/* @may_have_booted: and no later boot has been seen. @what is "not watched" or the like. */
void bpvd_health_unwatched(struct bpvd_device *device, int64_t from_us, int64_t to_us,
			   bool may_have_booted, const char *what);
void bpvd_health_lost(struct bpvd_device *device, uint64_t count, const char *cause);

/* For each boot, with its final @event. */
void bpvd_health_boot(struct bpvd_device *device, const struct bpv_boot *boot, const json_t *event);

#endif
