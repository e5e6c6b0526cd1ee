#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0 OR MIT
# bpv inspect, extract, probe and record on files, and what all commands share.

load bench

@test "inspect reports the readings as the file holds them" {
	printf 'Time (ms);Current (mA)\n0;1,5\n100;2,5\n100;5\n300;-1\n' >logger.csv
	run -0 bpv inspect --json logger.csv
	lines_satisfy '. == [{file: "logger.csv", channel: "Current (mA)", samples: 4, rate_hz: 10,
		duration_s: 0.3, unit: "A", mean: 0.002, min: -0.001, max: 0.005,
		time: "Time (ms)", working_rate_hz: 6.66667, holes: 0, missing_s: 0}]'
}

@test "inspect names the time column, the real rate and the holes" {
	awk 'BEGIN { print "clock_ms,W"; for (t = 0; t < 9000; t += 10)
		if (t <= 4050 || t >= 4400) print t "," sin(int(t / 100) ^ 2) }' >meter.csv
	run -0 bpv inspect meter.csv
	[[ $output == *"column 'clock_ms'; bpv works at 10 Hz"*"1 hole, 0.3 s in all; the first is at 4.1 s" ]]
}

@test "a bad file is named, and does not stop the others" {
	: >empty.csv
	sed '900s/,.*/,open/' nominal.csv >text.csv
	head -n 400 nominal.csv | head -c -3 | sed '$s/,.*//' >short.csv
	for command in inspect extract 'verify -m model'; do
		# shellcheck disable=SC2086
		run -2 --separate-stderr bpv $command --json empty.csv text.csv nominal.csv \
			missing.csv short.csv
		lines_satisfy 'map(.file) == ["empty.csv", "text.csv", "nominal.csv", "missing.csv", "short.csv"]'
		lines_satisfy 'map(has("error") and .verdict != "nominal") == [true, true, false, true, true]'
		# shellcheck disable=SC2154
		[[ $stderr == *"empty.csv: the file is empty"*"text.csv: line 900: 'open' is not"* ]]
		[[ $stderr == *"missing.csv: No such file"*"short.csv: line "*"cut short"* ]]
	done
}

@test "a mistyped command, option or number is refused by name" {
	refuses "unknown command 'inspekt'" inspekt nominal.csv
	refuses --lenght extract --lenght 2 nominal.csv
	refuses "'2s' is not a number" extract --length 2s nominal.csv
	refuses "'nan' is not a number" extract --threshold nan nominal.csv
	refuses "--length: the limit" extract --length 1e9 nominal.csv
	refuses "--rate: 0 is not above 0" inspect --rate 0 nominal.csv
	refuses "no column 'volts'" inspect --channel volts nominal.csv
	refuses "--duration is for an ADC" inspect --duration 1 nominal.csv
	refuses "--rate is given twice" inspect --rate 1 nominal.csv --rate=2
	refuses "--model is given twice" verify -m model --model model nominal.csv
	refuses "--time has no effect with --rate" inspect --rate 1 --time 1 nominal.csv
	refuses "--unit: 'ms' is no unit" inspect --unit ms nominal.csv
	refuses "--continuous has no effect" probe --continuous nominal.csv
	refuses "expected RECORDING" extract
	refuses "host's name is missing" probe iio:///adc
}

@test "a file's text and name cannot control the terminal" {
	printf 't_s,\033]0;x\007\n0,1\n1,\033[2J\n' >$'\033[31m.csv'
	run -2 bpv inspect $'\033[31m.csv'
	[[ $output == *'\x1b[31m.csv'* && $output != *$'\033'* ]]
}

