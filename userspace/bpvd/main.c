// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <signal.h>

#include "config/service.h"
#include "config/systemd.h"
#include "core/error.h"
#include "core/memory.h"
#include "daemon.h"

static void on_signal(evutil_socket_t number, short what, void *data)
{
	struct bpvd *daemon = data;

	if (number != SIGHUP) {
		event_base_loopbreak(daemon->base);
		return;
	}
	bpv_systemd_notify("RELOADING=1");
	bpvd_reload(daemon, "a signal", NULL);
	bpv_systemd_notify("READY=1");
}

static bool run(struct bpvd *daemon, GError **error)
{
	static const int numbers[] = { SIGHUP, SIGINT, SIGTERM };
	struct event *signals[G_N_ELEMENTS(numbers)];
	bool started;

	if (daemon->once && !daemon->settings->replay)
		return bpv_fail(error, "--once needs devices with \"replay\"");
	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
		signals[i] = evsignal_new(daemon->base, numbers[i], on_signal, daemon);
		event_add(signals[i], NULL);
	}
	started = bpvd_start(daemon, error);
	if (started) {
		bpv_systemd_notify("READY=1");
		if (!daemon->fatal)
			event_base_dispatch(daemon->base);
		daemon->once = false;
		bpv_systemd_notify("STOPPING=1");
		bpvd_stop(daemon);
	}
	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
		event_free(signals[i]);
	return started && (!daemon->fatal || bpv_fail(error, "%s", daemon->fatal->message));
}

int main(int argc, char **argv)
{
	gboolean once = FALSE;
	const GOptionEntry entries[] = {
		{ "once", 0, 0, G_OPTION_ARG_NONE, &once, "Exit when all recordings are replayed",
		  NULL },
		{ 0 },
	};
	struct bpv_service service = {
		.name = "bpvd",
		.summary = "Learn how devices boot, and verify each later boot.",
		.entries = entries,
		.config_path = "/etc/bpv/bpvd.conf",
	};
	g_autoptr(GError) error = NULL;
	struct bpvd daemon;

	bpv_memory_share_heap();
	bpv_service_start(&service, argc, argv);
	daemon = (struct bpvd){
		.config_path = service.config_path,
		.once = once,
		.base = event_base_new(),
	};
	if (bpvd_configure(&daemon, &error)) {
		if (!service.check)
			run(&daemon, &error);
		else if (bpvd_check(&daemon, &error))
			bpv_config_print(daemon.settings->config, stdout);
	}
	bpvd_clear(&daemon);
	event_base_free(daemon.base);
	return bpv_service_end(error);
}
