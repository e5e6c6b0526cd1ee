/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A gateway of release 1 forgets an alarm at the next good boot. The hub holds it open, and shows
 * the device as anomalous, until an operator closes it.
 */
#ifndef BPV_HUB_HELD_H
#define BPV_HUB_HELD_H

#include "receiver.h"

/* Call it in the transaction that has taken a message, before roster_heard(). */
bool held_restate(struct bpv_store *store, const char *gateway, GError **error);

/* Adds the control command "ack", which changes nothing at a gateway. */
void held_add_command(struct receiver_setup *setup);

#endif
