// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <link.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <systemd/sd-daemon.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/text.h"
#include "daemon.h"

#define DEFAULT_CONFIG "/etc/bpv/bpvd.conf"

static char *config_path;
static gboolean check, once, version;

static bool parse_arguments(int argc, char **argv, GError **error)
{
	const GOptionEntry entries[] = {
		{ "config", 'c', 0, G_OPTION_ARG_FILENAME, &config_path,
		  "The configuration (" DEFAULT_CONFIG ")", "FILE" },
		{ "check", 0, 0, G_OPTION_ARG_NONE, &check, "Check and print the configuration",
		  NULL },
		{ "once", 0, 0, G_OPTION_ARG_NONE, &once, "Exit when all recordings are replayed",
		  NULL },
		{ "version", 0, 0, G_OPTION_ARG_NONE, &version, "Print the version", NULL },
		{ 0 },
	};
	g_autoptr(GOptionContext) context = g_option_context_new(NULL);

	g_option_context_set_summary(context,
				     "Learn how devices boot, and verify each later boot.");
	g_option_context_set_description(context, "Example: bpvd --check -c bpvd.conf\n");
	g_option_context_add_main_entries(context, entries, NULL);
	return g_option_context_parse(context, &argc, &argv, error) &&
	       (argc == 1 || bpv_fail(error, "unexpected \"%s\"; see --help", argv[1]));
}

static void on_signal(evutil_socket_t number, short what, void *data)
{
	struct bpvd *daemon = data;

	if (number != SIGHUP) {
		event_base_loopbreak(daemon->base);
		return;
	}
	sd_notify(0, "RELOADING=1");
	bpvd_reload(daemon, "a signal", NULL);
	sd_notify(0, "READY=1");
}

/*
 * Some seventy libraries come with libcurl and libiio, and most run only as they are loaded. Their
 * code need not stay mapped in; what is used again comes back from the page cache.
 */
static int release_code(struct dl_phdr_info *object, size_t size, void *unused)
{
	uintptr_t page_mask = getpagesize() - 1;

	for (size_t i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
		uintptr_t start = (object->dlpi_addr + segment->p_vaddr + page_mask) & ~page_mask;
		uintptr_t end =
			(object->dlpi_addr + segment->p_vaddr + segment->p_filesz) & ~page_mask;

		if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W) && start < end)
			madvise((void *)start, end - start, MADV_DONTNEED);
	}
	return 0;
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
		dl_iterate_phdr(release_code, NULL);
		sd_notify(0, "READY=1");
		event_base_dispatch(daemon->base);
		sd_notify(0, "STOPPING=1");
		bpvd_stop(daemon);
	}
	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
		event_free(signals[i]);
	return started;
}

static bool configure_and_run(GError **error)
{
	struct bpvd daemon = {
		.config_path = config_path ?: DEFAULT_CONFIG,
		.once = once,
		.base = event_base_new(),
	};
	bool ok = bpvd_configure(&daemon, error) &&
		  (check ? bpvd_check(&daemon, error) : run(&daemon, error));

	if (ok && check)
		bpv_config_print(daemon.settings->config, stdout);
	bpvd_clear(&daemon);
	event_base_free(daemon.base);
	return ok;
}

int main(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	g_autofree char *message = NULL;

	bpv_handle_no_memory();
	umask(0027); /* power traces leak what a device does */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	mallopt(M_ARENA_MAX, 1); /* so that what a worker used can be given back */

	if (parse_arguments(argc, argv, &error) &&
	    (version ? puts("bpvd " BPV_VERSION) != EOF : configure_and_run(&error)))
		return EXIT_SUCCESS;
	message = bpv_printable(error ? error->message : "cannot write");
	fprintf(stderr, "bpvd: %s\n", message);
	return BPV_ERROR_STATUS;
}
