// SPDX-License-Identifier: GPL-2.0 OR MIT
/* bpv status, history and models. */
#include "remote.h"

#define DEFAULT_HISTORY 20

static const char *text_or_dash(const json_t *row, const char *key)
{
	return bpv_text_at(row, key) ?: "-";
}

static bool has_several_gateways(const json_t *rows)
{
	for (size_t i = 1; i < json_array_size(rows); i++)
		if (!json_equal(json_object_get(json_array_get(rows, i), "gateway"),
				json_object_get(json_array_get(rows, 0), "gateway")))
			return true;
	return false;
}

static json_t *device_cell(const json_t *row, bool fleet)
{
	return json_sprintf("%s%s%s", fleet ? text_or_dash(row, "gateway") : "", fleet ? "/" : "",
			    text_or_dash(row, "device"));
}

static json_t *time_cell(const json_t *row, const char *key)
{
	g_autofree char *text = bpv_local_time(row, key);

	return json_string(text);
}

#define MAX_COLUMNS 8

/* @lines is an array of arrays of strings. */
static void print_columns(const json_t *lines)
{
	long widths[MAX_COLUMNS] = { 0 };
	const json_t *line, *cell;
	size_t i, column;

	json_array_foreach(lines, i, line)
		json_array_foreach(line, column, cell)
			widths[column] =
				MAX(widths[column], g_utf8_strlen(json_string_value(cell), -1));
	json_array_foreach(lines, i, line) {
		g_autoptr(GString) text = g_string_new(NULL);

		json_array_foreach(line, column, cell)
			g_string_append_printf(text, "%s%*s", json_string_value(cell),
					       (int)(widths[column] + 2 -
						     g_utf8_strlen(json_string_value(cell), -1)),
					       "");
		bpv_print("%s\n", g_strchomp(text->str));
	}
}

typedef json_t *line_fn(const json_t *row, bool fleet);

/* Takes over @rows, which is NULL after an error. */
static int print_rows(const struct bpv_remote *remote, json_t *rows, const char *heading,
		      line_fn *line)
{
	g_auto(GStrv) titles = g_strsplit(heading, ",", MAX_COLUMNS);
	g_autoptr(json_t) lines = json_pack("[[]]");
	bool fleet = has_several_gateways(rows);
	const json_t *row;
	size_t i;

	if (!rows)
		return BPV_EXIT_ERROR;
	for (i = 0; titles[i]; i++)
		json_array_append_new(json_array_get(lines, 0), json_string(titles[i]));
	json_array_foreach(rows, i, row) {
		if (remote->json)
			bpv_json_print(row);
		else
			json_array_append_new(lines, line(row, fleet));
	}
	if (!remote->json)
		print_columns(lines);
	json_decref(rows);
	return BPV_EXIT_OK;
}

static json_t *status_line(const json_t *row, bool fleet)
{
	return json_pack("[ososs]", device_cell(row, fleet), text_or_dash(row, "firmware"),
			 time_cell(row, "last_boot_time"), text_or_dash(row, "last_boot"),
			 text_or_dash(row, "summary"));
}

int bpv_status_main(int argc, char **argv)
{
	g_auto(bpv_remote) remote = { 0 };
	const GOptionEntry entries[] = { BPV_SOCKET_OPTION(remote),
					 BPV_GATEWAY_OPTION(remote),
					 { 0 } };
	const struct bpv_usage usage = {
		.operands = "[DEVICE]",
		.summary = "Shows the state of each device, trouble first.",
		.example = "bpv status",
		.max_operands = 1,
		.entries = entries,
		.json = &remote.json,
	};
	const char *device = *bpv_parse_arguments(&usage, argc, argv);

	return print_rows(&remote,
			  bpv_remote_ask(&remote, json_pack("{ss ss*}", "command", "status",
							    "device", device)),
			  "DEVICE,FIRMWARE,LAST BOOT,BOOT ID,STATE", status_line);
}

static json_t *boot_line(const json_t *row, bool fleet)
{
	return json_pack("[oosss]",
			 time_cell(row, json_object_get(row, "boot_time") ? "boot_time" : "time"),
			 device_cell(row, fleet), text_or_dash(row, "boot"),
			 text_or_dash(row, "trigger"), text_or_dash(row, "message"));
}

static json_t *event_line(const json_t *row, bool fleet)
{
	return json_pack("[ooss]", time_cell(row, "time"), device_cell(row, fleet),
			 text_or_dash(row, "code"), text_or_dash(row, "message"));
}

