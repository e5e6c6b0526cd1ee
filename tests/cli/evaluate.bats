#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0 OR MIT

load bench

@test "evaluate gives each protocol, detector and folder" {
	bpv-sim -n 15 -s 20 -o good/more.csv
	mkdir same
	bpv-sim -n 4 -s 50 -o same/boot.csv
	run -0 bpv evaluate --json --repeats 6 --printed-threshold good replaced same
	lines_satisfy 'map(.detector) == (["staged", "paper", "aim", "paper-printed"] | . + .)'
	lines_satisfy 'map([.protocol, .training_boots]) | unique == [["consecutive", 10], ["few", 5]]'
	lines_satisfy 'all(.reduced and .most_tests == 8 and .caught[0].share == 1)'
	lines_satisfy '.[0] | .false_alarms < 0.3 and .caught[1].share < 0.5'
	# The printed threshold flags everything: recall 1 at precision 1/2.
	lines_satisfy '.[3] | .false_alarms == 1 and (.f1 - 2 / 3 | fabs) < 1e-6'
}

@test "evaluate repeats with its seed" {
	measure() { bpv evaluate --detector paper --detector aim --seed "$1" good replaced; }
	[[ $(measure 1) == "$(measure 1)" && $(measure 1) != "$(measure 2)" ]]
}

@test "evaluate says when it has too few boots" {
	run -0 bpv evaluate --detector paper --protocol consecutive good replaced
	[[ $output == *"50 times: train on 7 consecutive"*"too few boots"*F1*replaced*paper*100.0%* ]]
	refuses "at least 5 good boots" evaluate 'good/boot-0[1-4].csv' replaced
}

@test "evaluate refuses mistakes by name" {
	refuses "expected GOOD CHANGED" evaluate good
	refuses 'no protocol "all"' evaluate --protocol all good replaced
	refuses 'no detector "x"' evaluate --detector x good replaced
	refuses "--repeats" evaluate --repeats 0 good replaced
	refuses "off.csv holds no boot" evaluate good off.csv
	refuses "watts.csv is in W" evaluate good watts.csv
}
