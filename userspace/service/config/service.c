// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "config/service.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/text.h"

void bpv_service_start(struct bpv_service *service, int argc, char **argv)
{
	g_autofree char *about = g_strdup_printf("The configuration (%s)", service->config_path);
	g_autoptr(GOptionContext) context = g_option_context_new(NULL);
	g_autofree char *example = NULL;
	g_autoptr(GError) error = NULL;
	gboolean version = FALSE;
	static char *path;
	const GOptionEntry entries[] = {
		{ "config", 'c', 0, G_OPTION_ARG_FILENAME, &path, about, "FILE" },
		{ "check", 0, 0, G_OPTION_ARG_NONE, &service->check,
		  "Check and print the configuration", NULL },
		{ "version", 0, 0, G_OPTION_ARG_NONE, &version, "Print the version", NULL },
		{ 0 },
	};

	bpv_handle_no_memory();
	umask(S_IWGRP | S_IRWXO); /* power traces leak what a device does */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);

	example = g_strdup_printf("Example: %s --check -c new.conf\n", service->name);
	g_set_prgname(service->name);
	g_option_context_set_summary(context, service->summary);
	g_option_context_set_description(context, example);
	g_option_context_add_main_entries(context, entries, NULL);
	if (service->entries)
		g_option_context_add_main_entries(context, service->entries, NULL);
	if (g_option_context_parse(context, &argc, &argv, &error) && argc > 1)
		g_set_error(&error, BPV_ERROR, 0, "unexpected \"%s\"; see --help", argv[1]);
	if (error)
		exit(bpv_service_end(error));
	if (version) {
		printf("%s " BPV_VERSION "\n", service->name);
		exit(EXIT_SUCCESS);
	}
	service->config_path = path ?: service->config_path;
}

int bpv_service_end(const GError *error)
{
	g_autofree char *message = NULL;

	if (!error)
		return EXIT_SUCCESS;
	message = bpv_printable(error->message);
	fprintf(stderr, "%s: %s\n", g_get_prgname(), message);
	return BPV_ERROR_STATUS;
}
