/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Which events are one incident at a receiver. All of it follows from the stored events. */
#ifndef BPV_OUTPUT_INCIDENT_H
#define BPV_OUTPUT_INCIDENT_H

#include "store/store.h"

/*
 * A new object with the incident's "id", what @event does to it as "action" (open, update, close,
 * or notice if no event ever closes it), and the code, severity, time and labels of its first event.
 */
json_t *bpv_incident_of(struct bpv_store *store, const json_t *event);

/* By its code and whether it has a device, without the store. */
bool bpv_incident_may_close(const json_t *event);

/* The seq of the later event that closes what @event opened, or 0. */
int64_t bpv_incident_closing_seq(struct bpv_store *store, const json_t *event);

#endif
