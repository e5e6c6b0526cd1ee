/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What a program can put in its table for bpv_outputs_new(), beside the page and the uplink. */
#ifndef BPV_OUTPUT_KINDS_H
#define BPV_OUTPUT_KINDS_H

#include "output/outputs.h"

bpv_output_add_fn bpv_alarm_add, bpv_webhook_add, bpv_publisher_add, bpv_journal_add;

/* These give NULL for what the build leaves out. */
#ifdef BPV_WITHOUT_MQTT
#define BPV_IF_MQTT(add) NULL
#else
#define BPV_IF_MQTT(add) add
#endif

#ifdef BPV_WITHOUT_WEBHOOK
#define BPV_IF_WEBHOOK(add) NULL
#else
#define BPV_IF_WEBHOOK(add) add
#endif

#endif
