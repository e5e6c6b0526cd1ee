/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* From a boot to its one final event. */
#ifndef BPVD_BOOTS_H
#define BPVD_BOOTS_H

#include "device.h"

/*
 * Stores @boot, and judges it or learns from it as soon as it can. True once it is on disk, when
 * the source may forget it. A boot that is there already changes nothing.
 */
bool bpvd_take_boot(struct bpvd_device *device, const char *id, const struct bpv_boot *boot);

/* How often the source should show an open boot, or 0 for never. */
double bpvd_preview_interval_s(const struct bpvd_device *device);

/* Raises the early alarm if the open @boot calls for it. */
void bpvd_preview_boot(struct bpvd_device *device, const char *id, const struct bpv_boot *boot);

/* Stages the final event for an early alarm whose boot will never arrive, if there is one. */
void bpvd_close_alarm(struct bpvd_device *device);

/* Trains if that is due, and judges the boots that have waited in the store. */
void bpvd_catch_up(struct bpvd_device *device);

/* Makes @event one about that boot, which may be NULL if its samples are lost. */
void bpvd_describe_boot(json_t *event, const char *id, const struct bpv_boot *boot, bool final);

#endif
