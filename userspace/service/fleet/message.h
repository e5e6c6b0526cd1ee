/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * What gateways and a hub say to each other, under bpv/SITE/GATEWAY/.
 *
 * A gateway's message is a line of JSON with "version", "id" and "kind", and then a body:
 *
 *   events   on .../events    a packed array of events
 *   boot     on .../samples   a piece of packed samples; with device, boot, size and offset
 *   model    on .../samples   a piece of a packed model; with device, number, about, size, offset
 *   order    on .../samples   no body: asks for a piece of the "order" of that id, from "offset"
 *
 * Once a message is on its disk, the hub answers on .../acks with JSON: the "id", and for a piece
 * how many bytes of the whole it now has, in "have". "refused" says that it never will store
 * something, and "error" that it cannot do so now. A gateway has one message under way on each
 * topic and repeats it until the answer comes, so brokers need not keep or confirm anything.
 *
 * While an order waits for a gateway, each answer to events offers it by its id in "order", and the
 * hub also sends that alone when the order is new. The answer to a request for a piece has the
 * "order", "offset", "size" and the "piece" in Base64. fleet/order.h gives the whole.
 */
#ifndef BPV_FLEET_MESSAGE_H
#define BPV_FLEET_MESSAGE_H

#include "core/json.h"

#define BPV_FLEET_VERSION 1

#define BPV_MAX_MESSAGE_BYTES (256u << 10)
/* The most that a verdict can have ahead of it on the gateway's link. */
#define BPV_PIECE_BYTES (64u << 10)
#define BPV_MAX_ITEM_BYTES (32u << 20)

/* After decompression. */
#define BPV_MAX_EVENTS_BYTES (1u << 20)
#define BPV_MAX_MODEL_BYTES (8u << 20)
#define BPV_MAX_SAMPLES_BYTES (64u << 20)

enum bpv_topic {
	BPV_TOPIC_EVENTS,
	BPV_TOPIC_SAMPLES,
	BPV_TOPIC_ACKS,
};

/* Whether @id can stand in a topic or a file's name: letters, digits, - and _. It may be NULL. */
#define BPV_ID_RULE "1 to 63 letters, digits, - and _"
bool bpv_fleet_id_valid(const char *id);

/* The caller frees it. */
char *bpv_fleet_topic(const char *site, const char *gateway, enum bpv_topic topic);

/* Adds the version to @header. */
GBytes *bpv_message_new(json_t *header, const void *body, size_t size);

/* Returns the header and sets @body. The caller frees both. */
json_t *bpv_message_split(GBytes *message, GBytes **body, GError **error);

#endif
