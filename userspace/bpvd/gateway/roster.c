// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "gateway/roster.h"

#include "gateway/source.h"
#include "gateway/storage.h"
#include "store/query.h"

struct bpvd_device *bpvd_find_device(const struct bpvd *daemon, const char *name)
{
	for (size_t i = 0; i < daemon->devices->len; i++) {
		struct bpvd_device *device = daemon->devices->pdata[i];

		if (g_str_equal(device->name, name))
			return device;
	}
	return NULL;
}

static void leave_source(struct bpvd_device *device)
{
	struct bpvd_source *source = g_steal_pointer(&device->source);

	source->ops->remove(source, device);
	device->watch = NULL;
}

static struct bpvd_source *source_for(const struct bpvd_device *device)
{
	return device->daemon->sources[bpvd_source_kind(device->state.settings)];
}

void bpvd_change_settings(struct bpvd_device *device, const struct bpvd_device_settings *settings)
{
	device->state.settings = settings;
	if (device->source != source_for(device)) {
		leave_source(device);
		bpvd_tell(device, bpvd_on_watching, false);
	}
	bpvd_tell(device, bpvd_on_new_settings);
	device->source = source_for(device);
	device->source->ops->update(device->source, device);
}

void bpvd_add_device(struct bpvd *daemon, const char *name)
{
	const struct bpvd_device_settings *settings = bpvd_settings_device(daemon->settings, name);
	g_autoptr(GError) error = NULL;
	struct bpvd_device *device;

	if (bpvd_find_device(daemon, name))
		return;
	device = bpvd_device_new(daemon, name, settings ?: &daemon->settings->defaults, &error);
	if (!device) {
		bpvd_storage_failed(daemon, error, NULL);
		return;
	}
	g_ptr_array_add(daemon->devices, device);
	daemon->heartbeat_due_us = 0;
	bpvd_catch_up(device);
	device->source = source_for(device);
	device->source->ops->update(device->source, device);
}

static void take_leave(struct bpvd_device *device)
{
	do {
		bpvd_abandon_training(device);
		bpvd_tell(device, bpvd_on_leaving);
		bpvd_catch_up(device);
	} while (device->training);
	bpvd_tell(device, bpvd_on_removed);
}

void bpvd_remove_device(struct bpvd_device *device)
{
	struct bpvd *daemon = device->daemon;

	leave_source(device);
	take_leave(device);
	g_ptr_array_remove(daemon->devices, device);
}

void bpvd_settle_departed(struct bpvd *daemon)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(json_t) owing = bpv_store_unsettled_devices(daemon->store, &error);
	const json_t *row;
	size_t i;

	json_array_foreach(owing, i, row) {
		const char *name = bpv_text_at(row, "device");
		struct bpvd_device *device;

		if (!name || bpvd_find_device(daemon, name) ||
		    bpvd_settings_device(daemon->settings, name))
			continue;
		device = bpvd_device_new(daemon, name, &daemon->settings->defaults, &error);
		if (!device)
			break;
		take_leave(device);
		bpvd_device_free(device);
	}
	if (error)
		bpvd_storage_failed(daemon, error, NULL);
}
