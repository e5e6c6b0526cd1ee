# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
# A bpvd in the current folder that replays simulated boots. Needs fleet/servers.bash.

# Writes the recordings that learn and play use.
make_recordings() {
	export RECORDINGS=$1
	bpv-sim -n 11 -o "$RECORDINGS/good.wav"
	bpv-sim -s 12 -o "$RECORDINGS/replaced.wav" boot:replaced
}

# configure_gateway NAME DEVICE writes NAME.conf, which ends with standard input.
configure_gateway() {
	mkdir "$1.boots"
	{
		printf '%s\n' '[gateway]' "name = $1" "store = $1.db" "socket = $1.socket" \
			'heartbeat = 1' "[device $2]" "replay = $1.boots/*.wav" 'loop_boots = 0'
		cat
	} >"$1.conf"
}

start_gateway() {
	start "$1" bpvd -c "$1.conf"
	eventually answers "$1"
}

answers() {
	on "$1" status >/dev/null 2>&1 || (($? != 2))
}

# on NAME ARGUMENT... runs bpv against that gateway or hub.
on() {
	BPV_SOCKET=$1.socket bpv "${@:2}"
}

# play NAME FILE... hands recordings to that gateway.
play() {
	local file

	for file in "${@:2}"; do
		cp "$RECORDINGS/$file" "$1.boots/arriving"
		mv "$1.boots/arriving" "$1.boots/$file"
	done
}

# Ten training boots, then a nominal one.
learn() {
	play "$1" good-{01..11}.wav
}

# state_is NAME STATE: all of its devices are in STATE.
state_is() {
	[ "$(on "$1" status --json | jq -r .state | sort -u)" = "$2" ]
}

# has_event NAME CODE
has_event() {
	[ "$(sql "$1" "SELECT count(*) FROM events WHERE code = '$2'")" -gt 0 ]
}

# has_final_verdict NAME VERDICT
has_final_verdict() {
	[ "$(sql "$1" "SELECT count(final_of) FROM events WHERE code = 'boot.$2'")" -gt 0 ]
}
