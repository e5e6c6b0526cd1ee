// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "event/status.h"

#include <glib.h>

static const char *const names[BPV_DEVICE_STATES] = {
	[BPV_DEVICE_ANOMALOUS] = "anomalous",	[BPV_DEVICE_SILENT] = "silent",
	[BPV_DEVICE_UNVERIFIED] = "unverified", [BPV_DEVICE_OFF] = "off",
	[BPV_DEVICE_LEARNING] = "learning",	[BPV_DEVICE_VERIFIED] = "verified",
};

enum bpv_device_state bpv_device_state_of(const struct bpv_device_facts *facts)
{
	if (facts->anomalous)
		return BPV_DEVICE_ANOMALOUS;
	if (facts->silent)
		return BPV_DEVICE_SILENT;
	if (facts->learning)
		return BPV_DEVICE_LEARNING;
	if (!facts->watched)
		return BPV_DEVICE_UNVERIFIED;
	if (facts->off)
		return BPV_DEVICE_OFF;
	return facts->nominal ? BPV_DEVICE_VERIFIED : BPV_DEVICE_UNVERIFIED;
}

enum bpv_device_state bpv_device_state_unwatched(enum bpv_device_state reported, bool silent)
{
	return bpv_device_state_of(&(struct bpv_device_facts){
		.anomalous = reported == BPV_DEVICE_ANOMALOUS,
		.silent = silent || reported == BPV_DEVICE_SILENT,
		.learning = reported == BPV_DEVICE_LEARNING,
	});
}

const char *bpv_device_state_name(enum bpv_device_state state)
{
	return names[state];
}

bool bpv_device_state_parse(const char *name, enum bpv_device_state *state)
{
	for (*state = 0; *state < BPV_DEVICE_STATES; (*state)++)
		if (!g_strcmp0(name, names[*state]))
			return true;
	return false;
}