@test "extract dates each boot to the sample, in any format and from a pipe" {
	steps=(busy:1 off:1 boot off:0.7 boot off:1.3 boot:for=1)
	bpv-sim -o three.csv --truth "${steps[@]}" >truth
	bpv-sim -o three.wav --pcm16 --reversed --standby 1 "${steps[@]}"
	starts=$(jq -s 'map(.start_s)' truth)
	for command in 'bpv extract --json --length 2 three.csv' \
		'bpv extract --json --length 2 three.wav' \
		'cat three.csv | bpv extract --json --length 2 -' \
		'gzip <three.wav | bpv extract --json --length 2 -' \
		'cat three.wav | bpv extract --json --length 2 -'; do
		run -0 sh -c "$command"
		lines_satisfy "[map(.start_s), $starts] | transpose | all(.[0] - .[1] | fabs < 0.0011)"
		lines_satisfy 'map(.complete) == [true, true, false]'
	done
}

@test "a recording without a boot gives the cause and status 3" {
	run -3 --separate-stderr bpv extract --json off.csv
	[[ -z $output && $stderr == *"off.csv: no boot found: the signal is a flat line"* ]]
}

@test "saved boots get the same verdicts, and overwrite nothing" {
	run -0 bpv extract -o boots nominal.csv
	cp boots/boot-0001.csv first
	run -0 bpv extract -o boots anomalous.csv
	cmp first boots/boot-0001.csv
	run -1 bpv verify -m model --json nominal.csv anomalous.csv boots
	lines_satisfy 'map([.verdict, (.score * 100 | round)]) | .[:2] == .[2:]'
}

@test "parts of one recording give the boots of the whole" {
	bpv-sim -o whole.csv boot off:1 boot:replaced off:1 boot
	mkdir parts
	awk -F, 'NR == 1 { header = $0; next }
		(NR - 2) % 700 == 0 { file = "parts/" ++part ".csv"; print header >file }
		{ printf "%.3f,%s\n", (NR - 2) % 700 / 1000, $2 >file }' whole.csv
	whole=$(bpv verify -m model --json whole.csv | jq -sc 'map([.start_s, .score])')
	run -1 bpv verify -m model --json --continuous parts
	lines_satisfy "map([.start_s, .score]) == $whole"
	lines_satisfy 'all(.file == "parts/\(.start_s / 0.7 + 1 | floor).csv")'
}

@test "training takes a recording from a pipe" {
	bpv-sim boot off:1 boot off:1 boot off:1 boot off:1 boot | tee five.csv | bpv train -o piped -
	bpv train -o filed five.csv
	cmp piped filed
}

@test "a boot is reported while its pipe is still open" {
	mkfifo input
	bpv verify -m model --json - <input >verdicts 3>&- &
	exec 4>input
	bpv-sim boot idle:1 >&4
	for _ in $(seq 600); do
		[ ! -s verdicts ] || break
		sleep 0.1
	done
	[ -s verdicts ]
	exec 4>&-
	wait $!
}

@test "progress shows on a terminal only, and is erased" {
	bpv-sim -o long.wav off:200
	mkfifo slow
	# The wait for the pipe makes a short job last.
	{ sleep 0.5 && cat off.csv; } >slow 3>&- &
	run -0 script -qec 'bpv inspect long.wav slow long.wav >/dev/null' /dev/null
	[[ $output =~ long.wav:\ [0-9]+% && $output == *$'\r\033[K' ]]
	{ sleep 0.5 && cat off.csv; } >slow 3>&- &
	run -0 bpv inspect long.wav slow long.wav
	[[ $output != *%* ]]
}

@test "record keeps a gap, and probe shows clipping" {
	printf '# clips above: 2\n# clips below: 0\nt,V\n0,1\n0.25,1\n# gap\n0.75,2\n1,2\n' >given.csv
	run -0 bpv record -o copy.csv given.csv
	grep -q '^# gap' copy.csv
	refuses "copy.csv: File exists" record -o copy.csv given.csv
	run -0 bpv probe --json copy.csv
	lines_satisfy '.[0] | .lost == 1 and .rate_hz == 4 and .max == 2 and (.clipped * 3 | round) == 1'
}
