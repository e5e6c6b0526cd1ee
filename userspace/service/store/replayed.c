// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "store/replayed.h"

#include "event/event.h"
#include "store/private.h"

bool bpv_store_replayed(struct bpv_store *store, const char *device, const char *file,
			char **version, GError **error)
{
	g_autoptr(json_t) rows = bpv_sql_rows(
		store, error, "SELECT version FROM replayed WHERE device = ? AND file = ?", "ss",
		device, file);

	*version = g_strdup(bpv_text_at(json_array_get(rows, 0), "version"));
	return rows;
}

bool bpv_store_put_replayed(struct bpv_store *store, const char *device, const char *file,
			    const char *version, GError **error)
{
	return bpv_sql_run(store, error, "REPLACE INTO replayed VALUES (?, ?, ?)", "sss", device,
			   file, version);
}
