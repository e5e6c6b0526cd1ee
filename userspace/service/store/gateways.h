/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What a hub keeps about its gateways. A number that is returned is -1 after an error. */
#ifndef BPV_STORE_GATEWAYS_H
#define BPV_STORE_GATEWAYS_H

#include "event/event.h"
#include "store/store.h"

/* Why the hub cannot vouch for a gateway's devices. These are stored. */
enum bpv_absence {
	BPV_PRESENT,
	BPV_SILENT, /* and an event has said so */
	BPV_STOPPED,
	BPV_OVERDUE, /* it was not heard for long, but the hub was not listening */
};

/*
 * An array with each "gateway", its "absence" and when it was "heard", in Unix seconds. The absent
 * come first. @name may be NULL.
 */
json_t *bpv_store_gateways(struct bpv_store *store, const char *name, GError **error);

/* A @heard_s of 0 leaves that as it is. */
bool bpv_store_put_gateway(struct bpv_store *store, const char *name, enum bpv_absence absence,
			   int64_t heard_s, GError **error);

/* Leaves its history. 0 if there is no such gateway. */
int64_t bpv_store_forget_gateway(struct bpv_store *store, const char *name, GError **error);

/* The seq of that gateway's newest event with @code, or 0. */
int64_t bpv_store_last_seq_of(struct bpv_store *store, const char *gateway,
			      enum bpv_event_code code, GError **error);

/* An array with each "gateway" and the time of its last "beat", in Unix seconds. */
json_t *bpv_store_heartbeats(struct bpv_store *store, GError **error);

/*
 * Notes that the event @id, which is about to be added, is number @seq in its gateway's own store.
 * 1 if that number had been passed already: the gateway's store was replaced or set back.
 */
int64_t bpv_store_note_sent(struct bpv_store *store, const char *gateway, const char *id,
			    int64_t seq, GError **error);

struct bpv_packed_model {
	const char *gateway, *device;
	int64_t number;
	const json_t *about;
	GBytes *packed;
};

/*
 * Stores a model for the events since its gateway's last gateway.new_store. If another has its
 * number there, it stores nothing and sets @clashes.
 */
bool bpv_store_receive_model(struct bpv_store *store, const struct bpv_packed_model *model,
			     bool *clashes, GError **error);

/* The pieces of the one boot or model that a gateway has under way. */
int64_t bpv_store_pieces_end(struct bpv_store *store, const char *gateway, const char *item,
			     GError **error);
bool bpv_store_put_piece(struct bpv_store *store, const char *gateway, const char *item,
			 int64_t start, GBytes *piece, GError **error);
bool bpv_store_append_pieces(struct bpv_store *store, const char *gateway, GByteArray *whole,
			     GError **error);
bool bpv_store_drop_pieces(struct bpv_store *store, const char *gateway, GError **error);

#endif
