// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "store/gateways.h"

#include "store/private.h"

json_t *bpv_store_gateways(struct bpv_store *store, const char *name, GError **error)
{
	g_autofree char *sql =
		g_strconcat("SELECT name AS gateway, absence, heard FROM gateways",
			    name ? " WHERE name = ?" : " ORDER BY NOT absence, name", NULL);

	return bpv_sql_rows(store, error, sql, name ? "s" : "", name);
}

bool bpv_store_put_gateway(struct bpv_store *store, const char *name, enum bpv_absence absence,
			   int64_t heard_s, GError **error)
{
	return bpv_sql_run(store, error,
			   "INSERT INTO gateways VALUES (?1, ?2, ?3)"
			   " ON CONFLICT DO UPDATE SET absence = ?2, heard = iif(?3, ?3, heard)",
			   "sii", name, (int64_t)absence, heard_s);
}

int64_t bpv_store_forget_gateway(struct bpv_store *store, const char *name, GError **error)
{
	int64_t known = bpv_sql_count(store, error,
				      "DELETE FROM gateways WHERE name = ? RETURNING 1", "s", name);

	if (known > 0 &&
	    !(bpv_sql_run(store, error, "DELETE FROM statuses WHERE gateway = ?", "s", name) &&
	      bpv_sql_run(store, error, "DELETE FROM events WHERE code = ? AND gateway = ?", "ss",
			  bpv_event_code_name(BPV_EVENT_GATEWAY_HEARTBEAT), name) &&
	      bpv_store_drop_pieces(store, name, error)))
		return -1;
	return known;
}

int64_t bpv_store_last_seq_of(struct bpv_store *store, const char *gateway,
			      enum bpv_event_code code, GError **error)
{
	return bpv_sql_count(store, error,
			     "SELECT max(seq) FROM events WHERE code = ? AND gateway = ?", "ss",
			     bpv_event_code_name(code), gateway);
}

json_t *bpv_store_heartbeats(struct bpv_store *store, GError **error)
{
	return bpv_sql_rows(
		store, error,
		"SELECT gateway, unixepoch(json ->> 'time') AS beat FROM events WHERE code = ?",
		"s", bpv_event_code_name(BPV_EVENT_GATEWAY_HEARTBEAT));
}

int64_t bpv_store_note_sent(struct bpv_store *store, const char *gateway, const char *id,
			    int64_t seq, GError **error)
{
	int64_t repeated =
		bpv_sql_count(store, error, "SELECT 1 FROM events WHERE id = ? AND gateway = ?",
			      "ss", id, gateway);
	int64_t passed;

	if (repeated)
		return MIN(repeated, 0);
	passed = bpv_sql_count(store, error, "SELECT seq >= ? FROM sent WHERE gateway = ?", "is",
			       seq, gateway);
	if (passed < 0 ||
	    !bpv_sql_run(store, error, "REPLACE INTO sent VALUES (?, ?)", "si", gateway, seq))
		return -1;
	return passed;
}

int64_t bpv_store_pieces_end(struct bpv_store *store, const char *gateway, const char *item,
			     GError **error)
{
	return bpv_sql_count(store, error,
			     "SELECT iif(item = ?, start + length(bytes), 0) FROM pieces"
			     " WHERE gateway = ? ORDER BY start DESC LIMIT 1",
			     "ss", item, gateway);
}

bool bpv_store_put_piece(struct bpv_store *store, const char *gateway, const char *item,
			 int64_t start, GBytes *piece, GError **error)
{
	return bpv_sql_run(store, error, "INSERT INTO pieces VALUES (?, ?, ?, ?)", "sisb", gateway,
			   start, item, piece);
}

static bool append_piece(sqlite3_stmt *statement, void *whole)
{
	const void *piece = sqlite3_column_blob(statement, 0);

	g_byte_array_append(whole, piece, sqlite3_column_bytes(statement, 0));
	return true;
}

bool bpv_store_append_pieces(struct bpv_store *store, const char *gateway, GByteArray *whole,
			     GError **error)
{
	return bpv_sql_each(store, error, append_piece, whole,
			    "SELECT bytes FROM pieces WHERE gateway = ? ORDER BY start", "s",
			    gateway);
}

bool bpv_store_drop_pieces(struct bpv_store *store, const char *gateway, GError **error)
{
	return bpv_sql_run(store, error, "DELETE FROM pieces WHERE gateway = ?", "s", gateway);
}
