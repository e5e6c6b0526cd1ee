#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Each limit in the manual is refused by name, in little memory and processor time.
# The kernel's limits are in tests/kselftest/core/.

load common
load daemon

# Of address space, of which the libraries take about 70 MB.
MEMORY_KB=200000
CPU_S=5

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	mkdir good
	bpv-sim -n 10 -o good/boot.wav
	bpv train -o model good
}

setup() {
	daemon_setup
	ln -s "$BATS_FILE_TMPDIR"/{good,model} .
}

teardown() { daemon_teardown; }

confined() (
	ulimit -v "$MEMORY_KB" -t "$CPU_S"
	exec "$@"
)

# refuses CAUSE COMMAND...
refuses() {
	run -2 confined "${@:2}"
	[[ $output == *"$1"* ]] || { echo "not '$1': $output" && return 1; }
}

# A recording, on standard output, of 0.4 s off and 0.4 s on in turn.
boots() {
	perl -e 'print "current_A\n", ("0\n" x 8, "1\n" x 8) x $ARGV[0]' "$1"
}

@test "a recording's columns, line and preamble" {
	refuses 'more than 255 columns' bpv inspect - < <(yes "$(seq -s, 256)")
	confined bpv inspect --rate 1 --channel 255 - < <(yes "$(seq -s, 255)" | head -n 9)
	refuses 'line 1: it is longer than 65536 bytes' bpv inspect - < <(tr '\0' 1 </dev/zero)
	refuses 'first 512 lines' bpv inspect - < <(yes title)
	confined bpv inspect --rate 20 - < <(yes title | head -n 449 && boots 20)
	refuses 'it is a binary file' bpv inspect /dev/zero
}

@test "a long recording takes no more memory than a short one" {
	run -0 confined bpv verify -m model - < <(bpv-sim -o long.wav boot off:1 &&
		perl -0777 -pe 's/data..../data\xff\xff\xff\xff/s' long.wav && head -c 300M /dev/zero)
	[[ $output == *nominal* ]]
}

@test "a boot's length, and the boots, points, modes and repeats of a training" {
	local modes=() detector

	refuses 'the limit is 3600 s' bpv extract --length 3601 good
	refuses 'more than 10000 boots' bpv train -o new --rate 20 --threshold 0.5 - < <(boots 10001)
	mkdir many
	bpv-sim -n 33 -o many/boot.wav
	for file in many/*; do
		modes+=(--mode "${file//[^0-9]/}=$file")
	done
	for detector in staged paper aim; do
		refuses 'to 20000' bpv train -o new --detector $detector --length 2 --resolution 1e-9 good
		refuses 'at most 32 modes' bpv train -o new --detector $detector "${modes[@]}"
	done
	refuses '10000' bpv evaluate --repeats 10001 good good
	[[ ! -e new ]]
}

@test "a model's file" {
	refuses 'larger than 32.0' bpv verify -m /dev/zero good
	refuses 'larger than 32.0' bpv import router -m <(yes)
	refuses 'depth' bpv verify -m <(yes [ | head -n 100000) good
}

@test "a configuration's file, lines, sections, names, devices, numbers and secrets" {
	local check=(bpvd --check -c)

	refuses 'larger than 256.0' "${check[@]}" /dev/zero
	refuses 'larger than 256.0' bpv-hub --check -c /dev/zero
	refuses 'longer than 4094 bytes' "${check[@]}" <(printf '#%4094s\n' .)
	refuses 'more than 512 sections' "${check[@]}" <(seq -f '[webhook %g]' 513)
	refuses '1 to 63 bytes' "${check[@]}" <(printf '[device %064d]\n' 1)
	refuses 'more than 64 devices' "${check[@]}" <(seq -f $'[device %g]\nreplay = in' 65)
	confined "${check[@]}" <(seq -f $'[device %g]\nreplay = in' 64)
	configure 'boots = 1001'
	refuses 'between 4 and 1000' "${check[@]}" conf
	configure 'max_length = 1801'
	refuses 'between 1 and 1800' "${check[@]}" conf
	configure '[mqtt]' "broker = $(seq -s ' ' -f mqtt://127.0.0.%g 9)"
	refuses 'more than 8' "${check[@]}" conf
	configure '[web]' 'token_file = /dev/zero'
	refuses 'larger than 16.0' "${check[@]}" conf
	configure '[web]' 'token = 123456789012345'
	refuses 'at least 16 characters' "${check[@]}" conf
}

@test "a request to bpvd, which goes on; and a long history, which comes in pages" {
	(ulimit -v "$MEMORY_KB" && exec bpvd -c conf) 2>>log 3>&- &
	# shellcheck disable=SC2034 # for stop
	DAEMON=$!
	eventually bpv status
	bpv import router -m model
	refuses 'not within a year' bpv update router v2 --deadline 367d
	refuses '1 to 63 bytes' bpv update router "$(printf %064d 1)"
	run perl -MIO::Socket::UNIX -e '$SIG{PIPE} = "IGNORE"; $s = IO::Socket::UNIX->new("control");
		print $s "x" x (65 << 20); print <$s>'
	[[ $output == *"the request is too large"* ]]

	play 1 1
	sql "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 3000)
		INSERT INTO events SELECT NULL, i, gateway, device, code, i, json_set(json, '$.boot', i)
		FROM n, (SELECT * FROM events WHERE final_of NOT NULL)"
	[[ $(confined bpv history --limit 0 | wc -l) == 3002 ]]
	[[ $(bpv history --json --limit 2000 | jq .boot) == "$(seq 1001 3000)" ]]
}

@test "what a hub takes from a gateway" {
	MEMORY_KB=400000 confined "$BUILD/unit/test_intake"
}

@test "too little memory is an error, never a crash or a wait" {
	local least=40000 command failures=0

	bpv-sim -n 4 -r 300000 -o large.wav
	until MEMORY_KB=$least confined bpv --version; do
		least=$((least + 2000))
	done
	for command in 'verify -m model --report page.html large-01.wav good' \
		'train -o new large-*.wav' 'evaluate --repeats 2 --detector paper good good'; do
		for more in 1 4 10 20; do
			# shellcheck disable=SC2086 # several words
			MEMORY_KB=$((least + 1000 * more)) run confined timeout 60 bpv $command
			((status <= 3))
			((status != 2)) || [[ $output == *"out of memory" || $output == *"failed to allocate"* ]]
			failures=$((failures + (status == 2)))
		done
	done
	((failures >= 3))
	refuses 'out of memory' bpv verify -m <(echo [ && yes '[],' | head -n 8000000) good
}
