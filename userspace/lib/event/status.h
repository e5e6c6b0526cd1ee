/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A device's status is a JSON object with state, summary (a phrase for people: "learning 3 of
 * 10"), learned, needed, model (its number, or null), provisional, firmware, updating, last_boot,
 * last_boot_time and last_verdict.
 */
#ifndef BPV_EVENT_STATUS_H
#define BPV_EVENT_STATUS_H

#include <stdbool.h>

/* Trouble comes first. */
enum bpv_state {
	BPV_STATE_ANOMALOUS,
	BPV_STATE_SILENT,
	BPV_STATE_UNVERIFIED,
	BPV_STATE_OFF,
	BPV_STATE_LEARNING,
	BPV_STATE_VERIFIED,
	BPV_STATE_COUNT,
};

const char *bpv_state_name(enum bpv_state state);

/* @name may be NULL. */
bool bpv_state_parse(const char *name, enum bpv_state *state);

#endif
