/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What happened to each device in a period, gathered from a server's events. */
#ifndef BPV_DEVICE_AUDIT_H
#define BPV_DEVICE_AUDIT_H

#include "core/json.h"

struct bpv_audit;

/* A @since_us of 0 begins each device's period with its first event. @device may be NULL. */
struct bpv_audit *bpv_audit_new(int64_t since_us, int64_t until_us, const char *device);

/* Takes a page of events with their reviews. All but nominal boots must come, and in order. */
void bpv_audit_take(const json_t *events, void *audit);

/*
 * Frees @audit, and gives a new array, the worst device first. bpv-devices(1) has the fields under
 * `bpv report`.
 */
json_t *bpv_audit_finish(struct bpv_audit *audit);

#endif
