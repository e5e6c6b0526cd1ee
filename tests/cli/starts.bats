#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Boots that no plain edge shows: a scope's trigger, false starts and mains current.

load common
load daemon

setup() {
	daemon_setup
}

teardown() {
	daemon_teardown
}

# Each takes a recording on standard input, whose edge is at 0.5 s.
triggered() {
	awk -F, 'NR == 1 || $1 >= 0.498'
}

pulsed() {
	awk -F, -v OFS=, 'NR > 1 && $1 >= 0.1 && $1 < 0.17 { $2 += 0.3 } 1'
}

clamped() {
	awk -F, -v seed="$RANDOM" 'BEGIN { srand(seed); hz = 59.8 + 0.4 * rand(); print "time_s,clamp_V" }
		NR > 1 { for (i = 0; i < 4; i++) {
			s = sin(6.2831853 * hz * ($1 + i / 4000) + seed)
			printf "%.5f,%.5f\n", $1 + i / 4000, 1.65 + $2 * s ^ 7 + 0.002 * rand() } }'
}

record_through() { # FILTER
	RANDOM=1
	mkdir good
	for seed in {1..10}; do
		"$1" < <(bpv-sim -s "$seed") >"good/$seed.csv"
	done
	"$1" < <(bpv-sim -s 11) >later.csv
	"$1" < <(bpv-sim -s 12 boot:replaced) >replaced.csv
}

judged_rightly() {
	bpv verify -m model --json later.csv | jq -es 'map(.trigger + .verdict) == ["edgenominal"]'
	run -1 bpv verify -m model replaced.csv
}

@test "a scope triggered at power-on trains and verifies, and a running device does neither" {
	record_through triggered
	bpv-sim -s 20 -n 4 -o running.csv busy:4
	bpv-sim -s 24 | awk -F, 'NR == 1 || $1 > 1' >running-late.csv
	run -0 bpv train -o model good running-late.csv
	[[ $output == *running-late.csv* ]]
	judged_rightly
	bpv-sim -s 13 | bpv verify -m model -
	bpv verify -m model --json running*.csv | jq -es 'length == 5 and all(.trigger == null)'
	run -2 bpv train -o other running*.csv
}

@test "a pulse before every boot changes neither the model's length nor a verdict" {
	record_through pulsed
	bpv train -o model good
	judged_rightly
	bpv-sim -s 1 -n 10 -o plain.csv
	bpv train -o plain.model plain-*.csv
	jq -es 'map(.extraction.window_s) | .[0] / .[1] - 1 | fabs < 0.02' model plain.model
}

@test "mains current trains and verifies with no option, and so do the levels that extract saves" {
	record_through clamped
	bpv train -o model good
	jq -e '.extraction | .mains and .level_hz == 120' model
	judged_rightly
	bpv inspect later.csv | grep "120 Hz, on the RMS of mains"
	bpv extract -o saved later.csv
	bpv verify -m model saved
}

