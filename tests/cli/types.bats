#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Type models, on simulated units.

load common
load daemon

setup() {
	daemon_setup
}

teardown() {
	daemon_teardown
}

# unit NUMBER FILE [ARGUMENT...]: records that unit.
unit() {
	bpv-sim --unit "$1" -s "$1" -o "$2" "${@:3}"
}

@test "a type model has names, and a unit with other late loads is inconclusive" {
	bpv-sim -n 10 -o lab.wav
	run -0 bpv train --type --type-name sw24 --firmware 7.1 -o model lab-*.wav
	[[ $output == *"sw24, firmware 7.1"* ]]
	jq -e '.type == {name: "sw24", firmware: "7.1"}' model
	unit 2 good.wav
	run -3 bpv verify -m model good.wav
	[[ $output == *"until late loads"*accept* ]]
	unit 2 bad.wav boot:replaced
	run -1 bpv verify -m model bad.wav

	run -2 bpv train --firmware 7.1 -o model lab-*.wav
	[[ $output == *"need --type"* ]]
	run -2 bpv train --type --detector paper -o model lab-*.wav
	run -2 bpv train --type --type-name '' -o model lab-*.wav
}

@test "the inspection of a lot names 8 of 50 that were changed alike, and passes none" {
	for n in {1..42}; do unit "$n" "good-$n.wav"; done
	for n in {43..50}; do unit "$n" "odd-$n.wav" boot:rollback,variant=1; done
	run -0 bpv train --type -o model good-?.wav
	run -1 bpv train --type --json -o model good-*.wav odd-*.wav
	jq -e '(.modes | length) == 1 and .boots >= 40 and
		([.left_out[].file | select(startswith("odd"))] | length) == 8' <<<"$output"
	run -1 bpv verify -m model --json odd-*.wav
	jq -es 'length == 8 and all(.verdict == "anomalous")' <<<"$output"
}

# imported [OPTION...]: starts bpvd with a model of the lab's unit.
imported() {
	bpv-sim -n 10 -o lab.wav
	bpv train -o model "$@" lab-*.wav
	start
	bpv import router --model model >said
}

@test "a gateway judges a unit's first boot, adopts it, and tightens its limits" {
	configure 'boots = 6'
	imported --type --type-name sw24 --firmware 7.1
	grep -q 'every unit of the type sw24' said
	play 1 20 --unit 2 boot:replaced
	expect boot '.verdict == "anomalous"'
	run -2 bpv accept router "$(last_boot)"
	[[ $output == *"import a model of that"* ]]
	bpv ack router

	play 1 21 --unit 2
	expect boot '.verdict == "inconclusive" and .findings[0].kind == "late"'
	bpv accept router "$(last_boot)"
	expect status '.state == "verified" and .firmware == "7.1"'
	play 2 22 --unit 2
	stop
	start
	play 3 24 --unit 2
	expect boot '.verdict == "nominal"'
	eventually expect model.trained '.message | contains("own boots tighten")'
	play 1 30 --unit 2
	expect boot '.verdict == "nominal"'

	# The type's model passes the lab's unit, and this unit's own limits do not.
	play 1 1
	expect boot '.verdict == "anomalous"'
	bpv accept router "$(last_boot)"
	play 1 1
	expect boot '.verdict == "nominal"'
}

@test "a unit's first boot may be warm" {
	imported --type
	play 1 21 --unit 2 idle:3 warm idle:2
	expect boot '.trigger == "warm" and .findings[0].kind == "late"'
	bpv accept router "$(last_boot)"
	play 1 22 --unit 2 idle:3 warm idle:2
	expect boot '.trigger == "warm" and .verdict == "nominal"'
	play 1 23 --unit 2 idle:3 warm:replaced idle:2
	expect boot '.trigger == "warm" and .verdict == "anomalous"'
}

@test "an imported model can be rebased" {
	imported --type
	play 1 1 --scale 1.6
	expect boot '.verdict == "anomalous"'
	bpv rebase router "$(last_boot)"
	play 1 2 --scale 1.6
	expect boot '.verdict == "nominal" and .findings == []'
	play 1 3 --scale 1.6 idle:3 warm idle:2
	expect boot '.trigger == "warm" and .verdict == "nominal"'
	run -2 bpv retrain router
}

