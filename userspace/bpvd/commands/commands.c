// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "commands/commands.h"

#include "core/error.h"
#include "device/capture.h"
#include "gateway/roster.h"
#include "store/pack.h"
#include "store/query.h"
#include "model/places.h"

#define BUSY_RETRY_US 50000

struct order {
	struct bpvd_device *device;
	struct bpvd_step *step;
	const json_t *request;
	struct bpv_call *call;
	char **ids; /* the whole ids of the request's "boots" */
};

/* Gives the step its input. */
typedef bool command_fn(struct order *order, GError **error);

static const char *text(const struct order *order, const char *key)
{
	return bpv_text_at(order->request, key);
}

static bool flag(const struct order *order, const char *key)
{
	return bpv_flag_at(order->request, key);
}

static double seconds(const struct order *order, const char *key)
{
	return bpv_number_at(order->request, key, 0);
}

static bool find_boots(struct order *order, GError **error)
{
	const struct bpvd_device *device = order->device;
	g_autoptr(GStrvBuilder) ids = g_strv_builder_new();
	const json_t *item;
	size_t i;

	json_array_foreach(json_object_get(order->request, "boots"), i, item) {
		const char *start = json_string_value(item) ?: "";
		g_autoptr(json_t) event =
			bpv_store_boot_event(device->daemon->store, NULL, start, error);

		if (!event)
			return false;
		if (g_strcmp0(bpv_text_at(event, "device"), device->name))
			return bpv_fail(error, "boot %s is not one of %s", start, device->name);
		g_strv_builder_add(ids, bpv_text_at(event, "boot"));
	}
	order->ids = g_strv_builder_end(ids);
	return true;
}

/* A new array with the samples of the order's boots, of which there must be one. */
static GPtrArray *load_boots(const struct order *order, GError **error)
{
	g_autoptr(GPtrArray) boots = g_ptr_array_new_with_free_func((GDestroyNotify)bpv_boot_free);
	const struct bpvd *daemon = order->device->daemon;

	if (!*order->ids) {
		g_set_error(error, BPV_ERROR, 0, "which boot?");
		return NULL;
	}
	for (char **id = order->ids; *id; id++) {
		struct bpv_boot *boot = bpv_store_boot(daemon->store, daemon->name, *id, error);

		if (!boot)
			return NULL;
		g_ptr_array_add(boots, boot);
	}
	return g_steal_pointer(&boots);
}

static bool ack(struct order *order, GError **error)
{
	return bpvd_on_ack(order->step, text(order, "note"), error);
}

/* For so many "seconds" the operator switches the power, to "enrol" or to reboot. */
static bool attend(struct order *order, GError **error)
{
	int64_t seq = bpv_store_last_seq(order->device->daemon->store, error);
	g_autoptr(json_t) status = bpvd_device_status(order->device);
	struct bpvd_step *step = order->step;
	struct bpv_extraction extraction;

	step->action = flag(order, "enrol") ? "enrol" : "reboot";
	if (seq < 0 ||
	    (flag(order, "first") && !bpvd_on_cycling(step, flag(order, "enrol"), error)))
		return false;
	if (flag(order, "enrol"))
		bpvd_on_enrolling(step, seconds(order, "seconds"));
	bpvd_extraction(&step->state, &extraction);
	json_object_update_new(status, json_pack("{sI sf sb}", "seq", (json_int_t)seq, "window_s",
						 extraction.window_s, "collecting",
						 bpvd_is_collecting(&step->state)));
	bpv_call_row(order->call, status);
	return true;
}

static bool accept_boots(struct order *order, GError **error)
{
	g_autoptr(GPtrArray) boots = load_boots(order, error);

	return boots &&
	       bpvd_on_accept(order->step, order->ids, (struct bpv_boot *const *)boots->pdata,
			      text(order, "mode"), flag(order, "force"), error);
}

static bool split(struct order *order, GError **error)
{
	return bpvd_on_split(order->step, order->ids, text(order, "mode"), error);
}

static bool retrain(struct order *order, GError **error)
{
	return bpvd_on_retrain(order->step, order->ids, flag(order, "merge"),
			       flag(order, "dated_modes"), error);
}

