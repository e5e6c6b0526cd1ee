// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "receiver.h"

#include <string.h>

#include "core/timer.h"
#include "event/event.h"
#include "fleet/intake.h"
#include "fleet/message.h"
#include "held.h"
#include "output/mqtt.h"
#include "store/orders.h"
#include "store/query.h"
#include "store/quota.h"

/* Messages gather for this long, or up to this size, and then share a sync. */
#define GATHER_S 0.01
#define GATHER_BYTES (2u << 20)

/* bpv/SITE/GATEWAY/events */
enum {
	LEVEL_SITE = 1,
	LEVEL_GATEWAY,
	LEVELS = 4
};

/* Events and samples have a connection each, so that the broker queues no verdict behind samples. */
struct feed {
	struct receiver *receiver;
	const char *name;
	struct bpv_mqtt *mqtt;
	bool failing;
};

struct arrival {
	struct feed *feed;
	char **levels; /* of its topic */
	GBytes *message;
	json_t *ack;
};

struct receiver {
	struct receiver_setup setup;
	struct feed events, samples;
	GHashTable *sites; /* by the gateway, of those heard since the start */
	GArray *arrivals;
	size_t gathered_bytes;
	struct event *commit;
	bool store_failing, over_cap;
};

static void arrival_clear(void *data)
{
	struct arrival *arrival = data;

	g_strfreev(arrival->levels);
	g_bytes_unref(arrival->message);
	json_decref(arrival->ack);
}

/* A gateway that is over its quota does not count as heard, so its devices do not stay verified. */
static bool take(const struct receiver_setup *setup, struct arrival *arrival, GError **error)
{
	const char *gateway = arrival->levels[LEVEL_GATEWAY];
	struct bpv_store *store = setup->host->store;
	const char *fault;
	bool fits;

	if (!bpv_quota_trim(store, gateway, setup->quota_bytes, &fits, error))
		return false;
	arrival->ack = fits ? bpv_intake_take(store, gateway, arrival->message, error) :
			      bpv_intake_decline(arrival->message,
						 "more than gateway_size from this gateway");
	fault = bpv_text_at(arrival->ack, "refused") ?: bpv_text_at(arrival->ack, "error");
	return arrival->ack && held_restate(store, gateway, error) &&
	       (!fits || roster_heard(setup->roster, gateway, error)) &&
	       (!fault || roster_complain(setup->roster, gateway, fault, error));
}

static bool take_all(struct receiver *receiver, bool *fits, GError **error)
{
	const struct receiver_setup *setup = &receiver->setup;

	for (size_t i = 0; i < receiver->arrivals->len; i++)
		if (!take(setup, &g_array_index(receiver->arrivals, struct arrival, i), error))
			return false;
	return bpv_store_trim(setup->host->store, setup->cap_bytes, fits, error);
}

static void tell(const struct feed *feed, const char *site, const char *gateway, const json_t *news)
{
	g_autofree char *topic = bpv_fleet_topic(site, gateway, BPV_TOPIC_ACKS);
	g_autofree char *text = json_dumps(news, JSON_COMPACT);

	bpv_mqtt_publish(feed->mqtt, topic, text, strlen(text));
}

static void acknowledge(const struct arrival *arrival)
{
	const char *site = arrival->levels[LEVEL_SITE], *gateway = arrival->levels[LEVEL_GATEWAY];

	g_hash_table_insert(arrival->feed->receiver->sites, g_strdup(gateway), g_strdup(site));
	if (bpv_text_at(arrival->ack, "id"))
		tell(arrival->feed, site, gateway, arrival->ack);
}

void receiver_offer_orders(struct receiver *receiver)
{
	void *gateway, *site;
	GHashTableIter next;

	g_hash_table_iter_init(&next, receiver->sites);
	while (g_hash_table_iter_next(&next, &gateway, &site)) {
		g_autoptr(json_t) offer =
			bpv_store_next_order(receiver->setup.host->store, gateway, NULL);

		if (json_is_object(offer))
			tell(&receiver->events, site, gateway, offer);
	}
}

const struct receiver_setup *receiver_setup(const struct receiver *receiver)
{
	return &receiver->setup;
}

/* Raises an event when @trouble begins. */
static void note(struct receiver *receiver, bool *state, const char *trouble,
		 enum bpv_event_code code)
{
	if (trouble && !*state)
		bpv_outputs_raise(
			receiver->setup.outputs,
			bpv_event_new(code, receiver->setup.host->name, NULL, "%s", trouble));
	*state = trouble;
}

