// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Triggers do the counting, so it follows every write, trim and rollback. */
#include "store/quota.h"

#include "store/sql.h"

/* What a row's other columns and its indexes take, about. */
#define ROW_BYTES "256"

#define COUNT(name, when, gateway, bytes)                                                         \
	"CREATE TRIGGER IF NOT EXISTS " name " " when " BEGIN INSERT INTO usage VALUES (" gateway \
	", " bytes ") ON CONFLICT DO UPDATE SET bytes = bytes + excluded.bytes; END;"

#define JSON_BYTES(row) "(" ROW_BYTES " + length(CAST(" row ".json AS BLOB)))"
#define MODEL_BYTES(row) \
	"(" ROW_BYTES " + length(CAST(" row ".about AS BLOB)) + length(" row ".packed))"

#define COUNT_TABLE(table, size)                                                    \
	COUNT(table "_added", "AFTER INSERT ON " table, "new.gateway", size("new")) \
	COUNT(table "_changed", "AFTER UPDATE ON " table, "new.gateway",            \
	      size("new") " - " size("old"))                                        \
	COUNT(table "_dropped", "AFTER DELETE ON " table, "old.gateway", "-" size("old"))

static const char *const schema[] = {
	"CREATE TABLE IF NOT EXISTS usage (gateway TEXT PRIMARY KEY, bytes INTEGER NOT NULL)"
	" WITHOUT ROWID",
	"CREATE INDEX IF NOT EXISTS boots_by_gateway ON boots (gateway, worth)",
	COUNT_TABLE("events", JSON_BYTES),
	COUNT_TABLE("statuses", JSON_BYTES),
	COUNT_TABLE("models", MODEL_BYTES),
	COUNT("samples_added", "AFTER INSERT ON samples",
	      "(SELECT gateway FROM boots WHERE seq = new.seq)", ROW_BYTES " + length(new.packed)"),
	COUNT("samples_dropped", "BEFORE DELETE ON boots", "old.gateway",
	      "-" ROW_BYTES " - (SELECT total(length(packed)) FROM samples WHERE seq = old.seq)"),
};

bool bpv_quota_prepare(struct bpv_store *store, GError **error)
{
	bool ok = true;

	if (!bpv_store_begin(store, error))
		return false;
	for (size_t i = 0; ok && i < G_N_ELEMENTS(schema); i++)
		ok = bpv_sql_script(store, schema[i], error);
	return bpv_store_end(store, ok, error);
}

/* A hub trains nothing, so even a training boot's samples give way to a verdict. */
bool bpv_quota_trim(struct bpv_store *store, const char *gateway, uint64_t quota_bytes, bool *fits,
		    GError **error)
{
	int64_t dropped;

	do {
		int64_t used_bytes = bpv_sql_count(
			store, error, "SELECT max(bytes, 0) FROM usage WHERE gateway = ?", "s",
			gateway);

		*fits = (uint64_t)used_bytes <= quota_bytes;
		if (used_bytes < 0 || *fits)
			return *fits;
		dropped =
			bpv_sql_count(store, error,
				      "DELETE FROM boots WHERE seq = (SELECT seq FROM boots"
				      " WHERE gateway = ? ORDER BY worth, seq LIMIT 1) RETURNING 1",
				      "s", gateway);
	} while (dropped > 0);
	return !dropped;
}
