// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "web/parts.h"

#include "report/parts.h"

#define REFRESH_S "30"

static const char style[] =
	"<style>body{max-width:1100px}"
	"nav{display:flex;flex-wrap:wrap;gap:.4em;margin:1em 0}"
	"nav>a[class]{flex:1 0 4.6em;border:2px solid #fff;border-radius:.5em;padding:.3em .4em;"
	"font-size:min(1em,3.1vw);"
	"font-weight:400;text-decoration:none}"
	"nav>a.chosen{border-color:#1c2430}nav b{display:block;font-size:1.6em;line-height:1.2}"
	"nav .none{color:#6b7685;background:#f6f8fa}"
	"input,button{font:inherit;padding:.2em .6em}"
	"td a{overflow-wrap:break-word}td.text{width:45%}</style>\n"
	"<link rel=\"icon\" href=\"data:,\">\n";

/* It swaps what is marked data-live, and so leaves a form as it is being filled in. */
const char bpv_refresh_script[] =
	"'use strict';\n"
	"async function refresh() {\n"
	"  const stale = document.getElementById('stale');\n"
	"  try {\n"
	"    const reply = await fetch(location.origin + location.pathname + location.search,\n"
	"                              { signal: AbortSignal.timeout(20000) });\n"
	"    if (!reply.ok) throw new Error(reply.statusText);\n"
	"    const page = new DOMParser().parseFromString(await reply.text(), 'text/html');\n"
	"    const fresh = page.querySelectorAll('[data-live]');\n"
	"    document.querySelectorAll('[data-live]').forEach((old, i) => old.replaceWith(fresh[i]));\n"
	"    document.title = page.title;\n"
	"    stale.hidden = true;\n"
	"  } catch {\n"
	"    if (stale.hidden) document.title = '(out of date) ' + document.title;\n"
	"    stale.hidden = false;\n"
	"  }\n"
	"}\n"
	"setInterval(refresh, " REFRESH_S " * 1000);\n";

GString *bpv_web_page(const char *title, const char *trouble, bool live)
{
	g_autofree char *tab =
		trouble ? g_strdup_printf("(%s) %s", trouble, title) : g_strdup(title);
	GString *page = bpv_page_open(tab, BPV_WEB_POLICY);

	g_string_append(page, style);
	if (live)
		g_string_append(
			page,
			"<script src=\"refresh.js\" defer></script>\n"
			"<noscript><meta http-equiv=\"refresh\" content=\"" REFRESH_S
			"\"></noscript>\n"
			"<p id=\"stale\" class=\"anomalous\" hidden><b>This page is out of date:</b> "
			"its server does not answer.</p>\n");
	bpv_markup(page, "<h1>%s</h1>\n", title);
	return page;
}

void bpv_web_freshness(GString *page, const struct bpv_view *view)
{
	g_autoptr(json_t) now = bpv_json_time(g_get_real_time());
	g_autofree char *time = bpv_page_time(now);

	if (bpv_store_is_blind(view->store))
		g_string_append(page,
				"<p class=\"anomalous\"><b>The hub has no broker.</b> It hears "
				"nothing from its gateways, so this is not current.</p>\n");
	else if (bpv_store_is_behind(view->store))
		g_string_append(page,
				"<p class=\"anomalous\"><b>The store cannot be written,</b> so "
				"this is not current.</p>\n");
	else
		bpv_markup(page, "<p class=\"quiet\">As of %s UTC</p>\n", time);
}

static char *url_of(const char *path, va_list parameters)
{
	GString *url = g_string_new(path);
	const char *key, *value;
	char separator = '?';

	while ((key = va_arg(parameters, const char *))) {
		value = va_arg(parameters, const char *);
		if (!value)
			continue;
		g_string_append_printf(url, "%c%s=", separator, key);
		g_string_append_uri_escaped(url, value, NULL, false);
		separator = '&';
	}
	return g_string_free(url, false);
}

char *bpv_web_url(const char *path, ...)
{
	va_list parameters;
	char *url;

	va_start(parameters, path);
	url = url_of(path, parameters);
	va_end(parameters);
	return url;
}

