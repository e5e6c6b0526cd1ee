#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Findings name their place from a console log.

load common
load daemon

# boot FILE WAIT_MS UNPACK_MS [GAIN]: a device whose second stage waits, and whose fourth unpacks.
boot() {
	local seed

	seed=$(cksum <<<"$1")
	perl -e 'my ($seed, $wait, $unpack, $gain) = @ARGV; srand($seed); print "time_s,current_A\n";
		for ([300, 0], [200, .3], [$wait, .15], [250, .5], [$unpack, .8], [300, .35], [200, .6],
			[1200, .25]) {
			my ($count, $level) = @$_;
			printf "%.3f,%.4f\n", $row++ / 1e3, $gain * $level + rand(.01) for 1 .. $count;
		}' "${seed% *}" "$2" "$3" "${4:-1}" >"$1"
}

setup() {
	daemon_setup
	mkdir good
	for wait in 360 380 400 420 440 460 480 500; do
		boot good/$wait.csv $wait 200
	done
	# It waits so briefly that, by the clock, its change would be at an earlier line.
	boot slow.csv 360 230
	printf '%s\n' '0.01 ROM' '0.2 Waiting' '0.7 Loading' '0.95 Unpacking' '1.15 Kernel' '1.45 init' >500.log
}

teardown() { daemon_teardown; }

names() {
	bpv train -o model --log "$@" good >trained
	jq -c '[.places[] | [(.time_s * 100 | round), .name]]' model
}

place_of() {
	bpv verify --json -m model "$1" | jq -r '.findings[0].after'
}

@test "places: a finding is named through the lags of the logged boot and of its own" {
	names 500.log
	grep -q "that of good/500.csv, names 6 places, from 'ROM'" trained
	run -1 bpv verify -m model slow.csv
	[[ $output == *"s longer, after 'Unpacking'" ]]
	[ "$(place_of slow.csv)" = Unpacking ]
	boot late.csv 500 230
	[ "$(place_of late.csv)" = Unpacking ]

	bpv train -o plain good
	cmp <(bpv verify --json -m model good slow.csv | jq .score) \
		<(bpv verify --json -m plain good slow.csv | jq .score)
	boot strong.csv 400 200 1.5
	[ "$(place_of strong.csv)" = null ]
}

@test "places: each way to write the times gives the same places" {
	local expected='[[20,"Loading Linux"],[125,"2nd stage"]]'

	for log in '0.2 Loading Linux\n1.25 2nd stage' \
		'Boot of the router\r\n\r\ntime;name\r\n0,2;"Loading Linux";\r\n1,25;2nd stage\r\n' \
		',2e-1,Loading Linux\n,1.25E+00,2nd stage' \
		'name,time\n,-\nLoading Linux,0.2\n,\n2nd stage,1.25\nIt ended' \
		'Loading Linux\t0,2\n2nd stage\t1,25' \
		'stage;time (ms)\n"Loading Linux";"200"\n2nd stage;1250;' \
		'U-Boot 2023.01\n[    0.200000] Loading Linux\n7.5 MiB free\n[    1.250000] 2nd stage' \
		'200 ms\tLoading Linux\r1250ms: 2nd stage' \
		'00:00:00.200000 \0\xff\e[1;32mLoading\e[0m  Linux\r\n00:00:01.25 \r[    0.5] 2nd stage' \
		'[0.200000 0.200000] Loading Linux\n[0.3 0.1] ....\n[1.250000 0.950000] 2nd stage\n\nIt ended'; do
		printf '%b' "$log" >console
		[ "$(names console)" = "$expected" ]
	done
	printf '%s\n' '23:59:50.1 reboot' 'Jan 02 23:59:58.2 Loading Linux' \
		'2027-01-02T23:59:59.25 2nd stage' >console
	[ "$(names console --log-edge 23:59:58)" = "$expected" ]
	printf '%s\n' '00:00:00 U-Boot' '00:00:00 Loading Linux' | iconv -t UTF-16 >console
	[ "$(names console)" = '[[100,"Loading Linux"]]' ]
	grep -q -- 'give --log-edge' trained
}

@test "places: a log that cannot be used is refused with the cause" {
	refused() {
		printf '%b' "$1" >console
		run -2 bpv train -o model --log console "${@:3}" good
		[[ $output == *"$2"* && ! -e model ]]
	}
	refused 'U-Boot\nLinux\n' 'no line has a time'
	refused '0.5 one\n0.2 two\n' 'console: line 2: its time goes back'
	refused '0.1 one\nn/a two\n0.3 three\n' "line 2: 'n/a two' has no time"
	refused 'name;time\none;#N/A\ntwo;0,2\n' "line 2: 'one;#N/A' has no time"
	refused 'O.1,one\n0.2,two\n0.3,three\n' "line 1: 'O.1,one' has no time"
	refused 'one,0.1\ntwo,0.2\n\nthree,0.3.1\n' "line 4: 'three,0.3.1' has no time"
	refused ',time,name\n0,0.1,one\n1,0.2,two\n' 'a column counts the rows'
	refused '14:05:04.2 U-Boot\n' 'with --log-edge'
	refused '0.5 one\n' 'is no time' --log-edge soon
	cp 500.log slow.log
	run -2 bpv train -o model --log slow.log good slow.csv
	[[ $output == *"slow.csv, which was left out"* ]]
}

@test "places: markup stays text in a picture" {
	sed -i 's|Unpacking|<script>\x07%s\&"é</script>|' 500.log
	names 500.log
	run -1 bpv verify -m model --report page.html slow.csv
	[ "$(place_of slow.csv)" = '<script> %s&"é</script>' ]
	grep -q '<text[^>]*>1: [^<]*after [^<]*&lt;script&gt; %s&amp;' page.html
	run -1 grep '<script> ' page.html
}

named_at_gateway() {
	cp "$1" staging/next
	mv staging/next "in/$((++FILES)).csv"
	eventually all_played
	expect boot '.findings[0].after == "Unpacking" and (.message | contains("after '"'Unpacking'"'"))'
}

@test "places: a gateway keeps them through import, accept, retrain and rebase" {
	configure 'loop_boots = 0'
	start
	names 500.log
	bpv import router --model model
	named_at_gateway slow.csv
	bpv import router good
	named_at_gateway slow.csv

	bpv relearn router
	bpv import router --log 500.log good
	boot other.csv 900 200
	cp other.csv in/
	eventually all_played
	bpv accept router "$(last_boot)"
	bpv retrain router
	stop
	start
	named_at_gateway slow.csv

	boot strong.csv 400 200 1.4
	cp strong.csv in/
	eventually all_played
	bpv rebase router "$(last_boot)"
	boot slow.csv 360 230 1.4
	named_at_gateway slow.csv
}
