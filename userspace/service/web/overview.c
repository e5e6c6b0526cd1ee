// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The front page: counts, the devices with trouble first, and what happened lately. */
#include "model/judge.h"
#include "web/parts.h"

#define DEVICES_A_PAGE 100
#define RECENT_BOOTS 15
#define RECENT_NOTICES 10
#define NOTICE_SEARCH_DEPTH 2000 /* events; older notices are in `bpv history --events` */

static void add_failing_outputs(GString *page, const json_t *outputs)
{
	const json_t *output;
	size_t i;

	json_array_foreach(outputs, i, output)
		if (bpv_text_at(output, "problem"))
			bpv_markup(page, "<p class=\"anomalous\"><b>%s fails:</b> %s</p>\n",
				   bpv_field(output, "output"), bpv_field(output, "problem"));
		else if (bpv_integer_at(output, "refused"))
			bpv_markup(page,
				   "<p class=\"anomalous\"><b>%s refused events:</b> %s. "
				   "See <code>bpv alert refused</code>.</p>\n",
				   bpv_field(output, "output"), bpv_field(output, "answer"));
}

static void add_tile(GString *page, const struct bpv_filter *selection, const char *state,
		     int64_t count)
{
	bpv_markup(page, "<div class=\"%s %s\"><b>%" G_GINT64_FORMAT "</b>",
		   g_strcmp0(state, selection->state) ? "" : "chosen",
		   count ? bpv_page_colour(state ?: "") : "none", count);
	bpv_web_link(page, state ?: "all devices", "./", "gateway", selection->gateway, "state",
		     state, NULL);
	g_string_append(page, "</div>\n");
}

static bool add_counts(GString *page, struct bpv_view *view, const struct bpv_filter *selection,
		       GError **error)
{
	int64_t counts[BPV_DEVICE_STATES], total = 0;

	if (!bpv_store_count_devices(view->store, selection->gateway, counts, error))
		return false;
	for (int state = 0; state < BPV_DEVICE_STATES; state++)
		total += counts[state];
	g_string_append(page, "<nav>");
	add_tile(page, selection, NULL, total);
	for (int state = 0; state < BPV_DEVICE_STATES; state++)
		add_tile(page, selection, bpv_device_state_name(state), counts[state]);
	g_string_append(page, "</nav>\n");
	return true;
}

/* What the state's badge does not say already. */
static void add_details(GString *page, struct bpv_store *store, const json_t *status)
{
	const char *summary = bpv_field(status, "summary"), *state = bpv_field(status, "state");
	const char *verdict = bpv_text_at(status, "last_verdict");
	g_autoptr(json_t) boot = NULL;

	if (verdict && !g_str_equal(verdict, bpv_result_name(BPV_NOMINAL)))
		boot = bpv_store_boot_event(store, bpv_field(status, "gateway"),
					    bpv_field(status, "last_boot"), NULL);
	if (!g_str_equal(summary, state))
		bpv_markup(page, "<div>%s</div>", summary);
	bpv_markup(page, "%s", bpv_field(boot, "reason"));
}

static void add_device(GString *page, const struct bpv_view *view, const json_t *status)
{
	g_autofree char *time = bpv_page_time(json_object_get(status, "last_boot_time"));
	const char *gateway = bpv_field(status, "gateway");

	g_string_append(page, "<tr><td>");
	bpv_page_badge(page, bpv_field(status, "state"));
	if (view->fleet) {
		g_string_append(page, "<td>");
		bpv_web_link(page, gateway, "./", "gateway", gateway, NULL);
	}
	g_string_append(page, "<td>");
	bpv_web_device_link(page, status);
	g_string_append(page, "<td class=\"text\">");
	add_details(page, view->store, status);
	g_string_append(page, "<td class=\"time\">");
	if (*time)
		bpv_web_link(page, time, "boot", "gateway", gateway, "id",
			     bpv_text_at(status, "last_boot"), NULL);
	g_string_append_c(page, '\n');
}

static void add_paging(GString *page, const struct bpv_filter *selection, const char *text,
		       int64_t skip)
{
	g_autofree char *number = g_strdup_printf("%" G_GINT64_FORMAT, MAX(skip, 0));

	bpv_web_link(page, text, "./", "gateway", selection->gateway, "state", selection->state,
		     "search", selection->search, "skip", number, NULL);
	g_string_append(page, " &ensp;");
}

