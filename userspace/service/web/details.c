// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The pages of one device and of one boot. */
#include "web/parts.h"

#define EVENTS_A_PAGE 50

static void add_status(GString *page, const json_t *status)
{
	const char *summary = bpv_field(status, "summary");

	g_string_append(page, "<p>");
	bpv_page_badge(page, bpv_field(status, "state"));
	bpv_markup(page, " %s</p>\n<dl class=\"facts\">",
		   g_str_equal(summary, bpv_field(status, "state")) ? "" : summary);
	bpv_page_field(page, "Gateway", status, "gateway");
	bpv_page_model_field(page, status);
	bpv_page_field(page, "Firmware", status, "firmware");
	g_string_append(page, "</dl>\n");
}

static void add_history(GString *page, const struct bpv_view *view, const struct bpv_filter *filter,
			const json_t *events)
{
	g_autofree char *before =
		g_strdup_printf("%" G_GINT64_FORMAT,
				bpv_integer_at(json_array_get(events, EVENTS_A_PAGE - 1), "seq"));

	g_string_append(page, "<h2>History</h2>\n");
	bpv_web_events(page, view, events, false);
	if (json_array_size(events) == EVENTS_A_PAGE)
		bpv_web_link(page, "Older", "device", "gateway", filter->gateway, "device",
			     filter->device, "before", before, NULL);
}

char *bpv_view_device(struct bpv_view *view, GError **error)
{
	struct bpv_filter filter = {
		.gateway = bpv_text_at(view->parameters, "gateway") ?: view->name,
		.device = bpv_field(view->parameters, "device"),
		.before_seq = g_ascii_strtoll(bpv_field(view->parameters, "before"), NULL, 10),
		.limit = EVENTS_A_PAGE,
	};
	g_autoptr(json_t) statuses = bpv_store_statuses(view->store, &filter, error);
	g_autoptr(json_t) events = statuses ? bpv_store_events(view->store, &filter, error) : NULL;
	GString *page;

	if (!events)
		return NULL;
	if (!json_array_size(statuses) && !json_array_size(events)) {
		g_set_error(error, BPV_STORE_ERROR, BPV_STORE_MISSING, "there is no device \"%s\"",
			    filter.device);
		return NULL;
	}
	page = bpv_web_page(filter.device, true);
	g_string_append(page, "<p><a href=\"./\">All devices</a></p>\n");
	if (json_array_size(statuses))
		add_status(page, json_array_get(statuses, 0));
	add_history(page, view, &filter, events);
	return bpv_page_finish(page);
}

static void add_boot(GString *page, struct bpv_store *store, const json_t *event)
{
	const char *gateway = bpv_field(event, "gateway");
	g_autoptr(GError) error = NULL;
	g_autoptr(bpv_boot) boot = bpv_store_boot(store, gateway, bpv_field(event, "boot"), &error);
	g_autoptr(bpv_model) model = NULL;
	g_autoptr(json_t) record = NULL;

	if (boot && bpv_event_model(event))
		record = bpv_store_model_record_at(store, gateway, bpv_field(event, "device"),
						   bpv_event_model(event),
						   bpv_integer_at(event, "seq"), &error);
	if (record)
		model = bpv_model_from_json(json_object_get(record, "model"), &error);
	bpv_report_event(page, event, model, boot);
	if (error)
		bpv_markup(page, "<p class=\"inconclusive\">%s: %s.</p>\n",
			   boot ? "The picture lacks the model" : "There is no picture",
			   error->message);
}

char *bpv_view_boot(struct bpv_view *view, GError **error)
{
	g_autoptr(json_t) event =
		bpv_store_boot_event(view->store, bpv_text_at(view->parameters, "gateway"),
				     bpv_field(view->parameters, "id"), error);
	g_autofree char *title = NULL;
	GString *page;

	if (!event)
		return NULL;
	title = g_strconcat("A boot of ", bpv_field(event, "device"), NULL);
	page = bpv_web_page(title, false);
	g_string_append(page, "<p><a href=\"./\">All devices</a> &middot; ");
	bpv_web_device_link(page, event);
	g_string_append(page, "</p>\n");
	add_boot(page, view->store, event);
	return bpv_page_finish(page);
}
