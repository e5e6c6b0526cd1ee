/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Fetches the orders that a hub offers, piece by piece. It trusts nothing that the hub says. */
#ifndef BPV_FLEET_INBOX_H
#define BPV_FLEET_INBOX_H

#include "output/outputs.h"

struct bpv_inbox {
	char *id; /* of the order under way, or NULL */
	GByteArray *bytes;
	size_t size; /* 0 until a piece has said it */
	char *taken; /* the last that was handed on. The hub offers it until the answer is there. */
};

/*
 * Reads any message from the hub, and hands a whole order to the @host. Returns a new header that
 * asks for the next piece, or NULL. What is lost is asked for again at the next offer.
 */
json_t *bpv_inbox_receive(struct bpv_inbox *inbox, const json_t *ack,
			  const struct bpv_output_host *host, const char *gateway);
void bpv_inbox_clear(struct bpv_inbox *inbox);

#endif
