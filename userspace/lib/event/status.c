// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "event/status.h"

#include <glib.h>

static const char *const names[BPV_STATE_COUNT] = {
	[BPV_STATE_ANOMALOUS] = "anomalous",   [BPV_STATE_SILENT] = "silent",
	[BPV_STATE_UNVERIFIED] = "unverified", [BPV_STATE_OFF] = "off",
	[BPV_STATE_LEARNING] = "learning",     [BPV_STATE_VERIFIED] = "verified",
};

const char *bpv_state_name(enum bpv_state state)
{
	return names[state];
}

bool bpv_state_parse(const char *name, enum bpv_state *state)
{
	for (*state = 0; *state < BPV_STATE_COUNT; (*state)++)
		if (!g_strcmp0(name, names[*state]))
			return true;
	return false;
}
