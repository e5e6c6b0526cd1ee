#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0 OR MIT
# What `verified` rests on: alarms stay open, and what was not seen is never taken as good.

load common
load daemon

setup() { daemon_setup; }
teardown() { daemon_teardown; }

NEW=boot:replaced,variant=1

# Plays the CSV on standard input under that name.
play_csv() {
	cat >"staging/$1"
	mv "staging/$1" in/
	eventually all_played
}

boots_are() {
	[[ $(bpv history --json --limit 0 | wc -l) == "$1" ]]
}

@test "an alarm outlasts a good boot and a restart, until it is acknowledged" {
	enrolled
	play 1 11 boot:replaced
	bad=$(last_boot)
	play 1 2
	stop
	start
	expect status ".state == \"anomalous\" and .alarms == 1 and .cause.boot == \"$bad\" and
		.last_verdict == \"nominal\" and (.cause.reason | length > 0)"
	run -2 bpv ack router --note "$(printf %0600d 0)"
	bpv ack router --note 'A/B fallback; "ticket" 7'
	stop
	start
	expect status '.state == "verified" and .alarms == 0 and .cause == null and
		.ack.note == "A/B fallback; \"ticket\" 7" and .ack.user != null and .ack.time != null'
	expect alarm.closed ".boot == \"$bad\" and .action == \"ack\" and .note != null"
	expect operator.change ".closed == [\"$bad\"]"
	bpv ack router
	[[ $(events alarm.closed | wc -l) == 1 ]]
}

@test "ack calls no boot good, and accept closes only its own boot's alarm" {
	enrolled
	play 1 11 boot:replaced
	bpv ack router
	expect status '.summary == "anomalous, acknowledged" and .alarms == 0 and .cause != null'
	play 1 12 boot:replaced
	bad=$(last_boot)
	play 1 11 boot:mode=1
	expect status '.alarms == 2'
	bpv accept router "$(last_boot)"
	expect status ".state == \"anomalous\" and .alarms == 1 and .cause.boot == \"$bad\""
}

@test "an alarm from the time of learning outlasts the learning, and a relearn" {
	start
	play 5 1
	play 1 11 boot:replaced
	play 5 6
	expect status '.state == "anomalous" and .alarms == 1 and .provisional == false'
	bpv relearn router
	expect status '.summary == "anomalous, learning 0 of 10"'
}

@test "a hole that could hide a boot is a result of its own, here and at the bench" {
	enrolled
	bpv export --model router -o model
	bpv-sim --reads '' -s 2 boot idle:12 | awk -F, 'NR == 1 || $1 < 6 || $1 > 11' >hole.csv
	run -3 bpv verify -m model hole.csv
	play_csv played.csv <hole.csv
	expect boot '.verdict == "inconclusive" and .findings[0].kind == "gap"'
	expect status '.state == "unverified"'
}

@test "a reading that freezes is a silent sensor, and what came before no longer counts" {
	enrolled
	play 1 2 boot idle:60 off:60 boot idle:1
	[[ -z $(events sensor.silent) ]]
	bpv-sim --reads '' -s 2 boot idle:1 off:1 boot:replaced idle:6 |
		awk -F, -v OFS=, 'NR > 1 && $1 > 3.4 { $2 = held } { held = $2; print }' |
		play_csv frozen.csv
	expect boot '.verdict == "nominal"'
	expect sensor.silent '.message | contains("stuck")'
	stop
	start
	expect status '.state == "silent"'
	play 1 3 idle:1
	expect sensor.restored '.status.state == "unverified"'
}

@test "a reading that was held for long in training may stay for so much longer" {
	# It stalls for 0.3 s in every boot, and for good at $1 s.
	stalling() {
		awk -F, -v OFS=, -v end="$1" 'NR > 1 && ($1 > 3 && $1 < 3.3 || $1 > end) { $2 = held }
			{ held = $2; print }'
	}

	configure 'provisional = no' 'boots = 4'
	start
	for seed in 1 2 3 4; do
		bpv-sim -s $seed boot idle:4 | stalling 99 | play_csv $seed.csv
	done
	bpv-sim -s 1 boot idle:25 | stalling 8 | play_csv short.csv
	[[ -z $(events sensor.silent) ]]
	bpv-sim -s 1 boot idle:45 | stalling 8 | play_csv long.csv
	expect sensor.silent '.message | contains("stuck")'
}

