// SPDX-License-Identifier: GPL-2.0 OR MIT
/* bpv report: a period's boots, alarms and watched time, for an auditor. */
#include <math.h>

#include "../paths.h"
#include "audit.h"
#include "period.h"
#include "report/parts.h"
#include "web/event.h"

static void add_time(GString *page, const json_t *row, const char *key)
{
	g_autofree char *time = bpv_page_time(json_object_get(row, key));

	bpv_markup(page, "<td class=\"time\">%s", time);
}

/* Rounded down, so that only all of the time is 100%. */
static double watched_per_cent(const json_t *device)
{
	return floor(1e5 * bpv_number_at(device, "watched_share", 0)) / 1e3;
}

static size_t count_at(const json_t *row, const char *key)
{
	return json_array_size(json_object_get(row, key));
}

static void add_summary(GString *page, const json_t *devices)
{
	const json_t *device;
	size_t i;

	g_string_append(
		page,
		"<table><thead><tr><th>Device<th class=\"number\">Boots<th class=\"number\">Alarms"
		"<th class=\"number\">Not closed<th class=\"number\">Watched<tbody>\n");
	json_array_foreach(devices, i, device)
		bpv_markup(
			page,
			"<tr><td><a href=\"#device-%zu\">%s/%s</a><td class=\"number\" title=\"boots\">%zu"
			"<td class=\"number\" title=\"alarms\">%zu<td class=\"number\" title=\"not closed\">"
			"<span class=\"%s\">%" G_GINT64_FORMAT
			"</span><td class=\"number\" title=\"watched\">%.3f%%\n",
			i, bpv_field(device, "gateway"), bpv_field(device, "device"),
			count_at(device, "boots"), count_at(device, "alarms"),
			bpv_integer_at(device, "unclosed_alarms") ? "anomalous" : "",
			bpv_integer_at(device, "unclosed_alarms"), watched_per_cent(device));
	g_string_append(page, "</table>\n");
}

static void add_review(GString *page, const json_t *alarm)
{
	const json_t *review = json_object_get(alarm, "review");
	g_autofree char *time = bpv_page_time(json_object_get(review, "time"));
	g_autofree char *text = json_is_object(review) ? bpv_event_review(alarm) : NULL;

	if (text)
		bpv_markup(page, "<div><b>At %s it was %s</b></div>", time, text);
	else
		g_string_append(page, "<div><b>No one has closed it</b></div>");
}

static void add_boots(GString *page, const char *title, const json_t *boots, bool alarms)
{
	const json_t *boot;
	size_t i;

	if (!json_array_size(boots))
		return;
	bpv_markup(page, "<h3>%s</h3>\n<table><thead><tr><th>Time<th>Boot<th>Outcome<th><tbody>\n",
		   title);
	json_array_foreach(boots, i, boot) {
		g_string_append(page, "<tr>");
		add_time(page, boot, "boot_time");
		bpv_markup(page, "<td class=\"time\">%s<td>", bpv_field(boot, "boot"));
		bpv_page_badge(page, bpv_field(boot, "outcome"));
		g_string_append(page, "<td class=\"text\">");
		if (alarms)
			add_review(page, boot);
		bpv_markup(page, "%s\n", bpv_field(boot, "message"));
	}
	g_string_append(page, "</table>\n");
}

static void add_gaps(GString *page, const json_t *gaps)
{
	const json_t *gap;
	size_t i;

	if (!json_array_size(gaps))
		return;
	g_string_append(page,
			"<h3>Not watched</h3>\n<table><thead><tr><th>From<th>To<th>Cause<tbody>\n");
	json_array_foreach(gaps, i, gap) {
		g_string_append(page, "<tr>");
		add_time(page, gap, "from");
		add_time(page, gap, "to");
		bpv_markup(page, "<td class=\"text\">%s\n", bpv_field(gap, "cause"));
	}
	g_string_append(page, "</table>\n");
}

static void add_time_fact(GString *page, const char *name, int64_t time_us)
{
	g_autoptr(json_t) time = bpv_json_time(time_us);
	g_autofree char *text = bpv_page_time(time);

	bpv_page_fact(page, name, "%s", time_us ? text : "each device's first event");
}

