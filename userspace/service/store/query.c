// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "event/event.h"
#include "store/pack.h"
#include "store/private.h"

#define missing(error, ...) g_set_error((error), BPV_STORE_ERROR, BPV_STORE_MISSING, __VA_ARGS__)

/* Only the conditions that apply are in the text, so that SQLite can choose an index. */
static char *select_events(const char *columns, const struct bpv_filter *filter, const char *ending)
{
	/* A code is rarer than a device's or a gateway's events. The + rules out their indexes. */
	const char *and = filter->code ? " AND +" : " AND ";

	return g_strconcat("SELECT ", columns, " FROM events WHERE seq > ?4 AND seq < ?5",
			   filter->gateway ? and : "", filter->gateway ? "gateway = ?1" : "",
			   filter->device ? and : "", filter->device ? "device = ?2" : "",
			   filter->code ? " AND code = ?3" : "",
			   filter->boots_only ? " AND +final_of IS NOT NULL" : "", " ORDER BY seq",
			   ending, NULL);
}

json_t *bpv_store_events(struct bpv_store *store, const struct bpv_filter *filter, GError **error)
{
	g_autofree char *sql = select_events("seq, gateway, json", filter,
					     filter->oldest_first ? " LIMIT ?6" : " DESC LIMIT ?6");

	return bpv_sql_rows(store, error, sql, "sssiii", filter->gateway, filter->device,
			    filter->code, filter->after_seq, filter->before_seq ?: INT64_MAX,
			    bpv_sql_limit(filter));
}

int64_t bpv_store_seq_before(struct bpv_store *store, const struct bpv_filter *filter,
			     GError **error)
{
	g_autofree char *sql = select_events("seq", filter, " DESC LIMIT 1 OFFSET ?6");

	return bpv_sql_count(store, error, sql, "sssiii", filter->gateway, filter->device,
			     filter->code, filter->after_seq, filter->before_seq ?: INT64_MAX,
			     (int64_t)filter->limit);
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
		missing(error, "there is %s boot \"%s\"",
			json_array_size(events) ? "more than one" : "no", id);
	return NULL;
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
		missing(error, "the samples of boot %s are not in the store", id);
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

json_t *bpv_store_unsettled_devices(struct bpv_store *store, GError **error)
{
	return bpv_sql_rows(
		store, error,
		"SELECT device FROM boots WHERE worth = ? UNION SELECT device FROM events AS early"
		" WHERE code IN ('boot.anomalous', 'boot.rollback') AND final_of IS NULL"
		" AND NOT EXISTS (SELECT 1 FROM events WHERE final_of = early.json ->> 'boot')",
		"i", (int64_t)BPV_WORTH_UNJUDGED);
}

json_t *bpv_store_model_record(struct bpv_store *store, const char *gateway, const char *device,
			       int64_t number, GError **error)
{
	GError *cause = NULL;
	g_autoptr(GBytes) packed = bpv_sql_bytes(
		store, &cause,
		"SELECT packed FROM models WHERE gateway = ? AND device = ? AND number = ?", "ssi",
		gateway, device, number);

	if (cause)
		g_propagate_error(error, cause);
	else if (!packed)
		missing(error, "%s has no model %" G_GINT64_FORMAT, device, number);
	return packed ? bpv_json_unpack(packed, error) : NULL;
}

struct bpv_model *bpv_store_model(struct bpv_store *store, const char *gateway, const char *device,
				  int64_t number, GError **error)
{
	g_autoptr(json_t) record = bpv_store_model_record(store, gateway, device, number, error);

	return record ? bpv_model_from_json(json_object_get(record, "model"), error) : NULL;
}

json_t *bpv_store_models(struct bpv_store *store, const char *gateway, const char *device,
			 GError **error)
{
	return bpv_sql_rows(store, error,
			    "SELECT number, about AS json FROM models"
			    " WHERE gateway = ? AND device = ? ORDER BY number",
			    "ss", gateway, device);
}

int64_t bpv_store_last_model(struct bpv_store *store, const char *gateway, const char *device,
			     GError **error)
{
	return bpv_sql_count(store, error,
			     "SELECT max(number) FROM models WHERE gateway = ? AND device = ?",
			     "ss", gateway, device);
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
