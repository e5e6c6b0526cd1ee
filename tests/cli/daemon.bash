# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
# Runs bpvd on the replay source, with one device, "router", that plays the folder "in".

PATIENCE_S=${PATIENCE_S:-120}

daemon_setup() {
	cd "$BATS_TEST_TMPDIR" || return
	export BPV_SOCKET=$PWD/control
	mkdir in staging
	FILES=0
	configure
}

daemon_teardown() {
	stop KILL
	[[ -n ${BATS_TEST_COMPLETED-} || ! -e log ]] || tail -n 40 log
}

# Lines for the device's section, and any sections after it. $GATEWAY is a line for [gateway].
# shellcheck disable=SC2120
configure() {
	printf '%s\n' '[gateway]' 'name = site' 'store = store.db' "socket = $BPV_SOCKET" \
		"${GATEWAY-}" '[device router]' 'replay = in' "$@" >conf
}

eventually() {
	local limit=$((SECONDS + PATIENCE_S))

	until "$@" >/dev/null 2>&1; do
		((SECONDS < limit)) || { echo "never true: $*" && return 1; }
		sleep 0.05
	done
}

start() {
	bpvd -c conf 2>>log 3>&- &
	DAEMON=$!
	eventually bpv status
}

# shellcheck disable=SC2120
stop() {
	[[ -z ${DAEMON-} ]] || { kill "-${1:-TERM}" "$DAEMON" && wait "$DAEMON"; } 2>/dev/null || :
	DAEMON=
}

sql() {
	sqlite3 -cmd '.timeout 10000' store.db "$1"
}

# record COUNT SEED [BPV-SIM ARGUMENT]...: puts recordings where bpvd finds them.
record() {
	FILES=$((FILES + 1))
	bpv-sim -n "$1" -s "$2" -o "staging/$(printf %03d $FILES).wav" "${@:3}"
	mv staging/* in/
}

all_played() {
	[[ $(sql 'SELECT count(*) FROM replayed') -ge $(find in -type f | wc -l) ]]
}

# As record, and waits until bpvd has dealt with them.
play() {
	record "$@"
	eventually all_played
}

# Starts bpvd, and has it learn from the boots of seeds 1 to 10. Tests that want a good boot play one
# of those again, since they are not about the detector's accuracy.
enrolled() {
	echo 'provisional = no' >>conf
	start
	play 10 1
	expect status '.state == "verified"'
}

# expect status|boot|CODE FILTER: of the device's status, its last boot, or the last such event.
expect() {
	local json

	case $1 in
	status) json=$(bpv status --json router) ;;
	boot) json=$(bpv history --json --limit 1 router) ;;
	*) json=$(events "$1" | tail -n 1) ;;
	esac
	[[ -n $json && $(jq "$2" <<<"$json") == true ]] || { echo "not $2: $json" && return 1; }
}

events() {
	bpv history --json --events --limit 0 | jq -c --arg code "$1" 'select(.code == $code)'
}

last_boot() {
	bpv status --json router | jq -r .last_boot
}

# The store is sound, and each of so many boots has exactly one final event.
check_accounts() {
	[[ $(sql "PRAGMA integrity_check;
		SELECT count(*), count(DISTINCT json ->> 'file') FROM events WHERE json ->> 'final';
		SELECT count(*) FROM events AS early WHERE NOT json ->> 'final' AND NOT EXISTS
			(SELECT 1 FROM events WHERE final_of = early.json ->> 'boot'
			AND json ->> 'verdict' = 'anomalous')") == $'ok\n'"$1|$1"$'\n0' ]]
}

# Kills bpvd so many times while it has work. $SEED chooses each moment, as a number of events and
# then a delay, so that a slow machine is not hit only while bpvd starts.
survive_kills() {
	echo "seed ${SEED:-1}"
	bpv-sim -n 10 -o staging/good.wav
	bpv-sim -s 50 -o staging/bad.wav boot:replaced
	perl -MTime::HiRes=sleep -e '
		my ($kills, $files) = ($ARGV[0], 0);
		srand($ARGV[1]);
		for ($more = 1; $kills; $kills -= !$more) {
			for (1 .. 40 * $more) {
				my $boot = ++$files % 7 ? sprintf("good-%02d", $files % 10 + 1) : "bad";
				link("staging/$boot.wav", sprintf("in/%05d.wav", $files));
			}
			$pid = open(LOG, "-|", "exec bpvd -c conf --once 2>&1");
			<LOG> for 1 .. rand(6);
			sleep rand(0.015);
			kill "KILL", $pid;
			close(LOG);
			die "bpvd failed: $?\n" if $? && $? != 9;
			$more = !$?;
		}' "$1" "${SEED:-1}"
	bpvd -c conf --once 2>>log
	check_accounts "$(find in -type f | wc -l)"
}

# fail_calls write|sync FIRST STEP: in a folder of its own, until a run has fewer such calls.
fail_calls() {
	local nth

	mkdir "$1-$2"
	cd "$1-$2" || return
	ln -s ../in .
	sed "s|^socket = .*|socket = $PWD/control|" ../conf >conf
	for ((nth = $2; ; nth += $3)); do
		rm -f store.db* failed
		FAIL_CALL=$1 FAIL_NTH=$nth FAIL_MARK=failed LD_PRELOAD=$BUILD/fail-io.so \
			bpvd -c conf --once 2>log || [[ $? == 2 ]]
		[[ -e failed ]] || break
		echo "$1 $nth"
		bpvd -c conf --once 2>>log
		check_accounts 6
		[[ $(sql "SELECT json ->> 'verdict' FROM events WHERE json ->> 'final'
			ORDER BY seq" | xargs) == "nominal anomalous" ]]
		echo $nth >>"../$1s"
	done
}

# survive_failures STEP [JOBS]: fails every STEPth write or sync of the store, each in a run of
# its own. A run mostly waits to try again, so many can share a core.
survive_failures() {
	local step=$1 count=${2:-1} call job jobs

	configure 'boots = 4' 'length = 2'
	record 4 1
	record 1 1
	record 1 50 boot:replaced
	for call in write sync; do
		jobs=()
		for ((job = 0; job < count; job++)); do
			fail_calls $call $((${SEED:-1} + job * step)) $((count * step)) &
			jobs+=($!)
		done
		for job in "${jobs[@]}"; do wait "$job"; done
		(($(sort -n ${call}s | tail -n 1) + step > 10))
		((step > 1)) || echo "# failed each of $(wc -l <${call}s) ${call}s" >&3
	done
}
