#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# In the guest: finds the highest rate at which the board, its driver and bpv.ko lose nothing.
# The model's FIFO has its real depth here, so run it on an idle host.
set -euo pipefail

# shellcheck source=tests/bench/guest/common.sh
. "$(dirname "$0")/common.sh"

HOLD_S=10
TRIES=3
REAL_FIFO_ROWS=4095

losses() {
	echo "$(model_count dropped_rows) $(cat /sys/bus/iio/devices/*/gap_count)"
}

# holds CHANNELS RATE_HZ
holds() {
	local try before rows held=false

	start_bpvd "$1" "$2" "threshold = 1" "length = 1"
	for ((try = 0; try < TRIES; try++)); do
		before=$(losses) rows=$(model_count rows)
		sleep $HOLD_S
		if [ "$(losses)" = "$before" ] && (($(model_count rows) - rows >= HOLD_S * $2)); then
			held=true
			break
		fi
	done
	stop_bpvd
	$held
}

# climb CHANNELS RATE_HZ...
climb() {
	local channels=$1 rate best=0

	for rate in "${@:2}"; do
		holds "$channels" "$rate" || break
		best=$rate
	done
	printf '%2d channels: %7d S/s each for %d s without loss (the board can do %d)\n' \
		"$channels" "$best" $HOLD_S "${@: -1}"
}

bpv-boardctl fifo $REAL_FIFO_ROWS
climb 16 10000 25000 50000 62500 125000
climb 1 125000 250000 500000 1000000
