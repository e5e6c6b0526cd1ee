/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the outputs ask of the store. The caller frees each result; NULL comes with an error. */
#ifndef BPV_STORE_DELIVERY_H
#define BPV_STORE_DELIVERY_H

#include "store/store.h"

/* Of the @limit events after @seq: an array with the "count" of each code, severity and device. */
json_t *bpv_store_tally_events(struct bpv_store *store, int64_t seq, int64_t limit, GError **error);

/* Selects the events of one of two codes with exactly this gateway and device, between two seqs. */
struct bpv_event_match {
	const char *codes[2];
	const char *gateway, *device;
	const char *boot; /* only with the codes of an alarm; NULL for any */
	int64_t after_seq, before_seq;
};

/* The first or the @last such event, or JSON null. */
json_t *bpv_store_match_event(struct bpv_store *store, const struct bpv_event_match *match,
			      bool last, GError **error);

/*
 * An array, newest first, with the "seq" of the last event of each open alarm, and of the last
 * report of silence of each device and gateway that may still be silent.
 */
json_t *bpv_store_troubles(struct bpv_store *store, GError **error);

/* Sets the event at @seq aside for @output, with the receiver's @answer; or with NULL, ends that. */
bool bpv_store_put_refused(struct bpv_store *store, const char *output, int64_t seq,
			   const char *answer, GError **error);
bool bpv_store_discard_refused(struct bpv_store *store, const char *output, GError **error);

/* An array of the first @limit events after @seq that are set aside, each with its "answer". */
json_t *bpv_store_refused(struct bpv_store *store, const char *output, int64_t seq, int64_t limit,
			  GError **error);

/* An object with their "count", and the "answer" to the newest or null. */
json_t *bpv_store_count_refused(struct bpv_store *store, const char *output, GError **error);

#endif
