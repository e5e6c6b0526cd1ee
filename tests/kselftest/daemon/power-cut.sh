#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# The guest's side of tests/long/power-cut.bats: "before" the host kills it, or "after".
set -eu
# shellcheck source=tests/kselftest/daemon/scene.bash
. "$(dirname "$0")/scene.bash"
trap 'cat "$LOG"; stop' EXIT

modprobe bpv
add_adc main
STORE=/disk/store.db configure '[device router]' 'channel = current0'
play main 0 level3000
start
if [ "$1" = before ]; then
	bpv import router --model "$TAPES/model"
	play main 0 good
	await boot.nominal
	state_is router verified
	touch /out/verified
	sleep infinity
fi
await device.unwatched
bpv status --json >/out/status-on-start
forget_log # events from before the cut may have been delivered again
play main 0 good
await boot.nominal
bpv status --json >/out/status-after-boot
bpv history --json --events --limit 0 >/out/events
