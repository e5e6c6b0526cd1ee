#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0 OR MIT
# The short form of tests/long/fleet.bats.

load common
load ../fleet/servers
load ../fleet/load

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	# At this rate a boot takes two pieces.
	export GATEWAYS=10 RATE=30000
}

teardown() {
	stop_all
}

@test "fleet: every boot arrives once although the hub is killed, and trouble comes first" {
	prepare mosquitto
	boot_all_killing hub start_hub hub
	hub_has_every_boot_once
	trouble_comes_first
}

@test "fleet: every boot arrives once although mosquitto is killed" {
	prepare mosquitto
	boot_all_killing mosquitto start_mosquitto
	hub_has_every_boot_once
}

@test "fleet: every boot arrives once although the leading NATS node is killed" {
	prepare nats
	boot_all_killing "$(leading_node)"
	hub_has_every_boot_once
}
