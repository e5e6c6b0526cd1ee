#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0 OR MIT
# What a user of a release has stored opens whole. fixtures/make.sh says what is in the archive.

load common
load ../fleet/servers
load ../outputs/gateway

DEVICES=(router camera pump valve meter)

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	tar -xf "$ROOT/tests/fixtures/version-1.tar.xz" --no-same-owner
	cp north.db old-north.db
	cp hub.db old-hub.db
	printf '%s\n' '[gateway]' 'store = north.db' 'socket = north.socket' 'heartbeat = 1' >north.conf
	for device in "${DEVICES[@]}"; do
		mkdir -p "north/$device"
		printf '%s\n' "[device $device]" "replay = north/$device" 'loop_boots = 0' \
			'provisional = no' >>north.conf
	done
}

teardown() {
	stop_all
}

# The clock is set to just after the store's last event, so that the update has not expired.
start_north() {
	local ago

	ago=$(sql old-north "SELECT unixepoch() - unixepoch(max(json ->> 'time')) - 60 FROM events")
	start north env FAKETIME="$(printf %+d $((-ago)))" FAKETIME_DONT_FAKE_MONOTONIC=1 \
		LD_PRELOAD="$(faketime now printenv LD_PRELOAD)" bpvd -c north.conf
	eventually answers north
}

last_boot_is() {
	on north history --json --limit 1 "$1" | jq -e "$2" >/dev/null
}

# boots DEVICE RECORDING FILTER: plays it, and the filter holds for the final event.
boots() {
	cp "boots/$2.wav" arriving
	mv arriving "north/$1/$2.wav"
	eventually last_boot_is "$1" ".file == \"north/$1/$2.wav\""
	last_boot_is "$1" "$3" || { on north history --json --limit 1 "$1" && false; }
}

status_is() {
	on "$1" status --json "$2" | jq -e "$3" >/dev/null
}

