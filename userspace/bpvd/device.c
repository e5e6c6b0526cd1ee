// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "device.h"

#include "config/systemd.h"
#include "lesson.h"
#include "source.h"
#include "storage.h"
#include "store/pack.h"
#include "store/query.h"

static char *record_key(const struct bpvd_device *device)
{
	return g_strconcat("device/", device->name, NULL);
}

const struct bpvd_model *bpvd_device_find_model(const struct bpvd_device *device, int64_t number)
{
	for (size_t i = 0; i < device->models->len; i++)
		if (g_array_index(device->models, struct bpvd_model, i).number == number)
			return &g_array_index(device->models, struct bpvd_model, i);
	return NULL;
}

const struct bpv_model *bpvd_device_model(const struct bpvd_device *device)
{
	const struct bpvd_model *loaded = bpvd_device_find_model(device, device->record.model);

	return loaded ? loaded->model : NULL;
}

static void clear_model(void *data)
{
	struct bpvd_model *loaded = data;

	bpv_model_free(loaded->model);
	json_decref(loaded->about);
}

static void load_model(struct bpvd_device *device, int64_t number)
{
	struct bpvd *daemon = device->daemon;
	struct bpvd_model loaded = { .number = number };
	g_autoptr(GError) error = NULL;
	g_autoptr(json_t) stored = NULL;

	if (!number || bpvd_device_find_model(device, number))
		return;
	stored = bpv_store_model_record(daemon->store, daemon->name, device->name, number, &error);
	if (stored)
		loaded.model = bpv_model_from_json(json_object_get(stored, "model"), &error);
	loaded.about = json_incref(json_object_get(stored, "about"));
	g_array_append_val(device->models, loaded);
	if (!loaded.model)
		bpvd_emit(device, BPV_EVENT_MODEL_DAMAGED,
			  "model %" G_GINT64_FORMAT " is unusable: %s", number, error->message);
}

/* Stages an event for each model that is damaged. */
static void load_models(struct bpvd_device *device)
{
	const json_t *retired;
	size_t i;

	g_array_set_size(device->models, 0);
	load_model(device, device->record.model);
	load_model(device, bpv_integer_at(device->record.update, "candidate"));
	json_array_foreach(device->record.retired, i, retired)
		load_model(device, bpv_integer_at(retired, "model"));
	/* While it learns anew, the model that was set aside tells which boots are no rollback. */
	if (json_array_size(device->record.retired) && bpvd_is_learning(device))
		load_model(device, device->record.last_full);
}

/* A device that has models but no record must not start afresh: it would learn whatever boots. */
static bool load_record(struct bpvd_device *device, GError **error)
{
	struct bpvd *daemon = device->daemon;
	g_autofree char *key = record_key(device);
	g_autoptr(GError) cause = NULL;
	g_autoptr(json_t) stored = bpv_store_value(daemon->store, key, &cause);
	int64_t last_model = bpv_store_last_model(daemon->store, daemon->name, device->name, error);

	if (last_model < 0)
		return false;
	if (g_error_matches(cause, BPV_STORE_ERROR, BPV_STORE_FAILED)) {
		g_propagate_error(error, g_steal_pointer(&cause));
		return false;
	}
	bpvd_record_from_json(&device->record, stored);
	if (cause || (json_is_null(stored) && last_model)) {
		device->record.damaged = true;
		bpvd_emit(
			device, BPV_EVENT_MODEL_DAMAGED,
			"the store has lost this device's state (%s); use `bpv revert` with a number, or `bpv relearn`",
			cause ? cause->message : "it is missing");
	} else if (json_is_null(stored)) {
		device->record.reminded_us = g_get_real_time();
		bpvd_emit(device, BPV_EVENT_DEVICE_ADDED,
			  "a new device, unprotected until it has learned from %u boots",
			  device->settings->boots);
	}
	device->committed = bpvd_record_to_json(&device->record);
	return true;
}

struct bpvd_device *bpvd_device_new(struct bpvd *daemon, const char *name,
				    const struct bpvd_device_settings *settings, GError **error)
{
	struct bpvd_device *device = g_new(struct bpvd_device, 1);

	*device = (struct bpvd_device){
		.daemon = daemon,
		.name = g_strdup(name),
		.settings = settings,
		.models = g_array_new(FALSE, FALSE, sizeof(struct bpvd_model)),
		.staged_events = json_array(),
		.backlog = true,
	};
	g_array_set_clear_func(device->models, clear_model);
	if (!load_record(device, error)) {
		bpvd_device_free(device);
		return NULL;
	}
	load_models(device);
	bpvd_commit(device, NULL);
	return device;
}

