// SPDX-License-Identifier: GPL-2.0 OR MIT
/* bpv status, history and models. */
#include "control/client.h"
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

typedef json_t *line_fn(const json_t *row, bool fleet);

/* Rows may come in several pages. Columns only ever widen. */
struct table {
	const char *heading; /* with commas between; NULL once it is printed */
	line_fn *line;
	bool fleet;
	long widths[MAX_COLUMNS];
};

/* @lines is an array of arrays of strings. */
static void print_columns(const json_t *lines, long *widths)
{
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

static json_t *heading_line(const char *heading)
{
	g_auto(GStrv) titles = g_strsplit(heading, ",", MAX_COLUMNS);
	json_t *line = json_array();

	for (size_t i = 0; titles[i]; i++)
		json_array_append_new(line, json_string(titles[i]));
	return line;
}

/* Takes over @rows, which is NULL after an error. */
static int print_rows(const struct bpv_remote *remote, json_t *rows, struct table *table)
{
	g_autoptr(json_t) lines = json_array();
	const json_t *row;
	size_t i;

	if (!rows)
		return BPV_EXIT_ERROR;
	if (table->heading && !remote->json)
		json_array_append_new(lines, heading_line(g_steal_pointer(&table->heading)));
	table->fleet |= has_several_gateways(rows);
	json_array_foreach(rows, i, row) {
		if (remote->json)
			bpv_json_print(row);
		else
			json_array_append_new(lines, table->line(row, table->fleet));
	}
	print_columns(lines, table->widths);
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
	const struct bpv_usage usage = {
		.operands = "[DEVICE]",
		.summary = "Shows the state of each device, trouble first.",
		.example = "bpv status",
		.max_operands = 1,
		BPV_HUB_OPTIONS(remote),
	};
	const char *device = *bpv_parse_arguments(&usage, argc, argv);

	return print_rows(&remote,
			  bpv_remote_ask(&remote, json_pack("{ss ss*}", "command", "status",
							    "device", device)),
			  &(struct table){ .heading = "DEVICE,FIRMWARE,LAST BOOT,BOOT ID,STATE",
					   .line = status_line });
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

/* Prints a page at a time, so a year takes no more memory than a day. */
static int print_history(const struct bpv_remote *remote, json_t *request, struct table *table)
{
	for (bool more = true; more;) {
		json_t *page = bpv_remote_ask(remote, json_incref(request));
		size_t count = json_array_size(page);

		more = count == BPV_EVENTS_A_REPLY;
		if (more) {
			json_object_set(request, "after",
					json_object_get(json_array_get(page, count - 1), "seq"));
			json_object_del(request, "newest");
		}
		if (print_rows(remote, page, table))
			return BPV_EXIT_ERROR;
	}
	return BPV_EXIT_OK;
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
		BPV_HUB_OPTIONS(remote),
	};
	const char *device = *bpv_parse_arguments(&usage, argc, argv);
	bool boots = !events && !changes;
	g_autoptr(json_t) request = json_pack(
		"{ss ss* sb ss* sI}", "command", "events", "device", device, "boots_only", boots,
		"code", changes ? bpv_event_code_name(BPV_EVENT_OPERATOR_CHANGE) : NULL, "newest",
		(json_int_t)limit);
	struct table table = {
		.heading =
			boots ? "TIME,DEVICE,BOOT ID,TRIGGER,OUTCOME" : "TIME,DEVICE,CODE,MESSAGE",
		.line = boots ? boot_line : event_line,
	};

	if (!request)
		return bpv_complain("the device's name is not UTF-8");
	return print_history(&remote, request, &table);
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
	const struct bpv_usage usage = {
		.operands = "DEVICE",
		.summary = "Lists every model that a device has had. A star marks the one in use.",
		.example = "bpv models router",
		.min_operands = 1,
		.max_operands = 1,
		BPV_HUB_OPTIONS(remote),
	};
	const char *device = *bpv_parse_arguments(&usage, argc, argv);

	return print_rows(&remote,
			  bpv_remote_ask(&remote, json_pack("{ss ss}", "command", "models",
							    "device", device)),
			  &(struct table){ .heading = "MODEL,MADE,FIRMWARE,BOOTS,MODES,BY,HOW",
					   .line = model_line });
}
