/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * One statement in one call. @types has a letter for each parameter: s for a string or NULL,
 * i for an int64_t, j for a json_t that is stored as text, b for a GBytes.
 */
#ifndef BPV_STORE_SQL_H
#define BPV_STORE_SQL_H

#include "store/store.h"

bool bpv_sql_run(struct bpv_store *store, GError **error, const char *sql, const char *types, ...);

/* A new array with an object for each row. A column named "json" is parsed and merged into it. */
json_t *bpv_sql_rows(struct bpv_store *store, GError **error, const char *sql, const char *types,
		     ...);

/* Takes over @rows, and gives the first, or JSON null. NULL stays so. */
json_t *bpv_sql_first(json_t *rows);

/* The first column of at most one row: 0 if there is none, -1 on an error. */
int64_t bpv_sql_count(struct bpv_store *store, GError **error, const char *sql, const char *types,
		      ...);

/* The first column of at most one row. If there is none, NULL without an error. */
GBytes *bpv_sql_bytes(struct bpv_store *store, GError **error, const char *sql, const char *types,
		      ...);

/* Several statements without parameters. */
bool bpv_sql_script(struct bpv_store *store, const char *sql, GError **error);

#endif
