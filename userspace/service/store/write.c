// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "event/event.h"
#include "store/pack.h"
#include "store/private.h"

static enum bpv_worth worth_of(const json_t *final_event)
{
	if (bpv_flag_at(final_event, "collected"))
		return BPV_WORTH_TRAINING;
	if (bpv_event_is(final_event, BPV_EVENT_BOOT_NOMINAL))
		return BPV_WORTH_NOMINAL;
	if (bpv_event_is_alarm(final_event))
		return BPV_WORTH_ANOMALOUS;
	return BPV_WORTH_OTHER;
}

static bool set_worth(struct bpv_store *store, const char *gateway, const char *id,
		      enum bpv_worth worth, GError **error)
{
	return bpv_sql_run(store, error,
			   "UPDATE boots SET worth = ? WHERE id = ? AND gateway = ? AND worth != ?",
			   "issi", (int64_t)worth, id, gateway, (int64_t)BPV_WORTH_TRAINING);
}

static bool add_event(struct bpv_store *store, const json_t *event, GError **error)
{
	const char *id = bpv_text_at(event, "id"), *code = bpv_text_at(event, "code");
	const char *gateway = bpv_text_at(event, "gateway");
	bool final = bpv_flag_at(event, "final");
	const char *boot = final ? bpv_text_at(event, "boot") : NULL;

	if (!id || !gateway || !code)
		return bpv_store_fail(store, error, BPV_STORE_FAILED,
				      "an event needs an id, a gateway and a code");
	if (!bpv_sql_run(store, error,
			 "INSERT OR IGNORE INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?)", "sssssj",
			 id, gateway, bpv_text_at(event, "device"), code, boot, event))
		return false;
	if (!sqlite3_changes(store->db))
		return true;
	if (bpv_event_is(event, BPV_EVENT_GATEWAY_HEARTBEAT) &&
	    !bpv_sql_run(store, error,
			 "DELETE FROM events WHERE code = ? AND gateway = ? AND id != ?", "sss",
			 code, gateway, id))
		return false;
	return bpv_store_take_statuses(store, event, error) &&
	       (!boot || set_worth(store, gateway, boot, worth_of(event), error));
}

bool bpv_store_add_event(struct bpv_store *store, const json_t *event, GError **error)
{
	return bpv_store_begin(store, error) &&
	       bpv_store_end(store, add_event(store, event, error), error);
}

static bool put_boot(struct bpv_store *store, const char *gateway, const char *device,
		     const char *id, GBytes *packed, GError **error)
{
	g_autoptr(json_t) event = bpv_store_final_event(store, gateway, id, error);
	int64_t worth = json_is_object(event) ? worth_of(event) : BPV_WORTH_UNJUDGED;

	if (!event ||
	    !bpv_sql_run(store, error, "INSERT OR IGNORE INTO boots VALUES (NULL, ?, ?, ?, ?)",
			 "sssi", gateway, id, device, worth))
		return false;
	return !sqlite3_changes(store->db) ||
	       bpv_sql_run(store, error, "INSERT INTO samples VALUES (last_insert_rowid(), ?)", "b",
			   packed);
}

bool bpv_store_put_boot(struct bpv_store *store, const char *gateway, const char *device,
			const char *id, GBytes *packed, GError **error)
{
	return bpv_store_begin(store, error) &&
	       bpv_store_end(store, put_boot(store, gateway, device, id, packed, error), error);
}

bool bpv_store_keep_boot(struct bpv_store *store, const char *gateway, const char *id, bool keep,
			 GError **error)
{
	return bpv_sql_run(store, error, "UPDATE boots SET worth = ? WHERE id = ? AND gateway = ?",
			   "iss", (int64_t)(keep ? BPV_WORTH_TRAINING : BPV_WORTH_OTHER), id,
			   gateway);
}

bool bpv_store_rename_gateway(struct bpv_store *store, const char *old, const char *name,
			      GError **error)
{
	static const char *const tables[] = { "events", "statuses", "boots", "models" };
	bool ok = true;

	if (!bpv_store_begin(store, error))
		return false;
	for (size_t i = 0; ok && i < G_N_ELEMENTS(tables); i++) {
		g_autofree char *sql =
			g_strdup_printf("UPDATE %s SET gateway = ? WHERE gateway = ?", tables[i]);

		ok = bpv_sql_run(store, error, sql, "ss", name, old);
	}
	return bpv_store_end(store, ok, error);
}

bool bpv_store_put_value(struct bpv_store *store, const char *key, const json_t *value,
			 GError **error)
{
	g_autoptr(GBytes) packed = bpv_json_pack(value);

	return bpv_sql_run(store, error, "REPLACE INTO vals VALUES (?, ?)", "sb", key, packed);
}

static bool trim(struct bpv_store *store, uint64_t cap_bytes, bool *fits, GError **error)
{
	do {
		int64_t used_bytes = bpv_sql_count(
			store, error,
			"SELECT (page_count - freelist_count) * page_size"
			" FROM pragma_page_count, pragma_freelist_count, pragma_page_size",
			"");

		*fits = (uint64_t)used_bytes <= cap_bytes;
		if (used_bytes < 0 || *fits)
			return *fits;
		if (!bpv_sql_run(store, error,
				 "DELETE FROM boots WHERE seq = (SELECT seq FROM boots"
				 " WHERE worth < ? ORDER BY worth, seq LIMIT 1)",
				 "i", (int64_t)BPV_WORTH_UNJUDGED))
			return false;
	} while (sqlite3_changes(store->db));
	return true;
}

bool bpv_store_trim(struct bpv_store *store, uint64_t cap_bytes, bool *fits, GError **error)
{
	return bpv_store_begin(store, error) &&
	       bpv_store_end(store, trim(store, cap_bytes, fits, error), error);
}
