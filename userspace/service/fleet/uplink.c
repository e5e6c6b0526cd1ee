// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "fleet/uplink.h"

#include "event/event.h"
#include "fleet/inbox.h"
#include "fleet/lane.h"
#include "fleet/message.h"
#include "store/pack.h"
#include "store/query.h"

#define MODELS_KEY "fleet models"

struct uplink_values {
	struct bpv_endpoint_values endpoint;
	const char *site;
};

static const struct bpv_setting settings[] = {
	BPV_ENDPOINT_SETTINGS("broker"),
	{ "site", BPV_SETTING_TEXT, offsetof(struct uplink_values, site), .preset = "default" },
	{},
};

/* A boot or a model on its way, piece by piece. */
struct item {
	json_t *header;
	GBytes *packed; /* NULL if there is no item */
	size_t offset;
	int64_t model_row; /* 0 for a boot */
};

struct uplink {
	struct bpv_endpoint *brokers;
	char *ack_topic;
	struct bpv_store *store;
	struct bpv_mqtt *mqtt;
	struct bpv_lane events, samples;
	size_t events_sent; /* in the message under way */
	struct item item;
	struct bpv_inbox inbox;
	int64_t last_model_row; /* that the hub has */
};

static void load_events(struct uplink *uplink, const json_t *events)
{
	g_autoptr(json_t) part = json_array();
	g_autoptr(GBytes) packed = NULL;
	size_t i, size = 0;
	json_t *event;

	json_array_foreach(events, i, event) {
		size += json_dumpb(event, NULL, 0, JSON_COMPACT);
		if (i && size > BPV_PIECE_BYTES)
			break;
		json_array_append(part, event);
	}
	packed = bpv_json_pack(part);
	uplink->events_sent = json_array_size(part);
	bpv_lane_load(&uplink->events, json_pack("{ss}", "kind", "events"),
		      g_bytes_get_data(packed, NULL), g_bytes_get_size(packed));
}

static void send_events(void *destination, struct bpv_outbox *outbox, const json_t *events)
{
	struct uplink *uplink = destination;

	if (!uplink->events.message)
		load_events(uplink, events);
	bpv_lane_send(&uplink->events);
}

static void item_clear(struct item *item)
{
	json_decref(item->header);
	g_bytes_unref(item->packed);
	*item = (struct item){};
}

/* Models are never deleted, so the rows after the last one sent are the new ones. */
static void take_model(struct uplink *uplink, GError **error)
{
	struct item *item = &uplink->item;
	g_autoptr(json_t) model =
		bpv_store_next_model(uplink->store, uplink->last_model_row, &item->packed, error);

	if (!json_is_object(model))
		return;
	item->model_row = bpv_integer_at(model, "row");
	json_object_del(model, "row");
	json_object_set_new(model, "kind", json_string("model"));
	item->header = g_steal_pointer(&model);
}

/* Takes nothing unless @event ends a boot whose samples the size cap has spared. */
static void take_boot(struct uplink *uplink, const json_t *event, GError **error)
{
	const char *boot = bpv_text_at(event, "boot");

	if (!bpv_flag_at(event, "final"))
		return;
	uplink->item.header = json_pack("{ss ss? ss?}", "kind", "boot", "device",
					bpv_text_at(event, "device"), "boot", boot);
	uplink->item.packed =
		bpv_store_packed_boot(uplink->store, bpv_text_at(event, "gateway"), boot, error);
	if (g_error_matches(*error, BPV_STORE_ERROR, BPV_STORE_MISSING))
		g_clear_error(error);
}

static void load_piece(struct uplink *uplink)
{
	const struct item *item = &uplink->item;
	json_t *header = json_copy(item->header);
	size_t size;
	const char *packed = g_bytes_get_data(item->packed, &size);

	json_object_set_new(header, "size", json_integer(size));
	json_object_set_new(header, "offset", json_integer(item->offset));
	bpv_lane_load(&uplink->samples, header, packed + item->offset,
		      MIN(size - item->offset, BPV_PIECE_BYTES));
}

static void send_samples(void *destination, struct bpv_outbox *outbox, const json_t *events)
{
	struct uplink *uplink = destination;
	g_autoptr(GError) error = NULL;

	if (!uplink->item.packed)
		take_model(uplink, &error);
	if (!uplink->item.packed && !error)
		take_boot(uplink, json_array_get(events, 0), &error);
	if (!uplink->item.packed) {
		item_clear(&uplink->item);
		if (error)
			bpv_outbox_failed(outbox, error->message);
		else
			bpv_outbox_delivered(outbox, 1);
		return;
	}
	if (!uplink->samples.message)
		load_piece(uplink);
	bpv_lane_send(&uplink->samples);
}

/* The hub says where to go on: after its restart that may be further back. */
static void piece_arrived(struct uplink *uplink, const json_t *ack)
{
	struct item *item = &uplink->item;
	uint64_t have = bpv_integer_at(ack, "have");
	bool whole = have >= g_bytes_get_size(item->packed) || bpv_text_at(ack, "refused");
	size_t events_done = whole && !item->model_row;

	item->offset = have;
	if (whole && item->model_row) {
		g_autoptr(json_t) row = json_integer(item->model_row);

		uplink->last_model_row = item->model_row;
		bpv_store_put_value(uplink->store, MODELS_KEY, row, NULL); /* or it goes again */
	}
	if (whole)
		item_clear(item);
	bpv_outbox_delivered(uplink->samples.outbox, events_done);
}

