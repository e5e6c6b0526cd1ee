// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "store/private.h"

#include <stdlib.h>

bool bpv_sql_fail(struct bpv_store *store, GError **error)
{
	const char *cause = sqlite3_errmsg(store->db);
	int system_error = sqlite3_system_errno(store->db);

	switch (sqlite3_errcode(store->db)) {
	case SQLITE_FULL:
		return bpv_store_fail(store, error, BPV_STORE_FULL, "the disk is full");
	case SQLITE_CORRUPT:
	case SQLITE_NOTADB:
		return bpv_store_fail(store, error, BPV_STORE_DAMAGED, "damaged: %s", cause);
	case SQLITE_IOERR:
	case SQLITE_CANTOPEN:
		return bpv_store_fail(store, error, BPV_STORE_FAILED, "%s (%s)", cause,
				      g_strerror(system_error));
	default:
		return bpv_store_fail(store, error, BPV_STORE_FAILED, "%s", cause);
	}
}

static int bind_bytes(sqlite3_stmt *statement, int index, GBytes *bytes)
{
	return sqlite3_bind_blob64(statement, index, g_bytes_get_data(bytes, NULL),
				   g_bytes_get_size(bytes), SQLITE_STATIC);
}

static int bind_all(sqlite3_stmt *statement, const char *types, va_list values)
{
	int result = SQLITE_OK;

	for (int index = 1; *types && result == SQLITE_OK; types++, index++) {
		if (*types == 's')
			result = sqlite3_bind_text(statement, index, va_arg(values, const char *),
						   -1, SQLITE_STATIC);
		else if (*types == 'i')
			result = sqlite3_bind_int64(statement, index, va_arg(values, int64_t));
		else if (*types == 'b')
			result = bind_bytes(statement, index, va_arg(values, GBytes *));
		else
			result = sqlite3_bind_text(statement, index,
						   json_dumps(va_arg(values, const json_t *),
							      JSON_COMPACT | JSON_ENCODE_ANY),
						   -1, free);
	}
	return result;
}

static sqlite3_stmt *prepare(struct bpv_store *store, const char *sql)
{
	sqlite3_stmt *statement = g_hash_table_lookup(store->statements, sql);

	if (!statement && sqlite3_prepare_v2(store->db, sql, -1, &statement, NULL) == SQLITE_OK)
		g_hash_table_insert(store->statements, g_strdup(sql), statement);
	return statement;
}

static bool execute(struct bpv_store *store, const char *sql, const char *types, va_list values,
		    bpv_row_reader *read_row, void *result, GError **error)
{
	sqlite3_stmt *statement = prepare(store, sql);
	bool ok = true;
	int step;

	if (!statement || bind_all(statement, types, values) != SQLITE_OK)
		return bpv_sql_fail(store, error);
	while (ok && (step = sqlite3_step(statement)) != SQLITE_DONE) {
		if (step != SQLITE_ROW)
			ok = bpv_sql_fail(store, error);
		else if (read_row && !read_row(statement, result))
			ok = bpv_store_fail(store, error, BPV_STORE_DAMAGED,
					    "damaged: a row is not valid JSON");
	}
	sqlite3_reset(statement);
	sqlite3_clear_bindings(statement);
	return ok;
}

bool bpv_sql_run(struct bpv_store *store, GError **error, const char *sql, const char *types, ...)
{
	va_list values;
	bool ok;

	va_start(values, types);
	ok = execute(store, sql, types, values, NULL, NULL, error);
	va_end(values);
	return ok;
}

bool bpv_sql_each(struct bpv_store *store, GError **error, bpv_row_reader *read_row, void *result,
		  const char *sql, const char *types, ...)
{
	va_list values;
	bool ok;

	va_start(values, types);
	ok = execute(store, sql, types, values, read_row, result, error);
	va_end(values);
	return ok;
}

static json_t *column_value(sqlite3_stmt *statement, int column)
{
	switch (sqlite3_column_type(statement, column)) {
	case SQLITE_INTEGER:
		return json_integer(sqlite3_column_int64(statement, column));
	case SQLITE_FLOAT:
		return bpv_json_number(sqlite3_column_double(statement, column));
	case SQLITE_TEXT:
		return bpv_json_text((const char *)sqlite3_column_text(statement, column));
	default:
		return json_null();
	}
}

bool bpv_sql_read_object(sqlite3_stmt *statement, void *rows)
{
	json_t *row = json_object();

	json_array_append_new(rows, row);
	for (int column = 0; column < sqlite3_column_count(statement); column++) {
		const char *name = sqlite3_column_name(statement, column);
		g_autoptr(json_t) fields = NULL;

		if (!g_str_equal(name, "json")) {
			json_object_set_new(row, name, column_value(statement, column));
			continue;
		}
		fields = json_loads((const char *)sqlite3_column_text(statement, column), 0, NULL);
		if (json_object_update_missing(row, fields))
			return false;
	}
	return true;
}

json_t *bpv_sql_rows(struct bpv_store *store, GError **error, const char *sql, const char *types,
		     ...)
{
	g_autoptr(json_t) rows = json_array();
	va_list values;
	bool ok;

	va_start(values, types);
	ok = execute(store, sql, types, values, bpv_sql_read_object, rows, error);
	va_end(values);
	return ok ? g_steal_pointer(&rows) : NULL;
}

json_t *bpv_sql_first(json_t *rows)
{
	json_t *row = rows ? json_incref(json_array_get(rows, 0)) ?: json_null() : NULL;

	json_decref(rows);
	return row;
}

static bool read_count(sqlite3_stmt *statement, void *count)
{
	*(int64_t *)count = sqlite3_column_int64(statement, 0);
	return true;
}

int64_t bpv_sql_count(struct bpv_store *store, GError **error, const char *sql, const char *types,
		      ...)
{
	int64_t count = 0;
	va_list values;
	bool ok;

	va_start(values, types);
	ok = execute(store, sql, types, values, read_count, &count, error);
	va_end(values);
	return ok ? count : -1;
}

static bool read_bytes(sqlite3_stmt *statement, void *result)
{
	const void *data = sqlite3_column_blob(statement, 0);
	GBytes **bytes = result;

	if (!*bytes)
		*bytes = g_bytes_new(data, sqlite3_column_bytes(statement, 0));
	return true;
}

GBytes *bpv_sql_bytes(struct bpv_store *store, GError **error, const char *sql, const char *types,
		      ...)
{
	g_autoptr(GBytes) bytes = NULL;
	va_list values;
	bool ok;

	va_start(values, types);
	ok = execute(store, sql, types, values, read_bytes, &bytes, error);
	va_end(values);
	return ok ? g_steal_pointer(&bytes) : NULL;
}

bool bpv_sql_script(struct bpv_store *store, const char *sql, GError **error)
{
	return sqlite3_exec(store->db, sql, NULL, NULL, NULL) == SQLITE_OK ||
	       bpv_sql_fail(store, error);
}
