#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0 OR MIT
# What a gateway does and says when training refuses its boots, or finds several modes.

load common
load daemon

setup() { daemon_setup; }
teardown() { daemon_teardown; }

@test "learning: a coarse model is refused until its setting is given, and then says so" {
	configure 'resolution = 0.125' 'length = 1' 'provisional = no'
	start
	play 10 1
	eventually expect model.failed '.message | contains("coarse = yes") and (contains("--") | not)'
	expect status '.summary == "learning 10 of 10, training failed" and .model == null and .coarse == false'

	echo 'coarse = yes' >>conf
	bpv reload
	eventually expect model.trained '.message | contains("It is coarse")'
	play 1 1
	expect boot '.verdict == "nominal" and (.message | contains("coarse")) and .findings[0].kind == "coarse"'
	stop
	start
	expect status '.coarse and (.summary | contains("coarse model"))'
}

@test "learning: boots that were not seen to settle teach nothing, until longer ones come" {
	configure 'max_length = 1' 'boots = 5'
	start
	play 5 1
	eventually expect model.failed '.message | test("not seen to settle.*max_length.*set .length")'
	expect status '.state == "learning" and .model == null'

	configure 'boots = 5'
	bpv reload
	play 7 6
	eventually expect status '.model != null and (.provisional | not)'
	[[ $(bpv models --json router | jq -s 'last.length_s > 1.5') == true ]]
}

@test "learning: a model with several modes is a warning that lists their boots" {
	configure 'provisional = no'
	start
	for seed in 1 2 3 4 5; do
		record 1 $seed
		record 1 1$seed boot:mode=1
	done
	eventually expect model.trained '.severity == "warning"'
	mapfile -t ids < <(events boot.training | jq -r .boot)
	expect model.trained ".message | contains(\"Mode 1: ${ids[0]} ${ids[2]} \") and contains(\"Mode 2: ${ids[1]} ${ids[3]} \")"
}
