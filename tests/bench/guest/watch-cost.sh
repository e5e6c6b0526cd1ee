#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# In the guest: the processor time to watch 16 channels at 10 kS/s, for bpv and for a libiio reader.
# /out holds their model.json, and running.wav: a boot and then minutes of running.
set -euo pipefail

CHANNELS=16 RATE_HZ=10000
VOLTS_PER_AMPERE=10
THRESHOLD_CODE=3200
# The host's speed wanders, so all take turns.
ROUNDS=3 TURN_S=15 SETTLE_S=5
# This holds a heartbeat, and all else that bpvd does now and then.
LONG_TURN_S=60
PATIENCE_S=120

# Usage: measure NAME SECONDS. Adds QEMU's processor time to /run/turns.
# Starting a program would cost as much as a second of watching, so this asks the model itself.
measure() {
	local wait_s used readings=''

	for wait_s in $SETTLE_S "$2"; do
		read -rt "$wait_s" || :
		echo processor-time >&0
		read -r _ used
		readings+=" $used $EPOCHREALTIME"
	done <>/dev/ttyS1
	echo "$1$readings" >>/run/turns
}

wake_ups() {
	cat /proc/"$bpvd"/task/*/status | awk '/^voluntary_ctxt/ { sum += $2 } END { print sum }'
}

# Usage: configure WARM_REBOOTS
configure() {
	local channel

	for ((channel = 0; channel < CHANNELS; channel++)); do
		printf '%s\n' "[device input$channel]" "adc = mpcie-aio16-16f" \
			"channel = voltage$channel" "rate = $RATE_HZ" "shunt = $VOLTS_PER_AMPERE" \
			"warm_reboots = $1"
	done >/run/bpvd.conf
}

await_devices() {
	local deadline=$((SECONDS + PATIENCE_S))

	until [ "$(bpv status 2>/dev/null | grep -c "$1")" = $CHANNELS ]; do
		((SECONDS < deadline)) || { bpv status && exit 1; }
		sleep 2
	done
}

# Leaves all devices trained, verified and running.
start_bpvd() {
	local channel

	rm -rf /var/lib/bpv
	mkdir -p /run/bpv /var/lib/bpv
	modprobe bpv
	bpv-boardctl defaults
	configure yes
	bpvd --config /run/bpvd.conf >/out/bpvd.log 2>&1 &
	bpvd=$!
	await_devices '^input'
	for ((channel = 0; channel < CHANNELS; channel++)); do
		bpv import --model /out/model.json "input$channel" >/dev/null
	done
	for ((channel = 0; channel < CHANNELS; channel++)); do
		bpv-boardctl noise $channel 0.002
		bpv-boardctl play $channel $VOLTS_PER_AMPERE running.wav >/dev/null
	done
	await_devices ' verified'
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

time_bpv() {
	local woken since

	start_bpvd
	woken=$(wake_ups) since=$EPOCHREALTIME
	measure default $LONG_TURN_S
	echo "wake-ups $woken $since $(wake_ups) $EPOCHREALTIME" >>/run/turns
	configure no
	bpv reload >/dev/null
	measure edges $TURN_S
	# Neither turn may have been cheap for want of work.
	await_devices ' verified'
	kill $bpvd
	wait $bpvd
	# The watches outlive bpvd.
	rmmod bpv
}

time_readers() {
	start_reader block
	measure reader $TURN_S
	# With its buffer full, the stopped reader is not woken and nothing is copied.
	kill -STOP $reader
	measure driver $TURN_S
	stop_reader

	start_reader sleep
	measure sleeper $TURN_S
	stop_reader
}

# This also sets the serial line up.
bpv-boardctl defaults
for ((round = 0; round < ROUNDS; round++)); do
	measure idle $TURN_S
	modprobe acces-aio
	time_bpv
	time_readers
	rmmod acces-aio
done

awk '
function rate(name, round) {
	return amount[name, round] / seconds[name, round]
}
function ms(name, round) {
	return 1000 * (rate(name, round) - rate("idle", round))
}
function row(text, name,   round, share, least, most) {
	for (round = 1; round <= rounds[name]; round++) {
		share = ms(name, round) / ms("reader", round)
		least = round == 1 || share < least ? share : least
		most = share > most ? share : most
	}
	printf "| %s | %.1f | %.2f | %.2f to %.2f |\n", text, ms(name, "all"),
		ms(name, "all") / ms("reader", "all"), least, most
}
{
	amount[$1, ++rounds[$1]] = $4 - $2
	seconds[$1, rounds[$1]] = $5 - $3
	amount[$1, "all"] += $4 - $2
	seconds[$1, "all"] += $5 - $3
}
END {
	print "\n| Running | ms a second | Share of the reader\047s | In each round |\n|---|---|---|---|"
	row("The board driver alone, pushing to a full buffer", "driver")
	row("bpv, with `warm_reboots = no`", "edges")
	row("**bpv as it comes, also looking for warm reboots**", "default")
	row("The libiio reader", "reader")
	row("The same, sleeping between reads", "sleeper")
	printf "\nThe limit of 0.8 is %s. ", ms("default", "all") < 0.8 * ms("reader", "all") ? "met" : "missed"
	printf "`bpvd` wakes %.1f times a second, against a limit of 20.\n", rate("wake-ups", "all")
	printf "The idle guest takes %.1f ms a second, which is left out.\n", 1000 * rate("idle", "all")
}' /run/turns
