// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "fleet/inbox.h"

#include "event/event.h"
#include "fleet/message.h"
#include "fleet/order.h"
#include "store/pack.h"

static void drop_order(struct bpv_inbox *inbox)
{
	g_clear_pointer(&inbox->id, g_free);
	g_clear_pointer(&inbox->bytes, g_byte_array_unref);
	inbox->size = 0;
}

void bpv_inbox_clear(struct bpv_inbox *inbox)
{
	drop_order(inbox);
	g_free(inbox->taken);
}

static bool add_piece(struct bpv_inbox *inbox, const json_t *ack)
{
	g_autoptr(GBytes) piece = bpv_json_to_bytes(json_object_get(ack, "piece"));
	uint64_t size = bpv_integer_at(ack, "size");
	size_t length = g_bytes_get_size(piece);

	if (bpv_integer_at(ack, "offset") != inbox->bytes->len || !length ||
	    size > BPV_MAX_ORDER_BYTES || inbox->bytes->len + length > size)
		return false;
	g_byte_array_append(inbox->bytes, g_bytes_get_data(piece, NULL), length);
	inbox->size = size;
	return true;
}

json_t *bpv_inbox_receive(struct bpv_inbox *inbox, const json_t *ack,
			  const struct bpv_output_host *host, const char *gateway)
{
	const char *id = bpv_text_at(ack, "order");
	g_autoptr(GBytes) whole = NULL;

	if (!host->take_order || !bpv_fleet_id_valid(id) || !g_strcmp0(id, inbox->taken))
		return NULL;
	if (g_strcmp0(id, inbox->id)) {
		drop_order(inbox);
		inbox->id = g_strdup(id);
		inbox->bytes = g_byte_array_new();
	}
	if (json_object_get(ack, "piece") && !add_piece(inbox, ack))
		return NULL;
	if (!inbox->size || inbox->bytes->len < inbox->size)
		return json_pack("{ss ss ss si}", "kind", "order", "id", "fetch", "order", id,
				 "offset", inbox->bytes->len);
	whole = g_bytes_new_static(inbox->bytes->data, inbox->size);
	if (host->take_order(host->order_data, gateway, id, whole)) {
		g_free(inbox->taken);
		inbox->taken = g_strdup(id);
		drop_order(inbox);
	}
	return NULL;
}