@test "bpvd learns mains current from the first boot that it replays" {
	record_through clamped
	configure 'provisional = no'
	mv good/* in/
	start
	eventually expect status '.state == "verified"'
	[[ $(events boot.training | wc -l) == 10 ]]
	expect sensor.threshold '.mains and .level_hz == 120'
	mv later.csv in/
	eventually expect boot '.verdict == "nominal"'
	mv replaced.csv in/
	eventually expect boot '.verdict == "anomalous"'
}

@test "bpvd replays a scope's capture as a cold boot" {
	record_through cat
	configure 'provisional = no'
	mv good/* in/
	start
	eventually expect status '.state == "verified"'
	bpv-sim -s 2 | triggered >staging/scope.csv
	mv staging/* in/
	eventually expect boot '.verdict == "nominal" and (.file | endswith("scope.csv"))'
}

@test "bpvd takes no hum for mains that stays below the threshold" {
	configure 'threshold = 0.13'
	bpv-sim off:3 boot | awk -F, -v OFS=, 'NR > 1 && $1 > 1 { $2 += 0.03 * sin(314.16 * $1) } 1' >in/1.csv
	start
	eventually expect boot '.code == "boot.training"'
	[[ -z $(events sensor.threshold) ]]
}

@test "bpvd gives up mains that was hum, and learns from the boot that shows it" {
	configure 'provisional = no'
	bpv-sim off:5 boot |
		awk -F, -v OFS=, 'NR > 1 && $1 > 1 { $2 += 0.008 * sin(314.16 * $1) } 1' >in/0.csv
	bpv-sim -s 2 -n 9 -o in/later.csv
	start
	eventually expect status '.state == "verified"'
	[[ $(events boot.training | wc -l) == 10 ]]
	events sensor.threshold | jq -es 'map([.mains == true, .replaced]) == [[true, false], [false, true]]'
}

@test "bpvd gives up a small step of direct current for mains" {
	record_through clamped
	configure 'provisional = no'
	awk 'BEGIN { print "time_s,clamp_V"; for (i = 0; i < 12000; i++)
		printf "%.5f,%.5f\n", i / 4000, (i < 6000 ? 0 : 0.05) + 0.002 * rand() }' >in/0.csv
	mv good/* in/
	start
	eventually expect status '.state == "verified"'
	events sensor.threshold | jq -es 'map([.mains == true, .replaced]) == [[false, false], [true, true]]'
}

@test "bpvd finds a boot however soon it follows the small step that set the threshold" {
	for delay in 0.38 0.41 0.44 0.47 0.5; do
		awk -v delay=$delay 'BEGIN { print "time_s,current_A"; for (i = 0; i < 6000; i++) {
			t = i / 1000 - 2 - delay
			draw = t < -delay ? 0 : t < 0 ? 0.0002 : t < 0.4 ? 0.051 : t < 1.2 ? 0.033 : 0.043
			printf "%.3f,%.6f\n", i / 1000, draw + 2e-5 * rand() } }' >in/1.csv
		rm -f store.db*
		bpvd -c conf --once 2>log
		grep sensor.threshold log | tail -n 1 | grep 'set the threshold to 0.0[12]'
		[[ $(grep -c ' boot\.' log) == 1 ]]
		grep boot.training log
	done
}

@test "bpvd replays the column that is named as the channel" {
	configure 'channel = board_A'
	bpv-sim | awk -F, -v OFS=, '{ print $1, NR == 1 ? "fan_A" : 0.2, NR == 1 ? "board_A" : $2 }' >in/1.csv
	start
	eventually expect boot '.code == "boot.training"'
}

@test "a dip that the device runs through is a warning, and a short cut before a boot is not" {
	record_through cat
	bpv train -o model good
	bpv-sim -s 11 -o dip.csv boot idle:3 off:0.04 idle:5
	bpv verify -m model --early --json dip.csv 2>warnings | jq -es 'map(.verdict) == ["nominal"]'
	grep -E 'dip.csv at .* s: the draw stopped for [34][0-9] ms' warnings
	bpv-sim -s 11 -o only.csv idle:3 off:0.04 idle:5
	run -3 bpv verify -m model only.csv
	[[ $output == *"only.csv: inconclusive: no boot: the device ran on through each dip"* ]]
	bpv-sim -s 11 -o cut.csv boot idle:3 off:0.04 boot:replaced
	bpv verify -m model --json cut.csv | jq -es 'map(.verdict) == ["nominal", "anomalous"]'
}

@test "in bpvd a dip raises no alarm, and leaves the device as it was" {
	enrolled
	play 1 1 boot off:0.04 idle:5
	expect device.dip '.severity == "warning" and (.span_s - 0.04 | fabs) < 0.01'
	expect status '.state == "verified" and .last_verdict == "nominal"'
	play 1 1 boot idle:3 off:0.04 boot:replaced idle:3 off:0.04 idle:5
	expect status '.state == "anomalous" and .alarms == 1'
	[[ $(events device.dip | wc -l) == 2 ]]
}
