/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Reading the store. The caller frees each result; NULL always comes with an error. */
#ifndef BPV_STORE_QUERY_H
#define BPV_STORE_QUERY_H

#include "event/status.h"
#include "model/model.h"
#include "store/cells.h"
#include "store/store.h"

/* Zero and NULL select everything. */
struct bpv_filter {
	const char *gateway, *device;
	size_t limit;
	int64_t skip;
	/* For statuses only: */
	const char *state, *type;
	const char *search; /* words that are all in "GATEWAY/DEVICE", in either case */
	/* For events only: */
	const char *code, *except_code;
	const char *concerning; /* a device: its events, and those of no device */
	int64_t since_us, until_us; /* of a boot's start, or else of the event; until is left out */
	bool boots_only; /* each boot's final event */
	bool anomalous_only;
	bool changes_only; /* the audit trail */
	bool oldest_first;
	int64_t after_seq, before_seq;
};

/* An array of statuses, trouble first, each with its gateway and device. */
json_t *bpv_store_statuses(struct bpv_store *store, const struct bpv_filter *filter,
			   GError **error);

/* The same as text, in cells that each end with a NUL. A whole fleet is too large to parse. */
GString *bpv_store_status_cells(struct bpv_store *store, const struct bpv_filter *filter,
				enum bpv_status_form form, GError **error);

/* How many devices are in each state. @gateway may be NULL. */
bool bpv_store_count_devices(struct bpv_store *store, const char *gateway,
			     int64_t counts[BPV_DEVICE_STATES], GError **error);

/* An array of events, newest first, each with its "seq": the order in which they were stored. */
json_t *bpv_store_events(struct bpv_store *store, const struct bpv_filter *filter, GError **error);

/* The seq after which only the filter's limit of its events remain: 0 if there are no more, or -1. */
int64_t bpv_store_seq_before(struct bpv_store *store, const struct bpv_filter *filter,
			     GError **error);

/* Sets the filter's after_seq and before_seq around the events of its period. */
bool bpv_store_bound_period(struct bpv_store *store, struct bpv_filter *filter, GError **error);

/* Of the newest @depth events, all but boots, heartbeats and device.off. @gateway may be NULL. */
json_t *bpv_store_notices(struct bpv_store *store, const char *gateway, int64_t depth,
			  GError **error);

/* An array with each "code" after @seq, its "count" and its last "seq". */
json_t *bpv_store_count_codes(struct bpv_store *store, int64_t seq, GError **error);

/* The newest event's seq, 0 if there is none, or -1. */
int64_t bpv_store_last_seq(struct bpv_store *store, GError **error);

/* The final event of the one boot whose id is or starts with @id. @gateway may be NULL. */
json_t *bpv_store_boot_event(struct bpv_store *store, const char *gateway, const char *id,
			     GError **error);

/* The final event of exactly that boot, or JSON null. */
json_t *bpv_store_final_event(struct bpv_store *store, const char *gateway, const char *id,
			      GError **error);

/* For bpv_boot_unpack(). A boot that is not there gives BPV_STORE_MISSING. */
GBytes *bpv_store_packed_boot(struct bpv_store *store, const char *gateway, const char *id,
			      GError **error);
struct bpv_boot *bpv_store_boot(struct bpv_store *store, const char *gateway, const char *id,
				GError **error);

/* 1 if the boot's samples or its final event are there, 0 if neither is, or -1. */
int64_t bpv_store_has_boot(struct bpv_store *store, const char *gateway, const char *id,
			   GError **error);

/* An array with the id and device of each boot that has no final event, oldest first. */
json_t *bpv_store_unjudged(struct bpv_store *store, GError **error);

/* At a gateway: 1 if the device was removed and not added since, else 0; or -1. */
int64_t bpv_store_is_removed(struct bpv_store *store, const char *device, GError **error);

/* An array with each "device" that was not removed, or has a boot without a final event. */
json_t *bpv_store_unsettled_devices(struct bpv_store *store, GError **error);

/* The record that bpv_store_put_model() got. Damage is an error. */
json_t *bpv_store_model_record(struct bpv_store *store, const char *gateway, const char *device,
			       int64_t number, GError **error);

/* As of the event @seq: at a hub, a gateway's new store gives the same numbers to other models. */
json_t *bpv_store_model_record_at(struct bpv_store *store, const char *gateway, const char *device,
				  int64_t number, int64_t seq, GError **error);

/* Only that model's "about" and number, or JSON null. */
json_t *bpv_store_model_about(struct bpv_store *store, const char *gateway, const char *device,
			      int64_t number, int64_t seq, GError **error);

/* The model after @row, with its row, device, number and about, and sets @packed. Or JSON null. */
json_t *bpv_store_next_model(struct bpv_store *store, int64_t row, GBytes **packed, GError **error);

/*
 * An array with the "about" and number of each of a device's models, oldest first. One is
 * "superseded" if a later one has its number.
 */
json_t *bpv_store_models(struct bpv_store *store, const char *gateway, const char *device,
			 GError **error);

/* The highest number among a device's models, 0 if it has none, or -1. */
int64_t bpv_store_last_model(struct bpv_store *store, const char *gateway, const char *device,
			     GError **error);

/* JSON null if it was never put. */
json_t *bpv_store_value(struct bpv_store *store, const char *key, GError **error);

#define BPV_STORE_ERROR g_quark_from_static_string("bpv-store")

enum bpv_store_error {
	BPV_STORE_FAILED,
	BPV_STORE_MISSING,
	BPV_STORE_FULL,
	BPV_STORE_DAMAGED,
};

#endif