static void fetch_order(struct uplink *uplink, const json_t *ack)
{
	g_autoptr(json_t) header =
		bpv_inbox_receive(&uplink->inbox, ack, bpv_outbox_host(uplink->events.outbox),
				  uplink->brokers->username);
	g_autoptr(GBytes) message = header ? bpv_message_new(header, "", 0) : NULL;

	if (message)
		bpv_mqtt_publish(uplink->mqtt, uplink->samples.topic,
				 g_bytes_get_data(message, NULL), g_bytes_get_size(message));
}

static void on_received(void *data, const char *topic, const void *payload, size_t size)
{
	g_autoptr(json_t) ack =
		size <= BPV_MAX_MESSAGE_BYTES ? json_loadb(payload, size, 0, NULL) : NULL;
	struct uplink *uplink = data;

	if (bpv_lane_acknowledge(&uplink->events, ack))
		bpv_outbox_delivered(uplink->events.outbox, uplink->events_sent);
	else if (bpv_lane_acknowledge(&uplink->samples, ack))
		piece_arrived(uplink, ack);
	fetch_order(uplink, ack);
}

static void on_connected(void *data)
{
	struct uplink *uplink = data;

	bpv_outbox_reconnected(uplink->events.outbox);
	bpv_outbox_reconnected(uplink->samples.outbox);
}

static void on_failed(void *data, const char *reason)
{
	struct uplink *uplink = data;

	bpv_outbox_failed(uplink->events.outbox, reason);
}

static void start(void *destination, struct bpv_outbox *outbox)
{
	static const struct bpv_mqtt_handlers handlers = {
		.connected = on_connected,
		.failed = on_failed,
		.received = on_received,
	};
	const struct bpv_output_host *host = bpv_outbox_host(outbox);
	g_autoptr(json_t) last_model_row = bpv_store_value(host->store, MODELS_KEY, NULL);
	struct uplink *uplink = destination;
	char *topics[] = { uplink->ack_topic, NULL };

	uplink->store = host->store;
	uplink->last_model_row = json_integer_value(last_model_row);
	uplink->mqtt = bpv_mqtt_open(host->base, uplink->brokers, topics, &handlers, uplink);
	bpv_lane_start(&uplink->events, uplink->mqtt);
	bpv_lane_start(&uplink->samples, uplink->mqtt);
}

static void clear(void *destination)
{
	struct uplink *uplink = destination;

	bpv_mqtt_close(uplink->mqtt);
	bpv_lane_clear(&uplink->events);
	bpv_lane_clear(&uplink->samples);
	item_clear(&uplink->item);
	bpv_inbox_clear(&uplink->inbox);
	bpv_endpoint_unref(uplink->brokers);
	g_free(uplink->ack_topic);
}

static bool check_values(const struct bpv_section *section, const struct uplink_values *values,
			 GError **error)
{
	if (bpv_section_name(section))
		return bpv_section_fail(section, NULL, error, "[fleet] takes no name");
	if (!bpv_fleet_id_valid(values->endpoint.username))
		return bpv_section_fail(section, "username", error,
					"username is the gateway's name at the hub: " BPV_ID_RULE);
	return bpv_fleet_id_valid(values->site) ||
	       bpv_section_fail(section, "site", error, "site must be " BPV_ID_RULE);
}

bool bpv_uplink_add(struct bpv_outputs *outputs, struct bpv_section *section, GError **error)
{
	static const struct bpv_destination_ops event_ops = {
		.send = send_events,
		.clear = clear,
		.whole_history = true,
	};
	static const struct bpv_destination_ops sample_ops = {
		.start = start,
		.send = send_samples,
		.clear = clear,
		.whole_history = true,
		.untested = "a test alert has no samples",
	};
	struct uplink_values values = {};
	struct bpv_endpoint *brokers;
	struct uplink *uplink;

	if (!bpv_section_take(section, settings, &values, error) ||
	    !check_values(section, &values, error))
		return false;
	brokers = bpv_endpoint_new(section, BPV_PROTOCOL_MQTT, &values.endpoint, error);
	if (!brokers)
		return false;
	uplink = g_atomic_rc_box_new0(struct uplink);
	uplink->brokers = brokers;
	uplink->ack_topic = bpv_fleet_topic(values.site, brokers->username, BPV_TOPIC_ACKS);
	uplink->events.topic = bpv_fleet_topic(values.site, brokers->username, BPV_TOPIC_EVENTS);
	uplink->samples.topic = bpv_fleet_topic(values.site, brokers->username, BPV_TOPIC_SAMPLES);
	uplink->events.outbox = bpv_outputs_add(outputs, "fleet", &event_ops, uplink);
	uplink->samples.outbox = bpv_outputs_add(outputs, "fleet samples", &sample_ops,
						 g_atomic_rc_box_acquire(uplink));
	bpv_outbox_follow(uplink->samples.outbox, uplink->events.outbox);
	return true;
}
