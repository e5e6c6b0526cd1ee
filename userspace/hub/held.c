// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "held.h"

#include "core/error.h"
#include "event/event.h"
#include "fleet/intake.h"
#include "store/held.h"
#include "store/query.h"

static json_t *status_of(struct bpv_store *store, const char *gateway, const char *device,
			 GError **error)
{
	return bpv_store_statuses(
		store, &(struct bpv_filter){ .gateway = gateway, .device = device }, error);
}

/* @alarm is the device's newest, of so many. */
static bool show_alarm(struct bpv_store *store, const char *gateway, json_t *alarm, int64_t count,
		       GError **error)
{
	const char *device = bpv_text_at(alarm, "device");
	const char *state = bpv_device_state_name(
		bpv_device_state_of(&(struct bpv_device_facts){ .anomalous = true }));
	g_autoptr(json_t) found = status_of(store, gateway, device, error);
	json_t *reported = json_array_get(found, 0);
	g_autoptr(json_t) shown = json_copy(reported), cause = json_copy(alarm);

	/* No new status has come, or it tells of the alarms itself. */
	if (!reported || json_object_get(reported, BPV_STATUS_WITHOUT_HELD) ||
	    json_object_get(reported, BPV_REPORTED_STATUS) ||
	    bpv_integer_at(reported, "alarms") >= count)
		return found;
	if (g_strcmp0(bpv_text_at(reported, "state"), state))
		json_object_set_new(shown, "summary",
				    json_sprintf("%s, alarm held by the hub", state));
	json_object_del(cause, "device");
	json_object_update_new(shown, json_pack("{ss sI sO sO}", "state", state, "alarms",
						(json_int_t)count, "cause", cause,
						BPV_STATUS_WITHOUT_HELD, reported));
	return bpv_store_put_status(store, gateway, device, shown, error);
}

bool held_restate(struct bpv_store *store, const char *gateway, GError **error)
{
	g_autoptr(json_t) newest = bpv_store_newest_held_alarms(store, gateway, error);
	json_t *alarm;
	size_t i;

	json_array_foreach(newest, i, alarm) {
		int64_t count = bpv_integer_at(alarm, "count");

		json_object_del(alarm, "count");
		if (!show_alarm(store, gateway, alarm, count, error))
			return false;
	}
	return newest;
}

/* Takes over @new_event. */
static bool record(struct bpv_store *store, json_t *new_event, json_t *fields, GError **error)
{
	g_autoptr(json_t) event = new_event;

	json_object_update(event, fields);
	return bpv_store_add_event(store, event, error) &&
	       bpv_store_note_alarm(store, event, error);
}

static bool close_alarms(struct bpv_store *store, const json_t *request, const char *user,
			 GError **error)
{
	const char *gateway = bpv_text_at(request, "gateway"), *note = bpv_text_at(request, "note");
	const char *device = bpv_text_at(request, "device") ?: "";
	g_autoptr(json_t) boots = bpv_store_held_boots(store, gateway, device, error);
	g_autoptr(json_t) fields =
		json_pack("{ss ss ss?}", "user", user, "action", "ack", "note", note);
	json_t *boot;
	size_t i;

	if (!json_array_size(boots) || json_array_size(json_object_get(request, "boots")))
		return boots &&
		       bpv_fail(error,
				"give --key, or --gateway alone for the alarms that the hub holds");
	json_array_foreach(boots, i, boot) {
		json_object_update(boot, fields);
		if (!record(store,
			    bpv_event_new(BPV_EVENT_ALARM_CLOSED, gateway, device,
					  "%s closed the alarm for boot %s", user,
					  bpv_text_at(boot, "boot")),
			    boot, error))
			return false;
	}
	return record(store,
		      bpv_event_new(BPV_EVENT_OPERATOR_CHANGE, gateway, device,
				    "%s acknowledged the alarms that the hub held%s%s", user,
				    note ? ": " : "", note ?: ""),
		      fields, error);
}

static bool show_reported(struct bpv_store *store, const json_t *request, GError **error)
{
	const char *gateway = bpv_text_at(request, "gateway"),
		   *device = bpv_text_at(request, "device");
	g_autoptr(json_t) found = status_of(store, gateway, device, error);
	const json_t *reported = json_object_get(json_array_get(found, 0), BPV_STATUS_WITHOUT_HELD);

	if (!reported)
		return found;
	return bpv_store_put_status(store, gateway, device, reported, error) &&
	       roster_restate(store, gateway, error);
}

static void on_ack(struct bpv_call *call, const json_t *request, void *data)
{
	const struct receiver_setup *setup = data;
	struct bpv_store *store = setup->host->store;
	g_autoptr(GError) error = NULL;

	if (bpv_store_begin(store, &error))
		bpv_store_end(store,
			      close_alarms(store, request, bpv_call_user(call), &error) &&
				      show_reported(store, request, &error),
			      &error);
	bpv_outputs_wake(setup->outputs);
	bpv_call_finish(call, error);
}

void held_add_command(struct receiver_setup *setup)
{
	bpv_control_add(setup->host->control, "ack", on_ack, setup);
}