static bool add_devices(GString *page, struct bpv_view *view, const struct bpv_filter *selection,
			GError **error)
{
	g_autoptr(json_t) statuses = bpv_store_statuses(view->store, selection, error);
	size_t count = json_array_size(statuses);

	if (view->fleet)
		bpv_markup(
			page,
			"<form action=\"./\"><input type=\"search\" name=\"search\" value=\"%s\" "
			"aria-label=\"Device or gateway\" placeholder=\"Device or gateway\"> "
			"<button>Find</button></form>\n",
			selection->search ?: "");
	if (!count) {
		g_string_append(page, "<p class=\"quiet\">No devices.</p>\n");
		return statuses;
	}
	g_string_append_printf(page,
			       "<div class=\"wide\"><table id=\"devices\"><tr><th>State%s<th>Device"
			       "<th>Details<th>Last boot (UTC)\n",
			       view->fleet ? "<th>Gateway" : "");
	for (size_t i = 0; i < MIN(count, DEVICES_A_PAGE); i++)
		add_device(page, view, json_array_get(statuses, i));
	g_string_append(page, "</table></div>\n");
	if (selection->skip)
		add_paging(page, selection, "Previous devices", selection->skip - DEVICES_A_PAGE);
	if (count > DEVICES_A_PAGE)
		add_paging(page, selection, "Next devices", selection->skip + DEVICES_A_PAGE);
	return true;
}

static bool add_boots(GString *page, struct bpv_view *view, const char *gateway, GError **error)
{
	struct bpv_filter filter = { .gateway = gateway,
				     .boots_only = true,
				     .limit = RECENT_BOOTS };
	g_autoptr(json_t) boots = bpv_store_events(view->store, &filter, error);

	g_string_append(page, "<h2>Recent boots</h2>\n");
	bpv_web_events(page, view, boots, true);
	return boots;
}

static bool add_notices(GString *page, struct bpv_view *view, const char *gateway, GError **error)
{
	g_autoptr(json_t) all = bpv_store_notices(view->store, gateway, NOTICE_SEARCH_DEPTH, error);
	g_autoptr(json_t) notices = json_array();
	json_t *event;
	size_t i;

	json_array_foreach(all, i, event)
		if (json_array_size(notices) < RECENT_NOTICES &&
		    !g_str_equal(bpv_field(event, "severity"), "info"))
			json_array_append(notices, event);
	if (json_array_size(notices)) {
		g_string_append(page, "<h2>Other recent alerts</h2>\n");
		bpv_web_events(page, view, notices, true);
	}
	return all;
}

char *bpv_view_overview(struct bpv_view *view, GError **error)
{
	struct bpv_filter selection = {
		.gateway = bpv_text_at(view->parameters, "gateway"),
		.state = bpv_text_at(view->parameters, "state"),
		.search = bpv_text_at(view->parameters, "search"),
		.skip = MIN(g_ascii_strtoull(bpv_field(view->parameters, "skip"), NULL, 10),
			    G_MAXINT),
		.limit = DEVICES_A_PAGE + 1, /* to tell whether there is a next page */
	};
	const char *gateway = view->fleet ? selection.gateway : view->name;
	g_autofree char *title =
		gateway ? g_strconcat("Gateway ", gateway, NULL) : g_strdup("Fleet");
	g_autoptr(GString) page = bpv_web_page(title, true);
	g_autoptr(json_t) now = bpv_json_time(g_get_real_time());
	g_autofree char *time = bpv_page_time(now);

	g_string_append(page, "<p class=\"quiet\">");
	if (view->fleet && gateway)
		g_string_append(page, "<a href=\"./\">Whole fleet</a> &middot; ");
	bpv_markup(page, "As of %s UTC</p>\n", time);
	add_failing_outputs(page, view->outputs);
	if (!add_counts(page, view, &selection, error) ||
	    !add_devices(page, view, &selection, error) ||
	    !add_boots(page, view, selection.gateway, error) ||
	    !add_notices(page, view, selection.gateway, error))
		return NULL;
	return bpv_page_finish(g_steal_pointer(&page));
}
