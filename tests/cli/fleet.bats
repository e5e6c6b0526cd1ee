#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Real gateways and hubs on the real brokers, with the shipped configurations, on loopback.

load common
load ../fleet/servers
load ../outputs/gateway

setup_file() {
	make_recordings "$BATS_FILE_TMPDIR"
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
	stop_all
}

# join_fleet NAME [SITE]
join_fleet() {
	configure_gateway "$1" pump < <(printf '%s\n' '[fleet]' "site = ${2:-default}" &&
		broker_settings "$1")
	start_gateway "$1"
}

has_all_samples() {
	[ "$(sql hub 'SELECT count(*) FROM samples')" = "$1" ]
}

@test "fleet: a gateway judges alone, and later the hub has the same history and boots" {
	configure_mosquitto hub north
	join_fleet north
	learn north
	play north replaced.wav
	eventually has_final_verdict north anomalous
	start_mosquitto
	run -2 on north alert status
	start_hub hub
	eventually on north alert test
	eventually has_all_samples 12

	state_is hub anomalous
	for side in north hub; do
		on "$side" history --json pump | jq -cS 'del(.seq)' >"$side.history"
		boot=$(jq -r 'select(.verdict == "anomalous").boot' "$side.history")
		on "$side" export -o "$side.export" "$boot"
		on "$side" export -o "$side.export/model" --model pump
		on "$side" show "$boot" --report "$side.export/report.html" >/dev/null || (($? == 1))
	done
	cmp north.history hub.history
	diff -r north.export hub.export
	fetch "/boot?id=$boot" | grep -q 'good boots'
	fetch /metrics | promtool check metrics
	run -2 on hub accept "$boot"
	state_is north anomalous
}

@test "fleet: a gateway that falls silent is an alert, and its devices are no longer verified" {
	configure_mosquitto hub north
	start_mosquitto
	start_hub hub hub 'silent_after = 3'
	join_fleet north
	learn north
	eventually state_is hub verified
	kill -STOP "$(<north.pid)"
	eventually state_is hub silent
	eventually grep -q 'north: gateway.silent' hub.log
	kill -CONT "$(<north.pid)"
	eventually state_is hub verified
	has_event hub gateway.returned

	# Nor while the hub cannot store what it hears.
	prlimit --pid "$(<hub.pid)" --fsize=0:
	eventually state_is hub unverified
	prlimit --pid "$(<hub.pid)" --fsize=unlimited:
	eventually state_is hub verified

	stop north
	on hub forget north
	[ -z "$(on hub status --json)" ]
	has_event hub boot.nominal
	run -2 on hub forget north
	[[ $output = *'no gateway "north"'* ]]
}

@test "fleet: nothing is verified after a gateway's stop, or while the hub has no broker" {
	configure_mosquitto hub north
	start_mosquitto
	start_hub hub
	join_fleet north
	learn north
	eventually state_is hub verified
	stop north
	eventually state_is hub silent
	on hub status | grep -q 'its gateway has stopped'
	start_gateway north
	eventually state_is hub verified

	stop mosquitto
	eventually state_is hub unverified
	fetch /metrics >metrics
	grep -qx 'bpv_hub_receiving 0' metrics
	grep -qx 'bpv_devices{state="verified"} 0' metrics
	stop hub
	start hub bpv-hub -c hub.conf
	eventually answers hub
	state_is hub unverified
	start_mosquitto
	eventually state_is hub verified
	run -1 has_event hub gateway.new_store

	# What a hub heard long before it started is not news.
	stop north KILL || true
	stop hub
	sqlite3 hub.db 'UPDATE gateways SET heard = heard - 3600'
	start_hub hub
	state_is hub silent
	run -1 has_event hub gateway.silent
}