void bpvd_device_free(struct bpvd_device *device)
{
	bpvd_lesson_abandon(device->lesson);
	bpvd_record_clear(&device->record);
	json_decref(device->committed);
	json_decref(device->staged_events);
	json_decref(device->staged_model);
	g_array_unref(device->models);
	g_free(device->silence);
	g_free(device->name);
	g_free(device);
}

json_t *bpvd_stage(struct bpvd_device *device, json_t *event)
{
	json_array_append_new(device->staged_events, event);
	return event;
}

static void drop_staged(struct bpvd_device *device)
{
	bpvd_replace(&device->staged_events, json_array());
	bpvd_replace(&device->staged_model, NULL);
}

void bpvd_undo(struct bpvd_device *device)
{
	drop_staged(device);
	bpvd_record_from_json(&device->record, device->committed);
}

static bool write_model(struct bpvd_device *device, GError **error)
{
	const json_t *about = json_object_get(device->staged_model, "about"), *example;
	struct bpvd *daemon = device->daemon;
	size_t i;

	json_array_foreach(json_object_get(about, "boots"), i, example)
		if (!bpv_store_keep_boot(daemon->store, daemon->name, bpv_text_at(example, "boot"),
					 true, error))
			return false;
	return bpv_store_put_model(daemon->store, daemon->name, device->name, device->staged_model,
				   error);
}

bool bpvd_save_record(const struct bpvd_device *device, GError **error)
{
	g_autoptr(json_t) record = bpvd_record_to_json(&device->record);
	g_autofree char *key = record_key(device);

	return bpv_store_put_value(device->daemon->store, key, record, error);
}

static bool write_staged(struct bpvd_device *device, const char *id, GBytes *packed, GError **error)
{
	g_autoptr(json_t) status = bpvd_device_status(device);
	struct bpvd *daemon = device->daemon;
	struct bpv_store *store = daemon->store;
	json_t *event;
	size_t i;

	if (packed && !bpv_store_put_boot(store, daemon->name, device->name, id, packed, error))
		return false;
	if (device->staged_model && !write_model(device, error))
		return false;
	if (!bpv_store_put_status(store, daemon->name, device->name, status, error))
		return false;
	json_array_foreach(device->staged_events, i, event) {
		json_object_set(event, "status", status);
		if (!bpv_store_add_event(store, event, error))
			return false;
	}
	return bpvd_save_record(device, error);
}

static bool differs(const json_t *a, const json_t *b, const char *key)
{
	const json_t *first = json_object_get(a, key), *second = json_object_get(b, key);

	return (first || second) && !json_equal(first, second);
}

/* Brings the models and the source in line with the record, which is now on disk. */
static void follow(struct bpvd_device *device)
{
	json_t *record = bpvd_record_to_json(&device->record);
	g_autoptr(json_t) old = g_steal_pointer(&device->committed);
	struct bpvd_source *source = device->daemon->source;
	bool models = differs(old, record, "model") || differs(old, record, "update") ||
		      differs(old, record, "retired");

	device->committed = record;
	drop_staged(device);
	if (models)
		load_models(device);
	if (device->watch && (models || differs(old, record, "levels")))
		source->ops->update(source, device);
}

static bool commit(struct bpvd_device *device, const char *id, GBytes *packed, GError **error)
{
	struct bpvd *daemon = device->daemon;
	struct bpv_store *store = daemon->store;
	GError *cause = NULL;

	/* A second round tells of models that proved damaged as they were loaded. */
	do {
		if (!bpv_store_begin(store, &cause) ||
		    !bpv_store_end(store, write_staged(device, id, packed, &cause), &cause)) {
			bpvd_storage_failed(daemon, cause, device->staged_events);
			bpvd_undo(device);
			g_propagate_error(error, cause);
			return false;
		}
		bpv_outputs_wake(daemon->outputs);
		follow(device);
	} while (json_array_size(device->staged_events));
	return true;
}

bool bpvd_commit(struct bpvd_device *device, GError **error)
{
	return commit(device, NULL, NULL, error);
}

bool bpvd_commit_boot(struct bpvd_device *device, const char *id, const struct bpv_boot *boot)
{
	g_autoptr(GBytes) packed = bpv_boot_pack(boot);

	/* A long queue keeps the loop from its tick. */
	bpv_systemd_notify("WATCHDOG=1");
	device->daemon->worked = true;
	return commit(device, id, packed, NULL);
}
