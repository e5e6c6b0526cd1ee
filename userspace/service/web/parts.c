// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "web/parts.h"

#include <string.h>

#define REFRESH_S "30"

static const char style[] =
	"<style>body{max-width:1100px}"
	"nav{display:flex;flex-wrap:wrap;gap:.6em;margin:1em 0}"
	"nav>div[class]{flex:1 0 6em;border:2px solid #fff;border-radius:.5em;padding:.5em .7em}"
	"nav>div.chosen{border-color:#1c2430}nav b{display:block;font-size:1.7em;line-height:1.3}"
	"nav a{color:inherit;font-weight:400}nav .none{color:#6b7685;background:#f6f8fa}"
	"input,button{font:inherit;padding:.2em .6em}"
	".wide{overflow-x:auto}.wide table{min-width:40em}"
	"td a,.time{overflow-wrap:break-word}.time{white-space:nowrap;"
	"font-variant-numeric:tabular-nums}td.text{width:40%}</style>\n";

GString *bpv_web_page(const char *title, bool live)
{
	GString *page = bpv_page_new(title);
	size_t head = strstr(page->str, "<title>") - page->str;

	g_string_insert(page, head, style);
	if (live)
		g_string_insert(page, head,
				"<meta http-equiv=\"refresh\" content=\"" REFRESH_S "\">\n");
	return page;
}

void bpv_web_link(GString *page, const char *text, const char *path, ...)
{
	g_autoptr(GString) url = g_string_new(path);
	const char *key, *value;
	char separator = '?';
	va_list parameters;

	va_start(parameters, path);
	while ((key = va_arg(parameters, const char *))) {
		value = va_arg(parameters, const char *);
		if (!value)
			continue;
		g_string_append_printf(url, "%c%s=", separator, key);
		g_string_append_uri_escaped(url, value, NULL, false);
		separator = '&';
	}
	va_end(parameters);
	bpv_markup(page, "<a href=\"%s\">%s</a>", url->str, text);
}

void bpv_web_device_link(GString *page, const json_t *row)
{
	const char *device = bpv_text_at(row, "device");

	if (device)
		bpv_web_link(page, device, "device", "gateway", bpv_text_at(row, "gateway"),
			     "device", device, NULL);
}

static void event_row(GString *page, const struct bpv_view *view, const json_t *event,
		      bool names_device)
{
	bool final = bpv_flag_at(event, "final");
	g_autofree char *time = bpv_page_time(json_object_get(event, final ? "boot_time" : "time"));
	const json_t *score = json_object_get(event, "score");

	g_string_append(page, "<tr><td class=\"time\">");
	if (final)
		bpv_web_link(page, *time ? time : "boot", "boot", "gateway",
			     bpv_text_at(event, "gateway"), "id", bpv_text_at(event, "boot"), NULL);
	else
		g_string_append(page, time);
	if (names_device && view->fleet)
		bpv_markup(page, "<td>%s", bpv_field(event, "gateway"));
	if (names_device) {
		g_string_append(page, "<td>");
		bpv_web_device_link(page, event);
	}
	g_string_append(page, "<td>");
	bpv_page_badge(page, bpv_event_outcome(event));
	g_string_append(page, "<td class=\"number\">");
	if (json_is_number(score))
		bpv_markup(page, "%.2f", json_number_value(score));
	bpv_markup(page, "<td class=\"text\">%s\n", bpv_event_story(event));
}

void bpv_web_events(GString *page, const struct bpv_view *view, const json_t *events,
		    bool names_device)
{
	bool scored = false;
	const json_t *event;
	size_t i;

	if (!json_array_size(events)) {
		g_string_append(page, "<p class=\"quiet\">None yet.</p>\n");
		return;
	}
	json_array_foreach(events, i, event)
		scored |= json_is_number(json_object_get(event, "score"));
	g_string_append_printf(page,
			       "<div class=\"wide\"><table><tr><th>Time (UTC)%s%s<th>"
			       "<th class=\"number\">%s<th>What happened\n",
			       names_device && view->fleet ? "<th>Gateway" : "",
			       names_device ? "<th>Device" : "", scored ? "Score" : "");
	json_array_foreach(events, i, event)
		event_row(page, view, event, names_device);
	g_string_append(page, "</table></div>\n");
}
