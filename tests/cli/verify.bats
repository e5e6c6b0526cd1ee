#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0 OR MIT

load bench

@test "the exit status is the worst outcome's" {
	run -0 bpv verify -m model nominal.csv
	run -3 bpv verify -m model nominal.csv cut.csv
	run -3 bpv verify -m model off.csv nominal.csv
	run -1 bpv verify -m model cut.csv anomalous.csv nominal.csv
	run -2 bpv verify -m model anomalous.csv missing.csv
}

@test "JSON has a line for each boot, and for a recording without one" {
	run -1 bpv verify -m model --json nominal.csv ./anomalous.csv cut.csv off.csv
	lines_satisfy 'map([.file, .verdict]) == [["nominal.csv", "nominal"],
		["./anomalous.csv", "anomalous"], ["cut.csv", "inconclusive"], ["off.csv", "inconclusive"]]'
	lines_satisfy 'all(keys == ["decided_s", "file", "final", "findings", "mode", "reason",
		"score", "start_s", "trigger", "verdict"])'
	lines_satisfy '.[0] | .score < 1 and .start_s > 0 and .trigger == "edge" and .decided_s == null'
	lines_satisfy '.[1] | .score > 1 and .decided_s < 1 and (.reason | test("^[0-9.]+ to [0-9.]+ s: "))
		and (.findings[0] | .from_s < .to_s and (.kind | type) == "string")'
	lines_satisfy '.[3] | .start_s == null and .score == null and .findings[0].kind == "no-boot"'
}

@test "one bad file does not stop the others" {
	: >empty.csv
	sed '900s/,.*/,open/' nominal.csv >text.csv
	mkdir nothing
	run -2 --separate-stderr bpv verify -m model --json empty.csv nominal.csv text.csv nothing \
		watts.csv anomalous.csv
	lines_satisfy 'map(select(.error | not).verdict) == ["nominal", "anomalous"]'
	lines_satisfy 'map(select(.error) | [.file, .verdict]) ==
		(["empty.csv", "text.csv", "watts.csv"] | map([., "inconclusive"]))'
	# shellcheck disable=SC2154
	[[ $stderr == *nothing*empty.csv*text.csv*900*"watts.csv: the recording is in W"* ]]
}

@test "many files come out in the order given" {
	bpv-sim -s 300 -o long.csv boot off:1 boot off:1 boot
	files=(long.csv good/*.csv replaced/*.csv good/*.csv good/*.csv)
	run -1 bpv verify -m model --json "${files[@]}"
	[[ $(jq -r .file <<<"$output") == "$(printf '%s\n' long.csv long.csv "${files[@]}")" ]]
}

@test "a folder is read in the order of its numbers, without bpv's own files" {
	mkdir day
	cp nominal.csv day/9.CSV
	cp nominal.csv day/10.txt
	cp model day/router.model
	run -0 bpv verify -m model --json --report day/page.html day
	run -0 bpv verify -m model --json day
	lines_satisfy 'map(.file) == ["day/9.CSV", "day/10.txt"]'
}

@test "a gap is inconclusive, and is named" {
	sed '1500,1600d' nominal.csv >gap.csv
	run -3 bpv verify -m model gap.csv
	[[ $output == *inconclusive*"samples are missing"* ]]
}

@test "a finer recording is resampled, and a coarse one is inconclusive" {
	bpv-sim -s 5 -r 10000 -o fine.csv
	bpv-sim -s 5 -r 50 -o coarse.csv
	bpv verify -m model fine.csv
	run -3 bpv verify -m model coarse.csv
	[[ $output == *"too coarse"* ]]
}

@test "a warm reboot is found and judged" {
	bpv-sim -s 300 -o warm.csv boot busy:2 warm:replaced
	run -1 bpv verify -m model --json warm.csv
	lines_satisfy 'map([.trigger, .verdict]) == [["edge", "nominal"], ["warm", "anomalous"]]'
}

@test "a stream raises its alarm while the boot is still open" {
	bpv-sim -s 100 -r 20000 -o fast.csv off:3 boot:replaced
	mkfifo stream alarms
	bpv verify -m model --json --early - <stream >alarms 3>&- &
	exec {to}>stream {from}<alarms
	head -n 90000 fast.csv >&"$to"
	read -rt 60 -u "$from" output
	lines_satisfy '.[0] | .verdict == "anomalous" and .final == false and .decided_s < 1'
	tail -n +90001 fast.csv >&"$to"
	exec {to}>&-
	output=$(cat <&"$from")
	lines_satisfy 'map([.verdict, .final]) == [["anomalous", true]]'
}

@test "a damaged model never judges" {
	head -c 5000 model >cut.model
	jq '.modes[0].band[7] *= 100' model >lax.model
	jq '.version = 3' model >newer.model
	: >empty.model
	refuses "cut.model: line 1" verify -m cut.model nominal.csv
	refuses "lax.model: damaged model" verify -m lax.model nominal.csv
	refuses "version 3" verify -m newer.model nominal.csv
	refuses "empty.model" verify -m empty.model nominal.csv
	refuses "not a bpv model" verify -m nominal.csv nominal.csv
	refuses "No such file" verify -m missing.model nominal.csv
	refuses "Is a directory" verify -m good nominal.csv
}

@test "a model that a JSON tool saved again still works" {
	jq -S . model >sorted.model
	[[ $(bpv verify -m sorted.model nominal.csv) == "$(bpv verify -m model nominal.csv)" ]]
}

@test "verify refuses mistakes by name" {
	refuses "-m MODEL" verify nominal.csv
	refuses "expected RECORDING" verify -m model
	refuses "only recording" verify -m model nominal.csv iio:no-such-adc
	refuses "--jsno" verify -m model --jsno nominal.csv
	refuses "nominal.csv exists" verify -m model --report nominal.csv anomalous.csv
}

@test "a file's name stays text" {
	name=$'<img src=x>\e[2J\xff.csv'
	cp nominal.csv "$name"
	run -0 bpv verify -m model --report page.html "$name"
	[[ $output != *$'\e'* ]]
	grep -q '&lt;img src=x&gt;' page.html
	run -1 grep '<img' page.html
	iconv -f UTF-8 -t UTF-8 page.html >/dev/null
	run -0 bpv verify -m model --json "$name"
	lines_satisfy '.[0].file | startswith("<img src=x>")'
}
