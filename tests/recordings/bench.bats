#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0 OR MIT
# The bench commands on real boots of an ESP32, whose good builds are alike for 3 s.

load ../cli/common

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	ln -s "$DATA"/esp32/* .
}

@test "each detector catches every changed boot, and passes most good ones" {
	for detector in staged paper aim; do
		bpv train -o model --detector $detector --length 3 nominal/boot-2?.csv
		run -1 bpv verify -m model --json changed
		jq -es 'length == 17 and all(.verdict == "anomalous")' <<<"$output"
		run bpv verify -m model --json nominal
		jq -es 'length == 43 and (map(select(.verdict == "nominal")) | length > 21)' <<<"$output"
	done
}

@test "the paper's protocol ranks the detectors as the docs do" {
	run -0 bpv evaluate --json --protocol consecutive --printed-threshold --length 3 nominal changed
	jq -es 'INDEX(.detector) | .staged.f1 >= .paper.f1 and .paper.f1 > 0.95 and .aim.f1 > 0.9
		and .staged.false_alarms == 0 and .["paper-printed"].false_alarms > 0.9' <<<"$output"
}

@test "an accepted slow start passes with the paper's detector, and changed boots still fail" {
	bpv train -o model --detector paper --length 3 nominal/boot-2?.csv
	run -1 bpv verify -m model unscored
	bpv train -o model --detector paper --length 3 --accept unscored nominal/boot-2?.csv
	bpv verify -m model unscored
	run -1 bpv verify -m model --json changed
	jq -es 'all(.verdict == "anomalous")' <<<"$output"
}

@test "a plug meter's coarse steps are not taken for clipping" {
	run -0 bpv train -o model --json --detector paper "$DATA/desktop-pc"
	[[ $output != *"end of its range"* ]]
	run bpv verify -m model --json --report page.html "$DATA/desktop-pc"
	jq -es 'length >= 17 and all(.[].findings[]; .kind != "clipping" and .kind != "rate")' <<<"$output"
}