@test "a sensor without noise is never taken to be frozen" {
	coarse() { awk -F, 'NR == 1 { print; next } { printf "%s,%.2f\n", $1, $1 < 3.4 ? $2 : 0.3 }'; }

	configure 'provisional = no' 'boots = 4'
	start
	for seed in 1 2 3 4 5; do
		bpv-sim -s $seed boot idle:$((seed == 5 ? 60 : 4)) | coarse | play_csv $seed.csv
	done
	expect status '.model == 1'
	[[ -z $(events sensor.silent) ]]
}

@test "once an update is learned, a boot of neither firmware is anomalous" {
	echo $'provisional = no\n[command]\nrun = touch ran' >>conf
	start
	play 10 1
	bpv update router v2 --from v1
	play 11 20 $NEW
	expect boot '.code == "boot.updating" and (.reason | startswith("matches"))'
	[[ ! -e ran ]]
	play 1 40 boot:replaced,variant=2
	expect boot '.code == "boot.anomalous" and .decided_s > 0'
	eventually test -e ran
	bpv confirm router
	expect status '.state == "anomalous"'
}

@test "accept refuses a rollback, a hang and a start with no boot, unless forced; import the first" {
	enrolled
	old=$(last_boot)
	play 1 11 boot:hang idle:2
	run -2 bpv accept router "$(last_boot)"
	[[ $output == *"is a hang"*--force* ]]
	awk 'BEGIN { print "time_s,value"
		for (i = 0; i < 5000; i++) print i / 1000 "," (i < 500 ? 0.005 : 0.3) + 0.002 * rand() }' |
		play_csv flat.csv
	run -2 bpv accept router "$(last_boot)"
	[[ $output == *"a start with no boot"* ]]

	bpv update router v2 --from v1
	play 10 20 $NEW
	bpv confirm router
	play 1 2
	for boot in "$old" "$(last_boot)"; do
		run -2 bpv accept router "$boot"
		[[ $output == *"retired firmware v1"* ]]
	done
	run -2 bpv import router in/001-*.wav
	[[ $output == *"001-01.wav matches retired firmware v1"* ]]
	bpv train -o old.model in/001-*.wav
	run -2 bpv import router --model old.model
	[[ $output == *"names no firmware"*"retired firmware v1"* ]]
	expect status '.model == 2 and .alarms == 3'
	run -0 bpv accept router "$(last_boot)" --force
	[[ $output == *"accepted by force"* ]]
}

@test "a new file with an old name is played, and one that was only touched is not" {
	enrolled
	bpv-sim -s 2 -o good.wav
	bpv-sim -s 11 -o bad.wav boot:replaced
	count=10
	for file in good bad good bad; do
		cp $file.wav staging/boot.wav
		mv staging/boot.wav in/
		eventually boots_are $((count += 1))
	done
	expect status '.alarms == 2'
	stop
	touch in/*
	cp good.wav in/001-01.wav
	bpvd -c conf --once 2>>log
	start
	boots_are 15
}

@test "an update ends on time though the clock is set back" {
	enrolled
	bpv update router v2 --deadline 2
	stop
	preload=$(faketime now printenv LD_PRELOAD)
	FAKETIME=-1d FAKETIME_DONT_FAKE_MONOTONIC=1 LD_PRELOAD=$preload start
	PATIENCE_S=20 eventually expect update.expired '.status.updating == false'
}

@test "import refuses a model or recordings in another unit than the sensor's" {
	bpv-sim -n 10 --reads V -o volts.csv
	bpv train -o model volts-*.csv
	start
	bpv-sim | play_csv amperes.csv
	stop
	start
	run -2 bpv import router --model model
	[[ $output == *"model is in V, but the sensor of router is in A"* ]]
	run -2 bpv import router volts-*.csv
	[[ $output == *"is in V"* ]]
}

@test "a fresh recording runs the alarm command, whatever zone its times are in" {
	echo $'provisional = no\n[command]\nrun = touch ran' >>conf
	start
	for seed in $(seq 10); do bpv-sim -s "$seed" | play_csv "$seed.csv"; done
	bpv-sim -s 11 boot:replaced | perl -MPOSIX -pe 'BEGIN { $start = time - 8 * 3600 }
		$. == 1 ? s/^[^,]*/time/ : s/^([^,]*)/strftime("%F %T", gmtime($start + int $1)) .
			substr(sprintf("%.3f", $1 - int $1), 1)/e' | play_csv west.csv
	expect boot '.verdict == "anomalous" and .boot_time < .time'
	PATIENCE_S=20 eventually test -e ran
}
