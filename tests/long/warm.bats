#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0 OR MIT

load ../cli/common

@test "warm reboots meet their rates on 700 simulated devices" {
	run -0 env WARM_SEED=9000 WARM_DEVICES=100 WARM_LENGTHS=1000 "$BUILD/unit/test_warm_rates"
	grep -v '^\[' <<<"$output" | sed 's/^/# /' >&3
}
