/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A connection to an MQTT broker on the event loop. It reconnects by itself, to the next broker
 * of its list. Sessions are clean: what was under way when a connection ends is for the caller
 * to send again.
 */
#ifndef BPV_OUTPUT_MQTT_H
#define BPV_OUTPUT_MQTT_H

#include <event2/event.h>

#include "output/endpoint.h"

struct bpv_mqtt;

/* The last two may be NULL. None is called from within a call to this header, or may close it. */
struct bpv_mqtt_handlers {
	void (*connected)(void *data);
	void (*failed)(void *data, const char *reason); /* with each broker in turn */
	void (*confirmed)(void *data); /* the broker has a message; this asks for QoS 1 */
	void (*received)(void *data, const char *topic, const void *payload, size_t size);
};

/* Subscribes to @topics, which may be NULL. It keeps its own copy of them and of @brokers. */
struct bpv_mqtt *bpv_mqtt_open(struct event_base *base, struct bpv_endpoint *brokers, char **topics,
			       const struct bpv_mqtt_handlers *handlers, void *data);
void bpv_mqtt_close(struct bpv_mqtt *mqtt);

bool bpv_mqtt_connected(const struct bpv_mqtt *mqtt);

/* Cuts short the pause between two attempts to connect. */
void bpv_mqtt_hurry(struct bpv_mqtt *mqtt);

/* Ends the connection for @reason, and tries the next broker. */
void bpv_mqtt_drop(struct bpv_mqtt *mqtt, const char *reason);

/* False if not connected. */
bool bpv_mqtt_publish(struct bpv_mqtt *mqtt, const char *topic, const void *payload, size_t size);

#endif
