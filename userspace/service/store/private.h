/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef BPV_STORE_PRIVATE_H
#define BPV_STORE_PRIVATE_H

#include <sqlite3.h>

#include "store/query.h"
#include "store/sql.h"

struct bpv_store {
	char *path;
	sqlite3 *db;
	GHashTable *statements; /* by their text */
	unsigned int depth; /* of transactions */
	bool behind, blind;
};

/* The size cap drops the least worth first, and nothing from UNJUDGED on. These are stored. */
enum bpv_worth {
	BPV_WORTH_NOMINAL,
	BPV_WORTH_OTHER,
	BPV_WORTH_ANOMALOUS,
	BPV_WORTH_UNJUDGED,
	BPV_WORTH_TRAINING,
};

/* Always false. */
#define bpv_store_fail(store, error, code, format, ...)                              \
	(g_set_error((error), BPV_STORE_ERROR, (code), "%s: " format, (store)->path, \
		     ##__VA_ARGS__),                                                 \
	 false)

#define bpv_store_missing(error, ...) \
	g_set_error((error), BPV_STORE_ERROR, BPV_STORE_MISSING, __VA_ARGS__)

/* Takes one row into @result. False if the row is damaged. */
typedef bool bpv_row_reader(sqlite3_stmt *statement, void *result);
bpv_row_reader bpv_sql_read_object; /* as bpv_sql_rows() does */
bool bpv_sql_each(struct bpv_store *store, GError **error, bpv_row_reader *read_row, void *result,
		  const char *sql, const char *types, ...);

/* Sets @error from SQLite's last failure. Always false. */
bool bpv_sql_fail(struct bpv_store *store, GError **error);

static inline int64_t bpv_sql_limit(const struct bpv_filter *filter)
{
	return filter->limit ? (int64_t)filter->limit : -1;
}

/* A query must have these very words to use the index events_by_alarm. */
#define BPV_SQL_ABOUT_ALARM "code IN ('boot.anomalous', 'boot.rollback', 'alarm.closed')"

#define BPV_STORE_VERSION 2

/* When a boot began, or else when the event was raised. It has an index. */
#define BPV_SQL_EVENT_TIME \
	"iif(final_of IS NULL, json ->> 'time', coalesce(json ->> 'boot_time', json ->> 'time'))"

/* 0 for a file without tables. -1, with an error, if this program cannot use the file. */
int64_t bpv_schema_version(struct bpv_store *store, GError **error);

/* In one transaction: if it fails or the power goes, the older release still opens the store. */
bool bpv_schema_upgrade(struct bpv_store *store, GError **error);

/* Stores the statuses that come with an event. */
bool bpv_store_take_statuses(struct bpv_store *store, const json_t *event, GError **error);

#endif
