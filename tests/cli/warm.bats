#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Warm reboots in recordings of a simulated device.

load common

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	bpv-sim -n 10 -o good.csv
	bpv train -o model good-*.csv >training
	bpv-sim -s 30 --truth -o day.csv boot busy:3 warm idle:2 warm:replaced off:1 boot >truth
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
}

# fields FILTER prints that of each line of the last output, on one line.
fields() {
	jq -r "$1" <<<"$output" | xargs
}

@test "train says how much of the boot a match needs, and whether the ROM may be shorter" {
	grep "The opening is distinct: warm reboots will be found by the boot's first" training
	bpv-sim -d 5 -n 10 -o plain.csv
	bpv train -o plain plain-*.csv |
		grep 'only partly distinct: warm reboots will be found by .* s. .* may be missed'
}

@test "verify judges warm reboots by a model of cold boots" {
	run -1 bpv verify -m model --json day.csv
	[ "$(fields .trigger)" = "edge warm warm edge" ]
	[ "$(fields .verdict)" = "nominal nominal anomalous nominal" ]
	jq -se --slurpfile truth truth \
		'[., $truth] | transpose | all(.[0].start_s - .[1].start_s | fabs < 0.005)' <<<"$output"
}

@test "extract finds the same boots with the model, and only edges without" {
	run -1 bpv verify -m model --json day.csv
	local judged
	judged=$(fields '.trigger, .start_s')
	run -0 bpv extract -m model --json day.csv
	[ "$(fields '.trigger, .start_s')" = "$judged" ]
	run -0 bpv extract --length 2 --json day.csv
	[ "$(fields .trigger)" = "edge edge" ]
}

