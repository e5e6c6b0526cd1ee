#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# In the guest: the processor time to watch 16 channels at 10 kS/s, for bpv and for a libiio reader.
# The devices are trained and running, so bpvd is also looking for warm reboots.
# /out holds their model.json, and running.wav: a boot and then minutes of running.
set -euo pipefail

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

start_bpvd() {
	local channel

	mkdir -p /run/bpv /var/lib/bpv
	for ((channel = 0; channel < CHANNELS; channel++)); do
		printf '%s\n' "[device input$channel]" "adc = mpcie-aio16-16f" \
			"channel = voltage$channel" "rate = $RATE_HZ" "shunt = $VOLTS_PER_AMPERE"
	done >/run/bpvd.conf
	bpvd --config /run/bpvd.conf >/out/bpvd.log 2>&1 &
	bpvd=$!
	until [ "$(bpv status 2>/dev/null | grep -c '^input')" = $CHANNELS ]; do
		kill -0 $bpvd
		sleep 0.5
	done
}

start_reader() {
	bpv-iio-watch $RATE_HZ $THRESHOLD_CODE "$1" >/dev/null 2>>/out/reader.log &
	reader=$!
}

# It must have run until now.
stop_reader() {
	kill $reader
	kill -CONT $reader 2>/dev/null || :
	wait $reader || [ $? = $((128 + $(kill -l TERM))) ]
}

modprobe -a acces-aio bpv
# This also sets the serial line up.
bpv-boardctl defaults
idle=$(cost)

start_bpvd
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
kill $bpvd
wait $bpvd
# The watches outlive bpvd.
rmmod bpv

start_reader sleep
sleeper=$(cost)
stop_reader

start_reader block
peer=$(cost)
# With its buffer full, the stopped reader is not woken and nothing is copied.
kill -STOP $reader
driver=$(cost)
stop_reader

awk -v idle="$idle" -v ours="$ours" -v kernel="$kernel" -v peer="$peer" -v driver="$driver" \
	-v sleeper="$sleeper" -v woken="$woken" -v since="$since" -v until="$until" '
function row(name, ms) {
	printf "| %s | %.1f | %.2f |\n", name, ms - idle, (ms - idle) / (peer - idle)
}
BEGIN {
	print "\n| Running | ms a second | Share of the reader\047s |\n|---|---|---|"
	row("The board driver, pushing to a full buffer", driver)
	row("Driver and `bpv.ko`", kernel)
	row("**Driver, `bpv.ko` and `bpvd`**", ours)
	row("Driver and the libiio reader", peer)
	row("The same, sleeping between reads", sleeper)
	printf "\nThe target of 0.5 is %s. ", ours - idle <= (peer - idle) / 2 ? "met" : "missed"
	printf "`bpvd` wakes %.1f times a second, against a limit of 20.\n", woken / (until - since)
	printf "The idle guest takes %.1f ms a second, which is left out.\n", idle
}'
