/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The page's listening socket. Nothing that befalls it may keep devices from being watched. */
#ifndef BPV_WEB_PORT_H
#define BPV_WEB_PORT_H

#include <event2/http.h>

#include "output/outputs.h"

struct bpv_port;

/* Only checks @address, which is the section's "listen". */
struct bpv_port *bpv_port_new(const struct bpv_section *section, const char *address,
			      bool allow_plaintext, GError **error);

/* Gives connections to @http, which owns the socket. A failure is an event, and is retried. */
void bpv_port_open(struct bpv_port *port, struct evhttp *http, const struct bpv_output_host *host,
		   struct bpv_outputs *outputs);
void bpv_port_free(struct bpv_port *port);

#endif
