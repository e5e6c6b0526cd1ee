/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* How bpvd and bpv-hub start and end. */
#ifndef BPV_CONFIG_SERVICE_H
#define BPV_CONFIG_SERVICE_H

#include <glib.h>

struct bpv_service {
	const char *name, *summary;
	const GOptionEntry *entries; /* its own options, or NULL */
	const char *config_path; /* the default, until --config */
	gboolean check;
};

/* Sets up the process and reads the command line. Exits after --help, --version or a mistake. */
void bpv_service_start(struct bpv_service *service, int argc, char **argv);

/* Prints @error unless it is NULL, and returns the exit status. */
int bpv_service_end(const GError *error);

#endif
