// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "commands/orders.h"

#include "commands/commands.h"
#include "core/error.h"
#include "fleet/order.h"
#include "store/query.h"

#define CLOCK_KEY "order clock"
/* An order from the future would shut out all others until then. */
#define MAX_SKEW_US (600 * (int64_t)G_USEC_PER_SEC)
/* A hostile hub must not fill the store. So many orders are refused at once, then one an interval. */
#define REFUSAL_BURST 20
#define REFUSAL_INTERVAL_US (600 * (int64_t)G_USEC_PER_SEC)

struct bpvd_orders {
	struct bpvd *daemon;
	int64_t first_us; /* of the store, which cannot know which earlier orders were taken */
	struct bpvd_time latest;
	int64_t refusals_until_us; /* monotonic: how far they have used their rate */

	struct bpv_order *order; /* under way, or NULL */
	struct bpvd_order brief;
	char gateway[BPVD_NAME_SIZE];
	bool taken; /* by any device */
};

static int64_t now_us(struct bpvd_orders *orders)
{
	struct bpvd_time *latest = &orders->latest;
	int64_t elapsed_us = g_get_monotonic_time() - latest->monotonic_us;

	latest->monotonic_us += elapsed_us;
	latest->unix_us = MAX(latest->unix_us + elapsed_us, g_get_real_time());
	return latest->unix_us;
}

bool bpvd_orders_save_clock(struct bpvd_orders *orders, GError **error)
{
	g_autoptr(json_t) clock = json_pack("{sI sI}", "first_us", (json_int_t)orders->first_us,
					    "latest_us", (json_int_t)now_us(orders));

	return bpv_store_put_value(orders->daemon->store, CLOCK_KEY, clock, error);
}

void bpvd_orders_reset_clock(struct bpvd_orders *orders)
{
	orders->latest = (struct bpvd_time){ g_get_real_time(), g_get_monotonic_time() };
	orders->first_us = MIN(orders->first_us, orders->latest.unix_us);
}

struct bpvd_orders *bpvd_orders_new(struct bpvd *daemon)
{
	g_autoptr(json_t) clock = bpv_store_value(daemon->store, CLOCK_KEY, NULL);
	struct bpvd_orders *orders = g_new0(struct bpvd_orders, 1);

	orders->daemon = daemon;
	orders->first_us = bpv_integer_at(clock, "first_us") ?: g_get_real_time();
	orders->latest =
		(struct bpvd_time){ bpv_integer_at(clock, "latest_us"), g_get_monotonic_time() };
	return orders;
}

void bpvd_orders_free(struct bpvd_orders *orders)
{
	if (orders)
		bpv_order_free(orders->order);
	g_free(orders);
}

/* The gateway's answer, after those of its devices. */
static void finish(struct bpvd_orders *orders, const char *refusal)
{
	g_autofree char *about = orders->order ? bpv_order_describe(orders->order) : NULL;
	const struct bpvd_order *brief = &orders->brief;
	g_autofree char *title =
		about ? g_strdup_printf("%s of %s, %s,", brief->id, brief->user, about) :
			g_strdup(brief->id);
	struct bpvd *daemon = orders->daemon;
	json_t *event = refusal ? bpv_event_new(BPV_EVENT_ORDER_REFUSED, daemon->name, NULL,
						"order %s is refused: %s", title, refusal) :
				  bpv_event_new(BPV_EVENT_ORDER_DONE, daemon->name, NULL,
						"order %s is answered by each device", title);

	json_object_update_new(event, json_pack("{ss ss* so*}", "order", brief->id, "user",
						bpvd_or_null(brief->user), "refused",
						refusal ? bpv_json_text(refusal) : NULL));
	bpv_outputs_raise(daemon->outputs, event);
	if (refusal)
		orders->refusals_until_us = MAX(orders->refusals_until_us, g_get_monotonic_time()) +
					    REFUSAL_INTERVAL_US;
	g_clear_pointer(&orders->order, bpv_order_free);
	daemon->worked = true;
}

/* The hub chose what the operator saw of each boot, so that must be what happened here. */
static bool add_boots(const struct bpvd_orders *orders, const struct bpvd_device *device,
		      json_t *ids, GError **error)
{
	const struct bpvd *daemon = orders->daemon;
	const json_t *item;
	size_t i;

	json_array_foreach(orders->order->boots, i, item) {
		const json_t *shown = json_object_get(item, "shown");
		const char *id = bpv_text_at(shown, "boot") ?: "";
		g_autoptr(json_t) event = NULL, own = NULL;

		if (!bpv_order_boot_is_of(item, orders->gateway, device->name))
			continue;
		event = bpv_store_final_event(daemon->store, daemon->name, id, error);
		own = bpv_order_shown(event);
		if (!json_is_object(event) || !json_equal(own, shown))
			return event &&
			       bpv_fail(error, "boot %.63s is not as the hub showed it", id);
		json_array_append_new(ids, json_string(id));
	}
	return true;
}

