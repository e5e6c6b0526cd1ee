// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The pages of one device and of one boot. */
#include "report/parts.h"
#include "store/review.h"
#include "web/parts.h"

#define EVENTS_A_PAGE 50

/* A link only to the web: at a hub, a label is a gateway's word. */
static void add_labels(GString *page, const json_t *row)
{
	json_t *labels = json_object_get(row, "labels"), *value;
	const char *key;

	json_object_foreach(labels, key, value) {
		const char *text = json_string_value(value) ?: "";

		if (g_str_has_prefix(text, "https://") || g_str_has_prefix(text, "http://"))
			bpv_markup(
				page,
				"<div><dt>%s</dt><dd><a href=\"%s\" rel=\"noreferrer\">%s</a></dd></div>\n",
				key, text, text);
		else
			bpv_page_fact(page, key, "%s", text);
	}
}

static void add_status(GString *page, struct bpv_store *store, const json_t *status)
{
	const char *summary = bpv_field(status, "summary");
	g_autoptr(json_t) boot = bpv_web_deciding_boot(store, status);

	g_string_append(page, "<p>");
	bpv_page_badge(page, bpv_field(status, "state"));
	bpv_markup(page, " %s</p>\n",
		   g_str_equal(summary, bpv_field(status, "state")) ? "" : summary);
	if (bpv_text_at(boot, "reason")) {
		g_string_append(page, "<p>Because of the boot at ");
		bpv_web_boot_link(page, bpv_field(status, "gateway"), bpv_text_at(boot, "boot"),
				  json_object_get(boot, "boot_time"));
		bpv_markup(page, " UTC: %s</p>\n", bpv_field(boot, "reason"));
	}
	g_string_append(page, "<dl class=\"facts\">");
	bpv_page_field(page, "Gateway", status, "gateway");
	bpv_page_field(page, "Firmware", status, "firmware");
	add_labels(page, status);
	g_string_append(page, "</dl>\n");
}

/* `bpv ack` closes them all, so they should all be seen. */
static void add_open_alarms(GString *page, const struct bpv_view *view, const json_t *status)
{
	const struct bpv_filter filter = { bpv_field(status, "gateway"),
					   bpv_field(status, "device"), EVENTS_A_PAGE,
					   .boots_only = true, .anomalous_only = true };
	int64_t count = bpv_integer_at(status, "alarms");
	g_autoptr(json_t) boots = count > 1 ? bpv_store_events(view->store, &filter, NULL) : NULL;
	g_autoptr(json_t) open = json_array();
	json_t *boot;
	size_t i;

	if (!bpv_store_add_reviews(view->store, boots, NULL))
		return;
	json_array_foreach(boots, i, boot)
		if (!json_object_get(boot, "review") && (int64_t)json_array_size(open) < count)
			json_array_append(open, boot);
	bpv_markup(page, "<h2>%" G_GINT64_FORMAT " open alarms</h2>\n", count);
	bpv_web_events(page, view, open, false);
}

