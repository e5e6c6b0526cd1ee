#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Memory does not grow with a recording's length.

load ../cli/common

LIMIT_KB=50000
DAY_BYTES=$((86400 * 10000 * 2))

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

# within_limit COMMAND...
within_limit() {
	/usr/bin/time -f %M -o peak "$@" >lines
	echo "# $2: $(cat peak) kB" >&3
	[ "$(cat peak)" -lt $LIMIT_KB ]
}

@test "a day at 10 kS/s whose only boots come last" {
	bpv-sim -r 10000 --pcm16 -n 10 -o good.wav
	bpv-sim -r 10000 --pcm16 -o end.wav boot off:1 boot idle:700
	bpv train -o model good-*.wav
	# The header of a stream, which claims no length; a sparse day of zeros; then the boots.
	{ head -c 40 end.wav && printf '\377\377\377\377'; } >day.wav
	truncate -s +$DAY_BYTES day.wav
	tail -c +45 end.wav >>day.wav

	within_limit bpv extract --json day.wav
	jq -es 'length == 2 and .[0].start_s > 86400 and .[1].length_s == 600' lines
	within_limit bpv verify -m model --json day.wav
	jq -es 'length == 2' lines
	within_limit bpv inspect day.wav
}

@test "half an hour of CSV at 10 kS/s from a pipe" {
	bpv-sim -r 10000 boot idle:1800 off:1 boot | within_limit bpv extract --json --length 2 -
	jq -es 'length == 2 and .[1].start_s > 1800' lines
}
