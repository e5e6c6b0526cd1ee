/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What became of a flagged boot. */
#ifndef BPV_STORE_REVIEW_H
#define BPV_STORE_REVIEW_H

#include "store/store.h"

/*
 * If an operator has accepted the boot of the stored @event, or else closed its alarm, adds a
 * "review" to it: the user, action, time and any note.
 */
bool bpv_store_add_review(struct bpv_store *store, json_t *event, GError **error);

/* The same for each of @events. */
bool bpv_store_add_reviews(struct bpv_store *store, json_t *events, GError **error);

/* The first event that called the boot @id anomalous, which may be an early alarm; or JSON null. */
json_t *bpv_store_alarm(struct bpv_store *store, const char *gateway, const char *id,
			GError **error);

#endif