static bool rebase(struct order *order, GError **error)
{
	g_autoptr(GPtrArray) boots = load_boots(order, error);

	return boots && bpvd_on_rebase(order->step, *order->ids, *boots->pdata, error);
}

static bool relearn(struct order *order, GError **error)
{
	return bpvd_on_relearn(order->step, error);
}

static bool revert(struct order *order, GError **error)
{
	int64_t given = bpv_integer_at(order->request, "number");
	int64_t number = given ?: bpvd_previous_model(&order->step->state);
	g_autoptr(bpvd_model) model = number ? bpvd_load_model(order->device, number) : NULL;

	if (!model)
		return bpv_fail(
			error,
			"no earlier full model of %s is known; give a number from `bpv models`",
			order->device->name);
	return bpvd_on_revert(order->step, model, given, error);
}

/* Stores the "samples" of one boot from a "file", for an import. */
static bool upload(struct order *order, GError **error)
{
	g_autoptr(GBytes) packed = bpv_json_to_bytes(json_object_get(order->request, "samples"));
	g_autofree char *id = g_strdup_printf("%08x%08x", g_random_int(), g_random_int());
	g_autoptr(bpv_boot) boot = bpv_boot_unpack(packed, text(order, "file") ?: id, error);
	g_autoptr(json_t) row = json_pack("{ss}", "boot", id);
	bool stored;

	if (!boot || !bpvd_on_upload(order->step, id, boot, error))
		return false;
	stored = bpvd_commit_boot(order->device, id, boot);
	bpvd_begin(order->device);
	if (stored)
		bpv_call_row(order->call, row);
	return stored || bpv_fail(error, "the boot could not be stored");
}

/* Takes a "model"; or trains on uploaded "boots" that were cut with "extraction". */
static bool import(struct order *order, GError **error)
{
	const json_t *given = json_object_get(order->request, "model");
	const json_t *lines = json_object_get(order->request, "log");
	struct bpv_extraction extraction;
	g_autoptr(GArray) log = NULL;

	if (given) {
		struct bpv_model *model = bpv_model_from_json(given, error);

		return model &&
		       bpvd_on_import_model(order->step, model, text(order, "file") ?: "-", error);
	}
	if (!bpv_extraction_from_json(json_object_get(order->request, "extraction"), &extraction) ||
	    !extraction.window_s)
		return bpv_fail(error, "an import needs a model, or boots and their extraction");
	log = lines ? bpv_places_from_json(lines, error) : NULL;
	if (lines && !log)
		return false;
	return bpvd_on_import_boots(order->step, order->ids, &extraction, log,
				    text(order, "logged"), error);
}

/* To a "firmware" that is yet to be learned, or to that of the lab's "model". */
static bool plan_update(struct order *order, GError **error)
{
	const json_t *given = json_object_get(order->request, "model");

	if (given) {
		struct bpv_model *model = bpv_model_from_json(given, error);

		return model && bpvd_on_plan_release(order->step, model, text(order, "file") ?: "-",
						     text(order, "old_firmware"),
						     seconds(order, "deadline_s"), error);
	}
	return bpvd_on_plan_update(order->step, text(order, "firmware"),
				   text(order, "old_firmware"), seconds(order, "deadline_s"),
				   error);
}

static bool confirm(struct order *order, GError **error)
{
	return bpvd_on_confirm(order->step, seconds(order, "grace_s"),
			       bpvd_count_alike(order->device, order->device->state.update.model),
			       error);
}

static bool cancel(struct order *order, GError **error)
{
	return bpvd_on_cancel(order->step, error);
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

static void carry_out(struct bpvd_device *device, struct bpv_call *call, const json_t *request)
{
	struct order order = { device, bpvd_begin(device), request, call, NULL };
	g_autoptr(GError) error = NULL;

	order.step->user = bpv_call_user(call);
	order.step->action = text(&order, "command");
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
		if (g_str_equal(commands[i].name, text(&order, "command")) &&
		    find_boots(&order, &error))
			commands[i].run(&order, &error);
	bpvd_answer(device, call, error);
	g_strfreev(order.ids);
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
