/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The read-only status page and the Prometheus metrics, behind a token. */
#ifndef BPV_WEB_WEB_H
#define BPV_WEB_WEB_H

#include "output/outputs.h"

struct bpv_web;

struct bpv_web *bpv_web_new(struct bpv_section *section, enum bpv_role role, GError **error);

/* If the address cannot be had, that is an event, and it tries again. Both must outlive @web. */
void bpv_web_start(struct bpv_web *web, const struct bpv_output_host *host,
		   struct bpv_outputs *outputs);
void bpv_web_free(struct bpv_web *web);

#endif
