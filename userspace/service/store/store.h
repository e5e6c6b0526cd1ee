/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The store of a gateway or a hub: events, statuses, boots and models in one SQLite file.
 * A handle belongs to one thread. Reading is in query.h.
 */
#ifndef BPV_STORE_STORE_H
#define BPV_STORE_STORE_H

#include <stdint.h>

#include "core/json.h"

struct bpv_store;

enum bpv_store_access {
	BPV_STORE_READ,
	BPV_STORE_WRITE, /* creates the file if need be */
};

struct bpv_store *bpv_store_open(const char *path, enum bpv_store_access access, GError **error);
void bpv_store_close(struct bpv_store *store);
const char *bpv_store_path(const struct bpv_store *store);

typedef struct bpv_store bpv_store;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(bpv_store, bpv_store_close)

/*
 * Transactions nest, and each write below is one. bpv_store_end() commits if @ok and undoes
 * otherwise. When the outermost returns true, everything is on disk.
 */
bool bpv_store_begin(struct bpv_store *store, GError **error);
bool bpv_store_end(struct bpv_store *store, bool ok, GError **error);

/*
 * Appends @event, and takes over the statuses in it. An id that is there already, or a second
 * final event for a boot, changes nothing. A heartbeat replaces its gateway's last one.
 */
bool bpv_store_add_event(struct bpv_store *store, const json_t *event, GError **error);

bool bpv_store_put_status(struct bpv_store *store, const char *gateway, const char *device,
			  const json_t *status, GError **error);

/*
 * Says that news could not be written, or that all of it has been since. Meanwhile this handle
 * reads a device that was verified or off as unverified: it may have booted.
 */
#define BPV_BEHIND_SUMMARY "unverified, the store cannot be written"
void bpv_store_set_behind(struct bpv_store *store, bool behind);
bool bpv_store_is_behind(const struct bpv_store *store);

/* The same, for a hub that can receive no news. */
void bpv_store_set_blind(struct bpv_store *store, bool blind);
bool bpv_store_is_blind(const struct bpv_store *store);

/* @packed is from bpv_boot_pack(). It may come before or after its events, and twice. */
bool bpv_store_put_boot(struct bpv_store *store, const char *gateway, const char *device,
			const char *id, GBytes *packed, GError **error);

/* Whether a boot is exempt from the size cap. One whose event says "collected" starts so. */
bool bpv_store_keep_boot(struct bpv_store *store, const char *gateway, const char *id, bool keep,
			 GError **error);

/* Moves all that is filed under @old to @name. */
bool bpv_store_rename_gateway(struct bpv_store *store, const char *old, const char *name,
			      GError **error);

/*
 * A model never changes once it has its number. @record has "number", "model" (from
 * bpv_model_to_json()) and "about" (time, firmware, by, boots, notes and so on). In place of
 * "model" it may have "same_as": the "device" and "number" of an earlier record that has one.
 */
bool bpv_store_put_model(struct bpv_store *store, const char *gateway, const char *device,
			 const json_t *record, GError **error);

/* Small durable values, such as how far an output has read the events. */
bool bpv_store_put_value(struct bpv_store *store, const char *key, const json_t *value,
			 GError **error);

/*
 * Drops the samples of old boots, nominal ones first, until at most @cap_bytes are in use.
 * @fits is false if what must be kept is more than that.
 */
bool bpv_store_trim(struct bpv_store *store, uint64_t cap_bytes, bool *fits, GError **error);

#endif
