# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
# In a guest: bpvd on bpv.ko, with mock ADCs that play simulated boots in units of 0.1 mA.

MOCKS=/sys/kernel/debug/bpv-mock
WORK=${WORK:-/run/bpvd-test}
LOG=$WORK/log
OFF=56
export BPV_SOCKET=/run/bpvd-test.socket

add_adc() { # NAME [OPTION]...
	modprobe bpv-mock
	echo "$1 current=1 scale=0.1 ${*:2}" >$MOCKS/add
}

configure() { # LINE...
	mkdir -p "$WORK"
	printf '%s\n' '[gateway]' "store = ${STORE:-$WORK/store.db}" "socket = $BPV_SOCKET" "$@" \
		>"$WORK/conf"
}

start() {
	forget_log
	bpvd -c "$WORK/conf" 2>>"$LOG" &
	DAEMON=$!
	await gateway.started
}

stop() { # [SIGNAL]
	[ -z "${DAEMON-}" ] || { kill "-${1:-TERM}" "$DAEMON" && wait "$DAEMON"; } 2>/dev/null || :
	DAEMON=
}

forget_log() {
	[ ! -e "$LOG" ] || cat "$LOG" >>"$LOG.all"
	: >"$LOG"
}

count() { # PATTERN
	grep -c -- "$1" "$LOG" || :
}

await() { # PATTERN [TIMES]
	local limit=$((SECONDS + 60))

	until [ "$(count "$1")" -ge "${2:-1}" ]; do
		[ $SECONDS -lt $limit ] || { echo "# never came: $*" && return 1; }
		sleep 0.3
	done
}

state_is() { # DEVICE STATE
	bpv status --json "$1" | grep -q "\"state\":\"$2\""
}

play() { # ADC INPUT SEED STEP...
	bpv-sim -s "$3" "${@:4}" |
		perl -ne 'print pack("l", $1 * 1e4) if /^[-\d].*,(.*)/' >"$WORK/tape"
	cat "$WORK/tape" >"$MOCKS/$1/play$2"
}

level() { # ADC INPUT VALUE SAMPLES
	perl -e 'print pack("l", $ARGV[0]) x $ARGV[1]' "$3" "$4" >"$WORK/tape"
	cat "$WORK/tape" >"$MOCKS/$1/play$2"
}

played() { # ADC INPUT
	while [ "$(<"$MOCKS/$1/position")" -lt "$(<"$MOCKS/$1/end$2")" ]; do
		sleep 0.3
	done
}

# A model of the simulated device, trained at the bench.
make_model() {
	bpv-sim -n 10 -o "$WORK/good.csv"
	bpv train -o "$WORK/model" "$WORK"/good-*.csv >/dev/null
}
