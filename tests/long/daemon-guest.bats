#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0 OR MIT

load ../cli/common

@test "bpvd sets up mainline drivers, restores a chip, and watches 16 devices at little cost" {
	run -0 make -s -C "$ROOT" kselftest BUILD="$BUILD" T=daemon/test_bpvd:long
	grep '^# .*wake-ups' <<<"$output" >&3
}
