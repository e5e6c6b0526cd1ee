/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Which devices the gateway has. */
#ifndef BPVD_GATEWAY_ROSTER_H
#define BPVD_GATEWAY_ROSTER_H

#include "gateway/device.h"

/* NULL if there is none. */
struct bpvd_device *bpvd_find_device(const struct bpvd *daemon, const char *name);

/* Adds it unless it is there. One that only the device tree names gets the defaults. */
void bpvd_add_device(struct bpvd *daemon, const char *name);

/* @settings must outlive the device, or its next change. They may name another source. */
void bpvd_change_settings(struct bpvd_device *device, const struct bpvd_device_settings *settings);

/* Each of its boots gets its final event first. */
void bpvd_remove_device(struct bpvd_device *device);

/* Removes the devices that left while bpvd was not running. */
void bpvd_settle_departed(struct bpvd *daemon);

#endif
