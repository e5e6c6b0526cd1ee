// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Each device's latest status. A row's rank is its state, so that trouble sorts first. */
#include <string.h>

#include "event/event.h"
#include "store/private.h"

#define BLIND_SUMMARY "unverified, the hub has no broker"

/* Most heartbeats change nothing, and then write nothing. */
bool bpv_store_put_status(struct bpv_store *store, const char *gateway, const char *device,
			  const json_t *status, GError **error)
{
	g_autoptr(json_t) fields = json_copy((json_t *)status);
	enum bpv_device_state state;

	json_object_del(fields, "gateway");
	json_object_del(fields, "device");
	if (!device || !bpv_device_state_parse(bpv_text_at(status, "state"), &state))
		return bpv_store_fail(store, error, BPV_STORE_FAILED,
				      "a status needs a device and a known state");
	return bpv_sql_run(store, error,
			   "INSERT INTO statuses VALUES (?1, ?2, ?3, ?4)"
			   " ON CONFLICT DO UPDATE SET rank = ?3, json = ?4 WHERE json != ?4",
			   "ssij", gateway, device, (int64_t)state, fields);
}

/* A heartbeat lists all of its gateway's devices. */
static bool take_heartbeat(struct bpv_store *store, const char *gateway, const json_t *statuses,
			   GError **error)
{
	g_autoptr(json_t) devices = json_array();
	const json_t *status;
	size_t i;

	json_array_foreach(statuses, i, status) {
		if (!bpv_store_put_status(store, gateway, bpv_text_at(status, "device"), status,
					  error))
			return false;
		json_array_append(devices, json_object_get(status, "device"));
	}
	return bpv_sql_run(store, error,
			   "DELETE FROM statuses WHERE gateway = ?"
			   " AND device NOT IN (SELECT value FROM json_each(?))",
			   "sj", gateway, devices);
}

bool bpv_store_take_statuses(struct bpv_store *store, const json_t *event, GError **error)
{
	const char *gateway = bpv_text_at(event, "gateway"), *device = bpv_text_at(event, "device");
	const json_t *status = json_object_get(event, "status");

	if (bpv_event_is(event, BPV_EVENT_GATEWAY_HEARTBEAT))
		return take_heartbeat(store, gateway, json_object_get(event, "devices"), error);
	if (bpv_event_is(event, BPV_EVENT_DEVICE_REMOVED))
		return bpv_sql_run(store, error,
				   "DELETE FROM statuses WHERE gateway = ? AND device = ?", "ss",
				   gateway, device);
	return !status || bpv_store_put_status(store, gateway, device, status, error);
}

void bpv_store_set_behind(struct bpv_store *store, bool behind)
{
	store->behind = behind;
}

bool bpv_store_is_behind(const struct bpv_store *store)
{
	return store->behind;
}

void bpv_store_set_blind(struct bpv_store *store, bool blind)
{
	store->blind = blind;
}

bool bpv_store_is_blind(const struct bpv_store *store)
{
	return store->blind;
}

/* The FROM clause of every query below. The caller frees it. */
static char *from_statuses(const struct bpv_store *store)
{
	const char *summary = store->behind ? BPV_BEHIND_SUMMARY : BLIND_SUMMARY;
	g_autoptr(GString) ranks = g_string_new(NULL), names = g_string_new(NULL);

	if (!store->behind && !store->blind)
		return g_strdup(" FROM statuses");
	for (enum bpv_device_state state = 0; state < BPV_DEVICE_STATES; state++) {
		g_string_append_printf(ranks, " WHEN %d THEN %d", state,
				       bpv_device_state_unwatched(state, false));
		g_string_append_printf(names, " WHEN %d THEN '%s'", state,
				       bpv_device_state_name(state));
	}
	return g_strdup_printf(
		" FROM (SELECT gateway, device, shown AS rank, firmware, last_boot, last_boot_time,"
		"  alarms, iif(shown = rank, summary, '%s') AS summary, iif(shown = rank, json,"
		"   json_set(json, '$.state', CASE shown%s END, '$.summary', '%s')) AS json"
		"  FROM (SELECT *, CASE rank%s END AS shown FROM statuses))",
		summary, names->str, summary, ranks->str);
}

static bool select_statuses(struct bpv_store *store, const char *columns,
			    const struct bpv_filter *filter, bpv_row_reader *read_row, void *result,
			    GError **error)
{
	g_autofree char *from = from_statuses(store);
	/* With a name, its index finds a few rows. The + keeps SQLite from the one by rank. */
	bool named = filter->gateway || filter->device;
	g_autofree char *sql = g_strconcat(
		"SELECT ", columns, from, " WHERE true", filter->gateway ? " AND gateway = ?1" : "",
		filter->device ? " AND device = ?2" : "", filter->state ? " AND rank = ?3" : "",
		" AND (?7 IS NULL OR json ->> 'type' = ?7)",
		filter->search ? " AND has_words(gateway || '/' || device, ?4)" : "", " ORDER BY ",
		named ? "+" : "", "rank, gateway, device LIMIT ?5 OFFSET ?6", NULL);
	enum bpv_device_state state;

	bpv_device_state_parse(filter->state, &state);
	return bpv_sql_each(store, error, read_row, result, sql, "ssisiis", filter->gateway,
			    filter->device, (int64_t)state, filter->search, bpv_sql_limit(filter),
			    filter->skip, filter->type);
}

json_t *bpv_store_statuses(struct bpv_store *store, const struct bpv_filter *filter, GError **error)
{
	g_autoptr(json_t) rows = json_array();

	if (!select_statuses(store, "gateway, device, json", filter, bpv_sql_read_object, rows,
			     error))
		return NULL;
	return g_steal_pointer(&rows);
}

static bool read_cells(sqlite3_stmt *statement, void *cells)
{
	for (int column = 0; column < sqlite3_column_count(statement); column++) {
		const char *text = (const char *)sqlite3_column_text(statement, column) ?: "";

		g_string_append_len(cells, text, strlen(text) + 1);
	}
	return true;
}

GString *bpv_store_status_cells(struct bpv_store *store, const struct bpv_filter *filter,
				enum bpv_status_form form, GError **error)
{
	static const char *const columns[] = {
		[BPV_STATUS_COLUMNS] = "gateway, device, rank, firmware, unixepoch(last_boot_time),"
				       " last_boot, summary, alarms",
		[BPV_STATUS_JSON] = "json_quote(gateway), json_quote(device), json",
	};
	g_autoptr(GString) cells = g_string_new(NULL);

	if (!select_statuses(store, columns[form], filter, read_cells, cells, error))
		return NULL;
	return g_steal_pointer(&cells);
}

bool bpv_store_count_devices(struct bpv_store *store, const char *gateway,
			     int64_t counts[BPV_DEVICE_STATES], GError **error)
{
	g_autofree char *from = from_statuses(store);
	g_autofree char *sql =
		g_strconcat("SELECT rank, count(*) AS count", from,
			    gateway ? " WHERE gateway = ? GROUP BY +rank" : " GROUP BY rank", NULL);
	g_autoptr(json_t) rows = bpv_sql_rows(store, error, sql, gateway ? "s" : "", gateway);
	const json_t *row;
	size_t i;

	memset(counts, 0, BPV_DEVICE_STATES * sizeof(*counts));
	json_array_foreach(rows, i, row) {
		uint64_t state = bpv_integer_at(row, "rank");

		if (state < BPV_DEVICE_STATES)
			counts[state] = bpv_integer_at(row, "count");
	}
	return rows;
}
