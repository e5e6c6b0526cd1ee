// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The front page: what is open first, then the devices and gateways, then what happened lately. */
#include "store/gateways.h"
#include "store/review.h"
#include "web/gateways.h"
#include "web/notices.h"
#include "web/parts.h"

#define DEVICES_A_PAGE 100
#define LISTED_GATEWAYS 10
#define RECENT_BOOTS 15
#define RECENT_NOTICES 10

/* What the page is made of. */
struct overview {
	struct bpv_view *view;
	struct bpv_filter selection;
	int64_t counts[BPV_DEVICE_STATES];
	json_t *statuses, *gateways, *boots, *notices;
};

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

static void add_absent_gateways(GString *page, const json_t *gateways)
{
	size_t absent = bpv_count_absent(gateways), all = json_array_size(gateways);

	if (absent)
		bpv_markup(
			page,
			"<p class=\"anomalous\"><b><a href=\"#gateways\">%zu of %zu gateway%s</a> "
			"%s silent or stopped.</b></p>\n",
			absent, all, all == 1 ? "" : "s", absent == 1 ? "is" : "are");
}

static void add_tile(GString *page, const struct bpv_filter *selection, const char *state,
		     int64_t count)
{
	g_autofree char *url = bpv_web_url("./", "gateway", selection->gateway, "state", state,
					   "search", selection->search, NULL);

	bpv_markup(page, "<a href=\"%s\" class=\"%s %s\"><b>%" G_GINT64_FORMAT "</b>%s</a>\n", url,
		   g_strcmp0(state, selection->state) ? "" : "chosen",
		   count ? bpv_page_colour(state ?: "") : "none", count, state ?: "all devices");
}

static void add_counts(GString *page, const struct overview *overview)
{
	int64_t total = 0;

	for (int state = 0; state < BPV_DEVICE_STATES; state++)
		total += overview->counts[state];
	g_string_append(page, "<nav>");
	add_tile(page, &overview->selection, NULL, total);
	for (int state = 0; state < BPV_DEVICE_STATES; state++)
		add_tile(page, &overview->selection, bpv_device_state_name(state),
			 overview->counts[state]);
	g_string_append(page, "</nav>\n");
}

static void add_search(GString *page, const struct bpv_filter *selection)
{
	g_string_append(page, "<form action=\"./\">");
	if (selection->gateway)
		bpv_markup(page, "<input type=\"hidden\" name=\"gateway\" value=\"%s\">",
			   selection->gateway);
	if (selection->state)
		bpv_markup(page, "<input type=\"hidden\" name=\"state\" value=\"%s\">",
			   selection->state);
	bpv_markup(
		page,
		"<input type=\"search\" name=\"search\" value=\"%s\" aria-label=\"Device or gateway\" "
		"placeholder=\"Device or gateway\"> <button>Find</button></form>\n",
		selection->search ?: "");
}

static void add_device(GString *page, const struct bpv_view *view, const json_t *status)
{
	const char *summary = bpv_field(status, "summary"), *state = bpv_field(status, "state");
	g_autoptr(json_t) boot = bpv_web_deciding_boot(view->store, status);

	g_string_append(page, "<tr><td>");
	bpv_page_badge(page, state);
	g_string_append(page, "<td>");
	bpv_web_subject(page, view, status);
	g_string_append(page, "<td class=\"time\">");
	bpv_web_boot_link(page, bpv_field(status, "gateway"), bpv_text_at(boot, "boot"),
			  json_object_get(boot, "boot_time"));
	g_string_append(page, "<td class=\"text\">");
	if (!g_str_equal(summary, state))
		bpv_markup(page, "<div>%s</div>", summary);
	bpv_markup(page, "%s", bpv_field(boot, "reason"));
}

static void add_paging(GString *page, const struct bpv_filter *selection, const char *text,
		       int64_t skip)
{
	g_autofree char *number = g_strdup_printf("%" G_GINT64_FORMAT, MAX(skip, 0));

	bpv_web_link(page, text, "./", "gateway", selection->gateway, "state", selection->state,
		     "search", selection->search, "skip", number, NULL);
	g_string_append(page, " &ensp;");
}

static void add_devices(GString *page, const struct overview *overview)
{
	const struct bpv_filter *selection = &overview->selection;
	size_t count = json_array_size(overview->statuses);

	if (!count) {
		g_string_append(page, "<p class=\"quiet\">No devices.</p>\n");
		return;
	}
	g_string_append(page, "<table id=\"devices\"><thead><tr><th>State<th>Device<th>Boot (UTC)"
			      "<th>Details<tbody>\n");
	for (size_t i = 0; i < MIN(count, DEVICES_A_PAGE); i++)
		add_device(page, overview->view, json_array_get(overview->statuses, i));
	g_string_append(page, "</table>\n");
	if (selection->skip)
		add_paging(page, selection, "Previous devices", selection->skip - DEVICES_A_PAGE);
	if (count > DEVICES_A_PAGE)
		add_paging(page, selection, "Next devices", selection->skip + DEVICES_A_PAGE);
}

