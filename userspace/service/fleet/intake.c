// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A BPV_STORE_ERROR is the store's failure. Any other error is a fault of the message. */
#include "fleet/intake.h"

#include <zstd.h>

#include "config/config.h"
#include "core/error.h"
#include "event/event.h"
#include "event/status.h"
#include "fleet/message.h"
#include "store/gateways.h"
#include "store/held.h"
#include "store/orders.h"
#include "store/pack.h"
#include "store/query.h"

/* As JSON. They bound what one gateway can add to a page or a reply. */
#define MAX_EVENT_BYTES (64u << 10)
#define MAX_STATUS_BYTES (4u << 10)

struct message {
	struct bpv_store *store;
	const char *gateway;
	const json_t *header;
	GBytes *body;
	json_t *ack;
};

/* Unpacking gives no more than the frame declares, so this caps it without doing it. */
static bool check_frame(GBytes *packed, size_t limit, GError **error)
{
	size_t size;
	const void *frame = g_bytes_get_data(packed, &size);
	unsigned long long declared = ZSTD_getFrameContentSize(frame, size);

	if (declared >= ZSTD_CONTENTSIZE_ERROR || ZSTD_findFrameCompressedSize(frame, size) != size)
		return bpv_fail(error, "it was not packed by bpv");
	return declared <= limit ||
	       bpv_fail(error, "it unpacks to %llu bytes; the limit is %zu", declared, limit);
}

static bool check_device(const json_t *row, GError **error)
{
	return bpv_name_check(bpv_text_at(row, "device") ?: "", error);
}

static bool check_size(const json_t *value, size_t limit, GError **error)
{
	return json_dumpb(value, NULL, 0, JSON_COMPACT) <= limit ||
	       bpv_fail(error, "it is larger than %zu bytes", limit);
}

static bool check_status(const json_t *status, GError **error)
{
	enum bpv_device_state state;

	if (!bpv_device_state_parse(bpv_text_at(status, "state"), &state))
		return bpv_fail(error, "it has a status without a known state");
	if (json_object_get(status, BPV_REPORTED_STATUS) ||
	    json_object_get(status, BPV_STATUS_WITHOUT_HELD))
		return bpv_fail(error, "it has a status with a field that is the hub's");
	return check_size(status, MAX_STATUS_BYTES, error);
}

static bool check_heartbeat(const json_t *event, GError **error)
{
	const json_t *status;
	size_t i;

	json_array_foreach(json_object_get(event, "devices"), i, status)
		if (!check_device(status, error) || !check_status(status, error))
			return false;
	return true;
}

static bool present(const json_t *object, const char *key)
{
	return json_object_get(object, key) && !json_is_null(json_object_get(object, key));
}

static bool check_event(const json_t *event, GError **error)
{
	const json_t *status = json_object_get(event, "status");
	bool about_boot = present(event, "boot") || bpv_flag_at(event, "final");

	if (!bpv_fleet_id_valid(bpv_text_at(event, "id")) ||
	    !bpv_name_check(bpv_text_at(event, "code"), NULL) || !bpv_text_at(event, "severity") ||
	    !bpv_text_at(event, "message") || !bpv_time_at(event, "time"))
		return bpv_fail(error, "it lacks its id, time, code, severity or message");
	if (about_boot && !bpv_fleet_id_valid(bpv_text_at(event, "boot")))
		return bpv_fail(error, "a boot's id must be " BPV_ID_RULE);
	if ((about_boot || status || present(event, "device")) && !check_device(event, error))
		return false;
	if (status && !check_status(status, error))
		return false;
	if (bpv_event_is(event, BPV_EVENT_GATEWAY_HEARTBEAT))
		return check_heartbeat(event, error);
	return check_size(event, MAX_EVENT_BYTES, error);
}

static void refuse(struct message *message, const char *what, const GError *fault)
{
	g_autofree char *reason = g_strdup_printf("%s: %s", what, fault->message);

	json_object_set_new(message->ack, "refused", bpv_json_text(reason));
}

/* The models that follow are kept apart from those before, whose numbers they have. */
static bool raise_new_store(struct message *message, GError **error)
{
	g_autoptr(json_t) event = bpv_event_new(
		BPV_EVENT_GATEWAY_NEW_STORE, message->gateway, NULL,
		"the gateway's store was replaced or set back, so it may have lost models and open "
		"alarms; the hub keeps its earlier history and models");

	return bpv_store_add_event(message->store, event, error);
}

