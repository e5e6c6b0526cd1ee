/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The read-only status page and the Prometheus metrics, behind a token. */
#ifndef BPV_WEB_WEB_H
#define BPV_WEB_WEB_H

#include "output/outputs.h"

/* If the address cannot be had, that is an event, and it tries again. */
bpv_output_add_fn bpv_web_add;

#endif
