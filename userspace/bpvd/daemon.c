// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "daemon.h"

#include "commands/commands.h"
#include "commands/orders.h"
#include "config/systemd.h"
#include "core/error.h"
#include "core/memory.h"
#include "gateway/roster.h"
#include "gateway/storage.h"
#include "outputs.h"
#include "source/sources.h"
#include "store/query.h"

#define DRAIN_S 2

static const struct bpvd_source_ops *const source_ops[BPVD_SOURCE_KINDS] = {
	[BPVD_SOURCE_KERNEL] = &bpvd_kernel_source,
	[BPVD_SOURCE_LIBIIO] = &bpvd_libiio_source,
	[BPVD_SOURCE_REPLAY] = &bpvd_replay_source,
};

/* Calls @operation of each open source that has it. */
#define tell_sources(daemon, operation, ...)                                \
	for (size_t kind = 0; kind < BPVD_SOURCE_KINDS; kind++)             \
		if ((daemon)->sources[kind] && source_ops[kind]->operation) \
	source_ops[kind]->operation((daemon)->sources[kind], ##__VA_ARGS__)

static bool read_configuration(const char *path, struct bpvd_settings **settings,
			       struct bpv_outputs **outputs, GError **error)
{
	*settings = bpvd_settings_read(path, error);
	*outputs = *settings ? bpv_outputs_new((*settings)->config, BPV_ROLE_GATEWAY,
					       bpvd_output_kinds, error) :
			       NULL;
	return *outputs && bpv_config_finish((*settings)->config, error);
}

bool bpvd_configure(struct bpvd *daemon, GError **error)
{
	daemon->devices = g_ptr_array_new_with_free_func((GDestroyNotify)bpvd_device_free);
	daemon->sent_unstored = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	return read_configuration(daemon->config_path, &daemon->settings, &daemon->outputs, error);
}

bool bpvd_check(const struct bpvd *daemon, GError **error)
{
	const struct bpvd_settings *settings = daemon->settings;
	struct bpv_section *section = NULL;
	g_autoptr(GError) cause = NULL;

	while ((section = bpv_config_next(settings->config, "device", section))) {
		const struct bpvd_device_settings *device =
			bpvd_settings_device(settings, bpv_section_name(section));

		if (!source_ops[bpvd_source_kind(device)]->check(device, &cause))
			return bpv_section_fail(section, NULL, error, "%s", cause->message);
	}
	return true;
}

/* Each tick does this too, for a device that the store failed to give. */
static void add_devices(struct bpvd *daemon)
{
	const GArray *devices = daemon->settings->devices;

	for (size_t i = 0; i < devices->len; i++)
		bpvd_add_device(daemon,
				g_array_index(devices, struct bpvd_device_settings, i).name);
}

static json_t *all_statuses(const struct bpvd *daemon)
{
	json_t *statuses = json_array();

	for (size_t i = 0; i < daemon->devices->len; i++) {
		struct bpvd_device *device = daemon->devices->pdata[i];
		json_t *status = bpvd_device_status(device);

		json_object_set_new(status, "device", json_string(device->name));
		json_array_append_new(statuses, status);
	}
	return statuses;
}

/* Stores @event with how far each device was watched, in one write: it wears an SD card all year. */
static void save_positions(struct bpvd *daemon, json_t *event)
{
	g_autoptr(GError) error = NULL;
	bool ok = bpv_store_begin(daemon->store, &error);

	if (ok) {
		for (size_t i = 0; ok && i < daemon->devices->len; i++)
			ok = bpvd_save(daemon->devices->pdata[i], &error);
		ok = ok && bpvd_orders_save_clock(daemon->orders, &error);
		ok = bpv_store_end(daemon->store,
				   ok && bpv_store_add_event(daemon->store, event, &error), &error);
	}
	if (ok) {
		json_decref(event);
		bpv_outputs_wake(daemon->outputs);
	} else {
		bpvd_storage_failed(daemon, error, NULL);
		if (json_object_get(event, "devices"))
			json_object_set_new(event, "devices", all_statuses(daemon));
		bpv_outputs_send_unstored(daemon->outputs, event);
	}
}

static void beat(struct bpvd *daemon)
{
	double interval_s = daemon->settings->heartbeat_s;
	json_t *event = bpv_event_new(BPV_EVENT_GATEWAY_HEARTBEAT, daemon->name, NULL,
				      "alive, with %u device%s", daemon->devices->len,
				      daemon->devices->len == 1 ? "" : "s");

	json_object_update_new(event, json_pack("{so sf}", "devices", all_statuses(daemon),
						"interval_s", interval_s));
	save_positions(daemon, event);
	daemon->heartbeat_due_us = g_get_monotonic_time() + interval_s * G_USEC_PER_SEC;
	daemon->worked = true;
}

static void on_tick(evutil_socket_t fd, short what, void *data)
{
	struct bpvd *daemon = data;

	bpv_systemd_notify("WATCHDOG=1");
	add_devices(daemon);
	tell_sources(daemon, tick);
	for (size_t i = 0; i < daemon->devices->len; i++) {
		bpvd_tell(daemon->devices->pdata[i], bpvd_on_tick);
		bpvd_catch_up(daemon->devices->pdata[i]);
	}
	bpvd_orders_tick(daemon->orders);
	if (bpvd_storage_recover(daemon) || g_get_monotonic_time() >= daemon->heartbeat_due_us)
		beat(daemon);
	g_clear_pointer(&daemon->last_model, json_decref);
	if (daemon->worked) {
		daemon->worked = false;
		bpvd_storage_tend(daemon);
		bpv_memory_trim();
	}
}

static bool start_outputs(struct bpvd *daemon, GError **error)
{
	const struct bpv_output_host host = { daemon->base, daemon->store,   daemon->control,
					      daemon->name, bpvd_take_order, daemon->orders };

	tell_sources(daemon, add_output, daemon->outputs);
	return bpv_outputs_start(daemon->outputs, &host, error);
}

static void on_reload(struct bpv_call *call, const json_t *request, void *daemon)
{
	g_autoptr(GError) error = NULL;

	bpvd_reload(daemon, bpv_call_user(call), &error);
	bpv_call_finish(call, error);
}

bool bpvd_start(struct bpvd *daemon, GError **error)
{
	const struct bpvd_settings *settings = daemon->settings;

	if (!bpvd_storage_open(daemon, error))
		return false;
	daemon->control = bpv_control_new(daemon->base, settings->socket, settings->group, error);
	if (!daemon->control)
		return false;
	bpv_control_add_queries(daemon->control, daemon->store);
	bpv_control_add(daemon->control, "reload", on_reload, daemon);
	bpvd_add_commands(daemon);
	daemon->orders = bpvd_orders_new(daemon);
	for (size_t kind = 0; kind < BPVD_SOURCE_KINDS; kind++)
		if (settings->replay == (kind == BPVD_SOURCE_REPLAY))
			daemon->sources[kind] = source_ops[kind]->open(daemon);
	if (!start_outputs(daemon, error))
		return false;
	bpvd_raise(daemon, BPV_EVENT_GATEWAY_STARTED, "bpvd %s has started", BPV_VERSION);
	add_devices(daemon);
	/* Otherwise the source does so, once it has read the device tree. */
	if (settings->replay || !settings->device_tree)
		bpvd_settle_departed(daemon);
	beat(daemon);
	daemon->tick = event_new(daemon->base, -1, EV_PERSIST, on_tick, daemon);
	event_add(daemon->tick, &(struct timeval){ .tv_sec = 1 });
	return true;
}

static bool check_reloadable(const struct bpvd *daemon, const struct bpvd_settings *next,
			     GError **error)
{
	const struct bpvd_settings *now = daemon->settings;
	const char *fixed = !g_str_equal(now->store, next->store)		 ? "store" :
			    !g_str_equal(now->socket, next->socket)		 ? "socket" :
			    !g_str_equal(now->group, next->group)		 ? "group" :
			    next->name && !g_str_equal(daemon->name, next->name) ? "name" :
			    now->replay != next->replay				 ? "replay" :
										   NULL;

	return !fixed || bpv_fail(error, "%s: a change of \"%s\" needs a restart",
				  daemon->config_path, fixed);
}

/* Leaves the old settings in *@next. */
static void swap_settings(struct bpvd *daemon, struct bpvd_settings **next)
{
	struct bpvd_settings *old = daemon->settings;

	daemon->settings = *next;
	*next = old;
	for (size_t i = daemon->devices->len; i--;) {
		struct bpvd_device *device = daemon->devices->pdata[i];
		const struct bpvd_device_settings *settings =
			bpvd_settings_device(daemon->settings, device->name);

		if (!settings && !(device->in_tree && daemon->settings->device_tree)) {
			bpvd_remove_device(device);
			continue;
		}
		bpvd_change_settings(device, settings ?: &daemon->settings->defaults);
	}
	add_devices(daemon);
}

/* The old outputs must let go of their ports first. If the new ones fail, the old come back. */
static bool swap_outputs(struct bpvd *daemon, struct bpv_outputs **next, GError **error)
{
	bpv_outputs_free(daemon->outputs);
	daemon->outputs = g_steal_pointer(next);
	if (start_outputs(daemon, error))
		return true;
	bpv_outputs_free(daemon->outputs);
	daemon->outputs = bpv_outputs_new(daemon->settings->config, BPV_ROLE_GATEWAY,
					  bpvd_output_kinds, NULL);
	if (!daemon->outputs || !start_outputs(daemon, NULL))
		g_error("no output works: %s", (*error)->message);
	return false;
}

bool bpvd_reload(struct bpvd *daemon, const char *user, GError **error)
{
	g_autoptr(bpvd_settings) settings = NULL;
	g_autoptr(bpv_outputs) outputs = NULL;
	GError *cause = NULL;
	json_t *event;

	if (!read_configuration(daemon->config_path, &settings, &outputs, &cause) ||
	    !check_reloadable(daemon, settings, &cause) ||
	    !swap_outputs(daemon, &outputs, &cause)) {
		bpvd_raise(daemon, BPV_EVENT_CONFIG_REJECTED, "the old configuration stays: %s",
			   cause->message);
		g_propagate_error(error, cause);
		return false;
	}
	event = bpv_event_new(BPV_EVENT_CONFIG_RELOADED, daemon->name, NULL,
			      "%s reloaded the configuration", user);
	json_object_set_new(event, "user", json_string(user));
	bpv_outputs_raise(daemon->outputs, event);
	swap_settings(daemon, &settings);
	bpvd_orders_reset_clock(daemon->orders);
	beat(daemon);
	return true;
}

void bpvd_stop(struct bpvd *daemon)
{
	tell_sources(daemon, finish);
	save_positions(daemon, bpv_event_new(BPV_EVENT_GATEWAY_STOPPED, daemon->name, NULL,
					     "bpvd is stopping"));
	bpv_outputs_drain(daemon->outputs, DRAIN_S);
}

void bpvd_clear(struct bpvd *daemon)
{
	g_clear_pointer(&daemon->tick, event_free);
	bpv_outputs_free(daemon->outputs);
	tell_sources(daemon, close);
	g_ptr_array_unref(daemon->devices);
	bpvd_orders_free(daemon->orders);
	bpv_control_free(daemon->control);
	bpv_store_close(daemon->store);
	bpvd_settings_free(daemon->settings);
	g_hash_table_destroy(daemon->sent_unstored);
	json_decref(daemon->last_model);
	g_clear_error(&daemon->fatal);
	g_free(daemon->name);
}