/* What cannot be stored is not acknowledged, so it comes again. */
static void on_commit(evutil_socket_t fd, short what, void *data)
{
	struct receiver *receiver = data;
	struct bpv_store *store = receiver->setup.host->store;
	g_autoptr(GError) error = NULL;
	bool fits = true;

	if (bpv_store_begin(store, &error) &&
	    bpv_store_end(store, take_all(receiver, &fits, &error), &error)) {
		for (size_t i = 0; i < receiver->arrivals->len; i++)
			acknowledge(&g_array_index(receiver->arrivals, struct arrival, i));
		note(receiver, &receiver->over_cap,
		     fits ? NULL : "what must be kept is more than store_size",
		     BPV_EVENT_STORE_FULL);
	}
	bpv_store_set_behind(store, error);
	note(receiver, &receiver->store_failing, error ? error->message : NULL,
	     g_error_matches(error, BPV_STORE_ERROR, BPV_STORE_FULL) ? BPV_EVENT_STORE_FULL :
								       BPV_EVENT_STORE_FAILED);
	g_array_set_size(receiver->arrivals, 0);
	receiver->gathered_bytes = 0;
	bpv_outputs_wake(receiver->setup.outputs);
}

static void on_received(void *data, const char *topic, const void *payload, size_t size)
{
	g_auto(GStrv) levels = g_strsplit(topic, "/", LEVELS + 1);
	struct arrival arrival = { .feed = data };
	struct receiver *receiver = arrival.feed->receiver;

	if (g_strv_length(levels) != LEVELS || !bpv_fleet_id_valid(levels[LEVEL_SITE]) ||
	    !bpv_fleet_id_valid(levels[LEVEL_GATEWAY]) ||
	    g_str_equal(levels[LEVEL_GATEWAY], receiver->setup.host->name))
		return;
	arrival.levels = g_steal_pointer(&levels);
	/* One byte over the limit is enough to be refused for. */
	arrival.message = g_bytes_new(payload, MIN(size, BPV_MAX_MESSAGE_BYTES + 1));
	g_array_append_val(receiver->arrivals, arrival);
	receiver->gathered_bytes += size;
	if (receiver->gathered_bytes >= GATHER_BYTES)
		bpv_timer_set(receiver->commit, 0);
	else
		bpv_timer_ensure(receiver->commit, GATHER_S);
}

/* Verdicts come by the feed of events. */
static void set_listening(const struct feed *feed, bool listening)
{
	if (feed == &feed->receiver->events)
		bpv_store_set_blind(feed->receiver->setup.host->store, !listening);
}

static void on_connected(void *data)
{
	struct feed *feed = data;

	feed->failing = false;
	set_listening(feed, true);
	g_printerr("subscribed to the gateways' %s\n", feed->name);
}

static void on_failed(void *data, const char *reason)
{
	struct feed *feed = data;
	g_autofree char *trouble =
		g_strdup_printf("the hub receives no %s: %s", feed->name, reason);

	set_listening(feed, false);
	note(feed->receiver, &feed->failing, trouble, BPV_EVENT_GATEWAY_BLIND);
}

static void feed_open(struct feed *feed, struct receiver *receiver, const char *name,
		      enum bpv_topic topic)
{
	static const struct bpv_mqtt_handlers handlers = {
		.connected = on_connected,
		.failed = on_failed,
		.received = on_received,
	};
	const struct receiver_setup *setup = &receiver->setup;
	g_auto(GStrv) topics = g_new0(char *, g_strv_length(setup->sites) + 1);

	for (size_t i = 0; setup->sites[i]; i++)
		topics[i] = bpv_fleet_topic(setup->sites[i], "+", topic);
	feed->receiver = receiver;
	feed->name = name;
	set_listening(feed, false);
	feed->mqtt = bpv_mqtt_open(setup->host->base, setup->brokers, topics, &handlers, feed);
}

struct receiver *receiver_new(const struct receiver_setup *setup, GError **error)
{
	struct receiver *receiver;

	if (!bpv_quota_prepare(setup->host->store, error))
		return NULL;
	receiver = g_new0(struct receiver, 1);
	receiver->setup = *setup;
	receiver->sites = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	receiver->arrivals = g_array_new(false, false, sizeof(struct arrival));
	g_array_set_clear_func(receiver->arrivals, arrival_clear);
	receiver->commit = evtimer_new(setup->host->base, on_commit, receiver);
	feed_open(&receiver->events, receiver, "events", BPV_TOPIC_EVENTS);
	feed_open(&receiver->samples, receiver, "samples", BPV_TOPIC_SAMPLES);
	return receiver;
}

void receiver_free(struct receiver *receiver)
{
	if (!receiver)
		return;
	/* The loop still runs while the outputs drain. */
	bpv_control_add(receiver->setup.host->control, "order", NULL, NULL);
	bpv_mqtt_close(receiver->events.mqtt);
	bpv_mqtt_close(receiver->samples.mqtt);
	event_free(receiver->commit);
	g_array_unref(receiver->arrivals);
	g_hash_table_destroy(receiver->sites);
	g_free(receiver);
}
