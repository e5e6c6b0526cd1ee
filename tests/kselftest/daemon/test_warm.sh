#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# The search for warm reboots on the real module: after a restart, and on a slow ADC. And dips.
set -eu
WORK=/run/bpvd-warm
# shellcheck source=tests/kselftest/daemon/scene.bash
. "$(dirname "$0")/scene.bash"

# In samples. The tape's edge comes after 500, and the opening of the resets after 1200.
RING=32768
MID_BOOT=800
DEVICE=('[device node]' 'adc = warm' 'channel = current0')

finish() {
	# shellcheck disable=SC2181 # it is the script's status
	[ $? = 0 ] || { echo "not ok" && tail -n 40 "$LOG" | sed 's/^/# /'; }
	stop KILL
}

echo 1..3
trap finish EXIT
modprobe bpv
add_adc warm
play warm 0 level56
configure "${DEVICE[@]}"
start
bpv import node --model "$TAPES/late-model" >/dev/null
pause 1
play warm 0 good
first=$(($(<$MOCKS/warm/end0) - $(stat -c %s "$TAPES/good") / 4))
await boot.nominal
stop
# Stopping the ADC holds the ring still, with the boot's edge gone from it.
pause $(((first + RING - $(<$MOCKS/warm/position)) / 1000 - 1))
while (($(<$MOCKS/warm/position) < first + MID_BOOT + RING)); do
	pause 0.02
done
echo 1 >$MOCKS/warm/stop
start
pause 1
echo 0 >$MOCKS/warm/stop
has 0 ' boot\.'
echo "ok 1 takes_no_part_of_a_judged_boot_for_a_reboot"

bpv import node --model "$TAPES/model" >/dev/null
play warm 0 level56 dip
await 'node: device.dip'
has 1 ' boot\.'
state_is node verified
echo "ok 2 takes_a_dip_for_no_boot"

configure "${DEVICE[@]}" 'average = 2'
bpv reload
await 'node: sensor.slow.*may be missed at 500 S/s'
play warm 0 level56 warm
await boot.anomalous
bpv history --json | grep '"trigger":"warm"' | grep -q '"verdict":"nominal"'
bpv status node | grep -q 'sampled too slowly for warm reboots'
echo "ok 3 finds_reboots_in_slow_samples_and_warns"
