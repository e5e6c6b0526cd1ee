#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# In the guest: times the commands that need a kernel, on a usual input and on ten times as much.
set -euo pipefail
# shellcheck source=tests/kselftest/daemon/scene.bash
. "$(dirname "$0")/../../kselftest/daemon/scene.bash"

FACTOR=10 RUNS=3
ADCS=2 EVENTS=100

# Usage: least_us COMMAND...
least_us() {
	local run start

	for ((run = 0; run < RUNS; run++)); do
		start=${EPOCHREALTIME/./}
		"$@" >/dev/null
		echo $((${EPOCHREALTIME/./} - start))
	done | sort -n | sed -n 1p
}

# Usage: row COMMAND INPUT USUAL_US LARGE_US
row() {
	awk -v command="$1" -v input="$2" -v usual="$3" -v large="$4" 'BEGIN {
		printf "| `%s` | %s | %.3g ms | %.3g ms | %.1f× |\n", command, input, usual / 1000,
			large / 1000, large / usual
	}'
}

adcs=0
time_sources() { # ADCS
	for (( ; adcs < $1; adcs++)); do
		add_adc "adc$adcs" channels=16
	done
	times+=("$(least_us bpv sources)")
}

events=0
time_monitor() { # EVENTS
	for (( ; events < $1; events++)); do
		bpv alert test >/dev/null
	done
	times+=("$(least_us bpv monitor --past --json --count "$1")")
}

printf '\n| Command | Usual input | Time | At ten times the input | Growth |\n|---|---|---|---|---|\n'
times=()
time_sources $ADCS
time_sources $((FACTOR * ADCS))
row sources "$ADCS ADCs of 16 channels" "${times[@]}"

modprobe bpv
configure 'name = bench'
start
times=()
time_monitor $EVENTS
time_monitor $((FACTOR * EVENTS))
row 'monitor --past' "$EVENTS events" "${times[@]}"
stop TERM
