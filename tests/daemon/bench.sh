#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Times bpvd's verdicts on the replay source, and the commands on a store with a long history.
set -euo pipefail
# shellcheck source=tests/cli/daemon.bash
. "$(dirname "$0")/../cli/daemon.bash"
BATS_TEST_TMPDIR=$(mktemp -d)
trap 'stop; rm -r "$BATS_TEST_TMPDIR"' EXIT
daemon_setup

# From a recording's arrival to its verdict on stderr: reading, judging, storing and syncing.
time_verdicts() { # PROFILE
	rm -f store.db* in/*
	configure 'early_alarm = no' 'provisional = no' 'loop_boots = 0'
	record 10 1 --profile "$1" --rate 10000 --pcm16
	bpvd -c conf --once 2>/dev/null
	bpv-sim --profile "$1" --rate 10000 --pcm16 -o boot.wav
	perl -MTime::HiRes=time,sleep -e '
		$pid = open(LOG, "-|", "exec bpvd -c conf 2>&1");
		do { $_ = <LOG> // die } until /gateway.started/;
		sub cpu_ms { open(my $stat, "/proc/$pid/schedstat"); (split " ", <$stat>)[0] / 1e6 }
		for $n (1 .. 41) {
			link("boot.wav", "staging/$n.wav");
			sleep 0.1;
			($start, $used) = (time, cpu_ms());
			rename("staging/$n.wav", "in/late-$n.wav");
			do { $_ = <LOG> // die "bpvd stopped\n" } until / boot\./;
			push @ms, 1000 * (time - $start);
			push @cpu, cpu_ms() - $used;
		}
		kill "TERM", $pid;
		@ms = sort { $a <=> $b } @ms;
		@cpu = sort { $a <=> $b } @cpu;
		printf "verdict, %-5s median %5.1f ms, 90%% within %5.1f ms, processor %5.1f ms\n",
			$ARGV[0], @ms[20, 36], $cpu[20]
	' "$1"
}

time_command() {
	local begun=$EPOCHREALTIME

	for _ in {1..10}; do
		bpv "$@" >/dev/null
	done
	awk -v name="$1 ${2-}" "BEGIN { printf \"bpv %-26s %5.1f ms\n\", name, 100 * ($EPOCHREALTIME - $begun) }"
}

for profile in demo sbc pc; do
	time_verdicts $profile
done

# A year in which each of 16 devices boots every hour.
sql "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 16 * 24 * 365)
	INSERT INTO events SELECT NULL, i, gateway, iif(i % 16, 'd' || (i % 16), device), code,
	printf('%016d', i), json FROM n, (SELECT * FROM events WHERE final_of NOT NULL
	ORDER BY seq DESC LIMIT 1)"
start
time_command status
time_command history router
time_command history --changes router
time_command show 0000000000001600
time_command models router
