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
