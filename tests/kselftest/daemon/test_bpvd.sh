#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# One gateway's life on the real module. Each step builds on the one before.
# The last two are slow and stand alone: the argument "long" runs those instead.
set -eu
# shellcheck source=tests/kselftest/daemon/scene.bash
. "$(dirname "$0")/scene.bash"

ROUTER=('[device router]' 'adc = main' 'channel = current0' 'loop_boots = 0' 'provisional = no')

starts_without_the_module_or_the_adc() {
	modprobe -r bpv 2>/dev/null || :
	mkdir -p /run/modprobe.d
	echo 'install bpv /bin/false' >/run/modprobe.d/no-bpv.conf
	configure "${ROUTER[@]}"
	start
	await gateway.blind
	await 'router: sensor.silent'
	state_is router silent
	rm /run/modprobe.d/no-bpv.conf
	modprobe bpv
	add_adc main channels=2
	play main 0 level3000
	await 'router: sensor.restored'
	bpv monitor --json >"$WORK/alerts" &
	MONITOR=$!
}

learns_nothing_from_a_running_device() {
	play main 0 level3000 level4500 level3000 load level3000
	played main 0
	await boot.candidate
	has 0 boot.training
}

learns_without_tuning_from_the_first_boot() {
	play main 0 level56
	play main 0 cycle{1..10}
	await 'model.trained: model .* from 10 boots'
	has 10 boot.training
}

judges_and_publishes() {
	forget_log
	play main 0 good
	await boot.nominal
	state_is router verified
	play main 0 replaced
	await 'boot.anomalous: anomalous'
	await 'early alarm'
	state_is router anomalous
	bpv alert test | grep -q '^netlink *delivered'
	kill "$MONITOR"
	[ "$(jq 'select(.verdict == "anomalous").boot' "$WORK/alerts" | uniq -c |
		awk '{ print $1 }')" = 2 ]
}

takes_a_false_start_for_part_of_its_boot() {
	forget_log
	play main 0 false-start at-once
	await boot.nominal
	has 1 ' boot\.'
	has 1 device.off
}

finds_warm_reboots() {
	forget_log
	play main 0 warm
	await 'boot.anomalous: anomalous'
	[ "$(bpv history --json --limit 3 | jq -r '.trigger + .verdict' | xargs)" = \
		"edgenominal warmnominal warmanomalous" ]
}

loses_no_boot_to_a_kill() {
	play main 0 good
	pause 1.5
	stop KILL
	play main 0 good
	played main 0
	start
	await boot.nominal 2
	pause 2
	has 2 ' boot\.'
	state_is router anomalous
	bpv ack router >/dev/null
	state_is router verified
}

loses_no_boot_to_a_reload_or_a_clock_step() {
	forget_log
	play main 0 good
	pause 1.2
	configure "${ROUTER[@]}" '[device camera]' 'adc = main' 'channel = current1'
	bpv reload
	date -s '-1 day' >/dev/null
	await 'router: boot.nominal'
	date -s '+1 day' >/dev/null
	await 'camera: device.added'
	has 1 'router: boot.'
}

counts_the_boots_that_a_full_queue_lost() {
	local blips=300 lost

	forget_log
	kill -STOP "$DAEMON"
	play main 0 $blips-blips
	play main 0 level56
	played main 0
	kill -CONT "$DAEMON"
	await boot.lost
	lost=$(sed -n 's/.*boot.lost: \([0-9]*\).*/\1/p' "$LOG")
	await 'boot.(inconclusive|anomalous)' $((blips - lost))
	has $((blips - lost)) 'boot.(inconclusive|anomalous)'
	await device.off
}

tells_of_a_silent_sensor_and_of_the_time_unwatched() {
	forget_log
	play main 0 good
	await boot.nominal
	bpv ack router >/dev/null
	echo 1 >$MOCKS/main/stop
	await 'router: sensor.silent'
	state_is router silent
	echo 0 >$MOCKS/main/stop
	await 'router: device.unwatched.*may have booted'
	await 'router: sensor.restored'
	state_is router unverified
}

takes_a_frozen_reading_for_silence() {
	forget_log
	play main 0 good
	await boot.nominal
	echo 0 >$MOCKS/main/noise
	await 'router: sensor.silent.*stuck'
	echo 1 >$MOCKS/main/noise
	await 'router: sensor.restored'
	state_is router unverified
}

follows_its_adc_to_another_index() {
	forget_log
	echo main >$MOCKS/remove
	await 'router: sensor.silent'
	add_adc other
	add_adc main channels=2
	await 'router: sensor.restored'
	play other 0 replaced
	play main 0 good
	await 'router: boot.nominal'
	has 0 boot.anomalous
}

notices_an_adc_that_lost_its_pace() {
	forget_log
	pause 6
	echo -500000 >$MOCKS/main/error_ppm
	await 'router: sensor.reset'
	echo 0 >$MOCKS/main/error_ppm
}

