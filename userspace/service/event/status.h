/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A device's status is a JSON object with state, summary (a phrase for people: "learning 3 of
 * 10"), learned, needed, model (its number, or null), provisional, firmware, updating, too_slow
 * (for warm reboots), last_boot, last_boot_time and last_verdict. It also has coarse, alarms (how many
 * are open), cause (the boot, boot_time and reason that make it anomalous, or null) and ack (the user,
 * time and note of the last `bpv ack`, or null), which gateways of release 1 leave out. A device
 * may have "labels", a "type", and the "next_firmware" of a planned update.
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

/* What decides a device's state. All false is unverified. */
struct bpv_device_facts {
	bool anomalous; /* an alarm is open, or no boot has been good since an anomalous one */
	bool silent; /* no live sensor reports on it */
	bool learning;
	bool watched; /* nothing that happened to it can be missing here */
	bool off;
	bool nominal; /* its running boot was, and it cannot have booted unseen since */
};

/* The one rule for every state, at a gateway and at a hub. */
enum bpv_device_state bpv_device_state_of(const struct bpv_device_facts *facts);

/* What a @reported state is worth while news cannot arrive, or if its reporter is @silent. */
enum bpv_device_state bpv_device_state_unwatched(enum bpv_device_state reported, bool silent);

const char *bpv_device_state_name(enum bpv_device_state state);

/* @name may be NULL. One that is no state gives BPV_DEVICE_STATES. */
bool bpv_device_state_parse(const char *name, enum bpv_device_state *state);

#endif
