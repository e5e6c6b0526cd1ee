// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "commands/commands.h"

#include "core/error.h"
#include "device/capture.h"
#include "gateway/roster.h"
#include "store/pack.h"
#include "store/query.h"
#include "model/places.h"

#define BUSY_RETRY_US 50000

struct task {
	struct bpvd_device *device;
	struct bpvd_step *step;
	const json_t *request;
	struct bpv_call *call; /* NULL for an order */
	char **ids; /* the whole ids of the request's "boots" */
};

/* Gives the step its input. */
typedef bool command_fn(struct task *task, GError **error);

static const char *text(const struct task *task, const char *key)
{
	return bpv_text_at(task->request, key);
}

static bool flag(const struct task *task, const char *key)
{
	return bpv_flag_at(task->request, key);
}

static double seconds(const struct task *task, const char *key)
{
	return bpv_number_at(task->request, key, 0);
}

static bool find_boots(struct task *task, GError **error)
{
	const struct bpvd_device *device = task->device;
	g_autoptr(GStrvBuilder) ids = g_strv_builder_new();
	const json_t *item;
	size_t i;

	json_array_foreach(json_object_get(task->request, "boots"), i, item) {
		const char *start = json_string_value(item) ?: "";
		g_autoptr(json_t) event =
			bpv_store_boot_event(device->daemon->store, NULL, start, error);

		if (!event)
			return false;
		if (g_strcmp0(bpv_text_at(event, "device"), device->name))
			return bpv_fail(error, "boot %s is not one of %s", start, device->name);
		g_strv_builder_add(ids, bpv_text_at(event, "boot"));
	}
	task->ids = g_strv_builder_end(ids);
	return true;
}

/* A new array with the samples of the task's boots, of which there must be one. */
static GPtrArray *load_boots(const struct task *task, GError **error)
{
	g_autoptr(GPtrArray) boots = g_ptr_array_new_with_free_func((GDestroyNotify)bpv_boot_free);
	const struct bpvd *daemon = task->device->daemon;

	if (!*task->ids) {
		g_set_error(error, BPV_ERROR, 0, "which boot?");
		return NULL;
	}
	for (char **id = task->ids; *id; id++) {
		struct bpv_boot *boot = bpv_store_boot(daemon->store, daemon->name, *id, error);

		if (!boot)
			return NULL;
		g_ptr_array_add(boots, boot);
	}
	return g_steal_pointer(&boots);
}

static bool ack(struct task *task, GError **error)
{
	return bpvd_on_ack(task->step, task->ids, text(task, "note"), error);
}

/* For so many "seconds" the operator switches the power, to "enrol" or to reboot. */
static bool attend(struct task *task, GError **error)
{
	int64_t seq = bpv_store_last_seq(task->device->daemon->store, error);
	g_autoptr(json_t) status = bpvd_device_status(task->device);
	struct bpvd_step *step = task->step;
	struct bpv_extraction extraction;

	step->action = flag(task, "enrol") ? "enrol" : "reboot";
	if (seq < 0 || (flag(task, "first") && !bpvd_on_cycling(step, flag(task, "enrol"), error)))
		return false;
	if (flag(task, "enrol"))
		bpvd_on_enrolling(step, seconds(task, "seconds"));
	bpvd_extraction(&step->state, &extraction);
	json_object_update_new(status, json_pack("{sI sf sb}", "seq", (json_int_t)seq, "window_s",
						 extraction.window_s, "collecting",
						 bpvd_is_collecting(&step->state)));
	bpv_call_row(task->call, status);
	return true;
}

static bool accept_boots(struct task *task, GError **error)
{
	g_autoptr(GPtrArray) boots = load_boots(task, error);

	return boots &&
	       bpvd_on_accept(task->step, task->ids, (struct bpv_boot *const *)boots->pdata,
			      text(task, "mode"), flag(task, "force"), error);
}

static bool split(struct task *task, GError **error)
{
	return bpvd_on_split(task->step, task->ids, text(task, "mode"), error);
}

static bool retrain(struct task *task, GError **error)
{
	return bpvd_on_retrain(task->step, task->ids, flag(task, "merge"),
			       flag(task, "dated_modes"), error);
}

static bool rebase(struct task *task, GError **error)
{
	g_autoptr(GPtrArray) boots = load_boots(task, error);

	return boots && bpvd_on_rebase(task->step, *task->ids, *boots->pdata, error);
}

static bool relearn(struct task *task, GError **error)
{
	return bpvd_on_relearn(task->step, error);
}

static bool revert(struct task *task, GError **error)
{
	int64_t given = bpv_integer_at(task->request, "number");
	int64_t number = given ?: bpvd_previous_model(&task->step->state);
	g_autoptr(bpvd_model) model = number ? bpvd_load_model(task->device, number) : NULL;

	if (!model)
		return bpv_fail(
			error,
			"no earlier full model of %s is known; give a number from `bpv models`",
			task->device->name);
	return bpvd_on_revert(task->step, model, given, error);
}

