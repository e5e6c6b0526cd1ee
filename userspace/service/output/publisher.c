// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Publishes each event as JSON on one MQTT topic. The broker's confirmation counts as delivery. */
#include <string.h>

#include <mosquitto.h>

#include "core/timer.h"
#include "output/kinds.h"
#include "output/mqtt.h"
#include "output/private.h"

#define CONFIRMATION_LIMIT_S 20

struct publisher_values {
	struct bpv_endpoint_values endpoint;
	const char *topic;
	const char *severity;
};

static const struct bpv_setting settings[] = {
	BPV_ENDPOINT_SETTINGS("broker"),
	BPV_SETTING(publisher_values, "topic", TEXT, topic, .preset = "bpv/events"),
	BPV_SETTING(publisher_values, "severity", TEXT, severity, .preset = "info"),
	{},
};

struct publisher {
	struct bpv_endpoint *brokers;
	char *topic;
	struct bpv_outbox *outbox;
	struct bpv_mqtt *mqtt;
	size_t unconfirmed; /* of the batch, on this connection */
	struct event *limit;
};

static void send_batch(void *destination, struct bpv_outbox *outbox, const json_t *events)
{
	struct publisher *publisher = destination;
	const json_t *event;
	size_t i;

	bpv_mqtt_hurry(publisher->mqtt);
	publisher->unconfirmed = json_array_size(events);
	json_array_foreach(events, i, event) {
		g_autofree char *text = json_dumps(event, JSON_COMPACT);

		if (!bpv_mqtt_publish(publisher->mqtt, publisher->topic, text, strlen(text)))
			return; /* a handler will say how the connection fares */
	}
	bpv_timer_set(publisher->limit, CONFIRMATION_LIMIT_S);
}

static void on_confirmed(void *data)
{
	struct publisher *publisher = data;

	if (!publisher->unconfirmed)
		return;
	bpv_timer_set(publisher->limit, CONFIRMATION_LIMIT_S);
	if (--publisher->unconfirmed)
		return;
	event_del(publisher->limit);
	bpv_outbox_delivered(publisher->outbox,
			     json_array_size(bpv_outbox_batch(publisher->outbox)));
}

static void on_limit(evutil_socket_t fd, short what, void *data)
{
	struct publisher *publisher = data;

	bpv_mqtt_drop(publisher->mqtt, "the broker does not confirm messages");
}

static void on_connected(void *data)
{
	struct publisher *publisher = data;

	event_del(publisher->limit);
	bpv_outbox_reconnected(publisher->outbox);
}

static void on_failed(void *data, const char *reason)
{
	struct publisher *publisher = data;

	bpv_outbox_failed(publisher->outbox, reason);
}

static void start(void *destination, struct bpv_outbox *outbox)
{
	static const struct bpv_mqtt_handlers handlers = {
		.connected = on_connected,
		.failed = on_failed,
		.confirmed = on_confirmed,
	};
	struct event_base *base = bpv_outbox_host(outbox)->base;
	struct publisher *publisher = destination;

	publisher->outbox = outbox;
	publisher->limit = evtimer_new(base, on_limit, publisher);
	publisher->mqtt = bpv_mqtt_open(base, publisher->brokers, NULL, &handlers, publisher);
}

static void clear(void *destination)
{
	struct publisher *publisher = destination;

	bpv_mqtt_close(publisher->mqtt);
	g_clear_pointer(&publisher->limit, event_free);
	bpv_endpoint_unref(publisher->brokers);
	g_free(publisher->topic);
}

bool bpv_publisher_add(struct bpv_outputs *outputs, struct bpv_section *section, GError **error)
{
	static const struct bpv_destination_ops ops = {
		.start = start,
		.send = send_batch,
		.clear = clear,
	};
	g_autofree char *name = bpv_destination_name("mqtt", section);
	struct publisher *publisher = g_atomic_rc_box_new0(struct publisher);
	struct bpv_outbox *outbox = bpv_outputs_add(outputs, name, &ops, publisher);
	struct publisher_values values = {};

	if (!bpv_section_take(section, settings, &values, error))
		return false;
	if (!*values.topic || mosquitto_pub_topic_check(values.topic))
		return bpv_section_fail(section, "topic", error,
					"a topic is not empty and has no + or #");
	publisher->topic = g_strdup(values.topic);
	publisher->brokers = bpv_endpoint_new(section, BPV_PROTOCOL_MQTT, &values.endpoint, error);
	return publisher->brokers &&
	       bpv_outbox_set_severity(outbox, section, values.severity, error);
}