static void add_notices(GString *page, const struct overview *overview, const char *title,
			bool ended)
{
	g_autoptr(json_t) chosen = json_array();
	json_t *notice;
	size_t i;

	json_array_foreach(overview->notices, i, notice)
		if (bpv_flag_at(notice, "ended") == ended)
			json_array_append(chosen, notice);
	if (!json_array_size(chosen))
		return;
	bpv_markup(page, "<h2>%s</h2>\n", title);
	bpv_web_events(page, overview->view, chosen, true);
}

/* For the tab. The caller frees it. */
static char *worst_trouble(const struct overview *overview)
{
	int64_t anomalous = overview->counts[BPV_DEVICE_ANOMALOUS];
	int64_t silent = overview->counts[BPV_DEVICE_SILENT];

	if (anomalous)
		return g_strdup_printf("ALARM: %" G_GINT64_FORMAT " anomalous", anomalous);
	if (bpv_store_is_blind(overview->view->store) || bpv_store_is_behind(overview->view->store))
		return g_strdup("not current");
	return silent ? g_strdup_printf("%" G_GINT64_FORMAT " silent", silent) : NULL;
}

static char *render(const struct overview *overview)
{
	const struct bpv_view *view = overview->view;
	const char *gateway = view->fleet ? overview->selection.gateway : view->name;
	g_autofree char *title =
		gateway ? g_strconcat("Gateway ", gateway, NULL) : g_strdup("Fleet");
	g_autofree char *trouble = worst_trouble(overview);
	GString *page = bpv_web_page(title, trouble, true);

	if (view->fleet && gateway)
		g_string_append(page, "<p><a href=\"./\">Whole fleet</a></p>\n");
	g_string_append(page, "<div data-live>");
	bpv_web_freshness(page, view);
	add_absent_gateways(page, overview->gateways);
	add_failing_outputs(page, view->outputs);
	add_counts(page, overview);
	g_string_append(page, "</div>\n");
	add_search(page, &overview->selection);
	g_string_append(page, "<div data-live>");
	add_devices(page, overview);
	if (view->fleet) {
		g_string_append(page, "<h2>Gateways</h2>\n");
		bpv_web_gateways(page, overview->gateways, LISTED_GATEWAYS);
	}
	add_notices(page, overview, "Recent warnings", false);
	g_string_append(page, "<h2>Recent boots</h2>\n");
	bpv_web_events(page, view, overview->boots, true);
	add_notices(page, overview, "Warnings that have ended", true);
	g_string_append(page, "</div>\n");
	return bpv_page_finish(page);
}

static bool load(struct overview *overview, GError **error)
{
	const char *gateway = overview->selection.gateway;
	const struct bpv_filter recent = { .gateway = gateway,
					   .boots_only = true,
					   .limit = RECENT_BOOTS };
	struct bpv_store *store = overview->view->store;

	return bpv_store_count_devices(store, gateway, overview->counts, error) &&
	       (overview->statuses = bpv_store_statuses(store, &overview->selection, error)) &&
	       (overview->gateways = bpv_store_gateways(store, gateway, error)) &&
	       (overview->notices =
			bpv_web_notices(overview->view, gateway, RECENT_NOTICES, error)) &&
	       (overview->boots = bpv_store_events(store, &recent, error)) &&
	       bpv_store_add_reviews(store, overview->boots, error);
}

char *bpv_view_overview(struct bpv_view *view, GError **error)
{
	struct overview overview = { .view = view };
	char *page;

	overview.selection = (struct bpv_filter){
		.gateway = bpv_text_at(view->parameters, "gateway"),
		.state = bpv_text_at(view->parameters, "state"),
		.search = bpv_text_at(view->parameters, "search"),
		.skip = MIN(g_ascii_strtoull(bpv_field(view->parameters, "skip"), NULL, 10),
			    G_MAXINT),
		.limit = DEVICES_A_PAGE + 1, /* to tell whether there is a next page */
	};
	page = load(&overview, error) ? render(&overview) : NULL;
	json_decref(overview.statuses);
	json_decref(overview.gateways);
	json_decref(overview.boots);
	json_decref(overview.notices);
	return page;
}
