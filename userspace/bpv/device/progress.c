// SPDX-License-Identifier: GPL-2.0 OR MIT
/* bpv orders and rollout: how far an order, and a type's update, have come. */
#include "listing.h"
#include "order.h"
#include "web/event.h"

#define DEFAULT_ORDERS 20
#define WAIT_S 30
#define POLL_US 100000
#define MAX_NAMED 3

static json_t *ask_orders(const struct bpv_remote *remote, const char *id, int64_t limit)
{
	return bpv_remote_ask(remote,
			      json_pack("{ss so* sI}", "command", "orders", "order",
					id ? bpv_json_text(id) : NULL, "limit", (json_int_t)limit));
}

static void print_orders(const json_t *orders, bool json)
{
	static const char *const counts[] = { "done", "refused", "waiting", "expired" };
	g_auto(bpv_listing) listing = { 0 };
	const json_t *order;
	size_t i;

	bpv_listing_init(&listing, "ORDER,SIGNED,DONE,REFUSED,WAITING,EXPIRED,WHAT");
	json_array_foreach(orders, i, order) {
		if (json)
			bpv_json_print(order);
		bpv_listing_add(&listing, bpv_text_at(order, "order"));
		bpv_listing_add_time(&listing, bpv_json_time_us(json_object_get(order, "issued")) /
						       G_USEC_PER_SEC);
		for (size_t k = 0; k < G_N_ELEMENTS(counts); k++)
			bpv_listing_addf(&listing, "%" G_GINT64_FORMAT,
					 bpv_integer_at(order, counts[k]));
		bpv_listing_add(&listing, bpv_text_at(order, "about"));
	}
	if (!json)
		bpv_listing_print(&listing);
}

int bpv_show_order(const struct bpv_remote *remote, const char *id, bool wait)
{
	int64_t until_us = g_get_monotonic_time() + wait * WAIT_S * G_TIME_SPAN_SECOND;
	g_autoptr(json_t) orders = NULL, exceptions = NULL;
	json_t *order, *row;
	size_t i;

	for (;;) {
		orders = ask_orders(remote, id, 1);
		order = json_array_get(orders, 0);
		if (!order)
			return orders ? bpv_complain("there is no order \"%s\"", id) :
					BPV_EXIT_ERROR;
		if (bpv_integer_at(order, "waiting") == bpv_integer_at(order, "away") ||
		    g_get_monotonic_time() >= until_us)
			break;
		json_decref(orders);
		g_usleep(POLL_US);
	}
	exceptions = bpv_remote_ask(
		remote, json_pack("{ss ss}", "command", "order-exceptions", "order", id));
	if (!exceptions)
		return BPV_EXIT_ERROR;
	json_object_set(order, "exceptions", exceptions);
	print_orders(orders, remote->json);
	if (!remote->json)
		json_array_foreach(exceptions, i, row)
			bpv_print("%s/%s: %s\n", bpv_field(row, "gateway"),
				  bpv_field(row, "device"), bpv_field(row, "outcome"));
	if (bpv_integer_at(order, "refused") || bpv_integer_at(order, "expired"))
		return BPV_EXIT_ERROR;
	return bpv_integer_at(order, "waiting") ? BPV_EXIT_INCONCLUSIVE : BPV_EXIT_OK;
}

int bpv_orders_main(int argc, char **argv)
{
	g_auto(bpv_remote) remote = { 0 };
	double limit = DEFAULT_ORDERS;
	const struct bpv_number_option numbers[] = {
		{ "limit", &limit, BPV_WHOLE, "Show the newest N (20); 0 is all", "N" },
		{ 0 },
	};
	const struct bpv_usage usage = {
		.operands = "[ORDER]",
		.summary = "Lists a hub's orders, or the devices that have not carried one out.",
		.example = "bpv orders 7f3a9c01d2e4b856",
		.max_operands = 1,
		.numbers = numbers,
		BPV_REMOTE_OPTIONS(remote),
	};
	const char *id = *bpv_parse_arguments(&usage, argc, argv);
	g_autoptr(json_t) orders = NULL;

	if (id)
		return bpv_show_order(&remote, id, false);
	orders = ask_orders(&remote, NULL, limit);
	if (!orders)
		return BPV_EXIT_ERROR;
	print_orders(orders, remote.json);
	return BPV_EXIT_OK;
}

/* A new array with the "devices" of each state, firmware and next firmware, in the order seen. */
static json_t *group_devices(const json_t *statuses)
{
	g_autoptr(json_t) by_key = json_object();
	json_t *groups = json_array();
	const json_t *status;
	size_t i;

	json_array_foreach(statuses, i, status) {
		g_autoptr(json_t) group =
			json_pack("{ss? ss? ss? s[]}", "state", bpv_text_at(status, "state"),
				  "firmware", bpv_text_at(status, "firmware"), "next_firmware",
				  bpv_text_at(status, "next_firmware"), "devices");
		g_autofree char *key = json_dumps(group, JSON_COMPACT);

		if (!json_object_get(by_key, key)) {
			json_object_set(by_key, key, group);
			json_array_append(groups, group);
		}
		json_array_append_new(json_object_get(json_object_get(by_key, key), "devices"),
				      json_sprintf("%s/%s", bpv_field(status, "gateway"),
						   bpv_field(status, "device")));
	}
	return groups;
}

static void print_groups(const json_t *groups, bool json)
{
	g_auto(bpv_listing) listing = { 0 };
	const json_t *group;
	size_t i;

	bpv_listing_init(&listing, "STATE,FIRMWARE,AWAITS,DEVICES,WHICH");
	json_array_foreach(groups, i, group) {
		const json_t *devices = json_object_get(group, "devices");
		g_autoptr(GString) names = g_string_new(NULL);
		size_t count = json_array_size(devices);

		if (json)
			bpv_json_print(group);
		for (size_t k = 0; k < MIN(count, MAX_NAMED); k++)
			g_string_append_printf(names, "%s%s", k ? ", " : "",
					       json_string_value(json_array_get(devices, k)));
		bpv_listing_add(&listing, bpv_text_at(group, "state"));
		bpv_listing_add(&listing, bpv_text_at(group, "firmware"));
		bpv_listing_add(&listing, bpv_text_at(group, "next_firmware"));
		bpv_listing_addf(&listing, "%zu", count);
		bpv_listing_addf(&listing, "%s%s", names->str, count > MAX_NAMED ? ", ..." : "");
	}
	if (!json)
		bpv_listing_print(&listing);
}

int bpv_rollout_main(int argc, char **argv)
{
	g_auto(bpv_remote) remote = { 0 };
	const struct bpv_usage usage = {
		.operands = "TYPE",
		.summary = "Counts the devices of a type by state and firmware, trouble first.",
		.example = "bpv rollout sw24",
		.min_operands = 1,
		.max_operands = 1,
		BPV_HUB_OPTIONS(remote),
	};
	const char *type = *bpv_parse_arguments(&usage, argc, argv);
	g_autoptr(json_t) statuses = bpv_remote_ask(
		&remote, json_pack("{ss so}", "command", "status", "type", bpv_json_text(type)));
	g_autoptr(json_t) groups = group_devices(statuses);

	if (!json_array_size(groups))
		return statuses ? bpv_complain("no device has the type \"%s\"", type) :
				  BPV_EXIT_ERROR;
	print_groups(groups, remote.json);
	return BPV_EXIT_OK;
}
