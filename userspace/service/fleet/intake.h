/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Puts gateways' messages into a hub's store. It trusts nothing in them. */
#ifndef BPV_FLEET_INTAKE_H
#define BPV_FLEET_INTAKE_H

#include "store/store.h"

/* Makes the table in which the pieces of a boot wait for the rest. */
bool bpv_intake_prepare(struct bpv_store *store, GError **error);

/*
 * Call it within a transaction. @gateway is the name that the broker vouches for. Returns a new
 * acknowledgement, to be sent after the commit if it has an "id". What is wrong with the message
 * is in its "refused" or "error". NULL means that the store failed.
 */
json_t *bpv_intake_take(struct bpv_store *store, const char *gateway, GBytes *message,
			GError **error);

/* A new acknowledgement that leaves @message with its gateway, for that @reason. */
json_t *bpv_intake_decline(GBytes *message, const char *reason);

/* Drops the pieces that @gateway has sent of an item that is not whole yet. */
bool bpv_intake_forget(struct bpv_store *store, const char *gateway, GError **error);

#endif
