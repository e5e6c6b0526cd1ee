#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# A gateway without bpv.ko: a hwmon chip, and that chip and two ADCs behind Debian 13's iiod.
set -eu
WORK=/run/bpvd-libiio
# shellcheck source=tests/kselftest/daemon/scene.bash
. "$(dirname "$0")/scene.bash"

# A tape's 0.1 mA is the 1 uV that it gives across the mock's shunt.
CHIP=('rate = 100' 'boots = 4' 'provisional = no' 'loop_boots = 0')

start_iiod() {
	"$BUILD/unpacked/iiod-with-hwmon" &>/dev/null &
	IIOD=$!
	until bpv sources 127.0.0.1 &>/dev/null; do pause 0.25; done
}

stop_iiod() {
	[ -z "${IIOD-}" ] || { kill -KILL "$IIOD" && wait "$IIOD"; } 2>/dev/null || :
	IIOD=
}

# The mocks' own noise is far less than hwmon's step of 1 mA, so the boot's end goes on and on.
play_on_chip() { # TAPE...
	play ina226 0 "$@"
	tail -c 400 "$TAPES/${*: -1}" >$MOCKS/ina226/loop0
}

finish() {
	# shellcheck disable=SC2181 # it is the script's status
	[ $? = 0 ] || { echo "not ok" && tail -n 40 "$LOG" | sed 's/^/# /'; }
	stop KILL
	stop_iiod
	rm /run/modprobe.d/no-bpv.conf
	modprobe -r bpv-mock-hwmon bpv-mock
}

echo 1..4
trap finish EXIT
modprobe -r bpv bpv-mock 2>/dev/null || :
mkdir -p /run/modprobe.d
echo 'install bpv /bin/false' >/run/modprobe.d/no-bpv.conf
add_adc box
add_adc other
modprobe bpv-mock-hwmon
play ina226 0 level56
play box 0 level56
play other 0 level56
start_iiod

bpv sources 2>/dev/null | grep -q 'source = iio:hwmon/ina226'
bpv sources 127.0.0.1 | grep -q 'source = iio://127.0.0.1/hwmon/ina226'
configure '[device here]' 'source = iio:hwmon/ina226' "${CHIP[@]}" \
	'[device chip]' 'source = iio://127.0.0.1/hwmon/ina226' "${CHIP[@]}" \
	'[device there]' 'source = iio://127.0.0.1/other' "${CHIP[@]:1}" \
	'[device box]' 'source = iio://127.0.0.1/box'
bpvd --check -c "$WORK/conf" >/dev/null
start
bpv import box --model "$TAPES/model" >/dev/null
await 'box: device.off'
pause 2
play_on_chip cycle{1..4} good
play other 0 cycle{1..4} good
play box 0 good
await '(here|chip|there): model.trained' 3
await 'box: boot.nominal'
await '(here|chip|there): boot.nominal' 3
has 0 'gateway.blind|sensor.silent'
state_is here verified
state_is there verified
bpv alert test >/dev/null
echo "ok 1 learns_and_judges_without_the_module"

forget_log
stop_iiod
await '(chip|there|box): sensor.silent' 3
start_iiod
await '(chip|there|box): device.unwatched.*may have booted' 3
state_is there unverified
state_is here verified
echo "ok 2 tells_of_a_lost_connection_and_connects_again"

play_on_chip replaced
play other 0 replaced
play box 0 replaced
await 'boot.anomalous: anomalous' 4
await 'box: boot.anomalous: early alarm'
echo "ok 3 raises_the_alarm"

forget_log
echo 1 >$MOCKS/ina226/stop
echo 1 >$MOCKS/box/stop
await '(here|chip|box): sensor.silent' 3
echo 0 >$MOCKS/ina226/stop
echo 0 >$MOCKS/box/stop
await '(here|chip|box): sensor.restored' 3
echo "ok 4 tells_of_a_chip_that_stops"
