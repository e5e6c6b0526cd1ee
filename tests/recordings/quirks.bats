#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Files in the layouts of real loggers, and two boards on a bench meter that was polled too fast.

load ../cli/common

setup() {
	cd "$DATA/quirks" || return
}

@test "every quirk reads as its index says" {
	local count=0

	while IFS=, read -r file options samples rate_hz unit mean _; do
		[ -n "$samples" ] || continue
		echo "$file $options"
		# shellcheck disable=SC2086
		bpv inspect --json $options "$file" | jq -e --arg unit "$unit" "
			def near(\$wanted): . / (\$wanted // .) - 1 | fabs < 0.05;
			.samples == $samples and .unit == \$unit and (.rate_hz | near(${rate_hz:-null}))
			and (.mean | near(${mean:-null}))"
		count=$((count + 1))
	done < <(tail -n +2 index.csv)
	[ $count -ge 17 ]
}

@test "what a file leaves open is asked for" {
	for file in bare-timestamp arduino-millis-headerless monsoon-seconds-under-ms-header; do
		run -2 bpv inspect --channel 1 $file.csv
		[[ $output == *"seconds or milliseconds"*--time*--rate* ]]
	done
	run -2 bpv inspect trace.xlsx
	[[ $output == *Excel*"as CSV"* ]]
	bpv inspect --json --channel 1 shelly-phase-a.csv | jq -e '.unit == ""'
}

@test "the right clock is the time, and only true holes are holes" {
	bpv inspect --json two-clocks{,-board-restarts}.csv host-stamped-bursts.csv \
		clock-steps-back.csv home-assistant-{unavailable,on-change}.csv |
		jq -es 'map(.holes) == [0, 0, 0, 1, 1, 0] and (.[:2] | all(.time == "host_time"))'
	bpv inspect --json --channel _value influxdb-annotated.csv | jq -e '.time == "_time"'
}

@test "each of these holds one boot" {
	for file in host-stamped-bursts two-clocks clock-steps-back home-assistant-on-change; do
		bpv extract --json $file.csv | jq -es 'length == 1'
	done
	bpv extract --json burst-mode-converter.csv | jq -es 'length == 1 and (.[0].start_s - 0.16 | fabs) < 0.02'
}

@test "the bench meter is read at its 5 readings a second, and no boot is lost to a stall" {
	cd ../bench-meter
	bpv inspect --json --channel 1 ./*/ | jq -es 'length == 38 and all(.working_rate_hz - 5 | fabs < 0.4)'
	for board in esp32c3 nrf52840; do
		bpv train -o "$BATS_TEST_TMPDIR/model" --json --channel 1 --detector paper $board |
			jq -e '[.left_out[] | select(tostring | test("missing"))] == []'
		run bpv verify -m "$BATS_TEST_TMPDIR/model" --json --channel 1 $board
		jq -es 'length == 15 and all(.start_s and all(.findings[]; .kind != "gap"))' <<<"$output"
	done
}
