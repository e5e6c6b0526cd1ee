// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Whatever the hub answers here may be a lie. fleet/order.h says why that gains it nothing. */
#include "order.h"

#include <stdio.h>

#include "config/config.h"
#include "fetch.h"
#include "fleet/order.h"
#include "fleet/signature.h"
#include "listing.h"
#include "period.h"
#include "store/pack.h"

#define MAX_EXPIRY_S (366 * 86400.0)

char **bpv_take_target(struct bpv_remote *remote, char **operands)
{
	bool valid = false;

	if (!remote->key && (remote->type || remote->expires || remote->yes))
		bpv_complain("--type, --expires and --yes are for an order, which needs --key");
	else if (!remote->type && !*operands)
		bpv_complain("which device?\nTry '%s --help'.", g_get_prgname());
	else if (remote->key && !remote->type && !remote->gateway)
		bpv_complain("an order for one device needs --gateway");
	else
		valid = true;
	remote->device = remote->type ? NULL : *operands;
	return valid ? operands + !remote->type : NULL;
}

static void add_boot(json_t *boots, const json_t *event)
{
	json_array_append_new(
		boots, json_pack("{ss? ss? so}", "gateway", bpv_text_at(event, "gateway"), "device",
				 bpv_text_at(event, "device"), "shown", bpv_order_shown(event)));
}

static bool add_named(const struct bpv_remote *remote, char **ids, json_t *boots)
{
	for (; *ids; ids++) {
		g_autoptr(json_t) event = bpv_fetch_boot(remote, *ids, false);

		if (!event)
			return false;
		if (!g_str_has_prefix(bpv_text_at(event, "boot") ?: "", *ids) ||
		    (remote->device &&
		     !bpv_order_boot_is_of(event, remote->gateway, remote->device)))
			return !bpv_complain("boot %s is not one of %s", *ids,
					     remote->device ?: "this type");
		add_boot(boots, event);
	}
	return true;
}

static void add_open_alarms(const json_t *events, void *boots)
{
	const json_t *event;
	size_t i;

	json_array_foreach(events, i, event)
		if (!g_strcmp0(bpv_text_at(event, "verdict"), "anomalous") &&
		    !json_object_get(event, "review"))
			add_boot(boots, event);
}

/* A boot that differs only in its late loads is all that `accept` takes without being told. */
static void add_late(const json_t *events, void *boots)
{
	const json_t *event = json_array_get(events, 0);
	g_autoptr(json_t) shown = bpv_order_shown(event);

	if (!g_strcmp0(bpv_text_at(shown, "verdict"), "inconclusive") &&
	    !g_strcmp0(bpv_text_at(shown, "kind"), "late") && !json_object_get(event, "review"))
		add_boot(boots, event);
}

static bool add_due(const struct bpv_remote *remote, bool ack, json_t *boots)
{
	g_autoptr(json_t) statuses =
		bpv_remote_ask(remote, json_pack("{ss ss* ss*}", "command", "status", "device",
						 remote->device, "type", remote->type));
	const json_t *status;
	size_t i;

	json_array_foreach(statuses, i, status) {
		if (ack ? !bpv_integer_at(status, "alarms") :
			  g_strcmp0(bpv_text_at(status, "last_verdict"), "inconclusive"))
			continue;
		if (!bpv_read_events(remote,
				     json_pack("{ss? ss? sb sb si}", "gateway",
					       bpv_text_at(status, "gateway"), "device",
					       bpv_text_at(status, "device"), "boots_only", true,
					       "reviews", true, "newest", !ack),
				     NULL, ack ? add_open_alarms : add_late, boots))
			return false;
	}
	return statuses;
}

static void print_boots(const json_t *boots, bool json)
{
	g_auto(bpv_listing) listing = { 0 };
	const json_t *item;
	size_t i;

	bpv_listing_init(&listing, "DEVICE,TIME,BOOT ID,OUTCOME");
	json_array_foreach(boots, i, item) {
		const json_t *shown = json_object_get(item, "shown");

		if (json)
			bpv_json_print(item);
		bpv_listing_addf(&listing, "%s/%s", bpv_text_at(item, "gateway") ?: "-",
				 bpv_text_at(item, "device") ?: "-");
		bpv_listing_add_time(&listing,
				     bpv_json_time_us(json_object_get(shown, "boot_time")) /
					     G_USEC_PER_SEC);
		bpv_listing_add(&listing, bpv_text_at(shown, "boot"));
		bpv_listing_add(&listing, bpv_text_at(shown, "message"));
	}
	if (!json)
		bpv_listing_print(&listing);
	fflush(stdout);
}

static bool operator_agrees(const char *command, size_t count)
{
	char answer[16];

	fprintf(stderr, "Sign an order to %s %zu boot%s? [y/N] ", command, count,
		count == 1 ? "" : "s");
	return (fgets(answer, sizeof(answer), stdin) && g_ascii_tolower(*answer) == 'y') ||
	       !bpv_complain("nothing was signed");
}

