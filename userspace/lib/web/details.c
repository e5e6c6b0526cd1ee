// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The pages of one device and of one boot. */
#include "report/report.h"
#include "web/parts.h"

#define EVENTS_A_PAGE 50

static void add_fact(GString *page, const char *name, const char *text)
{
	if (text && *text)
		bpv_markup(page, "<div><dt>%s<dd>%s</div>\n", name, text);
}

static void add_model_fact(GString *page, const json_t *row)
{
	if (bpv_integer_at(row, "model"))
		bpv_markup(page, "<div><dt>Model<dd>%" G_GINT64_FORMAT "</div>\n",
			   bpv_integer_at(row, "model"));
}

static void add_status(GString *page, const json_t *status)
{
	const char *summary = bpv_field(status, "summary");

	g_string_append(page, "<p>");
	bpv_web_badge(page, bpv_field(status, "state"));
	bpv_markup(page, " %s</p>\n<dl class=\"facts\">",
		   g_str_equal(summary, bpv_field(status, "state")) ? "" : summary);
	add_fact(page, "Gateway", bpv_text_at(status, "gateway"));
	add_model_fact(page, status);
	add_fact(page, "Firmware", bpv_text_at(status, "firmware"));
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

/* The words are the event's: what the gateway said at the time. Only the picture is made anew. */
static void add_outcome(GString *page, const json_t *event)
{
	g_autofree char *time = bpv_web_time(json_object_get(event, "boot_time"));
	const json_t *score = json_object_get(event, "score");

	g_string_append(page, "<p>");
	bpv_web_badge(page, bpv_web_outcome(event));
	bpv_markup(page, " %s</p>\n<dl class=\"facts\">", bpv_web_story(event));
	add_fact(page, "Time (UTC)", time);
	if (json_is_number(score))
		bpv_markup(page, "<div><dt>Score (1 is the threshold)<dd>%.2f</div>\n",
			   json_number_value(score));
	add_fact(page, "Mode", bpv_text_at(event, "mode"));
	add_model_fact(page, event);
	add_fact(page, "Trigger", bpv_text_at(event, "trigger"));
	add_fact(page, "Gateway", bpv_text_at(event, "gateway"));
	add_fact(page, "Boot", bpv_text_at(event, "boot"));
	g_string_append(page, "</dl>\n");
}

static void add_picture(GString *page, struct bpv_store *store, const json_t *event)
{
	const char *gateway = bpv_field(event, "gateway");
	int64_t number = bpv_text_at(event, "verdict") ? bpv_integer_at(event, "model") : 0;
	g_autoptr(GError) error = NULL;
	g_autoptr(bpv_boot) boot = bpv_store_boot(store, gateway, bpv_field(event, "boot"), &error);
	g_autoptr(bpv_model) model = NULL;
	g_autofree char *picture = NULL;
	struct bpv_verdict verdict;

	if (boot && number)
		model = bpv_store_model(store, gateway, bpv_field(event, "device"), number, &error);
	if (error)
		bpv_markup(page, "<p class=\"inconclusive\">%s: %s.</p>\n",
			   boot ? "The picture lacks the model" : "There is no picture",
			   error->message);
	if (!boot)
		return;
	if (model)
		bpv_judge(model, boot, &verdict);
	picture = bpv_boot_svg(model, boot, model ? &verdict : NULL);
	g_string_append(page, picture);
}

static void add_findings(GString *page, const json_t *findings)
{
	const json_t *finding;
	size_t i;

	if (!json_array_size(findings))
		return;
	g_string_append(page, "<table><tr><th class=\"number\">From (s)<th class=\"number\">To (s)"
			      "<th>Kind<th>Finding\n");
	json_array_foreach(findings, i, finding)
		bpv_markup(page,
			   "<tr><td class=\"number\">%.3f<td class=\"number\">%.3f<td>%s<td>%s\n",
			   bpv_number_at(finding, "from_s", 0), bpv_number_at(finding, "to_s", 0),
			   bpv_field(finding, "kind"), bpv_field(finding, "text"));
	g_string_append(page, "</table>\n");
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
	add_outcome(page, event);
	add_picture(page, view->store, event);
	add_findings(page, json_object_get(event, "findings"));
	return bpv_page_finish(page);
}