@test "the nominal boots under a type model are not learned as an update" {
	imported --type
	play 2 1
	bpv update router next
	expect status '.summary | contains("updating 0 of")'
}

@test "a model of one unit says that another needs --type, until a boot has passed it" {
	imported
	grep -q -e --type said
	play 1 21 --unit 2
	expect boot '.verdict == "inconclusive" and (.reason | contains("--type"))'
	play 1 22 --unit 2 boot:replaced
	expect boot '.verdict == "anomalous"'
	play 1 1
	play 1 21 --unit 2
	expect boot '.verdict == "anomalous"'
	bpv accept router "$(last_boot)"
	play 1 23 --unit 2
	expect boot '.verdict == "nominal"'
}

# awaiting_release: the device has the lab's model of 7.1, and an update to 7.2 is planned.
awaiting_release() {
	bpv-sim -n 10 -s 100 -o next.wav boot:replaced,variant=1
	bpv train --type --type-name sw24 --firmware 7.2 -o next.model next-*.wav
	bpv update router --model next.model
	expect status '.next_firmware == "7.2" and (.summary | contains("awaits firmware 7.2"))'
}

@test "a release is decided by one boot: the old firmware, neither, or the new" {
	configure 'type = sw24'
	imported --type --type-name sw24 --firmware 7.1
	awaiting_release
	play 1 1
	expect boot '.verdict == "nominal" and .firmware == "7.1"'
	play 1 40 boot:replaced,variant=2
	expect boot '.verdict == "anomalous" and (.collected | not)'
	bpv ack router
	stop
	start
	play 1 101 idle:3 warm:replaced,variant=1 idle:3
	expect boot '.trigger == "warm" and .verdict == "nominal" and .firmware == "7.2"'
	expect update.done '.retired_firmware == "7.1"'
	expect status '.state == "verified" and .firmware == "7.2" and (.updating | not)'
	play 1 2
	expect boot '.code == "boot.rollback" and .retired_firmware == "7.1"'

	run -2 bpv import router --model model
	[[ $output == *"7.1 is retired"* ]]
	bpv update router --model model
	play 1 3
	expect boot '.verdict == "nominal" and .firmware == "7.1"'
	bpv train --type --type-name camera --firmware 9 -o camera.model next-*.wav
	run -2 bpv update router --model camera.model
	[[ $output == *"for the type camera"* ]]
	bpv train -o unit.model next-*.wav
	run -2 bpv update router --model unit.model
	[[ $output == *"--type --firmware"* ]]
}

@test "while a release is awaited, accept adopts a boot under the firmware that it matches" {
	imported --type --firmware 7.1
	awaiting_release
	play 1 21 --unit 2
	bpv accept router "$(last_boot)"
	expect status '.state == "verified" and .firmware == "7.1" and .next_firmware == "7.2"'
	play 1 22 --unit 2 boot:replaced,variant=1
	expect boot '.verdict == "inconclusive" and .firmware == "7.2"'
	expect status '.firmware == "7.1"'
	bpv accept router "$(last_boot)"
	expect status '.state == "verified" and .firmware == "7.2" and (.updating | not)'
	play 1 23 --unit 2
	expect boot '.code == "boot.rollback"'
}

@test "a release is moved to the sensor that the device was rebased to" {
	imported --type --firmware 7.1
	play 1 1 --scale 1.6
	bpv rebase router "$(last_boot)"
	awaiting_release
	play 1 101 --scale 1.6 boot:replaced,variant=1
	expect boot '.verdict == "nominal" and .firmware == "7.2" and .findings == []'
}

@test "a release that boots like the old firmware retires nothing until it is confirmed" {
	imported --type --firmware 7.1
	bpv train --type --firmware 7.2 -o next.model lab-*.wav
	bpv update router --model next.model
	play 1 1
	expect boot '.firmware == "7.1" and (.message | contains("fits firmware 7.2 too"))'
	bpv confirm router
	expect status '.state == "verified" and .firmware == "7.2"'
}
