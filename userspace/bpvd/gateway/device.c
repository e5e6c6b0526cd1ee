// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "gateway/device.h"

#include "config/systemd.h"
#include "core/error.h"
#include "core/job.h"
#include "device/capture.h"
#include "gateway/record.h"
#include "gateway/source.h"
#include "gateway/storage.h"
#include "store/pack.h"
#include "store/query.h"
#include "training/training.h"

/* The worker touches all of this but @device. */
struct training_job {
	struct bpvd_device *device;
	struct bpvd_training *training;
	GPtrArray *packed;
};

static void start_training(struct bpvd_device *device, struct bpvd_training *training);

static struct bpvd_time now(void)
{
	return (struct bpvd_time){ g_get_real_time(), g_get_monotonic_time() };
}

static char *record_key(const struct bpvd_device *device)
{
	return g_strconcat("device/", device->name, NULL);
}

static struct bpv_boot *load_boot(const struct bpvd_device *device, const char *id, GError **error)
{
	return bpv_store_boot(device->daemon->store, device->daemon->name, id, error);
}

struct bpvd_model *bpvd_load_model(const struct bpvd_device *device, int64_t number)
{
	const struct bpvd *daemon = device->daemon;
	struct bpvd_model *held[BPVD_MODEL_SLOTS];
	g_autoptr(GError) error = NULL;
	g_autoptr(json_t) stored = NULL;

	bpvd_state_models(&device->state, held);
	for (size_t i = 0; i < BPVD_MODEL_SLOTS; i++)
		if (bpvd_model_number(held[i]) == number)
			return bpvd_model_ref(held[i]);
	stored = bpv_store_model_record(daemon->store, daemon->name, device->name, number, &error);
	if (stored)
		return bpvd_model_from_json(number, json_object_get(stored, "about"),
					    json_object_get(stored, "model"), NULL);
	/* The store has a second copy of where it came from, which a revert needs. */
	stored = bpv_store_models(daemon->store, daemon->name, device->name, NULL);
	return bpvd_model_from_json(number, json_array_get(stored, number - 1), NULL, error);
}

ssize_t bpvd_count_alike(const struct bpvd_device *device, const struct bpvd_model *next)
{
	const struct bpvd_model *model = device->state.model;
	ssize_t count = 0;

	if (!bpvd_model_is_usable(next) || !model || !model->examples || model->adapted)
		return -1;
	for (size_t i = 0; i < model->examples->len; i++) {
		const struct bpvd_example *example = bpvd_example_at(model->examples, i);
		g_autoptr(bpv_boot) boot =
			*example->joined ? load_boot(device, example->boot, NULL) : NULL;

		if (!boot)
			continue;
		bpvd_scale_boot(boot, example->scale);
		count += bpvd_is_nominal(next->trained, boot);
	}
	return count;
}

json_t *bpvd_device_status(const struct bpvd_device *device)
{
	return bpvd_status(&device->state, bpv_store_is_behind(device->daemon->store));
}

/* The same each time, so that an alarm that went out while the store failed is not a new one. */
static json_t *boot_event_id(const json_t *event)
{
	g_autofree char *seed =
		g_strdup_printf("%s\n%s\n%d", bpv_text_at(event, "gateway"),
				bpv_text_at(event, "boot"), bpv_flag_at(event, "final"));
	g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, seed, -1);

	/* A UUID of version 8. */
	return json_sprintf("%.8s-%.4s-8%.3s-8%.3s-%.12s", hash, hash + 8, hash + 12, hash + 15,
			    hash + 18);
}

/* A new array of the step's events as they are sent. */
static json_t *complete_events(const struct bpvd_device *device, json_t *status)
{
	const GArray *given = device->step.events;
	json_t *events = json_array();

	for (size_t i = 0; i < given->len; i++) {
		const struct bpvd_event *part = &g_array_index(given, struct bpvd_event, i);
		json_t *event = bpv_event_new(part->code, device->daemon->name, device->name, "%s",
					      part->message);

		json_object_update(event, part->fields);
		json_object_set(event, "status", status);
		if (json_object_get(event, "final"))
			json_object_set_new(event, "id", boot_event_id(event));
		if (json_object_get(event, "file") && device->position.file_time_us)
			json_object_set_new(event, "file_time",
					    bpv_json_time(device->position.file_time_us));
		json_array_append_new(events, event);
	}
	return events;
}

