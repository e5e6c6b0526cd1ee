#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Usage: gateway.sh VOLTS-PER-UNIT TRAINING-BOOTS
# The demo's part in the guest: runs bpvd, and plays the steps of /out/programme one by one.
set -euo pipefail

gain=$1 training_boots=$2
# How long the device stays off between boots.
OFF_S=0.6
# Far more than a verdict takes, even on a busy host.
PATIENCE_S=60

# bpvd takes a reading without any noise for a frozen sensor.
hold() {
	bpv-boardctl level 0 "$1"
	bpv-boardctl noise 0 0.002
}

count() {
	grep -c "$1" /out/verdicts.jsonl
}

# await COUNT PATTERN waits until that many events match.
await() {
	local deadline=$((SECONDS + PATIENCE_S))

	until [ "$(count "$2")" -ge "$1" ]; do
		if [ $SECONDS -ge $deadline ]; then
			echo "Nothing came in $PATIENCE_S s; bpvd's log is bpvd.log." >&2
			return 1
		fi
		sleep 0.1
	done
}

modprobe -a acces-aio bpv
mkdir -p /run/bpv /var/lib/bpv
bpvd --check --config /out/bpvd.conf >/dev/null
IFS=$'\t' read -r _ off_volts _ </out/programme
hold "$off_volts"

printf '\nSTARTING bpvd.\n'
: >/out/verdicts.jsonl
bpv monitor --past --json >>/out/verdicts.jsonl &
bpv monitor --past | sed -uE '/  (device.off|gateway.heartbeat)  /d; s/^\S+/ /' &
bpvd --config /out/bpvd.conf >/out/bpvd.log 2>&1 &
await 1 '"device.added"'
sleep 1

played=0
while IFS=$'\t' read -r file off_volts boots title heading; do
	[ -z "$heading" ] || printf '\n%s\n' "$heading"
	echo "> $title"
	sleep "$(bpv-boardctl play 0 "$gain" "$file")"
	hold "$off_volts"
	sleep $OFF_S
	played=$((played + boots))
	await $played '"final":true' || break
	[ "$(count '"boot.training"')" -lt "$training_boots" ] ||
		await 1 '"model.trained".*"provisional":false' || break
done </out/programme

printf '\nSTATUS, from bpv status.\n'
bpv status