# The server NAME gives every event, boot and model of the old store.
has_everything() {
	local old=old-$1 gateway device number boots
	local rounded='(.. | numbers) |= (. * 1e3 | round)'

	sql "$old" "SELECT json FROM events WHERE code != 'gateway.heartbeat' ORDER BY seq" |
		jq -cS "$rounded" >stored
	on "$1" history --json --events --limit 0 |
		jq -cS "select(.code != \"gateway.heartbeat\") | del(.seq) | $rounded" >served
	head -n "$(wc -l <stored)" served | cmp - stored

	mapfile -t boots < <(sql "$old" 'SELECT id FROM boots')
	on "$1" export -o exported "${boots[@]}" >/dev/null
	((${#boots[@]} > 70 && $(find exported -name '*.csv' | wc -l) == ${#boots[@]}))
	cmp <(sql "$old" 'SELECT seq, hex(packed) FROM samples') \
		<(sql "$1" 'SELECT seq, hex(packed) FROM samples')

	while IFS='|' read -r gateway device number; do
		on "$1" export --gateway "$gateway" --model "$device" "$number" -o "$device-$number"
	done < <(sql "$old" 'SELECT gateway, device, number FROM models')
	bpv verify -m router-1 boots/good.wav
	bpv verify -m router-2 boots/new.wav
	bpv verify -m camera-4 boots/{good,second,third}.wav
}

@test "upgrade: the models of each detector judge cold and warm boots" {
	for model in staged paper aim modes; do
		run -0 bpv verify --json -m models/$model boots/{good,warm}.wav
		((${#lines[@]} == 3))
		run -1 bpv verify -m models/$model boots/replaced.wav
	done
	run -1 bpv verify -m models/staged boots/second.wav
	run -0 bpv verify --json -m models/modes boots/{good,second}.wav
	[ "$(jq -r .mode <<<"$output" | xargs)" = "first second" ]
}

@test "upgrade: a gateway keeps its history, and each device goes on where it was" {
	start_north
	has_everything north
	status_is north valve '.state == "anomalous" and .alarms == 1'

	boots router new '.verdict == "nominal" and .firmware == "v2"'
	boots router good '.code == "boot.rollback" and .retired_firmware == "v1"'
	boots camera second '.verdict == "nominal" and .mode == "second"'
	boots camera third '.verdict == "nominal"'
	boots camera replaced '.verdict == "anomalous"'
	status_is north pump '.updating and .learned == 9'
	boots pump good '.verdict == "nominal" and .firmware == "v1"'
	boots pump new '.code == "boot.updating"'
	eventually on north confirm pump
	status_is north pump '.firmware == "v2"'
	boots meter good '.code == "boot.training"'
	eventually status_is north meter '.model == 1'

	# These start from the stored training boots.
	on north retrain camera
	on north revert camera
}

count_is() {
	[ "$(sql north "SELECT count(*) FROM events WHERE $2")" = "$1" ]
}

# Each boot and mode of the DEVICE's model NUMBER.
members() {
	on north models --json "$1" |
		jq -c --argjson number "$2" 'select(.number == $number) | [.boots[] | [.boot, .joined]]'
}

@test "upgrade: a gateway trains its models again, once, with the same boots and modes" {
	local upgraded="code = 'model.trained' AND json ->> 'message' LIKE '%of version 1%'"

	start_north
	eventually count_is 5 "$upgraded"
	status_is north camera '.model == 5'
	[ "$(members camera 4 | jq length)" = 16 ]
	[ "$(members camera 5)" = "$(members camera 4)" ]
	on north export --model camera -o model
	jq -e '.self_test != null' model
	boots camera second '.verdict == "nominal" and .mode == "second" and .model == 5'
	boots camera third '.verdict == "nominal"'

	boots router new '.verdict == "nominal" and .firmware == "v2" and .model == 4'
	boots router good '.code == "boot.rollback" and .retired_firmware == "v1"'
	run -2 on north revert router
	[[ $output == *"retired firmware v1"* ]]
	status_is north pump '.model == 2 and .firmware == "v1" and .updating and .learned == 9'
	status_is north valve '.model == 2 and .alarms == 1'

	stop north
	start_north
	on north ack valve
	count_is 5 "$upgraded"
}

@test "upgrade: a model that cannot be trained again goes on judging" {
	sed -i '/^replay/a resolution = 0.2' north.conf
	start_north
	eventually count_is 5 "code = 'model.failed' AND json ->> 'message' LIKE '%coarse = yes%'"
	boots camera second '.verdict == "nominal" and .mode == "second" and .model == 4'
	boots camera replaced '.verdict == "anomalous"'
	boots router good '.code == "boot.rollback"'

	sed -i '/^resolution/d' north.conf
	on north reload
	eventually status_is north camera '.model == 5'
}

@test "upgrade: a hub keeps its history, and gets the events that waited for it" {
	configure_mosquitto hub north
	start_mosquitto
	start_hub hub
	has_everything hub
	status_is hub lift '.state == "silent"'
	fetch "/boot?id=$(on hub status --json lift | jq -r .last_boot)" | grep -q 'good boots'

	# Without TLS, because the gateway's clock is older than the certificate.
	printf '%s\n' '[fleet]' "broker = mqtt://127.0.0.1:$PLAIN_PORT" 'username = north' \
		'password = password-of-north' >>north.conf
	start_north
	eventually on north alert test
	status_is hub valve '.state == "anomalous"'
	cmp <(on hub history --json --gateway north --limit 0 | jq .id) \
		<(on north history --json --limit 0 | jq .id)
	[ "$(sql hub "SELECT count(*) FROM events WHERE json ->> 'severity' = 'critical'
		AND device IS NULL AND gateway = 'north'")" = 0 ]
}

has_all_of_south() {
	[ "$(sql fresh 'SELECT count(*) FROM samples')" = 7 ]
}

@test "upgrade: a hub takes what a gateway of the release sends" {
	configure_mosquitto hub south
	start_mosquitto
	start_hub fresh
	for lane in events samples; do
		while read -r topic hex; do
			perl -e 'print pack "H*", shift' "$hex" |
				mosquitto_pub -h 127.0.0.1 -p "$TLS_PORT" --cafile authority.crt -u south \
					-P password-of-south -t "$topic" -s
		done < <(grep "/$lane " south.messages)
		eventually has_event fresh alert.test
	done
	eventually has_all_of_south
	status_is fresh lift '.state == "verified"'
	on fresh export --model lift -o model
	run -1 bpv verify -m model boots/replaced.wav
	run -1 has_event fresh gateway.refused
}

# as_valve CODE [FILTER] sends the release's last event of that code again, as news of the valve.
as_valve() {
	sql old-north "SELECT json FROM events WHERE code = '$1' ORDER BY seq DESC LIMIT 1" |
		jq -c "[.device = \"valve\" | .id = \"$SRANDOM\" | ${2:-.}]" >events
	{ echo '{"version":1,"id":"a","kind":"events"}' && zstd -c events; } |
		mosquitto_pub -h 127.0.0.1 -p "$PLAIN_PORT" -u north -P password-of-north \
			-t bpv/default/north/events -s
}

@test "upgrade: a hub holds an alarm that a gateway of the release forgets at a good boot" {
	local good='.status.state = "verified" | .status.last_boot = .boot'

	configure_mosquitto hub north
	start_mosquitto
	start_hub fresh
	as_valve boot.anomalous '.boot = "bad1"'
	as_valve boot.training ".code = \"boot.nominal\" | .boot = \"good1\" | $good"
	eventually status_is fresh valve '.last_boot == "good1"'
	stop fresh
	start_hub fresh
	status_is fresh valve '.state == "anomalous" and .alarms == 1 and .cause.boot == "bad1"'
	fetch /metrics | grep -q '^bpv_device_open_alarms{.*valve.* 1$'
	on fresh ack --gateway north valve --note 'fell back'
	status_is fresh valve '.state == "verified"'
	on fresh show bad1 | grep -q 'fell back'

	as_valve boot.anomalous '.boot = "bad2"'
	eventually status_is fresh valve '.cause.boot == "bad2"'
	as_valve operator.change ".action = \"accept\" | .message = \"root accepted boot bad2\" | $good"
	eventually status_is fresh valve '.state == "verified"'
}

@test "upgrade: a write that fails leaves the old store or the new, and nothing between" {
	local nth

	for ((nth = 1; ; nth += 7)); do
		rm -f north.db* failed
		cp old-north.db north.db
		FAIL_CALL=write FAIL_NTH=$nth FAIL_MARK=failed LD_PRELOAD=$BUILD/fail-io.so \
			bpvd -c north.conf --once 2>log || (($? == 2))
		[ "$(sql north 'PRAGMA integrity_check')" = ok ]
		[ "$(sql north 'PRAGMA user_version')" = 1 ] || break
		cmp <(sql north .dump) <(sql old-north .dump)
	done
	((nth > 1))
	start_north
	has_everything north
}
