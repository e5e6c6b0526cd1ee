// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "web/gateways.h"

#include "store/gateways.h"
#include "web/parts.h"

size_t bpv_count_absent(const json_t *gateways)
{
	size_t count = 0;

	while (bpv_integer_at(json_array_get(gateways, count), "absence"))
		count++;
	return count;
}

static void add_gateway(GString *page, const json_t *gateway)
{
	int64_t absence = bpv_integer_at(gateway, "absence");
	g_autoptr(json_t) heard = bpv_json_time(bpv_integer_at(gateway, "heard") * G_USEC_PER_SEC);
	g_autofree char *time = bpv_page_time(heard);

	bpv_markup(page, "<tr><td><span class=\"%s\">%s</span><td>",
		   absence ? "anomalous" : "plain",
		   absence == BPV_STOPPED ? "stopped" :
		   absence		  ? "silent" :
					    "heard");
	bpv_web_link(page, bpv_field(gateway, "gateway"), "./", "gateway",
		     bpv_field(gateway, "gateway"), NULL);
	bpv_markup(page, "<td class=\"time\" title=\"last heard\">%s\n",
		   *time ? time : "not known");
}

void bpv_web_gateways(GString *page, const json_t *gateways, size_t limit)
{
	size_t count = json_array_size(gateways);

	if (!count) {
		g_string_append(page, "<p class=\"quiet\">None has been heard.</p>\n");
		return;
	}
	g_string_append(page, "<table id=\"gateways\"><thead><tr><th>State<th>Gateway"
			      "<th>Last heard (UTC)<tbody>\n");
	for (size_t i = 0; i < MIN(count, limit); i++)
		add_gateway(page, json_array_get(gateways, i));
	g_string_append(page, "</table>\n");
	if (count > limit)
		bpv_markup(page, "<p><a href=\"gateways\">All %zu gateways</a></p>\n", count);
}

char *bpv_view_gateways(struct bpv_view *view, GError **error)
{
	g_autoptr(json_t) gateways = bpv_store_gateways(view->store, NULL, error);
	GString *page;

	if (!gateways)
		return NULL;
	page = bpv_web_page("Gateways", NULL, true);
	g_string_append(page, "<p><a href=\"./\">All devices</a></p>\n<div data-live>");
	bpv_web_freshness(page, view);
	bpv_web_gateways(page, gateways, SIZE_MAX);
	g_string_append(page, "</div>\n");
	return bpv_page_finish(page);
}
