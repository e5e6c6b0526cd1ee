// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "event/event.h"
#include "store/pack.h"
#include "store/private.h"

#define IN_PERIOD BPV_SQL_EVENT_TIME " BETWEEN ?8 AND ?9"

/* Times are stored in one form, so they compare as text. The caller frees it. */
static char *time_text(int64_t time_us, const char *otherwise)
{
	g_autoptr(json_t) time = bpv_json_time(time_us);

	return g_strdup(json_string_value(time) ?: otherwise);
}

static json_t *ask_events(struct bpv_store *store, const char *sql, const struct bpv_filter *filter,
			  GError **error)
{
	g_autofree char *first = time_text(filter->since_us, "");
	g_autofree char *last = time_text(filter->until_us - 1, "Z");
	g_autofree char *whole = g_strconcat(sql, " LIMIT ?11 OFFSET ?6", NULL);

	return bpv_sql_rows(store, error, whole, "sssiiissssi", filter->gateway, filter->device,
			    filter->code, filter->after_seq, filter->before_seq ?: INT64_MAX,
			    filter->skip, filter->except_code, first, last, filter->concerning,
			    bpv_sql_limit(filter));
}

/* Only the conditions that apply are in the text, so that SQLite can choose an index. */
static char *select_events(const char *columns, const struct bpv_filter *filter, const char *ending)
{
	/* A code is rarer than a device's or a gateway's events. The + rules out their indexes. */
	const char *and = filter->code || filter->changes_only ? " AND +" : " AND ";

	return g_strconcat(
		"SELECT ", columns, " FROM events WHERE seq > ?4 AND seq < ?5",
		filter->gateway ? and : "", filter->gateway ? "gateway = ?1" : "",
		filter->device ? and : "", filter->device ? "device = ?2" : "",
		filter->code ? " AND code = ?3" : "", filter->except_code ? " AND code != ?7" : "",
		filter->concerning ? " AND coalesce(device, ?10) = ?10" : "",
		filter->since_us || filter->until_us ? " AND +" IN_PERIOD : "",
		filter->anomalous_only ? " AND +code IN ('boot.anomalous', 'boot.rollback')" : "",
		filter->changes_only ? " AND code IN ('operator.change', 'order.refused')" : "",
		filter->boots_only ? " AND +final_of IS NOT NULL" : "", " ORDER BY seq", ending,
		NULL);
}

json_t *bpv_store_events(struct bpv_store *store, const struct bpv_filter *filter, GError **error)
{
	g_autofree char *sql =
		select_events("seq, gateway, json", filter, filter->oldest_first ? "" : " DESC");

	return ask_events(store, sql, filter, error);
}

int64_t bpv_store_seq_before(struct bpv_store *store, const struct bpv_filter *filter,
			     GError **error)
{
	g_autofree char *sql = select_events("seq", filter, " DESC");
	struct bpv_filter next = *filter;
	g_autoptr(json_t) rows = NULL;

	next.skip = (int64_t)filter->limit;
	next.limit = 1;
	rows = ask_events(store, sql, &next, error);
	return rows ? bpv_integer_at(json_array_get(rows, 0), "seq") : -1;
}

bool bpv_store_bound_period(struct bpv_store *store, struct bpv_filter *filter, GError **error)
{
	const struct bpv_filter period = { .since_us = filter->since_us,
					   .until_us = filter->until_us };
	g_autoptr(json_t) rows = ask_events(
		store, "SELECT min(seq) AS first, max(seq) AS last FROM events WHERE " IN_PERIOD,
		&period, error);

	filter->after_seq = MAX(bpv_integer_at(json_array_get(rows, 0), "first") - 1, 0);
	filter->before_seq = bpv_integer_at(json_array_get(rows, 0), "last") + 1;
	return rows;
}

json_t *bpv_store_count_codes(struct bpv_store *store, int64_t seq, GError **error)
{
	return bpv_sql_rows(store, error,
			    "SELECT code, count(*) AS count, max(seq) AS seq"
			    " FROM events WHERE seq > ? GROUP BY +code",
			    "i", seq);
}

json_t *bpv_store_notices(struct bpv_store *store, const char *gateway, int64_t depth,
			  GError **error)
{
	g_autofree char *sql = g_strconcat(
		"SELECT gateway, json FROM (SELECT seq, gateway, code, json FROM events",
		gateway ? " WHERE gateway = ?1" : "", " ORDER BY seq DESC LIMIT ?2)",
		" WHERE code NOT IN (?3, ?4) AND json ->> 'boot' IS NULL ORDER BY seq DESC", NULL);

	return bpv_sql_rows(store, error, sql, "siss", gateway, depth,
			    bpv_event_code_name(BPV_EVENT_GATEWAY_HEARTBEAT),
			    bpv_event_code_name(BPV_EVENT_DEVICE_OFF));
}