/* They count from the signature, so that a hub gains nothing by holding the order back. */
static void shorten_spans(json_t *request, double age_s)
{
	static const char *const keys[] = { "deadline_s", "grace_s" };

	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
		json_object_set_new(request, keys[i],
				    json_real(MAX(bpv_number_at(request, keys[i], 0) - age_s, 0)));
}

static void carry_out(struct bpvd_orders *orders, struct bpvd_device *device)
{
	g_autoptr(json_t) request = json_copy((json_t *)orders->order->request), ids = json_array();
	g_autoptr(GError) error = NULL;

	json_object_set(request, "boots", ids);
	shorten_spans(request, MAX(now_us(orders) - orders->brief.issued_us, 0) / 1e6);
	bpvd_begin(device);
	if (add_boots(orders, device, ids, &error))
		bpvd_run_command(device, NULL, orders->brief.user, request, &error);
	bpvd_answer_order(device, orders->brief, error);
	orders->taken = true;
}

static bool check_time(struct bpvd_orders *orders, GError **error)
{
	const struct bpv_order *order = orders->order;
	g_autoptr(json_t) now = bpv_json_time(now_us(orders));

	if (orders->latest.unix_us >= order->expires_us)
		return bpv_fail(error, "it has expired; the gateway's time is %.19sZ",
				json_string_value(now));
	if (order->issued_us > orders->latest.unix_us + MAX_SKEW_US)
		return bpv_fail(error, "it is from the future; the gateway's time is %.19sZ",
				json_string_value(now));
	return order->issued_us >= orders->first_us ||
	       bpv_fail(error, "it is older than the gateway's record of orders");
}

static bool is_due(const struct bpvd_orders *orders, const struct bpvd_device *device)
{
	return bpvd_can_take_order(&device->state, orders->order->issued_us) &&
	       bpv_order_names(orders->order, orders->gateway, device->name,
			       device->state.settings->type);
}

void bpvd_orders_tick(struct bpvd_orders *orders)
{
	const GPtrArray *devices = orders->daemon->devices;
	g_autoptr(GError) error = NULL;
	bool pending = false;

	/* Also without an order: a time that is taken back must have been seen. */
	now_us(orders);
	if (!orders->order)
		return;
	check_time(orders, &error);
	for (size_t i = 0; i < devices->len; i++) {
		struct bpvd_device *device = devices->pdata[i];

		if (is_due(orders, device) && !error && !device->training)
			carry_out(orders, device);
		/* One that has begun to train for it goes on, even if the order expires. */
		pending |= is_due(orders, device) && (!error || device->order.issued_us);
	}
	if (pending)
		return;
	if (!error && !orders->taken)
		g_set_error(
			&error, BPV_ERROR, 0,
			"it names no device here, or each has already taken it or a later order");
	finish(orders, error ? error->message : NULL);
}

static const char *find_signer(const GArray *operators, GBytes *whole)
{
	for (size_t i = 0; i < operators->len; i++) {
		const struct bpvd_operator *signer =
			&g_array_index(operators, struct bpvd_operator, i);

		if (bpv_is_signed_by(whole, &signer->key))
			return signer->name;
	}
	return NULL;
}

/* Nothing of an order is read before its signature is known to be good. */
static bool open_order(struct bpvd_orders *orders, GBytes *whole, GError **error)
{
	const char *signer = find_signer(orders->daemon->settings->operators, whole);

	if (!signer)
		return bpv_fail(error, "it is not signed by an [operator] of this gateway");
	bpvd_set_text(orders->brief.user, signer);
	orders->order = bpv_order_read(whole, error);
	if (!orders->order)
		return false;
	bpvd_set_text(orders->brief.action, orders->order->command);
	orders->brief.issued_us = orders->order->issued_us;
	return g_str_equal(orders->order->id, orders->brief.id) ||
	       bpv_fail(error, "the hub offered it under another id");
}

bool bpvd_take_order(void *data, const char *gateway, const char *id, GBytes *whole)
{
	struct bpvd_orders *orders = data;
	g_autoptr(GError) error = NULL;

	if (orders->order ||
	    orders->refusals_until_us >
		    g_get_monotonic_time() + (REFUSAL_BURST - 1) * REFUSAL_INTERVAL_US)
		return false;
	orders->brief = (struct bpvd_order){ 0 };
	orders->taken = false;
	bpvd_set_text(orders->brief.id, id);
	bpvd_set_text(orders->gateway, gateway);
	if (open_order(orders, whole, &error))
		bpvd_orders_tick(orders);
	else
		finish(orders, error->message);
	return true;
}
