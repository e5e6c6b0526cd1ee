/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Holds each gateway to its share of a hub's store. */
#ifndef BPV_STORE_QUOTA_H
#define BPV_STORE_QUOTA_H

#include "store/store.h"

/* Has the store count each gateway's bytes from now on. */
bool bpv_quota_prepare(struct bpv_store *store, GError **error);

/*
 * Drops the samples of that gateway's boots, the least worth first, until it has at most
 * @quota_bytes. @fits is false if its events, models and statuses alone are more than that.
 */
bool bpv_quota_trim(struct bpv_store *store, const char *gateway, uint64_t quota_bytes, bool *fits,
		    GError **error);

#endif