@test "fleet: a gateway with a new store is a critical event, and changes no old report" {
	configure_mosquitto hub north
	start_mosquitto
	start_hub hub
	join_fleet north
	learn north
	eventually has_all_samples 11
	boot=$(on hub status --json | jq -r .last_boot)
	on hub show "$boot" --report before.html

	stop north
	rm north.db* north.boots/*
	bpv-sim -d 2 -n 11 -o north.boots/other.wav
	start_gateway north
	eventually has_all_samples 22
	[ "$(grep -c 'north: gateway.new_store' hub.log)" = 1 ]
	on hub show "$boot" --report after.html
	cmp before.html after.html
	on hub models --json pump | jq -se '(map(select(.superseded)) | length) == length / 2 and
		(map(.in_use) | indices(true)) == [length - 1]'
	boot=$(on hub status --json | jq -r .last_boot)
	on hub show "$boot" --report hub.html
	on north show "$boot" --report north.html
	cmp hub.html north.html
}

@test "fleet: idle clients do not lock the others out of the control socket" {
	configure_gateway north pump </dev/null
	start_gateway north
	# shellcheck disable=SC2016
	start idlers perl -MIO::Socket::UNIX -e '@all = map { IO::Socket::UNIX->new("north.socket")
		or die } 1 .. 90; open(F, ">connected"); sleep'
	eventually test -e connected
	on north status
}

@test "fleet: a gateway beyond its quota keeps its events, and costs the others nothing" {
	configure_mosquitto hub north south
	start_mosquitto
	start_hub hub hub 'gateway_size = 20k' 'silent_after = 3'
	join_fleet north
	learn north
	eventually grep -q 'north: gateway.refused: .*gateway_size' hub.log
	eventually state_is hub silent
	join_fleet south
	eventually on south alert test

	stop hub
	sed -i /gateway_size/d hub.conf
	start_hub hub
	eventually has_final_verdict hub nominal
	[ "$(sql hub 'SELECT count(final_of) FROM events')" = 11 ]
}

# publish USER TOPIC sends a message that is no use to the hub.
publish() {
	mosquitto_pub -h 127.0.0.1 -p "${BROKERS##*:}" --cafile authority.crt -u "$1" \
		-P "password-of-$1" -t "$2" -m junk
}

# The hub notes whom it hears from, even if it is junk.
writes_only_its_own_topics() {
	publish north bpv/east/south/events || true
	publish north bpv/east/north/events
	eventually grep -q 'north: gateway.refused' hub.log
	[ "$(sql hub 'SELECT name FROM gateways')" = north ]
	mosquitto_pub -h 127.0.0.1 -p "${BROKERS##*:}" --cafile authority.crt -t a -m b 2>&1 |
		grep -q 'not authorised'
}

@test "fleet: mosquitto lets a gateway write only its own topics" {
	configure_mosquitto hub north
	start_mosquitto
	start_hub hub
	writes_only_its_own_topics
}

@test "fleet: so does NATS, on which two hubs each take their own site" {
	configure_nats hub@east hub@west north south
	start_nats
	start_hub hub hub@east 'sites = east'
	start_hub other hub@west 'sites = west'
	writes_only_its_own_topics
	join_fleet north east
	join_fleet south west
	eventually on north alert test
	eventually on south alert test
	[ "$(on hub status --json | jq -r .gateway)" = north ]
	[ "$(on other status --json | jq -r .gateway)" = south ]
}

@test "fleet: the hub checks its configuration" {
	printf '%s\n' '[hub]' 'broker = mqtts://a.example.org' 'username = hub' 'password = SECRET' >conf
	run -0 bpv-hub --check -c conf
	[[ $output = *"silent_after = 5min"* && $output != *SECRET* ]]
	run -2 bpv-hub --check -c <(cat conf && echo 'sites = east +')
	[[ $output = *":5: [hub]: each site must be"* ]]
	run -2 bpv-hub --check -c <(cat conf && echo '[fleet]')
	[[ $output = *":5: [fleet]: unknown section" ]]
	run -2 bpv-hub --check -c <(sed s/mqtts/mqtt/ conf)
	[[ $output = *"beyond loopback"* ]]
}
