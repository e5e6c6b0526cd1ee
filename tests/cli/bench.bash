# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
# Simulated recordings and a model, for the tests of train, verify, compare and evaluate.

load common

setup_file() {
	mkdir -p "$BATS_FILE_TMPDIR"/fixtures/{good,replaced}
	cd "$BATS_FILE_TMPDIR/fixtures" || return
	bpv-sim -n 10 -o good/boot.csv
	bpv-sim -n 4 -s 100 -o replaced/boot.csv boot:replaced
	bpv-sim -s 200 -o off.csv off:3
	bpv-sim -s 201 -o cut.csv boot:for=1
	bpv-sim -s 202 -o watts.csv --reads W --scale 5
	cp good/boot-05.csv nominal.csv
	cp replaced/boot-01.csv anomalous.csv
	bpv train -o model good
}

setup() {
	cp -r "$BATS_FILE_TMPDIR/fixtures" "$BATS_TEST_TMPDIR/work"
	cd "$BATS_TEST_TMPDIR/work" || return
}

# Succeeds if the jq expression $1 is true of the array of lines that `run` captured.
lines_satisfy() {
	# shellcheck disable=SC2154
	jq -es "$1" <<<"$output"
}

# refuses CAUSE ARGUMENT...: bpv exits with 2, names the cause, and prints nothing else.
refuses() {
	run -2 --separate-stderr bpv "${@:2}"
	# shellcheck disable=SC2154
	[[ $stderr == *"$1"* && -z $output ]]
}
