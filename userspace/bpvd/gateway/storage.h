/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Looks after the store: its name, its size, and what happens when it fails. */
#ifndef BPVD_GATEWAY_STORAGE_H
#define BPVD_GATEWAY_STORAGE_H

#include "gateway/gateway.h"

/* Opens the store for this process alone, and settles the gateway's name. */
bool bpvd_storage_open(struct bpvd *daemon, GError **error);

/* Keeps the store within its cap, and warns before the disk is full. */
void bpvd_storage_tend(struct bpvd *daemon);

/*
 * Tells of a failed write without the store, and sends the alarms among its @events, if any. No
 * device counts as verified from then on.
 */
void bpvd_storage_failed(struct bpvd *daemon, const GError *cause, const json_t *events);

/* True once when the store works again and nothing waits for it: the statuses are then due. */
bool bpvd_storage_recover(struct bpvd *daemon);

#endif
