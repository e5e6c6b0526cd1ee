#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0 OR MIT

load bench

@test "train says what it chose" {
	run -0 bpv train -o new good/*.csv
	[[ $output == *"on 10 boots with the staged detector"* ]]
	[[ $output == *threshold*found*length*found*resolution*found*self-test*"added code"* ]]
}

@test "every detector finds a length, and options override each choice" {
	for detector in staged paper aim; do
		run -0 bpv train -o new --json --detector $detector good
		lines_satisfy ".[0] | .detector == \"$detector\" and .length_s > 1.5 and .length_s < 3"
		run -1 bpv verify -m new anomalous.csv

		run -0 bpv train -o new --json --detector $detector --threshold 0.1 --length 1.5 \
			--resolution 0.01 good
		lines_satisfy '.[0] | .threshold == 0.1 and .points == 150 and .resolution_s == 0.01'
	done
}

@test "the fall of the draw at power-off is no sign that the boot goes on" {
	mkdir falling
	for seed in 1 2 3 4 5; do
		bpv-sim -s $seed boot:for=2.6 off:2 |
			awk -F, 'NR > 1 && $1 > 2.8 { held *= 0.995; if ($2 > held) held = $2; $0 = $1 "," held } 1' \
				>falling/$seed.csv
	done
	run -0 bpv train -o new --json falling
	lines_satisfy '.[0] | .length_s > 1.7 and .length_s < 2.3'
}

@test "train names the recordings that it leaves out" {
	sed '1500,1600d' nominal.csv >gap.csv
	run -0 bpv train -o new --json --length 2 good off.csv cut.csv gap.csv
	lines_satisfy '.[0] | .boots == 10 and [.left_out[].file] == ["off.csv", "cut.csv", "gap.csv"]'
	run -0 bpv train -o new --length 2 good gap.csv
	[[ $output == *"left out"*gap.csv*"samples are missing"* ]]
}

@test "train needs four different boots" {
	refuses "at least 4 good boots, and has 3" train -o new good/boot-0[123].csv
	refuses "has 3" train -o new good/boot-0[123].csv ./good/boot-01.csv
	refuses "left out cut.csv" train -o new --length 2 good/boot-0[123].csv cut.csv
	[[ ! -e new ]]
}

@test "train overwrites only its own kind of output" {
	cp -r good before
	refuses "good/boot-01.csv exists" train -o good/*.csv
	refuses "good/boot-01.csv exists" train -o new --report good/*.csv
	refuses "model exists" train -o new --report model good
	refuses "both" train -o new --report ./new good
	refuses "not a regular file" train -o good good
	refuses "No such file" train -o missing/new good
	diff -r before good
	bpv train -o model --report page.html good
	bpv train -o model --report page.html good
}

@test "a failed training keeps the old model" {
	cp model before
	echo "0.1,oops" >>good/boot-03.csv
	refuses "good/boot-03.csv" train -o model good
	cmp before model
}

@test "train refuses mistakes by name" {
	refuses "-o MODEL" train good
	refuses "expected recordings" train -o new
	refuses "--lenght" train -o new --lenght 2 good
	refuses "'2s' is not a number" train -o new --length 2s good
	refuses "staged, paper, aim" train -o new --detector papr good
	refuses "points" train -o new --detector paper --resolution 1e-9 good
	refuses "MIN:MAX" train -o new --detector aim --aim-y-shift 5:4 good
	refuses "need --detector aim" train -o new --aim-y-shift 4:5 good
	refuses "NAME=RECORDING" train -o new --mode good
	refuses "modes a and b" train -o new --mode a=good --mode b=good/boot-02.csv
	refuses "both as good and as anomalous" train -o new --accept cut.csv --anomalous cut.csv good
	refuses "watts.csv" train -o new good watts.csv
	refuses "watts.csv is in W" train -o new --anomalous watts.csv good
}

@test "a model goes from one mode to several and back, with every detector" {
	bpv-sim -n 8 -s 300 -o fsck.csv boot:mode=1
	for detector in staged paper aim; do
		run -0 bpv train -o new --json --detector $detector --length 2 \
			--mode usual='good/boot-0[1-6].csv' --mode fsck='fsck-0[1-6].csv' good fsck-*.csv
		lines_satisfy '[.[0].modes[] | [.name, .boots]] | sort == [["fsck", 8], ["usual", 10]]'
		run bpv verify -m new --json fsck-08.csv nominal.csv
		lines_satisfy 'map(.mode) == ["fsck", "usual"]'

		run -0 bpv train -o new --json --detector $detector --length 2 good
		lines_satisfy '.[0].modes | length == 1'
		run -1 bpv verify -m new fsck-08.csv
	done
}

@test "a lone odd boot is left out unless it is accepted" {
	run -0 bpv train -o new --json good anomalous.csv
	lines_satisfy '.[0].left_out[0].file == "anomalous.csv"'
	run -1 bpv verify -m new anomalous.csv
	bpv train -o new --accept anomalous.csv good anomalous.csv
	bpv verify -m new anomalous.csv nominal.csv
	run -1 bpv verify -m new replaced/boot-02.csv
}

@test "modes that split by date need the operator's word" {
	bpv-sim -n 5 -s 300 -o later.csv boot:mode=1
	run -0 bpv train -o new good later-*.csv
	[[ $output == *--dated-modes* ]]
	run -1 bpv verify -m new later-03.csv
	bpv train -o new --dated-modes good later-*.csv
	bpv verify -m new later-03.csv nominal.csv
}

@test "known anomalies place the threshold, and an overlap is reported" {
	run -0 bpv train -o new --detector paper --anomalous replaced good replaced/*.csv
	[[ $output == *"on 10 boots"*"put the threshold at"* && $output != *overlap* ]]
	bpv verify -m new good
	run -1 bpv verify -m new --json replaced
	lines_satisfy 'all(.verdict == "anomalous")'

	for detector in staged paper aim; do
		run -0 bpv train -o new --detector $detector --anomalous 'good/boot-0[1-4].csv' \
			--anomalous nominal.csv --anomalous good/boot-06.csv good
		[[ $output == *overlap* ]]
	done
}

@test "bad boots that the shell expanded are not taken for good ones" {
	refuses "is replaced/boot-02.csv good or anomalous" train -o new good --anomalous replaced/*
	refuses "good or anomalous" train -o new good --anomalous anomalous.csv cut.csv
	cp good/* .
	bpv train -o new --anomalous anomalous.csv boot-*.csv
	bpv train -o new --anomalous=boot-01.csv boot-0[2-9].csv
}

@test "aim repeats with its seed" {
	bpv train -o a --detector aim --seed 7 --aim-x-shift 0.1:0.2 good
	bpv train -o b --detector aim --seed 7 --aim-x-shift 0.1:0.2 good
	bpv train -o c --detector aim --seed 8 --aim-x-shift 0.1:0.2 good
	cmp a b
	run -1 cmp a c
}
