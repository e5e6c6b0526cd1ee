// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "fleet/lane.h"

#include "core/text.h"
#include "core/timer.h"
#include "event/event.h"
#include "fleet/message.h"

/* The wait for an answer is some times the last one's, so that a slow link is not flooded. */
#define PATIENCE_FACTOR 3
#define SHORTEST_PATIENCE_S 3
#define LONGEST_PATIENCE_S 20

/* A node of a cluster can be up, and yet cut off from the hub's. */
#define TIMEOUTS_A_BROKER 5

static void on_timeout(evutil_socket_t fd, short what, void *data)
{
	static const char reason[] = "the hub does not acknowledge";
	struct bpv_lane *lane = data;

	if (!bpv_mqtt_connected(lane->mqtt))
		return;
	if (++lane->timeouts % TIMEOUTS_A_BROKER == 0)
		bpv_mqtt_drop(lane->mqtt, reason);
	bpv_outbox_failed(lane->outbox, reason);
}

void bpv_lane_start(struct bpv_lane *lane, struct bpv_mqtt *mqtt)
{
	lane->mqtt = mqtt;
	lane->patience_s = SHORTEST_PATIENCE_S;
	lane->timer = evtimer_new(bpv_outbox_host(lane->outbox)->base, on_timeout, lane);
}

static void unload(struct bpv_lane *lane)
{
	g_clear_pointer(&lane->message, g_bytes_unref);
	g_clear_pointer(&lane->id, g_free);
}

void bpv_lane_clear(struct bpv_lane *lane)
{
	unload(lane);
	g_clear_pointer(&lane->timer, event_free);
	g_free(lane->topic);
}

void bpv_lane_load(struct bpv_lane *lane, json_t *header, const void *body, size_t size)
{
	lane->id = g_uuid_string_random();
	json_object_set_new(header, "id", json_string(lane->id));
	lane->message = bpv_message_new(header, body, size);
	lane->first_sent_s = 0;
	json_decref(header);
}

void bpv_lane_send(struct bpv_lane *lane)
{
	size_t size;
	const void *message = g_bytes_get_data(lane->message, &size);

	bpv_mqtt_hurry(lane->mqtt);
	if (!bpv_mqtt_publish(lane->mqtt, lane->topic, message, size))
		return; /* a handler will say how the connection fares */
	if (!lane->first_sent_s)
		lane->first_sent_s = bpv_now_s();
	bpv_timer_set(lane->timer, lane->patience_s);
}

bool bpv_lane_acknowledge(struct bpv_lane *lane, const json_t *ack)
{
	double patience_s = PATIENCE_FACTOR * (bpv_now_s() - lane->first_sent_s);

	if (!lane->id || g_strcmp0(bpv_text_at(ack, "id"), lane->id))
		return false;
	event_del(lane->timer);
	lane->timeouts = 0;
	if (bpv_text_at(ack, "error")) {
		g_autofree char *reason = g_strconcat("the hub: ", bpv_text_at(ack, "error"), NULL);

		bpv_outbox_failed(lane->outbox, reason);
		return false;
	}
	if (bpv_text_at(ack, "refused")) {
		g_autofree char *reason = bpv_printable(bpv_text_at(ack, "refused"));

		g_printerr("the hub refuses %s\n", reason);
	}
	lane->patience_s = CLAMP(patience_s, SHORTEST_PATIENCE_S, LONGEST_PATIENCE_S);
	unload(lane);
	return true;
}
