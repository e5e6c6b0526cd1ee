// SPDX-License-Identifier: GPL-2.0 OR MIT
/* bpv-hub: one view of many gateways. This file only starts and stops the parts. */
#include <signal.h>
#include <sys/stat.h>

#include "config/service.h"
#include "config/systemd.h"
#include "core/timer.h"
#include "fleet/message.h"
#include "held.h"
#include "orders.h"
#include "output/kinds.h"
#include "receiver.h"
#include "web/web.h"

#define DRAIN_LIMIT_S 2
#define DEFAULT_GATEWAY_SHARE 0.1 /* of store_size */

struct hub_values {
	struct bpv_endpoint_values endpoint;
	const char *name, *sites, *store, *socket, *group;
	double store_bytes, gateway_bytes, silent_after_s;
};

#define AT(member) offsetof(struct hub_values, member)

static const struct bpv_setting settings[] = {
	BPV_ENDPOINT_SETTINGS("broker"),
	{ "name", BPV_SETTING_TEXT, AT(name), .preset = "hub" },
	{ "sites", BPV_SETTING_TEXT, .offset = AT(sites) },
	{ "store", BPV_SETTING_TEXT, AT(store), .preset = "/var/lib/bpv-hub/store.db" },
	{ "store_size", BPV_SETTING_BYTES, AT(store_bytes), "20G", .min = 1 << 20, .max = 1e18 },
	{ "gateway_size", BPV_SETTING_BYTES, AT(gateway_bytes), .min = 1 << 10, .max = 1e18 },
	{ "socket", BPV_SETTING_TEXT, AT(socket), .preset = "/run/bpv-hub/control" },
	{ "group", BPV_SETTING_TEXT, AT(group), .preset = "bpv" },
	{ "silent_after", BPV_SETTING_SECONDS, AT(silent_after_s), "5min", .min = 1, .max = 1e7 },
	{},
};

/* Outboxes wake in this order, and the alarm command is the one in a hurry. */
static const struct bpv_output_kind output_kinds[] = {
	{ "command", .add = bpv_alarm_add },  { "webhook", .add = BPV_IF_WEBHOOK(bpv_webhook_add) },
	{ "mqtt", .add = bpv_publisher_add }, { "journal", .add = bpv_journal_add, .always = true },
	{ "web", .add = bpv_web_add },	      {},
};

struct hub {
	struct bpv_config *config;
	struct hub_values values;
	struct bpv_output_host host;
	struct receiver_setup setup;
	struct receiver *receiver;
};

static bool take_sites(struct hub *hub, const struct bpv_section *section, GError **error)
{
	const char *sites = hub->values.sites;

	hub->setup.sites = g_regex_split_simple("[,\\s]+", sites ?: "+", 0, 0);
	for (char **site = hub->setup.sites; sites && (*site || site == hub->setup.sites); site++)
		if (!bpv_fleet_id_valid(*site))
			return bpv_section_fail(section, "sites", error,
						"each site must be " BPV_ID_RULE);
	return true;
}

static bool configure(struct hub *hub, const char *path, GError **error)
{
	struct bpv_section *section;

	hub->config = bpv_config_read(path, error);
	if (!hub->config)
		return false;
	section = bpv_config_section(hub->config, "hub");
	if (!bpv_section_take(section, settings, &hub->values, error) ||
	    !take_sites(hub, section, error))
		return false;
	if (!bpv_fleet_id_valid(hub->values.name))
		return bpv_section_fail(section, "name", error, "name must be " BPV_ID_RULE);
	hub->setup.brokers =
		bpv_endpoint_new(section, BPV_PROTOCOL_MQTT, &hub->values.endpoint, error);
	if (!hub->setup.brokers)
		return false;
	hub->setup.outputs = bpv_outputs_new(hub->config, BPV_ROLE_HUB, output_kinds, error);
	return hub->setup.outputs && bpv_config_finish(hub->config, error);
}

static bool start(struct hub *hub, GError **error)
{
	struct bpv_output_host *host = &hub->host;
	struct receiver_setup *setup = &hub->setup;
	g_autofree char *folder = g_path_get_dirname(hub->values.store);

	host->name = hub->values.name;
	host->base = event_base_new();
	host->control = bpv_control_new(host->base, hub->values.socket, hub->values.group, error);
	if (!host->control)
		return false;
	g_mkdir_with_parents(folder, S_IRWXU); /* opening the store tells of a failure */
	host->store = bpv_store_open(hub->values.store, BPV_STORE_WRITE, error);
	if (!host->store || !bpv_outputs_start(setup->outputs, host, error))
		return false;
	bpv_control_add_queries(host->control, host->store);
	setup->host = host;
	setup->cap_bytes = hub->values.store_bytes;
	setup->quota_bytes =
		hub->values.gateway_bytes ?: DEFAULT_GATEWAY_SHARE * hub->values.store_bytes;
	setup->roster = roster_new(host, setup->outputs, hub->values.silent_after_s, error);
	if (setup->roster)
		hub->receiver = receiver_new(setup, error);
	if (!hub->receiver)
		return false;
	orders_add_commands(hub->receiver);
	held_add_command(setup);
	return true;
}

static void on_signal(evutil_socket_t number, short what, void *base)
{
	event_base_loopbreak(base);
}

static void on_watchdog(evutil_socket_t fd, short what, void *data)
{
	bpv_systemd_notify("WATCHDOG=1");
}

static void run(struct hub *hub)
{
	struct event_base *base = hub->host.base;
	struct event *terminate = evsignal_new(base, SIGTERM, on_signal, base);
	struct event *interrupt = evsignal_new(base, SIGINT, on_signal, base);
	struct event *watchdog = event_new(base, -1, EV_PERSIST, on_watchdog, NULL);
	double watchdog_s = bpv_systemd_watchdog_s();

	if (watchdog_s)
		bpv_timer_set(watchdog, watchdog_s / 2);
	event_add(terminate, NULL);
	event_add(interrupt, NULL);
	bpv_systemd_notify("READY=1");
	event_base_dispatch(base);
	g_clear_pointer(&hub->receiver, receiver_free);
	bpv_outputs_drain(hub->setup.outputs, DRAIN_LIMIT_S);
	event_free(watchdog);
	event_free(interrupt);
	event_free(terminate);
}

static void stop(struct hub *hub)
{
	roster_free(hub->setup.roster);
	bpv_outputs_free(hub->setup.outputs);
	bpv_store_close(hub->host.store);
	g_clear_pointer(&hub->host.control, bpv_control_free);
	g_clear_pointer(&hub->host.base, event_base_free);
	bpv_endpoint_unref(hub->setup.brokers);
	g_strfreev(hub->setup.sites);
	g_clear_pointer(&hub->config, bpv_config_free);
}

int main(int argc, char **argv)
{
	struct bpv_service service = {
		.name = "bpv-hub",
		.summary = "Collect the events and boots of many gateways.",
		.config_path = "/etc/bpv/bpv-hub.conf",
	};
	g_autoptr(GError) error = NULL;
	struct hub hub = {};

	bpv_service_start(&service, argc, argv);
	if (configure(&hub, service.config_path, &error)) {
		if (service.check)
			bpv_config_print(hub.config, stdout);
		else if (start(&hub, &error))
			run(&hub);
	}
	stop(&hub);
	return bpv_service_end(error);
}
