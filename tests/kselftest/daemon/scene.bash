# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
# In a guest: bpvd on bpv.ko, with mock ADCs that play simulated boots.

MOCKS=/sys/kernel/debug/bpv-mock
WORK=${WORK:-/run/bpvd-test}
LOG=$WORK/log
TAPES=$BUILD/tapes
export BPV_SOCKET=/run/bpvd-test.socket
exec {NEVER}<> <(:)

add_adc() { # NAME [OPTION]...
	modprobe bpv-mock
	echo "$1 current=1 scale=0.1 ${*:2}" >$MOCKS/add
	echo 1 >"$MOCKS/$1/noise"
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

# These three start no process, which is what takes time in the guest.
pause() { # SECONDS
	read -rt "$1" -u "$NEVER" || :
}

has() { # TIMES PATTERN
	local line found=0

	while read -r line; do
		[[ ! $line =~ $2 ]] || found=$((found + 1))
	done <"$LOG"
	FOUND=$found
	((found == $1))
}

await() { # PATTERN [TIMES]
	local limit=$((SECONDS + 40))

	until has "${2:-1}" "$1" || ((FOUND > ${2:-1})); do
		((SECONDS < limit)) || { echo "# never came: $*" && return 1; }
		pause 0.25
	done
}

state_is() { # DEVICE STATE
	bpv status --json "$1" | grep -q "\"state\":\"$2\""
}

play() { # ADC INPUT TAPE...
	(cd "$TAPES" && cat "${@:3}") >"$MOCKS/$1/play$2"
}

played() { # ADC INPUT
	while [ "$(<"$MOCKS/$1/position")" -lt "$(<"$MOCKS/$1/end$2")" ]; do
		pause 0.25
	done
}
