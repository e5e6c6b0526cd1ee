// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A device's status, from its record. */
#include "device.h"
#include "event/status.h"
#include "learn.h"

/* A model that was just staged is not loaded yet. */
static bool is_damaged(const struct bpvd_device *device)
{
	const struct bpvd_model *loaded = bpvd_device_find_model(device, device->record.model);

	return device->record.damaged || (loaded && !loaded->model);
}

static enum bpv_device_state state_of(const struct bpvd_device *device)
{
	const struct bpvd_record *record = &device->record;

	return bpv_device_state_of(&(struct bpv_device_facts){
		.anomalous = record->trust == BPVD_ANOMALOUS,
		.silent = device->silence,
		.learning = !is_damaged(device) && bpvd_is_learning(device),
		.watched = !is_damaged(device) && !bpv_store_is_behind(device->daemon->store),
		.off = record->off_since_us,
		.nominal = record->trust == BPVD_VERIFIED,
	});
}

static json_t *summary_of(const struct bpvd_device *device, enum bpv_device_state state)
{
	const struct bpvd_record *record = &device->record;
	g_autoptr(GString) text = g_string_new(bpv_device_state_name(state));

	if (state == BPV_DEVICE_UNVERIFIED && bpv_store_is_behind(device->daemon->store))
		return json_string(BPV_BEHIND_SUMMARY);
	if (state == BPV_DEVICE_SILENT)
		g_string_printf(text, "sensor silent: %s", device->silence);
	else if (device->silence)
		g_string_append(text, ", sensor silent");
	if (state == BPV_DEVICE_LEARNING)
		g_string_append_printf(text, " %zu of %u", bpvd_learned(device),
				       device->settings->boots);
	if (record->off_since_us && state != BPV_DEVICE_OFF && !device->silence)
		g_string_append(text, ", off");
	if (record->too_slow)
		g_string_append(text, ", sampled too slowly for warm reboots");
	if (is_damaged(device))
		g_string_append(text, ", model damaged");
	if (bpv_integer_at(record->update, "candidate"))
		g_string_append(text, ", update to be confirmed");
	else if (record->update)
		g_string_append_printf(text, ", updating %zu of %u", bpvd_learned(device),
				       device->settings->boots);
	return bpv_json_text(text->str);
}

json_t *bpvd_device_status(const struct bpvd_device *device)
{
	const struct bpvd_record *record = &device->record;
	enum bpv_device_state state = state_of(device);
	bool collecting = bpvd_is_learning(device) || record->update;
	json_t *status = json_pack(
		"{ss so sI si so sb ss? sb sb sn sn sn}", "state", bpv_device_state_name(state),
		"summary", summary_of(device, state), "learned",
		(json_int_t)(collecting ? bpvd_learned(device) : device->settings->boots), "needed",
		device->settings->boots, "model",
		record->model ? json_integer(record->model) : json_null(), "provisional",
		record->provisional, "firmware", json_string_value(record->firmware), "updating",
		!!record->update, "too_slow", record->too_slow, "last_boot", "last_boot_time",
		"last_verdict");

	json_object_update(status, record->last);
	if (device->settings->labels)
		json_object_set(status, "labels", (json_t *)device->settings->labels);
	return status;
}
