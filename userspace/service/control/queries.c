// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The commands that only read the store. A gateway and a hub offer the same. */
#include "control/client.h"
#include "control/server.h"
#include "core/error.h"
#include "event/event.h"
#include "store/pack.h"
#include "store/query.h"
#include "store/review.h"

typedef json_t *query_fn(struct bpv_store *store, struct bpv_filter *filter, const json_t *request,
			 GError **error);

static json_t *query_status(struct bpv_store *store, struct bpv_filter *filter,
			    const json_t *request, GError **error)
{
	g_autoptr(json_t) statuses = bpv_store_statuses(store, filter, error);

	if (statuses && filter->device && !json_array_size(statuses)) {
		g_set_error(error, BPV_ERROR, 0, "there is no device \"%s\"", filter->device);
		return NULL;
	}
	return g_steal_pointer(&statuses);
}

/* Sets the filter's gateway to that of its device. One that was removed still has a history. */
static bool find_gateway(struct bpv_store *store, struct bpv_filter *filter, json_t **owner,
			 GError **error)
{
	const struct bpv_filter device = { filter->gateway, filter->device, .limit = 2 };

	if (!filter->device)
		return bpv_fail(error, "which device?");
	*owner = bpv_store_statuses(store, &device, error);
	if (json_array_size(*owner) > 1)
		return bpv_fail(error, "several gateways have a \"%s\"; choose with --gateway",
				filter->device);
	if (*owner && !json_array_size(*owner)) {
		json_decref(*owner);
		*owner = bpv_store_events(store, &device, error);
	}
	filter->gateway = bpv_text_at(json_array_get(*owner, 0), "gateway");
	return *owner &&
	       (filter->gateway || bpv_fail(error, "there is no device \"%s\"", filter->device));
}

/* Oldest first, from the seq "after" or so that only so many of the "newest" remain. */
static json_t *query_events(struct bpv_store *store, struct bpv_filter *filter,
			    const json_t *request, GError **error)
{
	g_autoptr(json_t) owner = NULL, events = NULL;

	if (filter->device && !find_gateway(store, filter, &owner, error))
		return NULL;
	filter->limit = bpv_integer_at(request, "newest");
	if (filter->limit) {
		int64_t seq = bpv_store_seq_before(store, filter, error);

		if (seq < 0)
			return NULL;
		filter->after_seq = MAX(filter->after_seq, seq);
	}
	filter->limit = BPV_EVENTS_A_REPLY;
	filter->oldest_first = true;
	events = bpv_store_events(store, filter, error);
	if (bpv_flag_at(request, "reviews") && !bpv_store_add_reviews(store, events, error))
		return NULL;
	return g_steal_pointer(&events);
}

/* The "after" and "before" that spare a query for a period the events far outside it. */
static json_t *query_period(struct bpv_store *store, struct bpv_filter *filter,
			    const json_t *request, GError **error)
{
	if (!bpv_store_bound_period(store, filter, error))
		return NULL;
	return json_pack("[{sI sI}]", "after", (json_int_t)filter->after_seq, "before",
			 (json_int_t)filter->before_seq);
}

/*
 * The boot's final event, with its review. With "samples", also its packed samples if they are
 * still kept, and "model_about".
 */
static json_t *query_boot(struct bpv_store *store, struct bpv_filter *filter, const json_t *request,
			  GError **error)
{
	g_autoptr(json_t) event = bpv_store_boot_event(store, filter->gateway,
						       bpv_text_at(request, "boot") ?: "", error);
	g_autoptr(GBytes) packed = NULL;
	g_autoptr(GError) cause = NULL;

	if (!event || !bpv_store_add_review(store, event, error))
		return NULL;
	if (bpv_flag_at(request, "samples")) {
		const char *gateway = bpv_text_at(event, "gateway");

		packed = bpv_store_packed_boot(store, gateway, bpv_text_at(event, "boot"), &cause);
		json_object_set_new(event, "model_about",
				    bpv_store_model_about(store, gateway,
							  bpv_text_at(event, "device"),
							  bpv_integer_at(event, "model"),
							  bpv_integer_at(event, "seq"), NULL));
	}
	if (cause && !g_error_matches(cause, BPV_STORE_ERROR, BPV_STORE_MISSING)) {
		g_propagate_error(error, g_steal_pointer(&cause));
		return NULL;
	}
	if (packed)
		json_object_set_new(event, "samples", bpv_json_from_bytes(packed));
	return json_pack("[O]", event);
}