/* A heartbeat leaves the store, so a repeated one would pass for new. */
static bool take_event(struct message *message, json_t *event, GError **error)
{
	int64_t seq = bpv_integer_at(event, "seq"), set_back = 0;

	if (seq > 0 && !bpv_event_is(event, BPV_EVENT_GATEWAY_HEARTBEAT))
		set_back = bpv_store_note_sent(message->store, message->gateway,
					       bpv_text_at(event, "id"), seq, error);
	if (set_back < 0 || (set_back && !raise_new_store(message, error)))
		return false;
	json_object_del(event, "seq");
	json_object_set_new(event, "gateway", json_string(message->gateway));
	return bpv_store_add_event(message->store, event, error) &&
	       bpv_store_note_alarm(message->store, event, error) &&
	       bpv_store_note_answer(message->store, event, error);
}

static bool offer_order(struct message *message, GError **error)
{
	g_autoptr(json_t) offer = bpv_store_next_order(message->store, message->gateway, error);

	json_object_update(message->ack, offer);
	return offer;
}

/* One bad event does not cost the others. */
static bool take_events(struct message *message, GError **error)
{
	g_autoptr(json_t) events = NULL;
	json_t *event;
	size_t i;

	if (check_frame(message->body, BPV_MAX_EVENTS_BYTES, error))
		events = bpv_json_unpack(message->body, error);
	if (!json_is_array(events))
		return events && bpv_fail(error, "they are not a list");
	json_array_foreach(events, i, event) {
		g_autoptr(GError) fault = NULL;

		if (!check_event(event, &fault))
			refuse(message, "an event", fault);
		else if (!take_event(message, event, error))
			return false;
	}
	return offer_order(message, error);
}

static GBytes *join_pieces(struct message *message, GError **error)
{
	g_autoptr(GByteArray) whole = g_byte_array_new();

	if (!bpv_store_append_pieces(message->store, message->gateway, whole, error))
		return NULL;
	g_byte_array_append(whole, g_bytes_get_data(message->body, NULL),
			    g_bytes_get_size(message->body));
	return g_byte_array_free_to_bytes(g_steal_pointer(&whole));
}

/* Sets @whole if this piece was the last of @item. A gateway has one item under way at a time. */
static bool take_piece(struct message *message, const char *item, GBytes **whole, GError **error)
{
	int64_t size = bpv_integer_at(message->header, "size");
	int64_t offset = bpv_integer_at(message->header, "offset");
	int64_t length = g_bytes_get_size(message->body), have;

	if (size > BPV_MAX_ITEM_BYTES)
		return bpv_fail(error, "it has %" G_GINT64_FORMAT " bytes; the limit is %u", size,
				BPV_MAX_ITEM_BYTES);
	if (offset < 0 || offset >= size || length != MIN(size - offset, BPV_PIECE_BYTES))
		return bpv_fail(error, "the piece does not fit its size and offset");
	have = bpv_store_pieces_end(message->store, message->gateway, item, error);
	if (have < 0)
		return false;
	json_object_set_new(message->ack, "have",
			    json_integer(offset == have ? have + length : have));
	if (offset != have)
		return true;
	if (!offset && !bpv_store_drop_pieces(message->store, message->gateway, error))
		return false;
	if (offset + length < size)
		return bpv_store_put_piece(message->store, message->gateway, item, offset,
					   message->body, error);
	*whole = join_pieces(message, error);
	return *whole && bpv_store_drop_pieces(message->store, message->gateway, error);
}

/* Samples without their boot's event would be out of reach, and of the size cap too. */
static bool take_boot(struct message *message, GError **error)
{
	const char *id = bpv_text_at(message->header, "boot");
	g_autoptr(json_t) event =
		bpv_store_final_event(message->store, message->gateway, id, error);
	const char *device = bpv_text_at(event, "device");
	g_autoptr(GBytes) packed = NULL;

	if (!device)
		return event && bpv_fail(error, "no event has told of that boot");
	if (!take_piece(message, id, &packed, error))
		return false;
	return !packed ||
	       (check_frame(packed, BPV_MAX_SAMPLES_BYTES, error) &&
		bpv_store_put_boot(message->store, message->gateway, device, id, packed, error));
}