@test "a saved warm boot is judged as it was" {
	bpv extract -m model -o saved day.csv
	run -1 bpv verify -m model --json saved/*.csv
	[ "$(fields '.trigger, .verdict')" = "edge nominal warm nominal warm anomalous edge nominal" ]
}

@test "a reboot in mid-boot leaves the first boot unchecked, and is judged itself" {
	bpv-sim -s 31 -o twice.csv boot:for=1 warm
	run -3 bpv verify -m model --json twice.csv
	[ "$(fields '.trigger, .verdict')" = "edge inconclusive warm nominal" ]
}

@test "a warm boot with a gap is not nominal" {
	bpv-sim -s 32 busy:2 warm | awk -F, '!($1 > 3 && $1 < 3.2)' >gap.csv
	run -3 bpv verify -m model --json gap.csv
	[ "$(fields '.trigger, .verdict')" = "warm inconclusive" ]
}

@test "a faster recording shows the same reboot" {
	bpv-sim -s 33 -r 48000 -o fast.csv busy:1 warm
	run -0 bpv verify -m model --json fast.csv
	[ "$(fields .trigger)" = warm ]
}

@test "a slower recording shows its reboots if it can, with a warning" {
	bpv-sim -s 33 -r 500 -o slow.csv boot busy:1 warm
	bpv-sim -s 33 -r 200 -o crawl.csv boot busy:1 warm
	for command in verify extract; do
		run -0 --separate-stderr bpv $command -m model --json slow.csv
		[ "$(fields .trigger)" = "edge warm" ]
		# shellcheck disable=SC2154 # run sets it
		[[ $stderr == *"slow.csv: warm reboots may be missed at 500 S/s; "*"needs 1000 S/s"* ]]
		run --separate-stderr bpv $command -m model --json crawl.csv
		[ "$(fields .trigger)" = edge ]
		[[ $stderr == *"crawl.csv: warm reboots are not found at 200 S/s"* ]]
		run --separate-stderr bpv $command -m model day.csv
		[ -z "$stderr" ]
	done
}

@test "a busy device shows no boot" {
	bpv-sim -s 34 -o busy.csv busy:300
	run -3 bpv extract -m model busy.csv
	[[ $output == *"no boot found"* ]]
}

@test "accepted warm boots that skip a stage become a mode" {
	bpv-sim -s 40 -n 5 -o quick.csv busy:2 warm:fast
	bpv-sim -s 50 -o like.csv busy:2 warm:fast
	bpv-sim -s 51 -o unlike.csv busy:2 warm:fast,replaced
	run -1 bpv verify -m model like.csv

	run -0 bpv train -o both --json --accept 'quick-*.csv' good-*.csv
	[ "$(fields '.modes[].boots, (.left_out | length)')" = "10 5 0" ]
	run -0 bpv verify -m both like.csv good-01.csv
	run -1 bpv verify -m both unlike.csv
}

# Another device's warm boots stand for ones that share nothing with the cold boots.
@test "warm boots unlike the cold ones are found once their resets are given" {
	bpv-sim -d 3 -s 60 -n 5 -o reset.csv warm
	bpv-sim -d 3 -s 70 -o other.csv busy:2 warm busy:2 warm:replaced
	run -3 bpv verify -m model other.csv

	run -0 bpv train -o two --json --reset 'reset-*.csv' good-*.csv
	[ "$(fields '.modes[].boots, (.left_out | length)')" = "10 5 0" ]
	run -1 bpv verify -m two --json other.csv day.csv
	[ "$(fields .trigger)" = "warm warm edge warm warm edge" ]
	[ "$(fields .verdict)" = "nominal anomalous nominal nominal anomalous nominal" ]

	run -0 bpv train -o few --reset reset-01.csv good-*.csv
	[[ $output == *"Warm reboots like the given resets will not be found: there are too few"* ]]
}

@test "one cold boot among resets is kept, and cold boots are judged by it" {
	bpv-sim -s 100 -n 9 -o swift.csv warm:fast
	bpv-sim -s 110 -o changed.csv boot:replaced
	run -0 bpv train -o lone.model --json --reset 'swift-*.csv' good-01.csv
	[ "$(fields '.modes[].boots, (.left_out | length)')" = "1 9 0" ]
	run -1 bpv verify -m lone.model --json good-02.csv good-03.csv changed.csv
	[ "$(fields .verdict)" = "nominal nominal anomalous" ]
}

@test "resets that are the later part of a cold boot do not cut cold boots short" {
	bpv-sim -s 80 -n 5 -o whole.csv boot idle:1
	for file in whole-*.csv; do
		awk -F, 'NR == 1 || $1 > 1.2' "$file" >"late${file#whole}"
	done
	run -0 bpv train -o late.model --reset 'late-*.csv' good-*.csv
	[[ $output == *"The given resets' opening is"* ]]

	run -0 bpv verify -m late.model --json whole-01.csv
	[ "$(fields '.trigger, .verdict')" = "edge nominal" ]
	awk -F, -v OFS=, 'NR > 1 && $1 <= 1.2 { $2 = 0.3 } 1' whole-01.csv >reboot.csv
	run -0 bpv verify -m late.model --json reboot.csv
	[ "$(fields '.trigger, .verdict')" = "warm nominal" ]
}

@test "short recordings of resets do not shorten the model" {
	run -0 bpv train -o cold.model --json good-*.csv
	length=$(fields .length_s)
	bpv-sim -s 90 -d 3 -n 5 -o full.csv warm
	for file in full-*.csv; do
		awk -F, -v end="$length" 'NR == 1 || $1 < 1.05 * end' "$file" >"short${file#full}"
	done

	run -0 bpv train -o short.model --json --reset 'short-*.csv' good-*.csv
	[ "$(fields ".length_s >= $length")" = true ]
}

@test "extract takes a model or settings, not both" {
	run -2 bpv extract -m model --length 2 day.csv
	[[ $output == *"the model sets the threshold and the length"* ]]
	bpv-sim --reads V -o volts.csv
	run -2 bpv extract -m model volts.csv
	[[ $output == *"the recording is in V, but the model is in A"* ]]
}

@test "a slow meter notices a restart by its low start, and no pause of another length or level" {
	meter() { # SEED LEVEL:SECONDS...
		awk -v seed="$1" -v steps="${*:2}" 'BEGIN { srand(seed); print "time_s,current_A"
			for (i = 1; i <= split(steps, list); i++) { split(list[i], step, ":")
				for (n = 0; n < 5 * step[2]; n++) print (0.2 * t++) "," (step[1] + rand() / 100) } }'
	}
	for seed in {1..10}; do
		meter "$seed" 0:2 0.2:2 1:12 >"slow-$seed.csv"
	done
	run -0 bpv train -o slow.model --coarse --length 6 slow-*.csv
	[[ $output == *"Warm reboots will be noticed"* ]]
	meter 11 0:2 0.2:2 1:12 0.2:1 1:9 0.2:4 1:9 0.4:2 1:9 0.2:2 0.9:12 >pauses.csv
	run -3 bpv verify -m slow.model --json pauses.csv
	[ "$(fields '(.start_s | round), .verdict')" = "2 nominal 50 inconclusive" ]
}
