#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Every kselftest trusts the guest runner to notice a failure.

load ../cli/common

setup_file() {
	make -C "$ROOT" BUILD="$BUILD" modules
}

guest() {
	"$ROOT/scripts/guest.sh" "$@"
}

@test "the job's arguments, output and status come through, and its writes stay in the guest" {
	cd "$BATS_TEST_TMPDIR"
	# shellcheck disable=SC2016 # the guest expands it
	run -7 guest sh -c 'touch file && echo "$1" && exit 7' sh "it's \$a b"
	[ "$output" = "it's \$a b" ]
	[ ! -e file ]
}

@test "a kernel report fails a job that succeeds" {
	run -125 guest sh -c 'echo "<4>WARNING: CPU: 0 PID: 1" >/dev/kmsg'
	[[ $output = *"the kernel reported a fault"* ]]
}

@test "a guest that goes down early fails" {
	run -125 guest sh -c 'echo b >/proc/sysrq-trigger'
	[[ $output = *"ended before its job did"* ]]
}

@test "a guest that hangs fails" {
	run -125 guest --timeout 2 sleep 1000
	[[ $output = *"did not finish"* ]]
}

@test "the disk outlives a guest that is killed" {
	cd "$BATS_TEST_TMPDIR"
	guest --disk disk --out out sh -c 'echo kept >/disk/file; sync; touch /out/ready; sleep 600' \
		>log 2>&1 3>&- &
	until [ -e out/ready ]; do
		kill -0 $!
		sleep 0.1
	done
	kill -KILL "$(cat out/qemu.pid)"
	wait $! && false
	run -0 guest --disk disk cat /disk/file
	[ "$output" = kept ]
}
