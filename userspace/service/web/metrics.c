// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Prometheus's text format. */
#include "event/event.h"
#include "store/gateways.h"
#include "web/view.h"

static const char *const event_codes[] = {
#define CODE(symbol, name, severity) name,
	BPV_EVENT_CODES(CODE)
#undef CODE
		NULL,
};

static void family(GString *text, const char *name, const char *type, const char *help)
{
	g_string_append_printf(text, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void label(GString *text, const char *key, const char *value)
{
	g_string_append(text, key);
	g_string_append(text, "=\"");
	for (const char *c = value ?: ""; *c; c++) {
		if (*c == '\\' || *c == '"' || *c == '\n')
			g_string_append_c(text, '\\');
		g_string_append_c(text, *c == '\n' ? 'n' : *c);
	}
	g_string_append_c(text, '"');
}

/* The arguments after @value are each label's key and value. */
G_GNUC_NULL_TERMINATED static void sample(GString *text, const char *name, int64_t value, ...)
{
	char separator = '{';
	va_list labels;
	const char *key;

	g_string_append(text, name);
	va_start(labels, value);
	for (; (key = va_arg(labels, const char *)); separator = ',') {
		g_string_append_c(text, separator);
		label(text, key, va_arg(labels, const char *));
	}
	va_end(labels);
	g_string_append_printf(text, "} %" G_GINT64_FORMAT "\n", value);
}

static bool add_totals(GString *text, struct bpv_store *store, GError **error)
{
	int64_t counts[BPV_DEVICE_STATES];

	if (!bpv_store_count_devices(store, NULL, counts, error))
		return false;
	family(text, "bpv_devices", "gauge", "Devices in each state.");
	for (int state = 0; state < BPV_DEVICE_STATES; state++)
		sample(text, "bpv_devices", counts[state], "state", bpv_device_state_name(state),
		       NULL);
	return true;
}

static int64_t number(const char *cell)
{
	return g_ascii_strtoll(cell, NULL, 10);
}

static bool add_devices(GString *text, struct bpv_store *store, GError **error)
{
	static const char state[] = "bpv_device_state", alarms[] = "bpv_device_open_alarms";
	static const char last_boot[] = "bpv_device_last_boot_timestamp_seconds";
	g_autoptr(GString) cells =
		bpv_store_status_cells(store, &(struct bpv_filter){}, BPV_STATUS_COLUMNS, error);
	g_autoptr(GString) alarm_text = g_string_new(NULL), boot_text = g_string_new(NULL);
	const char *row[BPV_STATUS_CELLS];

	if (!cells)
		return false;
	family(text, state, "gauge", "1 for the state that a device is in.");
	family(alarm_text, alarms, "gauge",
	       "Anomalous boots that no one has acknowledged or accepted.");
	family(boot_text, last_boot, "gauge", "When a device last booted.");
	for (size_t at = 0; bpv_cells_next(cells, &at, row, BPV_STATUS_CELLS);) {
		const char *gateway = row[BPV_CELL_GATEWAY], *device = row[BPV_CELL_DEVICE];

		sample(text, state, 1, "gateway", gateway, "device", device, "state",
		       bpv_device_state_name(number(row[BPV_CELL_STATE])), NULL);
		sample(alarm_text, alarms, number(row[BPV_CELL_ALARMS]), "gateway", gateway,
		       "device", device, NULL);
		if (*row[BPV_CELL_BOOTED])
			sample(boot_text, last_boot, number(row[BPV_CELL_BOOTED]), "gateway",
			       gateway, "device", device, NULL);
	}
	g_string_append(g_string_append(text, alarm_text->str), boot_text->str);
	return true;
}

static void add_broker(GString *text, const struct bpv_store *store)
{
	family(text, "bpv_hub_receiving", "gauge", "0 while the hub has no broker.");
	g_string_append_printf(text, "bpv_hub_receiving %d\n", !bpv_store_is_blind(store));
}

static bool add_heartbeats(GString *text, struct bpv_store *store, GError **error)
{
	static const char name[] = "bpv_gateway_heartbeat_timestamp_seconds";
	g_autoptr(json_t) rows = bpv_store_heartbeats(store, error);
	const json_t *row;
	size_t i;

	family(text, name, "gauge", "A gateway's last heartbeat, by its own clock.");
	json_array_foreach(rows, i, row)
		sample(text, name, bpv_integer_at(row, "beat"), "gateway",
		       bpv_text_at(row, "gateway"), NULL);
	return rows;
}

/* Counts only what is new, so that a scrape costs the same after a year. */
static bool count_events(struct bpv_view *view, GError **error)
{
	g_autoptr(json_t) rows = bpv_store_count_codes(view->store, view->counted_seq, error);
	const json_t *row;
	size_t i;

	json_array_foreach(rows, i, row) {
		const char *code = bpv_text_at(row, "code");
		int64_t count = bpv_integer_at(view->event_counts, code);

		if (g_strv_contains(event_codes, code))
			json_object_set_new(view->event_counts, code,
					    json_integer(count + bpv_integer_at(row, "count")));
		view->counted_seq = MAX(view->counted_seq, bpv_integer_at(row, "seq"));
	}
	return rows;
}

static bool add_events(GString *text, struct bpv_view *view, GError **error)
{
	if (!count_events(view, error))
		return false;
	family(text, "bpv_events_total", "counter", "Events since the last start or reload.");
	for (int code = 0; event_codes[code]; code++)
		if (code != BPV_EVENT_GATEWAY_HEARTBEAT) /* each replaces the last in the store */
			sample(text, "bpv_events_total",
			       bpv_integer_at(view->event_counts, event_codes[code]), "code",
			       event_codes[code], NULL);
	return true;
}

static void add_outputs(GString *text, const json_t *outputs)
{
	const json_t *row;
	size_t i;

	family(text, "bpv_output_up", "gauge", "0 while a destination fails.");
	json_array_foreach(outputs, i, row)
		sample(text, "bpv_output_up", !bpv_text_at(row, "problem"), "output",
		       bpv_text_at(row, "output"), NULL);
	family(text, "bpv_output_backlog", "gauge", "Events that wait, among the next 10000.");
	json_array_foreach(outputs, i, row)
		sample(text, "bpv_output_backlog", bpv_integer_at(row, "backlog"), "output",
		       bpv_text_at(row, "output"), NULL);
	family(text, "bpv_output_refused", "gauge", "Events that are set aside.");
	json_array_foreach(outputs, i, row)
		sample(text, "bpv_output_refused", bpv_integer_at(row, "refused"), "output",
		       bpv_text_at(row, "output"), NULL);
	family(text, "bpv_output_failures_total", "counter", "Failed attempts at a destination.");
	json_array_foreach(outputs, i, row)
		sample(text, "bpv_output_failures_total", bpv_integer_at(row, "failures"), "output",
		       bpv_text_at(row, "output"), NULL);
}

char *bpv_view_metrics(struct bpv_view *view, GError **error)
{
	g_autoptr(GString) text = g_string_new(NULL);

	family(text, "bpv_build_info", "gauge", "The version of bpv.");
	sample(text, "bpv_build_info", 1, "version", BPV_VERSION, NULL);
	add_outputs(text, view->outputs);
	if (view->fleet)
		add_broker(text, view->store);
	if (!add_totals(text, view->store, error) || !add_devices(text, view->store, error) ||
	    !add_heartbeats(text, view->store, error) || !add_events(text, view, error))
		return NULL;
	return g_string_free(g_steal_pointer(&text), false);
}