int64_t bpv_store_last_seq(struct bpv_store *store, GError **error)
{
	return bpv_sql_count(store, error, "SELECT max(seq) FROM events", "");
}

json_t *bpv_store_boot_event(struct bpv_store *store, const char *gateway, const char *id,
			     GError **error)
{
	g_autoptr(json_t) events = bpv_sql_rows(
		store, error,
		"SELECT seq, gateway, json FROM events WHERE final_of >= ?1 AND final_of < ?1 || char(1114111)"
		" AND (?2 IS NULL OR gateway = ?2) LIMIT 2",
		"ss", id, gateway);

	if (json_array_size(events) == 1)
		return json_incref(json_array_get(events, 0));
	if (events)
		bpv_store_missing(error, "there is %s boot \"%s\"",
				  json_array_size(events) ? "more than one" : "no", id);
	return NULL;
}

json_t *bpv_store_final_event(struct bpv_store *store, const char *gateway, const char *id,
			      GError **error)
{
	return bpv_sql_first(bpv_sql_rows(
		store, error,
		"SELECT seq, gateway, json FROM events WHERE final_of = ? AND gateway = ?", "ss",
		id, gateway));
}

GBytes *bpv_store_packed_boot(struct bpv_store *store, const char *gateway, const char *id,
			      GError **error)
{
	GError *cause = NULL;
	GBytes *packed = bpv_sql_bytes(
		store, &cause,
		"SELECT packed FROM boots JOIN samples USING (seq) WHERE id = ? AND gateway = ?",
		"ss", id, gateway);

	if (cause)
		g_propagate_error(error, cause);
	else if (!packed)
		bpv_store_missing(error, "the samples of boot %s are not in the store", id);
	return packed;
}

struct bpv_boot *bpv_store_boot(struct bpv_store *store, const char *gateway, const char *id,
				GError **error)
{
	g_autoptr(GBytes) packed = bpv_store_packed_boot(store, gateway, id, error);
	struct bpv_boot *boot = packed ? bpv_boot_unpack(packed, id, error) : NULL;

	if (packed && !boot)
		g_prefix_error(error, "boot %s: ", id);
	return boot;
}

int64_t bpv_store_has_boot(struct bpv_store *store, const char *gateway, const char *id,
			   GError **error)
{
	return bpv_sql_count(store, error,
			     "SELECT EXISTS (SELECT 1 FROM boots WHERE id = ?1 AND gateway = ?2) OR"
			     " EXISTS (SELECT 1 FROM events WHERE final_of = ?1 AND gateway = ?2)",
			     "ss", id, gateway);
}

json_t *bpv_store_unjudged(struct bpv_store *store, GError **error)
{
	return bpv_sql_rows(store, error,
			    "SELECT id, device FROM boots WHERE worth = ? ORDER BY seq", "i",
			    (int64_t)BPV_WORTH_UNJUDGED);
}

/* Each device, and the code of the last event that added or removed it. */
#define MEMBERSHIP                                                             \
	"(SELECT device, code, max(seq) FROM events INDEXED BY events_by_code" \
	" WHERE code IN ('device.added', 'device.removed') GROUP BY device)"

int64_t bpv_store_is_removed(struct bpv_store *store, const char *device, GError **error)
{
	return bpv_sql_count(store, error,
			     "SELECT code = 'device.removed' FROM " MEMBERSHIP " WHERE device = ?",
			     "s", device);
}

json_t *bpv_store_unsettled_devices(struct bpv_store *store, GError **error)
{
	return bpv_sql_rows(
		store, error,
		"SELECT device FROM " MEMBERSHIP " WHERE code = 'device.added'"
		" UNION SELECT device FROM boots WHERE worth = ? UNION SELECT device FROM events AS early"
		" WHERE code IN ('boot.anomalous', 'boot.rollback') AND final_of IS NULL"
		" AND NOT EXISTS (SELECT 1 FROM events WHERE final_of = early.json ->> 'boot')",
		"i", (int64_t)BPV_WORTH_UNJUDGED);
}

json_t *bpv_store_value(struct bpv_store *store, const char *key, GError **error)
{
	GError *cause = NULL;
	g_autoptr(GBytes) packed =
		bpv_sql_bytes(store, &cause, "SELECT packed FROM vals WHERE key = ?", "s", key);

	if (cause) {
		g_propagate_error(error, cause);
		return NULL;
	}
	return packed ? bpv_json_unpack(packed, error) : json_null();
}
