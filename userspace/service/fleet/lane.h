/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* One topic of the uplink. It has one message under way, and repeats it until the hub answers. */
#ifndef BPV_FLEET_LANE_H
#define BPV_FLEET_LANE_H

#include "output/mqtt.h"
#include "output/outbox.h"

struct bpv_lane {
	char *topic;
	struct bpv_outbox *outbox;
	struct bpv_mqtt *mqtt;
	GBytes *message; /* NULL once it is acknowledged */
	char *id;
	double first_sent_s;
	double patience_s;
	unsigned int timeouts;
	struct event *timer;
};

/* The topic and the outbox are set already. */
void bpv_lane_start(struct bpv_lane *lane, struct bpv_mqtt *mqtt);
void bpv_lane_clear(struct bpv_lane *lane);

/* Makes the next message. It takes over @header. */
void bpv_lane_load(struct bpv_lane *lane, json_t *header, const void *body, size_t size);

/* Sends the message, for the first time or again. Silence fails the outbox. */
void bpv_lane_send(struct bpv_lane *lane);

/* Whether @ack settles this lane's message. */
bool bpv_lane_acknowledge(struct bpv_lane *lane, const json_t *ack);

#endif