static char *report_page(const json_t *devices, const struct bpv_period *period)
{
	GString *page = bpv_page_new("Boot verification report");
	const json_t *device;
	size_t i;

	g_string_append(page, "<dl class=\"facts\">");
	add_time_fact(page, "From", period->since_us);
	add_time_fact(page, "Until", period->until_us);
	add_time_fact(page, "Written", g_get_real_time());
	g_string_append(
		page,
		"</dl>\n<p class=\"quiet\">Times are UTC. An alarm is listed if it was open in the "
		"period. A device is watched while its gateway runs and its sensor gives samples.</p>\n");
	add_summary(page, devices);
	json_array_foreach(devices, i, device) {
		bpv_markup(
			page,
			"<h2 id=\"device-%zu\">%s/%s</h2>\n<p>Watched for %.3f%% of the time.</p>\n",
			i, bpv_field(device, "gateway"), bpv_field(device, "device"),
			watched_per_cent(device));
		add_boots(page, "Alarms", json_object_get(device, "alarms"), true);
		add_gaps(page, json_object_get(device, "unwatched"));
		add_boots(page, "Boots", json_object_get(device, "boots"), false);
	}
	return bpv_page_finish(page);
}

/* What held when the period began may be far older. Nominal boots change none of it. */
static json_t *gather(const struct bpv_remote *remote, const struct bpv_period *period,
		      const char *device)
{
	const char *nominal = bpv_event_code_name(BPV_EVENT_BOOT_NOMINAL);
	struct bpv_audit *audit = bpv_audit_new(period->since_us, period->until_us, device);
	bool ok = bpv_read_events(remote,
				  json_pack("{ss ss* sb}", "except_code", nominal, "concerning",
					    device, "reviews", true),
				  NULL, bpv_audit_take, audit) &&
		  bpv_read_events(remote, json_pack("{ss ss*}", "code", nominal, "device", device),
				  period, bpv_audit_take, audit);
	g_autoptr(json_t) devices = bpv_audit_finish(audit);

	return ok ? g_steal_pointer(&devices) : NULL;
}

/* So that a hub sends the events of one gateway, and not of all. */
static bool find_gateway(struct bpv_remote *remote, const char *device)
{
	g_autoptr(json_t) event =
		bpv_remote_ask_one(remote, json_pack("{ss ss si}", "command", "events", "device",
						     device, "newest", 1));

	g_free(remote->gateway);
	remote->gateway = g_strdup(bpv_text_at(event, "gateway"));
	return event;
}

int bpv_report_main(int argc, char **argv)
{
	g_auto(bpv_remote) remote = { 0 };
	g_auto(bpv_period) period = { 0 };
	g_autofree char *output = NULL;
	const GOptionEntry entries[] = {
		BPV_PERIOD_ENTRIES(period),
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
		  "Write the page here (default: report.html, and none with --json)", "FILE" },
		{ 0 },
	};
	const struct bpv_usage usage = {
		.operands = "[DEVICE]",
		.summary =
			"Reports each device's boots, its alarms and who closed them, and the share of\n"
			"the time that it was watched.",
		.example = "bpv report --since 2027-01-01 --until 2027-03-31 -o first-quarter.html",
		.max_operands = 1,
		.entries = entries,
		BPV_HUB_OPTIONS(remote),
	};
	const char *device = *bpv_parse_arguments(&usage, argc, argv);
	const char *path = output ?: remote.json ? NULL : "report.html";
	g_autoptr(json_t) devices = NULL;
	g_autoptr(GError) error = NULL;
	int64_t now_us = g_get_real_time();

	if (!bpv_period_parse(&period))
		return BPV_EXIT_ERROR;
	if (period.since_us >= now_us)
		return bpv_complain("--since: the period has not begun");
	period.until_us = MIN(period.until_us ?: now_us, now_us);
	if (path && !bpv_check_output(path, BPV_OUTPUT_PAGE, &error))
		return bpv_complain("%s", error->message);
	if (device && !find_gateway(&remote, device))
		return BPV_EXIT_ERROR;
	devices = gather(&remote, &period, device);
	if (!devices)
		return BPV_EXIT_ERROR;
	if (path && !bpv_write_page(path, report_page(devices, &period), &error))
		return bpv_complain("%s", error->message);
	for (size_t i = 0; remote.json && i < json_array_size(devices); i++)
		bpv_json_print(json_array_get(devices, i));
	if (!remote.json)
		bpv_print("Wrote %s: %zu device%s.\n", path, json_array_size(devices),
			  json_array_size(devices) == 1 ? "" : "s");
	return BPV_EXIT_OK;
}
