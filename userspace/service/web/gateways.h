/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A hub's gateways on its pages. @gateways is from bpv_store_gateways(). */
#ifndef BPV_WEB_GATEWAYS_H
#define BPV_WEB_GATEWAYS_H

#include "core/json.h"

size_t bpv_count_absent(const json_t *gateways);

/* Appends a table of the first @limit, and a link to all if there are more. */
void bpv_web_gateways(GString *page, const json_t *gateways, size_t limit);

#endif
