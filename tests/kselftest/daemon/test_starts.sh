#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# bpvd chooses what bpv.ko is to reduce: bursts to their means, and hum not for long.
set -eu
WORK=/run/bpvd-starts
# shellcheck source=tests/kselftest/daemon/scene.bash
. "$(dirname "$0")/scene.bash"

FOUR_BOOTS=('boots = 4' 'provisional = no' 'loop_boots = 0')

finish() {
	# shellcheck disable=SC2181 # it is the script's status
	[ $? = 0 ] || { echo "not ok" && tail -n 40 "$LOG" | sed 's/^/# /'; }
	stop KILL
	modprobe -r bpv bpv-mock
}

thresholds() { # DEVICE FILTER
	bpv history --json --events --limit 0 "$1" |
		jq -es "map(select(.code == \"sensor.threshold\")) | $2" >/dev/null
}

echo 1..2
trap finish EXIT
modprobe -r bpv bpv-mock 2>/dev/null || :
modprobe bpv
add_adc pair channels=2
play pair 0 level56
configure '[device hums]' 'adc = pair' 'channel = current0' "${FOUR_BOOTS[@]}" \
	'[device bursts]' 'adc = pair' 'channel = current1' 'coarse = yes' "${FOUR_BOOTS[@]}"
start
pause 2
play pair 0 level56 hum cycle{1..4} good replaced
play pair 1 bursts-{cycle{1..4},good,replaced}

# The boot that shows the mistake is one of the four, or else the fifth would not be judged.
await 'hums: boot.nominal'
await 'hums: boot.anomalous: anomalous'
thresholds hums 'map(.mains == true) == [true, false]'
echo "ok 1 gives_up_mains_that_was_hum"

await 'bursts: boot.nominal'
await 'bursts: boot.anomalous: anomalous'
thresholds bursts 'last | .level_hz > 0 and .mains != true'
echo "ok 2 learns_and_judges_a_converter_in_burst_mode"
