// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Models. None is ever changed or deleted. */
#include "event/event.h"
#include "store/gateways.h"
#include "store/pack.h"
#include "store/private.h"

static bool insert(struct bpv_store *store, const struct bpv_packed_model *model, int64_t since_seq,
		   GError **error)
{
	return bpv_sql_run(store, error, "INSERT OR IGNORE INTO models VALUES (?, ?, ?, ?, ?, ?)",
			   "ssijbi", model->gateway, model->device, model->number, model->about,
			   model->packed, since_seq);
}

bool bpv_store_put_model(struct bpv_store *store, const char *gateway, const char *device,
			 const json_t *record, GError **error)
{
	const json_t *about = json_object_get(record, "about");
	g_autoptr(GBytes) packed = NULL;

	if (!json_is_object(about))
		return bpv_store_fail(store, error, BPV_STORE_FAILED,
				      "a model needs a description");
	packed = bpv_json_pack(record);
	return insert(store,
		      &(struct bpv_packed_model){ gateway, device, bpv_integer_at(record, "number"),
						  about, packed },
		      0, error);
}

bool bpv_store_receive_model(struct bpv_store *store, const struct bpv_packed_model *model,
			     bool *clashes, GError **error)
{
	int64_t since_seq =
		bpv_store_last_seq_of(store, model->gateway, BPV_EVENT_GATEWAY_NEW_STORE, error);
	g_autoptr(json_t) rows = NULL;
	const json_t *newest;

	if (since_seq >= 0)
		rows = bpv_sql_rows(
			store, error,
			"SELECT since_seq, packed = ? AS same FROM models WHERE gateway = ?"
			" AND device = ? AND number = ? ORDER BY since_seq DESC LIMIT 1",
			"bssi", model->packed, model->gateway, model->device, model->number);
	if (!rows)
		return false;
	newest = json_array_get(rows, 0);
	*clashes = newest && !bpv_integer_at(newest, "same") &&
		   bpv_integer_at(newest, "since_seq") == since_seq;
	return *clashes || bpv_integer_at(newest, "same") || insert(store, model, since_seq, error);
}

static json_t *read_record(struct bpv_store *store, const char *gateway, const char *device,
			   int64_t number, int64_t seq, GError **error)
{
	GError *cause = NULL;
	g_autoptr(GBytes) packed = bpv_sql_bytes(
		store, &cause,
		"SELECT packed FROM models WHERE gateway = ? AND device = ? AND number = ?"
		" AND since_seq <= ? ORDER BY since_seq DESC LIMIT 1",
		"ssii", gateway, device, number, seq);

	if (cause)
		g_propagate_error(error, cause);
	else if (!packed)
		bpv_store_missing(error, "%s has no model %" G_GINT64_FORMAT, device, number);
	return packed ? bpv_json_unpack(packed, error) : NULL;
}

json_t *bpv_store_model_record_at(struct bpv_store *store, const char *gateway, const char *device,
				  int64_t number, int64_t seq, GError **error)
{
	g_autoptr(json_t) record = read_record(store, gateway, device, number, seq, error);
	const json_t *place = json_object_get(record, "same_as");
	g_autoptr(json_t) first = NULL;

	if (!place)
		return g_steal_pointer(&record);
	first = read_record(store, gateway, bpv_text_at(place, "device") ?: "",
			    bpv_integer_at(place, "number"), seq, error);
	json_object_set(record, "model", json_object_get(first, "model"));
	return first ? g_steal_pointer(&record) : NULL;
}

json_t *bpv_store_model_about(struct bpv_store *store, const char *gateway, const char *device,
			      int64_t number, int64_t seq, GError **error)
{
	return bpv_sql_first(bpv_sql_rows(
		store, error,
		"SELECT number, about AS json FROM models WHERE gateway = ? AND device = ?"
		" AND number = ? AND since_seq <= ? ORDER BY since_seq DESC LIMIT 1",
		"ssii", gateway, device, number, seq));
}

json_t *bpv_store_model_record(struct bpv_store *store, const char *gateway, const char *device,
			       int64_t number, GError **error)
{
	return bpv_store_model_record_at(store, gateway, device, number, INT64_MAX, error);
}

json_t *bpv_store_models(struct bpv_store *store, const char *gateway, const char *device,
			 GError **error)
{
	return bpv_sql_rows(
		store, error,
		"SELECT number, iif(since_seq < max(since_seq) OVER (PARTITION BY number),"
		"  json_set(about, '$.superseded', json('true')), about) AS json"
		" FROM models WHERE gateway = ? AND device = ? ORDER BY since_seq, number",
		"ss", gateway, device);
}

int64_t bpv_store_last_model(struct bpv_store *store, const char *gateway, const char *device,
			     GError **error)
{
	return bpv_sql_count(store, error,
			     "SELECT max(number) FROM models WHERE gateway = ? AND device = ?",
			     "ss", gateway, device);
}

json_t *bpv_store_next_model(struct bpv_store *store, int64_t row, GBytes **packed, GError **error)
{
	g_autoptr(json_t) rows = bpv_sql_rows(
		store, error,
		"SELECT rowid AS row, device, number, json_object('about', json(about)) AS json"
		" FROM models WHERE rowid > ? ORDER BY rowid LIMIT 1",
		"i", row);
	json_t *model = json_array_get(rows, 0);

	if (!model)
		return rows ? json_null() : NULL;
	*packed = bpv_sql_bytes(store, error, "SELECT packed FROM models WHERE rowid = ?", "i",
				bpv_integer_at(model, "row"));
	return *packed ? json_incref(model) : NULL;
}