warns_of_an_off_level_that_drifts() {
	forget_log
	play main 0 level56
	play main 0 level560
	await 'router: sensor.drift'
}

serves_only_root_and_its_group() {
	stop
	configure 'group = daemon' "${ROUTER[@]}"
	start
	await 'camera: device.removed'
	cp "$(command -v bpv)" /run/bpv-client
	setpriv --reuid 65534 --regid daemon --clear-groups /run/bpv-client status >/dev/null
	setpriv --reuid 65534 --regid 65534 --clear-groups /run/bpv-client relearn router 2>&1 |
		grep -q 'only root and the group'
}

dates_its_absence_from_a_stop_at_rest() {
	local stopped span_s

	pause 9
	stopped=$EPOCHSECONDS
	stop
	modprobe -r bpv
	modprobe bpv
	start
	await 'router: device.unwatched'
	span_s=$(sed -n 's/.*router: device.unwatched: not watched for \([0-9]*\).*/\1/p' "$LOG")
	((${span_s:?} <= EPOCHSECONDS - stopped + 2))
}

alarms_while_the_disk_is_full() {
	stop
	mkdir -p /run/small
	mount -t tmpfs -o size=20M tmpfs /run/small
	STORE=/run/small/store.db configure "${ROUTER[@]}"
	start
	bpv import router --model "$TAPES/model" >/dev/null
	pause 2
	cat /dev/zero >/run/small/filler 2>/dev/null || :
	play main 0 replaced
	await 'store.full.*the disk is full'
	await 'boot.anomalous: anomalous'
	rm /run/small/filler
	until [ "$(bpv history --json | wc -l)" = 1 ]; do pause 0.5; done
}

iio_folder() { # NAME
	dirname "$(grep -l "^$1" /sys/bus/iio/devices/*/name)"
}

sets_up_real_drivers_and_restores_a_chip_that_was_reset() {
	stop
	modprobe -a bpv bpv-mock ina2xx-adc ti-ads1015
	STORE=$WORK/chips.db configure \
		'[device ina]' 'adc = ina226' 'channel = current3' 'threshold = 1' \
		'attributes = in_oversampling_ratio=1' \
		'[device ads]' 'adc = ads1015' 'channel = voltage1' 'range = 0.5' 'rate = 32' \
		'[device wide]' 'adc = ads1015' 'channel = voltage2' 'range = 50'
	start
	await 'wide: sensor.silent.*beyond the ADC'
	[[ $(<"$(iio_folder ads1015)/in_voltage1_scale") == 0.015625* ]]
	[[ $(<"$(iio_folder ads1015)/in_voltage1_sampling_frequency") == 32 ]]
	pause 8
	has 1 sensor.silent
	echo 1 >$MOCKS/ina226/reset
	await 'ina: sensor.reset.*were restored'
	pause 8
	has 1 sensor.reset
	[[ $(<$MOCKS/ina226/calibration) == 2048 ]]
	echo 1 >$MOCKS/ina226/reset
	await 'ina: sensor.reset' 2
	# Another program's change is undone by bpvd.
	echo 4 >"$(iio_folder ina226)/in_oversampling_ratio"
	await 'ina: sensor.reset.* became .*were restored'
	[[ $(<"$(iio_folder ina226)/in_oversampling_ratio") == 1 ]]
}

sixteen_devices_cost_little() {
	local lines=() before wakes resident_kb

	stop
	add_adc board channels=16 rate=10000 burst=100
	for n in $(seq 0 15); do
		lines+=("[device d$n]" 'adc = board' "channel = current$n")
		play board "$n" level3000
	done
	STORE=$WORK/sixteen.db configure "${lines[@]}"
	start
	for n in $(seq 0 14); do
		bpv import "d$n" --model "$TAPES/model" >/dev/null
	done
	pause 3
	has 0 sensor.silent
	before=$(awk '/^voluntary/ { print $2 }' "/proc/$DAEMON/status")
	pause 5
	wakes=$(($(awk '/^voluntary/ { print $2 }' "/proc/$DAEMON/status") - before))
	resident_kb=$(awk '/^RssAnon/ { print $2 }' "/proc/$DAEMON/status")
	echo "# $wakes wake-ups in 5 s, $resident_kb kB of its own"
	[ "$wakes" -le 100 ]
	[ "$resident_kb" -lt $((20 << 10)) ]
}

finish() {
	# shellcheck disable=SC2181 # it is the script's status
	[ $? = 0 ] || { echo "not ok $number $step" && tail -n 40 "$LOG" | sed 's/^/# /'; }
	stop KILL
}

steps=$(sed -n 's/^\([a-z]*_[a-z_]*\)() {$/\1/p' "$0")
if [ "${1-}" = long ]; then
	steps=$(tail -n 2 <<<"$steps")
else
	steps=$(head -n -2 <<<"$steps")
fi
echo "1..$(wc -l <<<"$steps")"
trap finish EXIT
number=0
for step in $steps; do
	number=$((number + 1))
	$step
	echo "ok $number $step"
done
