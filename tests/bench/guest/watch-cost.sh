#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# In the guest: the processor time to watch 16 channels at 10 kS/s, for bpv and for a libiio reader.
# The devices are trained and running, so bpvd is also looking for warm reboots.
# /out holds their model.json, and running.wav: a boot and then minutes of running.
set -euo pipefail

# shellcheck source=tests/bench/guest/common.sh
. "$(dirname "$0")/common.sh"

CHANNELS=16 RATE_HZ=10000
VOLTS_PER_AMPERE=10
THRESHOLD_CODE=3200
ROUNDS=5 ROUND_S=3
PATIENCE_S=300

# Prints QEMU's milliseconds of processor time for each second, as the median of the rounds.
# Starting a program would cost as much as a second of watching, so this asks the model itself.
cost() {
	local round used readings=''

	sleep 2
	for ((round = 0; round <= ROUNDS; round++)); do
		((round == 0)) || read -rt $ROUND_S || :
		echo processor-time >&0
		read -r _ used
		readings+="$used $EPOCHREALTIME"$'\n'
	done <>/dev/ttyS1
	printf %s "$readings" |
		awk 'NR > 1 { print 1000 * ($1 - used) / ($2 - time) } { used = $1; time = $2 }' |
		sort -n | sed -n "$((ROUNDS / 2 + 1))p"
}

wake_ups() {
	cat /proc/"$bpvd"/task/*/status | awk '/^voluntary_ctxt/ { sum += $2 } END { print sum }'
}

# This also sets the serial line up.
bpv-boardctl defaults
idle=$(cost)

start_bpvd $CHANNELS $RATE_HZ "shunt = $VOLTS_PER_AMPERE"
for ((channel = 0; channel < CHANNELS; channel++)); do
	bpv import --model /out/model.json "input$channel" >/dev/null
done
for ((channel = 0; channel < CHANNELS; channel++)); do
	bpv-boardctl play $channel $VOLTS_PER_AMPERE running.wav >/dev/null
done
until [ "$(bpv status | grep -c ' verified')" = $CHANNELS ]; do
	((SECONDS < PATIENCE_S)) || { bpv status && exit 1; }
	sleep 3
done
woken=$(wake_ups) since=$EPOCHREALTIME
ours=$(cost)
woken=$(($(wake_ups) - woken)) until=$EPOCHREALTIME
kill -STOP $bpvd
kernel=$(cost)
kill -CONT $bpvd
stop_bpvd

bpv-iio-watch $RATE_HZ $THRESHOLD_CODE >/dev/null &
peer=$(cost)
# With its buffer full, the stopped reader costs next to nothing.
kill -STOP $!
driver=$(cost)
disown
kill -KILL $!

awk -v idle="$idle" -v ours="$ours" -v kernel="$kernel" -v peer="$peer" -v driver="$driver" \
	-v woken="$woken" -v since="$since" -v until="$until" 'BEGIN {
	print "Processor time to watch 16 channels at 10 kS/s, in ms for each second:"
	printf "  the idle guest, taken off the rest %6.1f\n", idle
	printf "  the board driver alone             %6.1f\n", driver - idle
	printf "  driver and bpv.ko                  %6.1f\n", kernel - idle
	printf "  driver, bpv.ko and bpvd            %6.1f\n", ours - idle
	printf "  driver and a libiio reader         %6.1f\n", peer - idle
	printf "bpv takes %.2f of the time of the reader (target: 0.5 or less)\n",
		(ours - idle) / (peer - idle)
	printf "beyond the driver, which both need, it takes %.2f\n", (ours - driver) / (peer - driver)
	printf "bpvd wakes %.1f times a second (target: 20 or less)\n", woken / (until - since)
}'
