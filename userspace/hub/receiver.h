/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Subscribes, stores what arrives with one sync for many messages, and then acknowledges. */
#ifndef BPV_HUB_RECEIVER_H
#define BPV_HUB_RECEIVER_H

#include "output/endpoint.h"
#include "roster.h"

struct receiver;

/* All of it must outlive the receiver. */
struct receiver_setup {
	const struct bpv_output_host *host;
	struct bpv_outputs *outputs;
	struct roster *roster;
	struct bpv_endpoint *brokers;
	char **sites; /* "+" stands for all */
	uint64_t cap_bytes, quota_bytes; /* of the store, and of each gateway in it */
};

struct receiver *receiver_new(const struct receiver_setup *setup, GError **error);
void receiver_free(struct receiver *receiver);

const struct receiver_setup *receiver_setup(const struct receiver *receiver);
/* Tells the gateways of the orders that wait for them, which their next heartbeat would too. */
void receiver_offer_orders(struct receiver *receiver);

#endif
