/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A device's status is a JSON object with state, summary (a phrase for people: "learning 3 of
 * 10"), learned, needed, model (its number, or null), provisional, firmware, updating, too_slow
 * (for warm reboots), last_boot, last_boot_time and last_verdict.
 */
#ifndef BPV_EVENT_STATUS_H
#define BPV_EVENT_STATUS_H

#include <stdbool.h>

/* Trouble comes first. */
enum bpv_device_state {
	BPV_DEVICE_ANOMALOUS,
	BPV_DEVICE_SILENT,
	BPV_DEVICE_UNVERIFIED,
	BPV_DEVICE_OFF,
	BPV_DEVICE_LEARNING,
	BPV_DEVICE_VERIFIED,
	BPV_DEVICE_STATES,
};

const char *bpv_device_state_name(enum bpv_device_state state);

/* @name may be NULL. One that is no state gives BPV_DEVICE_STATES. */
bool bpv_device_state_parse(const char *name, enum bpv_device_state *state);

#endif
