// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "commands.h"

#include "boots.h"
#include "capture.h"
#include "core/error.h"
#include "doubt.h"
#include "learn.h"
#include "replace.h"
#include "retrain.h"
#include "store/query.h"
#include "update.h"

#define BUSY_RETRY_US 50000
#define MAX_ATTENDANCE_S 7200

json_t *bpvd_audit(struct bpvd_device *device, const char *user, const char *action,
		   const char *text)
{
	json_t *event = bpvd_emit(device, BPV_EVENT_OPERATOR_CHANGE, "%s %s", user, text);

	json_object_update_new(event, json_pack("{ss ss}", "user", user, "action", action));
	return event;
}

json_t *bpvd_order_audit(const struct bpvd_order *order, const char *format, ...)
{
	g_autofree char *text = NULL;
	va_list arguments;

	va_start(arguments, format);
	text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	return bpvd_audit(order->device, bpv_call_user(order->call),
			  bpv_text_at(order->request, "command"), text);
}

json_t *bpvd_order_about(const struct bpvd_order *order, const char *format, ...)
{
	va_list arguments;
	json_t *text;

	va_start(arguments, format);
	text = json_vsprintf(format, arguments);
	va_end(arguments);
	return json_pack("{ss ss so}", "by", bpv_call_user(order->call), "reason",
			 bpv_text_at(order->request, "command"), "change", text);
}

void bpvd_audit_model(struct bpvd_device *device, const json_t *about)
{
	bpvd_audit(device, bpv_text_at(about, "by"), bpv_text_at(about, "reason"),
		   bpv_text_at(about, "change"));
}

bool bpvd_order_train(struct bpvd_order *order, struct bpvd_lesson *plan)
{
	plan->call = order->call;
	plan->request = json_deep_copy(order->request);
	order->deferred = true;
	bpvd_lesson_start(order->device, plan);
	return true;
}

json_t *bpvd_order_boot(const struct bpvd_order *order, const char *id, GError **error)
{
	const struct bpvd_device *device = order->device;
	g_autoptr(json_t) event =
		bpv_store_boot_event(device->daemon->store, NULL, id ?: "", error);

	if (event && g_strcmp0(bpv_text_at(event, "device"), device->name)) {
		g_set_error(error, BPV_ERROR, 0, "boot %s is not one of %s", id, device->name);
		return NULL;
	}
	return g_steal_pointer(&event);
}

void bpvd_answer(struct bpvd_device *device, struct bpv_call *call, const GError *error)
{
	g_autoptr(json_t) events = json_incref(device->staged_events);
	g_autoptr(GError) cause = NULL;
	const json_t *event;
	size_t i;

	if (error)
		bpvd_undo(device);
	else if (json_array_size(events) && bpvd_commit(device, &cause))
		json_array_foreach(events, i, event)
			bpv_call_row(call, event);
	bpv_call_finish(call, error ?: cause);
}

/* For so many "seconds" the operator switches the power, to "enrol" or to "reboot". */
static bool attend(struct bpvd_order *order, GError **error)
{
	double seconds = CLAMP(bpv_number_at(order->request, "seconds", 0), 0, MAX_ATTENDANCE_S);
	bool enrol = bpv_flag_at(order->request, "enrol");
	struct bpvd_device *device = order->device;
	int64_t seq = bpv_store_last_seq(device->daemon->store, error);
	g_autoptr(json_t) status = bpvd_device_status(device);
	struct bpv_extraction extraction;

	if (seq < 0)
		return false;
	if (bpv_flag_at(order->request, "first")) {
		if (device->silence)
			return bpv_fail(error, "%s: sensor silent: %s", device->name,
					device->silence);
		if (enrol && !bpvd_is_collecting(device))
			return bpv_fail(
				error,
				"%s needs no more boots; `bpv relearn` or `bpv update` starts anew",
				device->name);
		if (!enrol && !bpvd_device_model(device))
			return bpv_fail(error, "%s has no model to verify it with", device->name);
		/* Switching it off will show the true off level. */
		if (bpvd_is_in_doubt(device))
			bpvd_forget(device, true);
		bpvd_audit(device, bpv_call_user(order->call), enrol ? "enrol" : "reboot",
			   enrol ? "began to enrol the device" : "rebooted the device");
	}
	if (enrol)
		device->attended_until_us = g_get_monotonic_time() + seconds * G_USEC_PER_SEC;
	bpvd_capture_extraction(device, &extraction);
	json_object_update_new(status, json_pack("{sI sf sb}", "seq", (json_int_t)seq, "window_s",
						 extraction.window_s, "collecting",
						 bpvd_is_collecting(device)));
	bpv_call_row(order->call, status);
	return true;
}

static const struct {
	const char *name;
	bpvd_command *run;
} commands[] = {
	{ "attend", attend },
	{ "accept", bpvd_accept },
	{ "split", bpvd_split },
	{ "retrain", bpvd_retrain },
	{ "rebase", bpvd_rebase },
	{ "relearn", bpvd_relearn },
	{ "revert", bpvd_revert },
	{ "upload", bpvd_upload },
	{ "import", bpvd_import },
	{ "update", bpvd_update_plan },
	{ "confirm", bpvd_update_confirm },
	{ "cancel", bpvd_update_cancel },
};

struct postponed {
	struct bpvd *daemon;
	struct bpv_call *call;
	json_t *request;
};

static void on_command(struct bpv_call *call, const json_t *request, void *data);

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

static void on_command(struct bpv_call *call, const json_t *request, void *data)
{
	const char *name = bpv_text_at(request, "device") ?: "";
	struct bpvd_order order = { bpvd_find_device(data, name), request, call, false };
	g_autoptr(GError) error = NULL;

	if (!order.device) {
		error = g_error_new(BPV_ERROR, 0, "there is no device \"%s\"", name);
		bpv_call_finish(call, error);
		return;
	}
	if (order.device->lesson) {
		postpone(data, call, request);
		return;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
		if (g_str_equal(commands[i].name, bpv_text_at(request, "command")))
			commands[i].run(&order, &error);
	if (!order.deferred) {
		bpvd_answer(order.device, call, error);
		bpvd_catch_up(order.device);
	}
}

static void on_reload(struct bpv_call *call, const json_t *request, void *daemon)
{
	g_autoptr(GError) error = NULL;

	bpvd_reload(daemon, bpv_call_user(call), &error);
	bpv_call_finish(call, error);
}

void bpvd_add_commands(struct bpvd *daemon)
{
	bpv_control_add_queries(daemon->control, daemon->store);
	bpv_control_add(daemon->control, "reload", on_reload, daemon);
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
		bpv_control_add(daemon->control, commands[i].name, on_command, daemon);
}