static bool save(const struct bpvd_device *device, const struct bpvd_state *state, GError **error)
{
	g_autoptr(json_t) record = bpvd_record_to_json(state, &device->position, now());
	g_autofree char *key = record_key(device);

	return bpv_store_put_value(device->daemon->store, key, record, error);
}

bool bpvd_save(const struct bpvd_device *device, GError **error)
{
	return save(device, &device->state, error);
}

/* All that one step writes. */
struct change {
	const char *id;
	GBytes *packed;
	json_t *status, *events, *model;
};

/* An order gives many devices one model, which is then stored and sent to the hub once. */
static json_t *model_record(const struct bpvd *daemon, const struct bpvd_model *model)
{
	json_t *record = model ? bpvd_model_to_json(model) : NULL;

	if (json_equal(json_object_get(record, "model"),
		       json_object_get(daemon->last_model, "model"))) {
		json_object_del(record, "model");
		json_object_set(record, "same_as", json_object_get(daemon->last_model, "place"));
	}
	return record;
}

static void remember_model(const struct bpvd_device *device, const json_t *record)
{
	struct bpvd *daemon = device->daemon;

	if (!json_object_get(record, "model"))
		return;
	json_decref(daemon->last_model);
	daemon->last_model =
		json_pack("{sO s{ss sO}}", "model", json_object_get(record, "model"), "place",
			  "device", device->name, "number", json_object_get(record, "number"));
}

static bool write_change(const struct bpvd_device *device, const struct change *change,
			 GError **error)
{
	const struct bpvd_step *step = &device->step;
	struct bpv_store *store = device->daemon->store;
	const char *gateway = device->daemon->name;

	if ((change->packed && !bpv_store_put_boot(store, gateway, device->name, change->id,
						   change->packed, error)) ||
	    (change->model &&
	     !bpv_store_put_model(store, gateway, device->name, change->model, error)) ||
	    !bpv_store_put_status(store, gateway, device->name, change->status, error))
		return false;
	for (size_t i = 0; i < json_array_size(change->events); i++)
		if (!bpv_store_add_event(store, json_array_get(change->events, i), error))
			return false;
	for (size_t i = 0; i < step->retentions->len; i++) {
		const struct bpvd_retention *retention =
			&g_array_index(step->retentions, struct bpvd_retention, i);

		if (!bpv_store_keep_boot(store, gateway, retention->boot, retention->keep, error))
			return false;
	}
	return save(device, &step->state, error);
}

struct bpvd_step *bpvd_begin(struct bpvd_device *device)
{
	device->position_before_step = device->position;
	bpvd_step_begin(&device->step, &device->state, now());
	return &device->step;
}

static void drop_step(struct bpvd_device *device)
{
	bpvd_step_abort(&device->step, &device->state);
	bpvd_step_clear(&device->step);
	device->position = device->position_before_step;
}

static void finish_step(struct bpvd_device *device)
{
	struct bpvd_step *step = &device->step;
	g_autoptr(bpv_boot) last =
		step->wants_last_boot ? load_boot(device, step->state.last.id, NULL) : NULL;

	if (last)
		bpvd_on_last_boot(step, last);
	bpvd_step_finish(step);
}

static void apply_step(struct bpvd_device *device)
{
	struct bpvd_step *step = &device->step;
	struct bpvd_training *training = g_steal_pointer(&step->training);
	bool same_capture = bpvd_same_capture(&device->state, &step->state);
	struct bpvd *daemon = device->daemon;

	/* Without an event, only a heartbeat takes the new state to a hub. */
	if (!step->events->len &&
	    bpvd_state_of(&device->state, false) != bpvd_state_of(&step->state, false))
		daemon->heartbeat_due_us = 0;
	bpvd_step_apply(step, &device->state);
	bpvd_step_clear(step);
	bpv_outputs_wake(daemon->outputs);
	if (training)
		start_training(device, training);
	if (device->source && !same_capture)
		device->source->ops->update(device->source, device);
}

/* Gives the events to @call, unless it is NULL. */
static bool commit(struct bpvd_device *device, const char *id, GBytes *packed,
		   struct bpv_call *call, GError **error)
{
	struct bpv_store *store = device->daemon->store;
	g_autoptr(json_t) status = NULL;
	g_autoptr(json_t) events = NULL;
	g_autoptr(json_t) model = NULL;
	struct change change;
	GError *cause = NULL;

