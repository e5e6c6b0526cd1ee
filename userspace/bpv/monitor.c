// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>

#include "cli.h"
#include "core/json.h"
#include "input/netlink/listener.h"

struct monitor {
	gboolean json, past;
	double count; /* events still to print */
};

static void print_text(const struct bpv_alert *alert)
{
	g_autoptr(GDateTime) time =
		g_date_time_new_from_unix_local(alert->time_us / G_USEC_PER_SEC);
	g_autofree char *when = time ? g_date_time_format(time, "%F %T") : NULL;
	g_autofree char *line = g_strdup_printf("%s  %s  %s  %s", when ?: "-", alert->device ?: "-",
						alert->code, alert->text ?: "");

	bpv_print("%s\n", g_strdelimit(line, "\n", ' '));
}

static void print_json(const struct bpv_alert *alert)
{
	g_autoptr(json_t) event = json_loads(alert->json, 0, NULL);

	if (json_is_object(event))
		bpv_json_print(event);
	else
		bpv_complain("event %" PRIu64 " is not a JSON object", alert->sequence);
}

static void on_alert(const struct bpv_alert *alert, void *context)
{
	struct monitor *monitor = context;

	if (monitor->count <= 0)
		return;
	monitor->count--;
	if (monitor->json)
		print_json(alert);
	else
		print_text(alert);
}

static void on_alerts_lost(uint64_t count, void *context)
{
	bpv_complain("missed %" PRIu64 " events, which the kernel no longer keeps", count);
}

static void on_module(bool loaded, void *context)
{
	bpv_complain(loaded ? "the kernel module bpv is loaded" :
			      "the kernel module bpv is not loaded; waiting for it");
}

static int follow(struct monitor *monitor)
{
	static const struct bpv_listener_ops ops = {
		.alert = on_alert,
		.alerts_lost = on_alerts_lost,
		.module = on_module,
	};
	g_autoptr(GError) error = NULL;
	g_autoptr(bpv_listener) listener = bpv_listener_open(&ops, monitor, monitor->past, &error);

	if (listener && !bpv_listener_has_module(listener))
		on_module(false, monitor);
	while (listener && bpv_listener_dispatch(listener, &error)) {
		struct pollfd wait = { .fd = bpv_listener_fd(listener), .events = POLLIN };

		if (fflush(stdout))
			return bpv_complain("standard output: %s", g_strerror(errno));
		if (monitor->count <= 0)
			return BPV_EXIT_OK;
		poll(&wait, 1, -1);
	}
	return bpv_complain("%s", error->message);
}

int bpv_monitor_main(int argc, char **argv)
{
	struct monitor monitor = { .count = G_MAXDOUBLE };
	const GOptionEntry entries[] = {
		{ "past", 0, 0, G_OPTION_ARG_NONE, &monitor.past,
		  "Begin with the events that the kernel still keeps", NULL },
		{},
	};
	const struct bpv_number_option numbers[] = {
		{ "count", &monitor.count, BPV_WHOLE, "Exit after this many events", "N" },
		{},
	};
	const struct bpv_usage usage = {
		.operands = "",
		.summary = "Print each event that bpvd publishes. This needs CAP_NET_ADMIN.",
		.example = "bpv monitor --json",
		.entries = entries,
		.numbers = numbers,
		.json = &monitor.json,
	};

	bpv_parse_arguments(&usage, argc, argv);
	return follow(&monitor);
}