/* Stores the "samples" of one boot from a "file", for an import. */
static bool upload(struct task *task, GError **error)
{
	g_autoptr(GBytes) packed = bpv_json_to_bytes(json_object_get(task->request, "samples"));
	g_autofree char *id = g_strdup_printf("%08x%08x", g_random_int(), g_random_int());
	g_autoptr(bpv_boot) boot = bpv_boot_unpack(packed, text(task, "file") ?: id, error);
	g_autoptr(json_t) row = json_pack("{ss}", "boot", id);
	bool stored;

	if (!boot || !bpvd_on_upload(task->step, id, boot, error))
		return false;
	stored = bpvd_commit_boot(task->device, id, boot);
	bpvd_begin(task->device);
	if (stored)
		bpv_call_row(task->call, row);
	return stored || bpv_fail(error, "the boot could not be stored");
}

/* Takes a "model"; or trains on uploaded "boots" that were cut with "extraction". */
static bool import(struct task *task, GError **error)
{
	const json_t *given = json_object_get(task->request, "model");
	const json_t *lines = json_object_get(task->request, "log");
	struct bpv_extraction extraction;
	g_autoptr(GArray) log = NULL;

	if (given) {
		struct bpv_model *model = bpv_model_from_json(given, error);

		return model &&
		       bpvd_on_import_model(task->step, model, text(task, "file") ?: "-", error);
	}
	if (!bpv_extraction_from_json(json_object_get(task->request, "extraction"), &extraction) ||
	    !extraction.window_s)
		return bpv_fail(error, "an import needs a model, or boots and their extraction");
	log = lines ? bpv_places_from_json(lines, error) : NULL;
	if (lines && !log)
		return false;
	return bpvd_on_import_boots(task->step, task->ids, &extraction, log, text(task, "logged"),
				    error);
}

/* To a "firmware" that is yet to be learned, or to that of the lab's "model". */
static bool plan_update(struct task *task, GError **error)
{
	const json_t *given = json_object_get(task->request, "model");

	if (given) {
		struct bpv_model *model = bpv_model_from_json(given, error);

		return model && bpvd_on_plan_release(task->step, model, text(task, "file") ?: "-",
						     text(task, "old_firmware"),
						     seconds(task, "deadline_s"), error);
	}
	return bpvd_on_plan_update(task->step, text(task, "firmware"), text(task, "old_firmware"),
				   seconds(task, "deadline_s"), error);
}

/* The operator may say which "firmware" is meant. */
static bool check_firmware(const struct task *task, GError **error)
{
	const char *meant = text(task, "firmware");

	return !meant || g_str_equal(meant, task->step->state.update.firmware) ||
	       bpv_fail(error, "no update to firmware %s is planned", meant);
}

static bool confirm(struct task *task, GError **error)
{
	return check_firmware(task, error) &&
	       bpvd_on_confirm(task->step, seconds(task, "grace_s"),
			       bpvd_count_alike(task->device, task->device->state.update.model),
			       error);
}

static bool cancel(struct task *task, GError **error)
{
	return check_firmware(task, error) && bpvd_on_cancel(task->step, error);
}

static const struct {
	const char *name;
	command_fn *run;
} commands[] = {
	{ "ack", ack },		{ "attend", attend },	   { "accept", accept_boots },
	{ "split", split },	{ "retrain", retrain },	   { "rebase", rebase },
	{ "relearn", relearn }, { "revert", revert },	   { "upload", upload },
	{ "import", import },	{ "update", plan_update }, { "confirm", confirm },
	{ "cancel", cancel },
};

bool bpvd_run_command(struct bpvd_device *device, struct bpv_call *call, const char *user,
		      const json_t *request, GError **error)
{
	struct task task = { device, &device->step, request, call, NULL };
	bool ok = false;

	task.step->user = user;
	task.step->action = text(&task, "command");
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
		if (g_str_equal(commands[i].name, text(&task, "command")))
			ok = find_boots(&task, error) && commands[i].run(&task, error);
	g_strfreev(task.ids);
	return ok;
}

static void carry_out(struct bpvd_device *device, struct bpv_call *call, const json_t *request)
{
	g_autoptr(GError) error = NULL;

	bpvd_begin(device);
	bpvd_run_command(device, call, bpv_call_user(call), request, &error);
	bpvd_answer(device, call, error);
}

struct postponed {
	struct bpvd *daemon;
	struct bpv_call *call;
	json_t *request;
};

static void on_command(struct bpv_call *call, const json_t *request, void *daemon);

static void on_retry(evutil_socket_t fd, short what, void *data)
{
	g_autofree struct postponed *postponed = data;

	on_command(postponed->call, postponed->request, postponed->daemon);
	json_decref(postponed->request);
}

static void postpone(struct bpvd *daemon, struct bpv_call *call, const json_t *request)
{
	struct postponed postponed = { daemon, call, json_deep_copy(request) };

	event_base_once(daemon->base, -1, EV_TIMEOUT, on_retry,
			g_memdup2(&postponed, sizeof(postponed)),
			&(struct timeval){ .tv_usec = BUSY_RETRY_US });
}

static void on_command(struct bpv_call *call, const json_t *request, void *daemon)
{
	const char *name = bpv_text_at(request, "device") ?: "";
	struct bpvd_device *device = bpvd_find_device(daemon, name);

	if (!device) {
		g_autoptr(GError) error =
			g_error_new(BPV_ERROR, 0, "there is no device \"%s\"", name);

		bpv_call_finish(call, error);
	} else if (device->training) {
		postpone(daemon, call, request);
	} else {
		carry_out(device, call, request);
	}
}

void bpvd_add_commands(struct bpvd *daemon)
{
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
		bpv_control_add(daemon->control, commands[i].name, on_command, daemon);
}
