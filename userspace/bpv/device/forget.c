// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "remote.h"

int bpv_forget_main(int argc, char **argv)
{
	g_auto(bpv_remote) remote = { 0 };
	const struct bpv_usage usage = {
		.operands = "GATEWAY",
		.summary =
			"Takes a gateway that is gone for good off a hub's status. Its history stays.",
		.example = "bpv forget --socket /run/bpv-hub/control north",
		.min_operands = 1,
		.max_operands = 1,
		BPV_REMOTE_OPTIONS(remote),
	};

	remote.gateway = g_strdup(*bpv_parse_arguments(&usage, argc, argv));
	return bpv_remote_change(&remote, json_pack("{ss}", "command", "forget"));
}
