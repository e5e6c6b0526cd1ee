#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0 OR MIT
# 200 simulated gateways of 16 devices against the real brokers, over TLS on loopback.

load ../cli/common
load ../fleet/servers
load ../fleet/load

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