	finish_step(device);
	if (!packed && !bpvd_step_has_news(&device->step, &device->state)) {
		bpvd_step_clear(&device->step);
		return true;
	}
	status = bpvd_status(&device->step.state, bpv_store_is_behind(store));
	events = complete_events(device, status);
	model = model_record(device->daemon, device->step.new_model);
	change = (struct change){ id, packed, status, events, model };
	if (!bpv_store_begin(store, &cause) ||
	    !bpv_store_end(store, write_change(device, &change, &cause), &cause)) {
		drop_step(device);
		bpvd_storage_failed(device->daemon, cause, events);
		g_propagate_error(error, cause);
		return false;
	}
	for (size_t i = 0; call && i < json_array_size(events); i++)
		bpv_call_row(call, json_array_get(events, i));
	remember_model(device, model);
	apply_step(device);
	return true;
}

bool bpvd_commit(struct bpvd_device *device)
{
	return commit(device, NULL, NULL, NULL, NULL);
}

bool bpvd_commit_boot(struct bpvd_device *device, const char *id, const struct bpv_boot *boot)
{
	g_autoptr(GBytes) packed = bpv_boot_pack(boot);

	/* A long queue keeps the loop from its tick. */
	bpv_systemd_notify("WATCHDOG=1");
	device->daemon->worked = true;
	return commit(device, id, packed, NULL, NULL);
}

void bpvd_answer(struct bpvd_device *device, struct bpv_call *call, const GError *error)
{
	bool trains = !error && device->step.training;
	g_autoptr(GError) cause = NULL;

	if (error)
		drop_step(device);
	else if (commit(device, NULL, NULL, call, &cause) && trains && !device->training)
		cause = g_error_new(BPV_ERROR, 0, "training could not be started");
	if (trains && !cause)
		device->call = call;
	else
		bpv_call_finish(call, error ?: cause);
}

void bpvd_answer_order(struct bpvd_device *device, struct bpvd_order order, const GError *error)
{
	bool trains = !error && device->step.training;

	if (error) {
		drop_step(device);
		bpvd_begin(device);
	}
	if (!trains)
		bpvd_on_order_ended(&device->step, &order, error ? error->message : NULL);
	bpvd_commit(device);
	device->order = trains && device->training ? order : (struct bpvd_order){ 0 };
}

bool bpvd_take_boot(struct bpvd_device *device, const char *id, const struct bpv_boot *boot)
{
	struct bpvd *daemon = device->daemon;
	g_autoptr(GError) error = NULL;
	int64_t known = bpv_store_has_boot(daemon->store, daemon->name, id, &error);

	if (known < 0) {
		bpvd_on_missed_start(&device->step);
		drop_step(device);
		bpvd_storage_failed(daemon, error, NULL);
		return false;
	}
	if (known || !bpvd_on_boot(&device->step, id, boot))
		return bpvd_commit(device);
	return bpvd_commit_boot(device, id, boot);
}

/* A new list of the ids of its boots that have no final event, oldest first; or NULL. */
static char **list_waiting(const struct bpvd_device *device, GError **error)
{
	g_autoptr(json_t) rows = bpv_store_unjudged(device->daemon->store, error);
	g_autoptr(GStrvBuilder) ids = g_strv_builder_new();
	const json_t *row;
	size_t i;

	json_array_foreach(rows, i, row)
		if (!g_strcmp0(bpv_text_at(row, "device"), device->name))
			g_strv_builder_add(ids, bpv_text_at(row, "id") ?: "");
	return rows ? g_strv_builder_end(ids) : NULL;
}

static bool judge_waiting(struct bpvd_device *device, const char *id)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(bpv_boot) boot = load_boot(device, id, &error);

	if (g_error_matches(error, BPV_STORE_ERROR, BPV_STORE_FAILED)) {
		bpvd_storage_failed(device->daemon, error, NULL);
		return false;
	}
	return bpvd_tell(device, bpvd_on_waiting_boot, id, boot, boot ? NULL : error->message);
}

void bpvd_catch_up(struct bpvd_device *device)
{
	struct bpvd_state *state = &device->state;
	g_autoptr(GError) error = NULL;
	g_auto(GStrv) ids = NULL;

	if (!state->waiting || bpvd_is_training(state))
		return;
	ids = list_waiting(device, &error);
	if (!ids) {
		bpvd_storage_failed(device->daemon, error, NULL);
		return;
	}
	state->waiting = g_strv_length(ids);
	for (char **id = ids; *id && !bpvd_is_training(state) && judge_waiting(device, *id); id++)
		continue;
}

