// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The file and its transactions. */
#include "store/private.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define BUSY_TIMEOUT_MS 5000
#define SMALLEST_PAGE_BYTES 512

static const char write_settings[] =
	"PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
	"PRAGMA foreign_keys = ON; PRAGMA secure_delete = FAST;"
	"PRAGMA journal_size_limit = 8388608; PRAGMA cache_size = -512;";

/* A file that is not ours is left as it is. */
static bool set_up(struct bpv_store *store, enum bpv_store_access access, GError **error)
{
	int64_t version = bpv_schema_version(store, error);

	if (version < 0)
		return false;
	if (access == BPV_STORE_READ)
		return version == BPV_STORE_VERSION ||
		       bpv_store_fail(store, error, BPV_STORE_FAILED,
				      "its server has not brought it up to date");
	return bpv_sql_script(store, write_settings, error) &&
	       (version == BPV_STORE_VERSION || bpv_schema_upgrade(store, error));
}

/* SQLite's own lower() knows only ASCII. The caller frees the result. */
static char *folded(sqlite3_value *value)
{
	g_autofree char *valid =
		g_utf8_make_valid((const char *)sqlite3_value_text(value) ?: "", -1);

	return g_str_is_ascii(valid) ? g_ascii_strdown(valid, -1) : g_utf8_casefold(valid, -1);
}

/* has_words(TEXT, WORDS): whether TEXT holds each of them, in any case and order. */
static void has_words(sqlite3_context *context, int count, sqlite3_value **values)
{
	g_autofree char *text = folded(values[0]), *words = folded(values[1]);
	char *rest = words, *word;

	while ((word = strsep(&rest, " \t")) && strstr(text, word))
		;
	sqlite3_result_int(context, !word);
}

static void finalize(void *statement)
{
	sqlite3_finalize(statement);
}

static struct bpv_store *open_file(const char *path, enum bpv_store_access access, GError **error)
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
	sqlite3_create_function(store->db, "has_words", 2, SQLITE_UTF8 | SQLITE_DIRECTONLY, NULL,
				has_words, NULL, NULL);
	return g_steal_pointer(&store);
}

/* A store gets its name only when it is whole, so that an empty file is always damage. */
static bool create(const char *path, GError **error)
{
	g_autofree char *draft = g_strconcat(path, ".new", NULL);
	g_autofree char *old_log = g_strconcat(path, "-wal", NULL);
	g_autoptr(bpv_store) store = NULL;

	unlink(draft);
	store = open_file(draft, BPV_STORE_WRITE, error);
	if (!store || !bpv_sql_script(store, "PRAGMA journal_mode = MEMORY", error) ||
	    !bpv_schema_upgrade(store, error))
		return false;
	unlink(old_log);
	return !rename(draft, path) ||
	       bpv_store_fail(store, error, BPV_STORE_FAILED, "%s", g_strerror(errno));
}

struct bpv_store *bpv_store_open(const char *path, enum bpv_store_access access, GError **error)
{
	g_autoptr(bpv_store) store = NULL;
	struct stat file;
	bool exists = !lstat(path, &file);

	if (!exists && access == BPV_STORE_WRITE && !g_str_equal(path, ":memory:") &&
	    !create(path, error))
		return NULL;
	store = open_file(path, access, error);
	if (!store)
		return NULL;
	/* Before the first read, at which SQLite would take it for new and delete its log. */
	if (exists && !stat(path, &file) && file.st_size < SMALLEST_PAGE_BYTES) {
		(void)bpv_store_fail(store, error, BPV_STORE_DAMAGED,
				     "damaged: it has been cut to %d bytes", (int)file.st_size);
		return NULL;
	}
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