static json_t *query_models(struct bpv_store *store, struct bpv_filter *filter,
			    const json_t *request, GError **error)
{
	g_autoptr(json_t) owner = NULL;
	json_t *models, *model, *in_use;
	size_t i;

	if (!find_gateway(store, filter, &owner, error))
		return NULL;
	models = bpv_store_models(store, filter->gateway, filter->device, error);
	in_use = json_object_get(json_array_get(owner, 0), "model");
	json_array_foreach(models, i, model)
		json_object_set_new(
			model, "in_use",
			json_boolean(json_equal(json_object_get(model, "number"), in_use) &&
				     !bpv_flag_at(model, "superseded")));
	return models;
}

/* The record of the model with that "number" as of the event "seq", or else of the one in use. */
static json_t *query_model(struct bpv_store *store, struct bpv_filter *filter,
			   const json_t *request, GError **error)
{
	g_autoptr(json_t) owner = NULL;
	int64_t number;

	if (!find_gateway(store, filter, &owner, error))
		return NULL;
	number = bpv_integer_at(request, "number") ?:
			 bpv_integer_at(json_array_get(owner, 0), "model");
	if (!number) {
		g_set_error(error, BPV_ERROR, 0, "%s has no model yet", filter->device);
		return NULL;
	}
	return json_pack("[o]", bpv_store_model_record_at(
					store, filter->gateway, filter->device, number,
					bpv_integer_at(request, "seq") ?: INT64_MAX, error));
}

static const struct {
	const char *command;
	query_fn *run;
} queries[] = {
	{ "status", query_status }, { "events", query_events }, { "boot", query_boot },
	{ "models", query_models }, { "model", query_model },	{ "period", query_period },
};

/* Its strings point into @request. */
static struct bpv_filter filter_of(const json_t *request)
{
	return (struct bpv_filter){
		.gateway = bpv_text_at(request, "gateway"),
		.device = bpv_text_at(request, "device"),
		.type = bpv_text_at(request, "type"),
		.code = bpv_text_at(request, "code"),
		.except_code = bpv_text_at(request, "except_code"),
		.concerning = bpv_text_at(request, "concerning"),
		.boots_only = bpv_flag_at(request, "boots_only"),
		.changes_only = bpv_flag_at(request, "changes_only"),
		.since_us = MAX(bpv_integer_at(request, "since_us"), 0),
		.until_us = MAX(bpv_integer_at(request, "until_us"), 0),
		.after_seq = bpv_integer_at(request, "after"),
		.before_seq = bpv_integer_at(request, "before"),
	};
}

/* The statuses as cells, in columns or as "json". */
static void answer_listing(struct bpv_call *call, const json_t *request, void *store)
{
	struct bpv_filter filter = filter_of(request);
	g_autoptr(GError) error = NULL;
	GString *cells = bpv_store_status_cells(
		store, &filter, bpv_flag_at(request, "json") ? BPV_STATUS_JSON : BPV_STATUS_COLUMNS,
		&error);

	if (cells && !cells->len && filter.device)
		g_set_error(&error, BPV_ERROR, 0, "there is no device \"%s\"", filter.device);
	if (cells)
		bpv_call_text(call, cells);
	bpv_call_finish(call, error);
}

static void answer(struct bpv_call *call, const json_t *request, void *store)
{
	struct bpv_filter filter = filter_of(request);
	g_autoptr(GError) error = NULL;
	g_autoptr(json_t) rows = NULL;
	const json_t *row;
	size_t i;

	for (i = 0; i < G_N_ELEMENTS(queries); i++)
		if (g_str_equal(queries[i].command, bpv_text_at(request, "command")))
			rows = queries[i].run(store, &filter, request, &error);
	json_array_foreach(rows, i, row)
		bpv_call_row(call, row);
	bpv_call_finish(call, error);
}

void bpv_control_add_queries(struct bpv_control *control, struct bpv_store *store)
{
	for (size_t i = 0; i < G_N_ELEMENTS(queries); i++)
		bpv_control_add(control, queries[i].command, answer, store);
	bpv_control_add(control, "listing", answer_listing, store);
}
