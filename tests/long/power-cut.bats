#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0 OR MIT

load ../cli/common

guest() {
	"$ROOT/scripts/guest.sh" --virtual-time --disk disk.img --out "$1" -- \
		"$ROOT/tests/kselftest/daemon/power-cut.sh" "$1" 3>&-
}

@test "after the whole gateway is killed, the time unwatched is told and the device is unverified" {
	cd "$BATS_TEST_TMPDIR"
	make -s -C "$ROOT" modules BUILD="$BUILD"
	guest before >before.log 2>&1 &
	until [[ -e before/verified ]]; do
		kill -0 $! || { cat before.log && false; }
		sleep 0.2
	done
	kill -KILL "$(<before/qemu.pid)"
	wait $! || :

	guest after
	[[ $(jq -r .state after/status-on-start after/status-after-boot | xargs) == "unverified verified" ]]
	[[ $(jq 'select(.code == "device.unwatched") | .may_have_booted and .span_s > 0 and .from < .to' \
		after/events) == true ]]
	[[ $(jq -r 'select(.final).verdict' after/events | xargs) == "nominal nominal" ]]
}
