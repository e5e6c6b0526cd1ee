#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0 OR MIT
# 200 simulated gateways of 16 devices against the real brokers, over TLS on loopback.

load ../cli/common
load ../fleet/servers
load ../fleet/load
load ../fleet/units

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	export GATEWAYS=200 RATE=10000
}

teardown() {
	stop_all
	rm -f ./*.db*
}

verdicts_came_in_30_s_and_before_the_samples() {
	jq -e '.verdicts_s < 30 and .verdicts_s < .samples_s' load.json
}

# The hub's processor time in ns, the bytes it has received, and the size of its store.
hub_totals() {
	local pid

	pid=$(<hub.pid)
	jq -n "[$(cut -d' ' -f1 "/proc/$pid/schedstat"),
		($(ss -HtiOp | sed -n "/pid=$pid,/s/.*bytes_received:\([0-9]*\).*/\1 +/p") 0),
		$(sql hub 'SELECT page_count * 4096 FROM pragma_page_count')]"
}

# report_cost WHAT COUNT COMMAND... prints the figures for docs/performance.md.
report_cost() {
	local before

	before=$(hub_totals)
	"${@:3}"
	jq -nr "[$before, $(hub_totals)] | transpose | map((.[1] - .[0]) / $2 | round) |
		\"# each $1: \(.[0] / 1e6) ms of the hub, \(.[1]) bytes sent, \(.[2]) stored\"" >&3
}

@test "mosquitto: 3,200 boots arrive once, and the page shows them in 200 ms" {
	prepare mosquitto
	boot_all
	verdicts_came_in_30_s_and_before_the_samples
	report_cost boot 3200 boot_all
	report_cost heartbeat 200 boot_all --heartbeat
	ROUNDS=2 hub_has_every_boot_once
	trouble_comes_first
	median_s=$(for _ in {1..9}; do fetch / -o /dev/null -w '%{time_total}\n'; done | sort -n |
		sed -n 5p)
	echo "# the fleet's page: $median_s s" >&3
	jq -ne "$median_s < 0.2"
}

@test "mosquitto: the hub is killed in mid-run" {
	prepare mosquitto
	boot_all_killing hub start_hub hub
	hub_has_every_boot_once
}

@test "mosquitto: the broker is killed and restarted in mid-run" {
	prepare mosquitto
	boot_all_killing mosquitto start_mosquitto
	hub_has_every_boot_once
}

@test "NATS: 3,200 boots arrive once" {
	prepare nats
	boot_all
	hub_has_every_boot_once
	verdicts_came_in_30_s_and_before_the_samples
}

@test "NATS: the leading node of three is killed in mid-run" {
	prepare nats
	boot_all_killing "$(leading_node)"
	hub_has_every_boot_once
}

# The gateways are real here. They share the machine's cores, and each would have its own.
release_reaches_all() {
	local firmware start

	for firmware in 1 2; do
		bpv-sim -p switch -n 10 -s "${firmware}00" -o "lab$firmware.wav"
		bpv train --type --firmware "$firmware" -o "$firmware.model" "lab$firmware"-*.wav
	done
	start_fleet "$1" "$GATEWAYS" 16
	export BPV_SOCKET=hub.socket
	bpv import --type sw24 --model 1.model --key alice.key || (($? == 3))
	PATIENCE=240 eventually hub_counts 3200 models
	start=$EPOCHREALTIME
	bpv update --type sw24 --model 2.model --key alice.key || (($? == 3))
	PATIENCE=240 eventually hub_counts 3200 statuses "json ->> 'next_firmware' = '2'"
	jq -n "{answers_s: ($EPOCHREALTIME - $start), model_bytes: $(wc -c <2.model)}" >release.json
	PATIENCE=240 eventually hub_counts 6400 models
	echo "# $(jq -c ".models_s = $EPOCHREALTIME - $start" release.json)" >&3
	hub_counts 6400 targets 'answered AND refusal IS NULL'
	jq -e '.answers_s < 30' release.json
}

@test "mosquitto: a release reaches 3,200 devices, and all answers are back in 30 s" {
	release_reaches_all mosquitto
}

@test "NATS: a release reaches 3,200 devices, and all answers are back in 30 s" {
	release_reaches_all nats
}
