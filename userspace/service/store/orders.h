/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The orders that a hub passes on, and their answers. NULL always comes with an error. */
#ifndef BPV_STORE_ORDERS_H
#define BPV_STORE_ORDERS_H

#include "store/store.h"

bool bpv_store_put_order(struct bpv_store *store, const char *id, int64_t issued_us,
			 int64_t expires_us, const char *about, GBytes *whole, GError **error);
bool bpv_store_put_target(struct bpv_store *store, const char *id, const char *gateway,
			  const char *device, GError **error);

/* The oldest "order" that @gateway has yet to answer, or JSON null. */
json_t *bpv_store_next_order(struct bpv_store *store, const char *gateway, GError **error);
/* The bytes of such an order. If it is none, NULL without an error. */
GBytes *bpv_store_waiting_order(struct bpv_store *store, const char *gateway, const char *id,
				GError **error);

/* Takes note of @event if it answers an order. A device's first answer stands. */
bool bpv_store_note_answer(struct bpv_store *store, const json_t *event, GError **error);

/*
 * An array of the newest @limit orders, oldest first; or only of @id, unless that is NULL. Each has
 * "order", "issued", "expires", "about", and how many devices are "done", "refused", "waiting" and
 * "expired". Of those waiting, so many are "away": their gateway is.
 */
json_t *bpv_store_orders(struct bpv_store *store, const char *id, int64_t limit, GError **error);
/* An array with the "gateway", "device" and "outcome" of each target that is not done. */
json_t *bpv_store_order_exceptions(struct bpv_store *store, const char *id, GError **error);

#endif
