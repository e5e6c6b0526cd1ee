#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0 OR MIT
# The default detector on real boots.

load ../cli/common

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	ln -s "$DATA"/esp32/* "$DATA/desktop-pc" .
}

@test "any ten ESP32 boots in a row pass the others, early and late, and catch every change" {
	boots=(nominal/*)
	for first in 0 8 16 24 32; do
		bpv train -o model --length 3 "${boots[@]:first:10}"
		bpv verify -m model --early nominal
		run -1 bpv verify -m model --json changed
		jq -es 'length == 17 and all(.verdict == "anomalous")' <<<"$output"
		jq -es 'map(select(.file | contains("240mhz")).decided_s) | length == 3 and max <= 0.6' <<<"$output"
	done
}

@test "an accepted slow start lets its like pass, and changed boots still fail" {
	# Its like: the same start with another gain, and every value a sample later.
	awk -F, -v OFS=, 'NR > 2 { print $1, last * 1.02 } NR == 1; { last = $2 }' unscored/slow-start.csv >like.csv
	bpv train -o model --length 3 nominal/boot-2?.csv
	run -1 bpv verify -m model like.csv
	bpv train -o model --length 3 --accept unscored nominal/boot-2?.csv
	bpv verify -m model like.csv nominal
	run -1 bpv verify -m model --json changed
	jq -es 'length == 17 and all(.verdict == "anomalous")' <<<"$output"
}

@test "a plug meter's model of a PC is refused, and as a coarse one passes good boots but no hang" {
	run -2 bpv train -o model desktop-pc/boot0?.csv desktop-pc/boot10.csv
	[[ $output == *"needs a sensor that reads at least"*--coarse* ]]
	bpv train -o model --coarse desktop-pc/boot0?.csv desktop-pc/boot10.csv
	run -3 bpv verify -m model --json desktop-pc/boot1[1-7].csv
	# The last two have holes.
	jq -es 'map(.verdict) == [range(5) | "nominal"] + [range(2) | "inconclusive"]' <<<"$output"
	jq -es '.[0].findings[0].kind == "coarse"' <<<"$output"
	awk -F, -v OFS=, 'NR > 1 && $1 > 35 { $2 = last } { last = $2; print }' desktop-pc/boot12.csv >hang.csv
	run -1 bpv verify -m model hang.csv
	[[ $output == *"stops at 1"* ]]
}

@test "on a bench meter, each board's model passes its other boots and catches the other board" {
	for pair in esp32c3:nrf52840 nrf52840:esp32c3; do
		boots=("$DATA/bench-meter/${pair%:*}"/*)
		bpv train -o model --channel 1 --coarse "${boots[@]:0:10}"
		bpv verify -m model --channel 1 "${boots[@]:10}"
		run -1 bpv verify -m model --channel 1 --json "$DATA/bench-meter/${pair#*:}"
		jq -es 'length == 15 and all(.verdict == "anomalous")' <<<"$output"
	done
}

@test "2 mA more than in training leaves the ESP32's good boots nominal" {
	mkdir warmer
	for boot in nominal/*; do
		awk -F, -v OFS=, '$2 + 0 > 0.015 { $2 += 0.002 } 1' "$boot" >"warmer/${boot#*/}"
	done
	bpv train -o model --length 3 nominal/boot-0?.csv nominal/boot-10.csv
	bpv verify -m model --early warmer
}
