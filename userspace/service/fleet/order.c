// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "fleet/order.h"

#include "config/config.h"
#include "core/error.h"
#include "event/event.h"
#include "fleet/message.h"
#include "fleet/signature.h"
#include "store/pack.h"

const char *const bpv_order_commands[] = { "ack",     "accept", "import", "update",
					   "confirm", "cancel", NULL };

bool bpv_orders_boots(const char *command)
{
	return g_strv_contains((const char *[]){ "ack", "accept", NULL }, command);
}

static bool check_request(const struct bpv_order *order, GError **error)
{
	const char *command = order->command;

	if (!g_strv_contains(bpv_order_commands, command))
		return bpv_fail(error, "its command is not one that can be ordered");
	if (bpv_orders_boots(command))
		return json_array_size(order->boots) || bpv_fail(error, "it names no boot");
	if (order->boots)
		return bpv_fail(error, "%s takes no boots", command);
	/* An update without a model would learn whatever boots. */
	if (g_str_equal(command, "import") || g_str_equal(command, "update"))
		return json_is_object(json_object_get(order->request, "model")) ||
		       bpv_fail(error, "an order to %s needs --model", command);
	/* The hub could withhold a later plan, and so have this one apply to an earlier. */
	return bpv_text_at(order->request, "firmware") ||
	       bpv_fail(error, "an order to %s needs --firmware", command);
}

static bool read_fields(struct bpv_order *order, GError **error)
{
	json_t *issued, *expires;
	const char *format;

	if (g_strcmp0(bpv_text_at(order->json, "format"), BPV_ORDER_FORMAT) ||
	    json_unpack(order->json, "{ss ss so so s?s s?s s?s so s?o!}", "format", &format, "id",
			&order->id, "issued", &issued, "expires", &expires, "gateway",
			&order->gateway, "type", &order->type, "device", &order->device, "request",
			&order->request, "boots", &order->boots))
		return bpv_fail(error, "it is not in the format \"" BPV_ORDER_FORMAT "\"");
	order->command = bpv_text_at(order->request, "command") ?: "";
	order->issued_us = bpv_json_time_us(issued);
	order->expires_us = bpv_json_time_us(expires);
	if (!bpv_fleet_id_valid(order->id) || order->issued_us <= 0 ||
	    order->expires_us <= order->issued_us)
		return bpv_fail(error, "it lacks its id, or a time for which it holds");
	if (!order->type && !(order->device && order->gateway))
		return bpv_fail(error, "an order needs --type, or a device and --gateway");
	return check_request(order, error);
}

struct bpv_order *bpv_order_read(GBytes *whole, GError **error)
{
	g_autoptr(bpv_order) order = g_new0(struct bpv_order, 1);
	size_t size = g_bytes_get_size(whole);
	g_autoptr(GBytes) body = NULL;

	if (size <= BPV_SIGNATURE_BYTES || size > BPV_MAX_ORDER_BYTES) {
		g_set_error(error, BPV_ERROR, 0, "an order has from %d to %u bytes",
			    BPV_SIGNATURE_BYTES + 1, BPV_MAX_ORDER_BYTES);
		return NULL;
	}
	body = g_bytes_new_from_bytes(whole, BPV_SIGNATURE_BYTES, size - BPV_SIGNATURE_BYTES);
	order->json = bpv_json_unpack(body, error);
	return order->json && read_fields(order, error) ? g_steal_pointer(&order) : NULL;
}

void bpv_order_free(struct bpv_order *order)
{
	if (order)
		json_decref(order->json);
	g_free(order);
}

static bool allows(const char *wanted, const char *name)
{
	return !wanted || !g_strcmp0(wanted, name);
}

bool bpv_order_boot_is_of(const json_t *item, const char *gateway, const char *device)
{
	return !g_strcmp0(bpv_text_at(item, "gateway"), gateway) &&
	       !g_strcmp0(bpv_text_at(item, "device"), device);
}

bool bpv_order_names(const struct bpv_order *order, const char *gateway, const char *device,
		     const char *type)
{
	const json_t *item;
	size_t i;

	if (!allows(order->gateway, gateway) || !allows(order->device, device) ||
	    !allows(order->type, type))
		return false;
	json_array_foreach(order->boots, i, item)
		if (bpv_order_boot_is_of(item, gateway, device))
			return true;
	return !order->boots;
}

json_t *bpv_order_shown(const json_t *event)
{
	const json_t *finding = json_array_get(json_object_get(event, "findings"), 0);

	return json_pack("{ss? ss? ss? ss? ss?}", "boot", bpv_text_at(event, "boot"), "boot_time",
			 bpv_text_at(event, "boot_time"), "verdict", bpv_text_at(event, "verdict"),
			 "kind", bpv_text_at(finding, "kind"), "message",
			 bpv_text_at(event, "message"));
}

char *bpv_order_describe(const struct bpv_order *order)
{
	const char *firmware = bpv_text_at(order->request, "firmware");
	size_t boots = json_array_size(order->boots);
	GString *text = g_string_new(order->command);

	if (boots)
		g_string_append_printf(text, " %zu boot%s", boots, boots == 1 ? "" : "s");
	if (firmware)
		g_string_append_printf(text, " (firmware %s)", firmware);
	g_string_append_printf(text, " for %s%s", order->device ? "" : "the type ",
			       order->device ?: order->type);
	if (order->gateway)
		g_string_append_printf(text, " at %s", order->gateway);
	return g_string_free(text, FALSE);
}
