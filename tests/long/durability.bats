#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0 OR MIT
# The full forms of tests/cli/durability.bats, and a year's worth of boots.

load ../cli/common
load ../cli/daemon

setup() { daemon_setup; }
teardown() { daemon_teardown; }

@test "every boot has one final event after 500 kills" {
	survive_kills 500
}

@test "every boot has one final event after each write and sync has failed in turn" {
	# The outcome of a failed call is the same on any file system, and this one has no waits.
	memory=$(mktemp -d -p /dev/shm)
	mv in staging "$memory"
	cd "$memory"
	survive_failures 1 12
	rm -r "$memory"
}

resident_kb() {
	awk '/^RssAnon/ { print $2 }' "/proc/$DAEMON/status"
}

# Has each of the 16 devices boot so many times more, and lets bpvd fall idle.
boot_all() {
	local first=$((BOOTS + 1))

	BOOTS=$((BOOTS + $1))
	perl -e 'link("good-" . sprintf("%02d", $_ % 10 + 1) . ".wav", "staging/$_.wav") for
		$ARGV[0] .. $ARGV[1]' $first $BOOTS
	mv staging/* in/
	PATIENCE_S=900 eventually played_on_all
	sleep 2
}

played_on_all() {
	sleep 0.5
	[[ $(sql 'SELECT count(*) FROM replayed') == $((16 * BOOTS)) ]]
}

@test "16 devices at 10 kS/s stay under 20 MB, and do not grow over 10,000 boots" {
	lines=('early_alarm = no')
	for n in $(seq 15); do
		lines+=("[device d$n]" 'replay = in' 'early_alarm = no')
	done
	GATEWAY='store_size = 64M' configure "${lines[@]}"
	bpv-sim -r 10000 --pcm16 -n 10 -o good.wav
	BOOTS=0
	start
	boot_all 125
	early_kb=$(resident_kb)
	# In like batches, because the heap keeps the mark of the longest backlog.
	for _ in 1 2 3 4; do
		boot_all 125
	done
	late_kb=$(resident_kb)
	echo "# resident: $early_kb kB after 2,000 boots, $late_kb kB after 10,000" >&3
	((late_kb < 20 << 10 && late_kb - early_kb < 512))
	(($(stat -c %s store.db) < 100 << 20))
	[[ $(sql 'SELECT count(final_of) FROM events') == 10000 ]]
}