/* The newest @limit events, or all if it is 0, oldest first. They come a page at a time. */
static json_t *fetch_history(const struct bpv_remote *remote, json_t *request, size_t limit)
{
	g_autoptr(json_t) newest = json_array();
	json_t *events;

	for (size_t had = SIZE_MAX;
	     had != json_array_size(newest) && (!limit || json_array_size(newest) < limit);) {
		g_autoptr(json_t) page = NULL;

		had = json_array_size(newest);
		json_object_set_new(request, "limit", json_integer(limit ? limit - had : 0));
		json_object_set(request, "before",
				json_object_get(json_array_get(newest, had - 1), "seq"));
		page = bpv_remote_ask(remote, json_incref(request));
		if (json_array_extend(newest, page))
			return NULL;
	}
	events = json_array();
	for (size_t i = json_array_size(newest); i--;)
		json_array_append(events, json_array_get(newest, i));
	return events;
}

int bpv_history_main(int argc, char **argv)
{
	g_auto(bpv_remote) remote = { 0 };
	gboolean events = FALSE, changes = FALSE;
	double limit = DEFAULT_HISTORY;
	const GOptionEntry entries[] = {
		{ "events", 0, 0, G_OPTION_ARG_NONE, &events, "Every event, and not only boots",
		  NULL },
		{ "changes", 0, 0, G_OPTION_ARG_NONE, &changes, "Who changed what, and when",
		  NULL },
		BPV_SOCKET_OPTION(remote),
		BPV_GATEWAY_OPTION(remote),
		{ 0 },
	};
	const struct bpv_number_option numbers[] = {
		{ "limit", &limit, BPV_WHOLE, "Show the newest N (20); 0 is all", "N" },
		{ 0 },
	};
	const struct bpv_usage usage = {
		.operands = "[DEVICE]",
		.summary = "Lists the boots of one device or of all, oldest first.",
		.example = "bpv history router --limit 100",
		.max_operands = 1,
		.entries = entries,
		.numbers = numbers,
		.json = &remote.json,
	};
	const char *device = *bpv_parse_arguments(&usage, argc, argv);
	bool boots = !events && !changes;
	g_autoptr(json_t) request = json_pack(
		"{ss ss* sb ss*}", "command", "events", "device", device, "boots_only", boots,
		"code", changes ? bpv_event_code_name(BPV_EVENT_OPERATOR_CHANGE) : NULL);

	return print_rows(&remote, fetch_history(&remote, request, limit),
			  boots ? "TIME,DEVICE,BOOT ID,TRIGGER,OUTCOME" :
				  "TIME,DEVICE,CODE,MESSAGE",
			  boots ? boot_line : event_line);
}

static json_t *model_line(const json_t *row, bool fleet)
{
	const char *change = bpv_text_at(row, "change") ?: text_or_dash(row, "reason");

	return json_pack("[oosooso]",
			 json_sprintf("%" G_GINT64_FORMAT "%s", bpv_integer_at(row, "number"),
				      bpv_flag_at(row, "in_use") ? " *" : ""),
			 time_cell(row, "time"), text_or_dash(row, "firmware"),
			 json_sprintf("%zu", json_array_size(json_object_get(row, "boots"))),
			 json_sprintf("%zu", json_array_size(json_object_get(row, "modes"))),
			 text_or_dash(row, "by"),
			 json_sprintf("%s%s", change,
				      bpv_flag_at(row, "provisional") ? " (provisional)" : ""));
}

int bpv_models_main(int argc, char **argv)
{
	g_auto(bpv_remote) remote = { 0 };
	const GOptionEntry entries[] = { BPV_SOCKET_OPTION(remote),
					 BPV_GATEWAY_OPTION(remote),
					 { 0 } };
	const struct bpv_usage usage = {
		.operands = "DEVICE",
		.summary = "Lists every model that a device has had. A star marks the one in use.",
		.example = "bpv models router",
		.min_operands = 1,
		.max_operands = 1,
		.entries = entries,
		.json = &remote.json,
	};
	const char *device = *bpv_parse_arguments(&usage, argc, argv);

	return print_rows(&remote,
			  bpv_remote_ask(&remote, json_pack("{ss ss}", "command", "models",
							    "device", device)),
			  "MODEL,MADE,FIRMWARE,BOOTS,MODES,BY,HOW", model_line);
}