/* A new list for an order, which the operator has seen; or complains and returns NULL. */
static json_t *choose_boots(const struct bpv_remote *remote, const char *command, char **ids)
{
	g_autoptr(json_t) boots = json_array();
	bool ack = g_str_equal(command, "ack");

	if (!(ids && *ids ? add_named(remote, ids, boots) : add_due(remote, ack, boots)))
		return NULL;
	if (!json_array_size(boots))
		return g_steal_pointer(&boots);
	print_boots(boots, remote->json);
	return remote->yes || operator_agrees(command, json_array_size(boots)) ?
		       g_steal_pointer(&boots) :
		       NULL;
}

static int hand_in(const struct bpv_remote *remote, struct bpv_private_key *key, json_t *request,
		   json_t *boots, double expiry_s)
{
	g_autofree char *id = g_strdup_printf("%08x%08x", g_random_int(), g_random_int());
	int64_t now_us = g_get_real_time();
	g_autoptr(json_t) fields =
		json_pack("{ss ss so so ss* ss* ss* sO sO*}", "format", BPV_ORDER_FORMAT, "id", id,
			  "issued", bpv_json_time(now_us), "expires",
			  bpv_json_time(now_us + (int64_t)(expiry_s * G_USEC_PER_SEC)), "gateway",
			  remote->gateway, "type", remote->type, "device", remote->device,
			  "request", request, "boots", boots);
	g_autoptr(GBytes) body = bpv_json_pack(fields);
	g_autoptr(GError) error = NULL;
	g_autoptr(GBytes) whole = bpv_sign(key, body, &error);
	/* The hub gets no signature on what a gateway would not read as it was meant. */
	g_autoptr(bpv_order) order = whole ? bpv_order_read(whole, &error) : NULL;
	g_autoptr(json_t) reply = NULL;

	if (!order)
		return bpv_complain("%s", error->message);
	reply = bpv_remote_ask(remote, json_pack("{ss so}", "command", "order", "order",
						 bpv_json_from_bytes(whole)));
	return reply ? bpv_show_order(remote, id, true) : BPV_EXIT_ERROR;
}

static int send_order(const struct bpv_remote *remote, json_t *request, char **ids)
{
	const char *const names[] = { remote->gateway, remote->type, remote->device };
	const char *command = bpv_text_at(request, "command");
	g_autoptr(bpv_private_key) key = NULL;
	g_autoptr(GError) error = NULL;
	g_autoptr(json_t) boots = NULL;
	double expiry_s;

	if (!bpv_take_seconds("expires", remote->expires ?: BPV_DEFAULT_EXPIRY, &expiry_s))
		return BPV_EXIT_ERROR;
	if (!expiry_s || expiry_s > MAX_EXPIRY_S)
		return bpv_complain("--expires: that time is not within a year");
	/* One that JSON cannot hold would be left out, and the order would then be for more. */
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		if (names[i] && !bpv_name_check(names[i], &error))
			return bpv_complain("%s", error->message);
	key = bpv_private_key_load(remote->key, &error);
	if (!key)
		return bpv_complain("%s", error->message);
	if (bpv_orders_boots(command)) {
		boots = choose_boots(remote, command, ids);
		if (!boots)
			return BPV_EXIT_ERROR;
		if (!json_array_size(boots)) {
			fprintf(stderr, "there is no boot to %s\n", command);
			return BPV_EXIT_OK;
		}
	}
	return hand_in(remote, key, request, boots,
		       MIN(expiry_s, bpv_number_at(request, "deadline_s", expiry_s)));
}

int bpv_change_target(const struct bpv_remote *remote, json_t *new_request, char **boots)
{
	g_autoptr(json_t) request = new_request;

	if (!request)
		return bpv_complain("an argument is not UTF-8");
	if (remote->key)
		return send_order(remote, request, boots);
	return bpv_remote_change_boots(remote, g_steal_pointer(&request), remote->device, boots);
}

int bpv_send_model(const struct bpv_remote *remote, json_t *new_request, const char *path)
{
	g_autoptr(json_t) request = new_request;
	g_autoptr(GError) error = NULL;
	g_autoptr(bpv_model) model = bpv_model_load(path, &error);

	if (!model)
		return bpv_complain("%s", error->message);
	if (remote->type &&
	    (!model->type || g_strcmp0(model->type_name ?: remote->type, remote->type)))
		return bpv_complain("%s is not from `bpv train --type --type-name %s`", path,
				    remote->type);
	json_object_update_new(request,
			       json_pack("{so ss* so}", "file", bpv_json_text(path), "firmware",
					 model->firmware, "model", bpv_model_to_json(model)));
	return bpv_change_target(remote, g_steal_pointer(&request), NULL);
}