static bool keep_model(struct message *message, const struct bpv_packed_model *model,
		       GError **error)
{
	bool clashes;

	return bpv_store_receive_model(message->store, model, &clashes, error) &&
	       (!clashes || (raise_new_store(message, error) &&
			     bpv_store_receive_model(message->store, model, &clashes, error)));
}

static bool take_model(struct message *message, GError **error)
{
	const char *device = bpv_text_at(message->header, "device");
	const json_t *about = json_object_get(message->header, "about");
	int64_t number = bpv_integer_at(message->header, "number");
	g_autofree char *item = g_strdup_printf("%" G_GINT64_FORMAT " %s", number, device ?: "");
	g_autoptr(GBytes) packed = NULL;

	if (!json_is_object(about) || number <= 0)
		return bpv_fail(error, "it lacks its number or description");
	if (!check_device(message->header, error) || !take_piece(message, item, &packed, error))
		return false;
	return !packed || (check_frame(packed, BPV_MAX_MODEL_BYTES, error) &&
			   keep_model(message,
				      &(struct bpv_packed_model){ message->gateway, device, number,
								  about, packed },
				      error));
}

/* An order that has expired or is answered gives no piece, and the gateway stops asking. */
static bool give_order(struct message *message, GError **error)
{
	const char *id = bpv_text_at(message->header, "order");
	uint64_t offset = bpv_integer_at(message->header, "offset");
	g_autoptr(GBytes) whole =
		bpv_store_waiting_order(message->store, message->gateway, id, error);
	size_t size = whole ? g_bytes_get_size(whole) : 0;
	g_autoptr(GBytes) piece = NULL;

	if (offset >= size)
		return !*error;
	piece = g_bytes_new_from_bytes(whole, offset, MIN(size - offset, BPV_PIECE_BYTES));
	json_object_update_new(message->ack, json_pack("{ss sI sI so}", "order", id, "offset",
						       (json_int_t)offset, "size", (json_int_t)size,
						       "piece", bpv_json_from_bytes(piece)));
	return true;
}

static const struct kind {
	const char *name, *what;
	bool (*take)(struct message *message, GError **error);
} kinds[] = {
	{ "events", "events", take_events },
	{ "boot", "a boot's samples", take_boot },
	{ "model", "a model", take_model },
	{ "order", "a request for an order", give_order },
};

/* What a newer gateway sends is not refused: the gateway keeps it until the hub is upgraded. */
static const struct kind *kind_of(const json_t *header, json_t *ack)
{
	json_int_t version = bpv_integer_at(header, "version");

	if (version != BPV_FLEET_VERSION) {
		json_object_set_new(ack, "error",
				    json_sprintf("a message of version %" JSON_INTEGER_FORMAT
						 ", but this hub reads version %d",
						 version, BPV_FLEET_VERSION));
		return NULL;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
		if (!g_strcmp0(bpv_text_at(header, "kind"), kinds[i].name))
			return &kinds[i];
	json_object_set_new(ack, "error", json_string("a message of an unknown kind"));
	return NULL;
}

json_t *bpv_intake_take(struct bpv_store *store, const char *gateway, GBytes *bytes, GError **error)
{
	g_autoptr(GError) fault = NULL;
	g_autoptr(GBytes) body = NULL;
	g_autoptr(json_t) header = bpv_message_split(bytes, &body, &fault);
	g_autoptr(json_t) ack = json_pack("{ss*}", "id", bpv_text_at(header, "id"));
	struct message message = { store, gateway, header, body, ack };
	const struct kind *kind;

	if (!header)
		return json_pack("{ss}", "error", fault->message);
	kind = kind_of(header, ack);
	if (!kind || kind->take(&message, &fault))
		return g_steal_pointer(&ack);
	if (fault->domain == BPV_STORE_ERROR) {
		g_propagate_error(error, g_steal_pointer(&fault));
		return NULL;
	}
	refuse(&message, kind->what, fault);
	return g_steal_pointer(&ack);
}

json_t *bpv_intake_decline(GBytes *bytes, const char *reason)
{
	g_autoptr(GBytes) body = NULL;
	g_autoptr(json_t) header = bpv_message_split(bytes, &body, NULL);

	return json_pack("{ss* ss}", "id", bpv_text_at(header, "id"), "error", reason);
}
