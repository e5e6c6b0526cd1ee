// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "event/status.h"

#include <glib.h>

static const char *const names[BPV_DEVICE_STATES] = {
	[BPV_DEVICE_ANOMALOUS] = "anomalous",	[BPV_DEVICE_SILENT] = "silent",
	[BPV_DEVICE_UNVERIFIED] = "unverified", [BPV_DEVICE_OFF] = "off",
	[BPV_DEVICE_LEARNING] = "learning",	[BPV_DEVICE_VERIFIED] = "verified",
};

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
