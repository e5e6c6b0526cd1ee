// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "web/notices.h"

#include "web/event.h"

#define SEARCH_DEPTH 2000 /* events; older notices are in `bpv history --events` */

/* A later event of the same gateway, device and output ends the first. */
static const enum bpv_event_code endings[][2] = {
	{ BPV_EVENT_SENSOR_SILENT, BPV_EVENT_SENSOR_RESTORED },
	{ BPV_EVENT_DEVICE_REMOVED, BPV_EVENT_DEVICE_ADDED },
	{ BPV_EVENT_DEVICE_UNPROTECTED, BPV_EVENT_MODEL_TRAINED },
	{ BPV_EVENT_MODEL_FAILED, BPV_EVENT_MODEL_TRAINED },
	{ BPV_EVENT_MODEL_DAMAGED, BPV_EVENT_MODEL_TRAINED },
	{ BPV_EVENT_CONFIG_REJECTED, BPV_EVENT_CONFIG_RELOADED },
	{ BPV_EVENT_GATEWAY_STOPPED, BPV_EVENT_GATEWAY_STARTED },
	{ BPV_EVENT_GATEWAY_SILENT, BPV_EVENT_GATEWAY_RETURNED },
	{ BPV_EVENT_GATEWAY_SILENT, BPV_EVENT_OPERATOR_CHANGE }, /* it was forgotten */
	{ BPV_EVENT_OUTPUT_FAILED, BPV_EVENT_OUTPUT_RESTORED },
};

static bool same(const json_t *a, const json_t *b, const char *key)
{
	return g_str_equal(bpv_field(a, key), bpv_field(b, key));
}

static bool ends(const json_t *later, const json_t *notice)
{
	if (!same(later, notice, "gateway") || !same(later, notice, "device") ||
	    !same(later, notice, "output"))
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
		if (bpv_event_is(notice, endings[i][0]) && bpv_event_is(later, endings[i][1]))
			return true;
	return bpv_event_is(later, BPV_EVENT_DEVICE_REMOVED);
}

static bool has_working_device(const json_t *statuses)
{
	const json_t *status = json_array_get(statuses, json_array_size(statuses) - 1);
	enum bpv_device_state state;

	return bpv_device_state_parse(bpv_text_at(status, "state"), &state) &&
	       state > BPV_DEVICE_SILENT;
}

static bool output_fails(const json_t *outputs, const json_t *notice)
{
	const json_t *output;
	size_t i;

	json_array_foreach(outputs, i, output)
		if (same(output, notice, "output") && bpv_text_at(output, "problem"))
			return true;
	return false;
}

/* No event need end these, but the present state shows whether they hold. */
static bool is_outdated(const struct bpv_view *view, const json_t *notice)
{
	const struct bpv_filter subject = { .gateway = bpv_field(notice, "gateway"),
					    .device = bpv_text_at(notice, "device") };
	g_autoptr(json_t) statuses = bpv_store_statuses(view->store, &subject, NULL);
	const json_t *status = json_array_get(statuses, 0);
	bool own = g_str_equal(subject.gateway, view->name);

	if (bpv_event_is(notice, BPV_EVENT_GATEWAY_BLIND))
		return own && view->fleet ? !bpv_store_is_blind(view->store) :
					    has_working_device(statuses);
	if (bpv_event_is(notice, BPV_EVENT_STORE_FAILED))
		return own && !bpv_store_is_behind(view->store);
	if (bpv_event_is(notice, BPV_EVENT_OUTPUT_FAILED))
		return own && !output_fails(view->outputs, notice);
	if (bpv_event_is(notice, BPV_EVENT_UPDATE_READY))
		return !bpv_flag_at(status, "updating");
	if (bpv_event_is(notice, BPV_EVENT_SENSOR_SLOW))
		return !bpv_flag_at(status, "too_slow");
	if (bpv_event_is(notice, BPV_EVENT_DEVICE_STAYS_OFF) ||
	    bpv_event_is(notice, BPV_EVENT_DEVICE_UNWATCHED) ||
	    bpv_event_is(notice, BPV_EVENT_BOOT_LOST))
		return g_str_equal(bpv_field(status, "state"),
				   bpv_device_state_name(BPV_DEVICE_VERIFIED));
	return false;
}

json_t *bpv_web_notices(const struct bpv_view *view, const char *gateway, size_t limit,
			GError **error)
{
	g_autoptr(json_t) events = bpv_store_notices(view->store, gateway, SEARCH_DEPTH, error);
	json_t *notices = events ? json_array() : NULL, *event;
	size_t i;

	json_array_foreach(events, i, event) {
		bool ended = false;

		if (json_array_size(notices) == limit)
			break;
		if (g_str_equal(bpv_field(event, "severity"), "info"))
			continue;
		for (size_t later = 0; later < i && !ended; later++)
			ended = ends(json_array_get(events, later), event);
		json_object_set_new(event, "ended",
				    json_boolean(ended || is_outdated(view, event)));
		json_object_del(event, "review");
		json_array_append(notices, event);
	}
	return notices;
}
