// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "orders.h"

#include "core/error.h"
#include "event/event.h"
#include "fleet/order.h"
#include "store/orders.h"
#include "store/pack.h"
#include "store/query.h"

/* Each gateway decides which of its devices are meant. This list only says whose answer is due. */
static bool put_targets(struct bpv_store *store, const struct bpv_order *order, GError **error)
{
	const struct bpv_filter filter = { order->gateway, order->device, .type = order->type };
	g_autoptr(json_t) statuses = bpv_store_statuses(store, &filter, error);
	const json_t *status;
	bool any = false;
	size_t i;

	json_array_foreach(statuses, i, status) {
		const char *gateway = bpv_text_at(status, "gateway");
		const char *device = bpv_text_at(status, "device");

		if (!bpv_order_names(order, gateway, device, bpv_text_at(status, "type")))
			continue;
		if (!bpv_store_put_target(store, order->id, gateway, device, error))
			return false;
		any = true;
	}
	return statuses && (any || bpv_fail(error, "the hub knows no such device"));
}

static bool put_order(const struct bpv_output_host *host, const struct bpv_order *order,
		      GBytes *whole, const char *user, GError **error)
{
	g_autoptr(json_t) known = bpv_store_orders(host->store, order->id, 1, error);
	g_autofree char *about = bpv_order_describe(order);
	g_autoptr(json_t) event =
		bpv_event_new(BPV_EVENT_OPERATOR_CHANGE, host->name, NULL,
			      "%s handed in order %s: %s", user, order->id, about);

	if (!known || json_array_size(known))
		return known && bpv_fail(error, "the hub has order %s already", order->id);
	json_object_update_new(event, json_pack("{ss ss ss}", "user", user, "action", "order",
						"order", order->id));
	return bpv_store_put_order(host->store, order->id, order->issued_us, order->expires_us,
				   about, whole, error) &&
	       put_targets(host->store, order, error) &&
	       bpv_store_add_event(host->store, event, error);
}

static void on_order(struct bpv_call *call, const json_t *request, void *receiver)
{
	g_autoptr(GBytes) whole = bpv_json_to_bytes(json_object_get(request, "order"));
	const struct receiver_setup *setup = receiver_setup(receiver);
	struct bpv_store *store = setup->host->store;
	g_autoptr(GError) error = NULL;
	g_autoptr(bpv_order) order = bpv_order_read(whole, &error);

	if (order && bpv_store_begin(store, &error) &&
	    bpv_store_end(store, put_order(setup->host, order, whole, bpv_call_user(call), &error),
			  &error)) {
		bpv_outputs_wake(setup->outputs);
		receiver_offer_orders(receiver);
	}
	bpv_call_finish(call, error);
}

static void on_query(struct bpv_call *call, const json_t *request, void *store)
{
	const char *id = bpv_text_at(request, "order");
	g_autoptr(GError) error = NULL;
	g_autoptr(json_t) rows =
		g_str_equal(bpv_text_at(request, "command"), "orders") ?
			bpv_store_orders(store, id, bpv_integer_at(request, "limit") ?: -1,
					 &error) :
			bpv_store_order_exceptions(store, id, &error);
	const json_t *row;
	size_t i;

	json_array_foreach(rows, i, row)
		bpv_call_row(call, row);
	bpv_call_finish(call, error);
}

static void on_unsigned(struct bpv_call *call, const json_t *request, void *data)
{
	g_autoptr(GError) error =
		g_error_new(BPV_ERROR, 0, "a hub passes on only signed orders: give --key");

	bpv_call_finish(call, error);
}

void orders_add_commands(struct receiver *receiver)
{
	const struct bpv_output_host *host = receiver_setup(receiver)->host;

	for (const char *const *command = bpv_order_commands; *command; command++)
		bpv_control_add(host->control, *command, on_unsigned, NULL);
	bpv_control_add(host->control, "order", on_order, receiver);
	bpv_control_add(host->control, "orders", on_query, host->store);
	bpv_control_add(host->control, "order-exceptions", on_query, host->store);
}