static void train(void *data)
{
	struct training_job *job = data;

	if (!job->training->error)
		bpvd_train(job->training, job->packed);
}

static void on_trained(void *data)
{
	const struct training_job *job = data;
	const struct bpvd_training *training = job->training;
	struct bpvd_device *device = job->device;
	ssize_t alike = bpvd_is_updating(&device->state) && !training->error ?
				bpvd_count_alike(device, training->model) :
				-1;

	device->training = NULL;
	device->daemon->worked = true;
	bpvd_on_trained(bpvd_begin(device), training, alike);
	if (device->call)
		bpvd_answer(device, g_steal_pointer(&device->call), training->error);
	else if (device->order.issued_us)
		bpvd_answer_order(device, device->order, training->error);
	else
		bpvd_commit(device);
	bpvd_catch_up(device);
}

static void free_job(void *data)
{
	struct training_job *job = data;

	bpvd_training_free(job->training);
	g_ptr_array_unref(job->packed);
	g_free(job);
}

static void start_training(struct bpvd_device *device, struct bpvd_training *training)
{
	static const struct bpv_job_ops ops = { train, on_trained, free_job };
	struct training_job *job = g_new(struct training_job, 1);
	g_auto(GStrv) ids = bpvd_training_boots(training);
	struct bpvd *daemon = device->daemon;

	*job = (struct training_job){
		device, training, g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref)
	};
	for (char **id = ids; *id && !training->error; id++)
		g_ptr_array_add(job->packed, bpv_store_packed_boot(daemon->store, daemon->name, *id,
								   &training->error));
	device->training = bpv_job_start(daemon->base, &ops, job, NULL);
	/* Without a thread, the next step asks again. */
	device->state.training = device->training;
}

void bpvd_abandon_training(struct bpvd_device *device)
{
	g_autoptr(GError) error = g_error_new(BPV_ERROR, 0, "training was interrupted");

	if (device->call)
		bpv_call_finish(g_steal_pointer(&device->call), error);
	device->order = (struct bpvd_order){ 0 };
	g_clear_pointer(&device->training, bpv_job_abandon);
	device->state.training = false;
}

static struct bpvd_model *load_model(int64_t number, void *device)
{
	return bpvd_load_model(device, number);
}

static bool load(struct bpvd_device *device, GError **error)
{
	struct bpvd *daemon = device->daemon;
	struct bpvd_state *state = &device->state;
	g_autofree char *key = record_key(device);
	g_autoptr(GError) cause = NULL;
	g_autoptr(json_t) stored = bpv_store_value(daemon->store, key, &cause);
	g_auto(GStrv) waiting = list_waiting(device, error);
	int64_t removed = waiting ? bpv_store_is_removed(daemon->store, device->name, error) : -1;
	struct bpvd_step *step;

	if (removed < 0)
		return false;
	state->waiting = g_strv_length(waiting);
	state->model_count = bpv_store_last_model(daemon->store, daemon->name, device->name, error);
	if (state->model_count < 0)
		return false;
	if (g_error_matches(cause, BPV_STORE_ERROR, BPV_STORE_FAILED)) {
		g_propagate_error(error, g_steal_pointer(&cause));
		return false;
	}
	bpvd_record_from_json(stored, state, &device->position, now(), load_model, device);

	step = bpvd_begin(device);
	if (removed)
		bpvd_on_returned(step);
	if (json_is_object(stored))
		bpvd_on_loaded(step);
	else if (cause || state->model_count)
		bpvd_on_state_lost(step, cause ? cause->message : "it is missing");
	else
		bpvd_on_added(step);
	return commit(device, NULL, NULL, NULL, error);
}

struct bpvd_device *bpvd_device_new(struct bpvd *daemon, const char *name,
				    const struct bpvd_device_settings *settings, GError **error)
{
	struct bpvd_device *device = g_new0(struct bpvd_device, 1);

	device->daemon = daemon;
	device->name = g_strdup(name);
	bpvd_state_init(&device->state, device->name, settings);
	if (!load(device, error))
		g_clear_pointer(&device, bpvd_device_free);
	return device;
}

void bpvd_device_free(struct bpvd_device *device)
{
	bpvd_abandon_training(device);
	bpvd_state_clear(&device->state);
	g_free(device->name);
	g_free(device);
}