static void add_model(GString *page, struct bpv_store *store, const json_t *status)
{
	int64_t number = bpv_integer_at(status, "model");
	g_autoptr(GError) error = NULL;
	g_autoptr(json_t) record =
		number ? bpv_store_model_record(store, bpv_field(status, "gateway"),
						bpv_field(status, "device"), number, &error) :
			 NULL;
	const json_t *about = json_object_get(record, "about"), *note;
	g_autofree char *time = bpv_page_time(json_object_get(about, "time"));
	g_autoptr(bpv_model) model = NULL;
	size_t i;

	if (!number)
		return;
	bpv_markup(page, "<h2>Model %" G_GINT64_FORMAT "%s</h2>\n", number,
		   bpv_flag_at(status, "provisional") ? " (provisional)" : "");
	if (record)
		model = bpv_model_from_json(json_object_get(record, "model"), &error);
	if (!model) {
		bpv_markup(page, "<p class=\"inconclusive\">%s</p>\n", error->message);
		return;
	}
	g_string_append(page, "<dl class=\"facts\">");
	bpv_page_fact(page, "Made (UTC)", "%s", time);
	bpv_page_field(page, "By", about, "by");
	bpv_page_field(page, "Cause", about, bpv_text_at(about, "change") ? "change" : "reason");
	bpv_page_fact(page, "Modes", "%zu", model->mode_count);
	bpv_page_fact(page, "Length", "%.4g s", bpv_model_length_s(model));
	g_string_append(page, "</dl>\n");
	bpv_page_self_test(page, model);
	json_array_foreach(json_object_get(about, "notes"), i, note)
		bpv_markup(page, "<p class=\"quiet\">%s</p>\n", json_string_value(note) ?: "");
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
	const json_t *status = json_array_get(statuses, 0);
	bool anomalous = g_str_equal(bpv_field(status, "state"),
				     bpv_device_state_name(BPV_DEVICE_ANOMALOUS));
	GString *page;

	if (!bpv_store_add_reviews(view->store, events, error))
		return NULL;
	if (!status && !json_array_size(events)) {
		g_set_error(error, BPV_STORE_ERROR, BPV_STORE_MISSING, "there is no device \"%s\"",
			    filter.device);
		return NULL;
	}
	page = bpv_web_page(filter.device, anomalous ? "ALARM" : NULL, true);
	g_string_append(page, "<p><a href=\"./\">All devices</a></p>\n<div data-live>");
	bpv_web_freshness(page, view);
	if (status) {
		add_status(page, view->store, status);
		add_open_alarms(page, view, status);
		add_model(page, view->store, status);
	}
	add_history(page, view, &filter, events);
	g_string_append(page, "</div>\n");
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
	if (!bpv_flag_at(event, "final"))
		g_string_append(page,
				"<p class=\"inconclusive\">This is an early alarm. The picture "
				"follows when the boot is over.</p>\n");
	else if (error)
		bpv_markup(page, "<p class=\"inconclusive\">%s: %s.</p>\n",
			   boot ? "The picture lacks the model" : "There is no picture",
			   error->message);
	bpv_report_event(page, event, model, boot);
}

/* Its final event, or until then its early alarm. */
static json_t *find_boot(const struct bpv_view *view, GError **error)
{
	const char *gateway = bpv_text_at(view->parameters, "gateway");
	const char *id = bpv_field(view->parameters, "id");
	g_autoptr(GError) cause = NULL;
	json_t *event = bpv_store_boot_event(view->store, gateway, id, &cause) ?:
				bpv_store_alarm(view->store, gateway, id, NULL);

	if (json_is_object(event))
		return event;
	g_propagate_error(error, g_steal_pointer(&cause));
	return NULL;
}

char *bpv_view_boot(struct bpv_view *view, GError **error)
{
	g_autoptr(json_t) event = find_boot(view, error);
	g_autofree char *title = NULL;
	bool alarm;
	GString *page;

	if (!event || !bpv_store_add_review(view->store, event, error))
		return NULL;
	alarm = g_str_equal(bpv_event_outcome(event), bpv_result_name(BPV_ANOMALOUS)) &&
		!json_object_get(event, "review");
	title = g_strconcat("A boot of ", bpv_field(event, "device"), NULL);
	page = bpv_web_page(title, alarm ? "ALARM" : NULL, !bpv_flag_at(event, "final"));
	g_string_append(page, "<p><a href=\"./\">All devices</a> &middot; ");
	bpv_web_device_link(page, event);
	g_string_append(page, "</p>\n<div data-live><dl class=\"facts\">");
	add_labels(page, json_object_get(event, "status"));
	g_string_append(page, "</dl>\n");
	add_boot(page, view->store, event);
	g_string_append(page, "</div>\n");
	return bpv_page_finish(page);
}
