// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The file, its schema and its transactions. */
#include "store/private.h"

#define STORE_VERSION 1
#define APPLICATION_ID 0x62707653 /* "bpvS" */
#define BUSY_TIMEOUT_MS 5000

/*
 * AUTOINCREMENT, because outputs remember a seq, and the newest event may be a heartbeat that is
 * replaced. Samples are apart from their boot, so that changing its worth does not rewrite them.
 */
static const char schema[] =
	"CREATE TABLE events (seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL,"
	"  gateway TEXT NOT NULL, device TEXT, code TEXT NOT NULL, final_of TEXT,"
	"  json TEXT NOT NULL, UNIQUE (id, gateway));"
	"CREATE UNIQUE INDEX events_by_boot ON events (final_of, gateway)"
	"  WHERE final_of IS NOT NULL;"
	"CREATE INDEX events_by_gateway ON events (gateway);"
	"CREATE INDEX events_by_device ON events (device, gateway);"
	"CREATE INDEX events_by_code ON events (code, gateway);"
	"CREATE TABLE statuses (gateway TEXT, device TEXT, rank INTEGER NOT NULL,"
	"  json TEXT NOT NULL, PRIMARY KEY (gateway, device)) WITHOUT ROWID;"
	"CREATE INDEX statuses_by_device ON statuses (device);"
	"CREATE INDEX statuses_by_rank ON statuses (rank);"
	"CREATE TABLE boots (seq INTEGER PRIMARY KEY, gateway TEXT NOT NULL, id TEXT NOT NULL,"
	"  device TEXT NOT NULL, worth INTEGER NOT NULL, UNIQUE (id, gateway));"
	"CREATE INDEX boots_by_worth ON boots (worth);"
	"CREATE TABLE samples (seq INTEGER PRIMARY KEY REFERENCES boots ON DELETE CASCADE,"
	"  packed BLOB NOT NULL);"
	"CREATE TABLE models (gateway TEXT, device TEXT, number INTEGER, about TEXT NOT NULL,"
	"  packed BLOB NOT NULL, PRIMARY KEY (gateway, device, number));"
	"CREATE TABLE vals (key TEXT PRIMARY KEY, packed BLOB NOT NULL);";

static const char write_settings[] =
	"PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
	"PRAGMA foreign_keys = ON; PRAGMA secure_delete = FAST;"
	"PRAGMA journal_size_limit = 8388608; PRAGMA cache_size = -512;";

static bool check_version(struct bpv_store *store, GError **error)
{
	int64_t id = bpv_sql_count(store, error, "PRAGMA application_id", "");
	int64_t version = id < 0 ? -1 : bpv_sql_count(store, error, "PRAGMA user_version", "");

	if (version < 0)
		return false;
	if (id != APPLICATION_ID)
		return bpv_store_fail(store, error, BPV_STORE_DAMAGED, "not a bpv store");
	if (version != STORE_VERSION)
		return bpv_store_fail(store, error, BPV_STORE_FAILED,
				      "a store of version %" G_GINT64_FORMAT
				      ", but this program reads version %d",
				      version, STORE_VERSION);
	return true;
}

static bool create(struct bpv_store *store, GError **error)
{
	g_autofree char *sql =
		g_strdup_printf("%s PRAGMA application_id = %d; PRAGMA user_version = %d", schema,
				APPLICATION_ID, STORE_VERSION);

	return bpv_store_begin(store, error) &&
	       bpv_store_end(store, bpv_sql_script(store, sql, error), error);
}

static bool set_up(struct bpv_store *store, enum bpv_store_access access, GError **error)
{
	int64_t tables = bpv_sql_count(store, error, "SELECT count(*) FROM sqlite_schema", "");

	if (tables < 0 || ((tables || access == BPV_STORE_READ) && !check_version(store, error)))
		return false;
	if (access == BPV_STORE_READ)
		return true;
	return bpv_sql_script(store, write_settings, error) && (tables || create(store, error));
}

static void finalize(void *statement)
{
	sqlite3_finalize(statement);
}

struct bpv_store *bpv_store_open(const char *path, enum bpv_store_access access, GError **error)
{
	g_autoptr(bpv_store) store = g_new0(struct bpv_store, 1);
	int flags = access == BPV_STORE_READ ? SQLITE_OPEN_READONLY :
					       SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE;

	store->path = g_strdup(path);
	store->statements = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, finalize);
	if (sqlite3_open_v2(path, &store->db, flags | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK) {
		bpv_sql_fail(store, error);
		return NULL;
	}
	sqlite3_busy_timeout(store->db, BUSY_TIMEOUT_MS);
	return set_up(store, access, error) ? g_steal_pointer(&store) : NULL;
}

void bpv_store_close(struct bpv_store *store)
{
	if (!store)
		return;
	g_hash_table_destroy(store->statements);
	sqlite3_close(store->db);
	g_free(store->path);
	g_free(store);
}

const char *bpv_store_path(const struct bpv_store *store)
{
	return store->path;
}

bool bpv_store_begin(struct bpv_store *store, GError **error)
{
	/* After some failures SQLite undoes the whole transaction. What follows must not commit. */
	if (store->depth && sqlite3_get_autocommit(store->db))
		return bpv_store_fail(store, error, BPV_STORE_FAILED, "the transaction was undone");
	if (!bpv_sql_run(store, error, store->depth ? "SAVEPOINT part" : "BEGIN IMMEDIATE", ""))
		return false;
	store->depth++;
	return true;
}

bool bpv_store_end(struct bpv_store *store, bool ok, GError **error)
{
	bool nested = --store->depth > 0;

	if (ok && bpv_sql_run(store, error, nested ? "RELEASE part" : "COMMIT", ""))
		return true;
	bpv_sql_script(store, nested ? "ROLLBACK TO part; RELEASE part" : "ROLLBACK", NULL);
	return false;
}
