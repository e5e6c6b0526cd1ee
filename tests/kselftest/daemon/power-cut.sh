#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# The guest's side of tests/cli/power-cut.bats: "before" the host kills it, or "after".
set -eu
# shellcheck source=tests/kselftest/daemon/scene.bash
. "$(dirname "$0")/scene.bash"
trap 'cat "$LOG"; stop' EXIT

modprobe bpv
add_adc main
STORE=/disk/store.db configure '[device router]' 'channel = current0'
level main 0 3000 1
start
if [ "$1" = before ]; then
	make_model
	bpv import router --model "$WORK/model"
	play main 0 1 off:1 boot
	await boot.nominal
	state_is router verified
	touch /out/verified
	sleep infinity
fi
await device.unwatched
bpv status --json >/out/status-on-start
play main 0 2 boot
await boot.nominal
bpv status --json >/out/status-after-boot
bpv history --json --events --limit 0 >/out/events
