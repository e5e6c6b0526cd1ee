/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Puts gateways' messages into a hub's store. It trusts nothing in them. */
#ifndef BPV_FLEET_INTAKE_H
#define BPV_FLEET_INTAKE_H

#include "store/store.h"

/* Where a hub keeps the status that a gateway reported, within the one that it shows instead. */
#define BPV_REPORTED_STATUS "before_silence"
/* The same, within one that shows the alarms that the hub holds. */
#define BPV_STATUS_WITHOUT_HELD "without_held_alarms"

/*
 * Call it within a transaction. @gateway is the name that the broker vouches for. Returns a new
 * acknowledgement, to be sent after the commit if it has an "id". What is wrong with the message
 * is in its "refused" or "error". NULL means that the store failed.
 */
json_t *bpv_intake_take(struct bpv_store *store, const char *gateway, GBytes *message,
			GError **error);

/* A new acknowledgement that leaves @message with its gateway, for that @reason. */
json_t *bpv_intake_decline(GBytes *message, const char *reason);

#endif