void bpv_web_link(GString *page, const char *text, const char *path, ...)
{
	g_autofree char *url = NULL;
	va_list parameters;

	va_start(parameters, path);
	url = url_of(path, parameters);
	va_end(parameters);
	bpv_markup(page, "<a href=\"%s\">%s</a>", url, text);
}

void bpv_web_boot_link(GString *page, const char *gateway, const char *boot, const json_t *time)
{
	g_autofree char *text = bpv_page_time(time);

	if (boot)
		bpv_web_link(page, *text ? text : "boot", "boot", "gateway", gateway, "id", boot,
			     NULL);
}

/* Gateways of the first release name no cause. There it is the last anomalous boot. */
static json_t *cause_of(struct bpv_store *store, const json_t *status)
{
	const struct bpv_filter filter = { bpv_field(status, "gateway"),
					   bpv_field(status, "device"), .limit = 1,
					   .anomalous_only = true };
	json_t *cause = json_object_get(status, "cause");
	g_autoptr(json_t) events =
		json_is_object(cause) ? NULL : bpv_store_events(store, &filter, NULL);

	return json_incref(events ? json_array_get(events, 0) : cause);
}

json_t *bpv_web_deciding_boot(struct bpv_store *store, const json_t *status)
{
	const char *gateway = bpv_field(status, "gateway"), *id = bpv_text_at(status, "last_boot");
	const char *state = bpv_field(status, "state");
	g_autoptr(json_t) last = NULL;

	if (g_str_equal(state, bpv_device_state_name(BPV_DEVICE_ANOMALOUS)))
		return cause_of(store, status);
	if (id && g_str_equal(state, bpv_device_state_name(BPV_DEVICE_UNVERIFIED)) &&
	    g_str_equal(bpv_field(status, "last_verdict"), bpv_result_name(BPV_INCONCLUSIVE)))
		last = bpv_store_final_event(store, gateway, id, NULL);
	return json_pack("{ss? sO? ss?}", "boot", id, "boot_time",
			 json_object_get(status, "last_boot_time"), "reason",
			 bpv_text_at(last, "reason"));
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
	const char *boot = json_object_get(event, "boot_time") ? bpv_text_at(event, "boot") : NULL;
	g_autofree char *time = bpv_page_time(json_object_get(event, "time"));
	g_autofree char *review = bpv_event_review(event);
	bool over = review || bpv_flag_at(event, "ended");

	g_string_append(page, "<tr><td>");
	if (over)
		bpv_markup(page, "<span class=\"plain\">%s</span>",
			   review ? bpv_event_outcome(event) : "ended");
	else
		bpv_page_badge(page, bpv_event_outcome(event));
	if (names_device) {
		g_string_append(page, "<td>");
		bpv_web_subject(page, view, event);
	}
	g_string_append(page, "<td class=\"time\">");
	if (boot)
		bpv_web_boot_link(page, bpv_text_at(event, "gateway"), boot,
				  json_object_get(event, "boot_time"));
	else
		g_string_append(page, time);
	bpv_page_score(page, bpv_number_at(event, "score", NAN));
	bpv_markup(page, "<td class=\"text%s\">", over ? " quiet" : "");
	if (review)
		bpv_markup(page, "<div><b>%s</b></div>", review);
	bpv_markup(page, "%s", bpv_event_story(event));
}

void bpv_web_subject(GString *page, const struct bpv_view *view, const json_t *row)
{
	const char *gateway = bpv_field(row, "gateway");

	if (view->fleet) {
		bpv_web_link(page, gateway, "./", "gateway", gateway, NULL);
		g_string_append(page, bpv_text_at(row, "device") ? "/<wbr>" : "");
	}
	bpv_web_device_link(page, row);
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
			       "<table><thead><tr><th>%s<th>Time (UTC)<th class=\"number\">%s"
			       "<th>What happened<tbody>\n",
			       names_device ? "<th>Device" : "", scored ? "Score" : "");
	json_array_foreach(events, i, event)
		event_row(page, view, event, names_device);
	g_string_append(page, "</table>\n");
}
