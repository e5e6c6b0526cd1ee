/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The alarms that a hub holds open for gateways of release 1, which forget one at a good boot. */
#ifndef BPV_STORE_HELD_H
#define BPV_STORE_HELD_H

#include "store/store.h"

/* Opens or closes those that @event calls for. One that was closed stays so. */
bool bpv_store_note_alarm(struct bpv_store *store, const json_t *event, GError **error);

/* An array with each "device" that has open ones, their "count", and the newest as in a status. */
json_t *bpv_store_newest_held_alarms(struct bpv_store *store, const char *gateway, GError **error);
/* An array with the "boot" of each that is open. */
json_t *bpv_store_held_boots(struct bpv_store *store, const char *gateway, const char *device,
			     GError **error);

#endif
