#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0 OR MIT
# bpv report on a made-up January, whose answers are known.

load common
load ../fleet/servers
load ../outputs/gateway

# on_day DAY CODE DEVICE [FIELDS] stores an event of the gateway "past".
on_day() {
	jq -nr --arg time "$(day "$1")" --arg code "$2" --arg device "$3" "
		{id: \"$((++count))\", time: \$time, gateway: \"past\", code: \$code, message: \$code,
		device: (\$device | select(. != \"\") // null), ${4-}} |
		[.id, .gateway, .device, .code, (select(.final).boot // null), tojson] |
		map(if . then @sh else \"NULL\" end) |
		\"INSERT INTO events VALUES (NULL, \(join(\",\")));\""
}

day() {
	printf '2020-01-%02dT00:00:00.000000Z' "$1"
}

# alarm DAY BOOT [STATUS]
alarm() {
	on_day "$1" boot.anomalous pump "boot: \"$2\", final: true, verdict: \"anomalous\",
		status: {state: \"anomalous\", ${3-alarms: 1}}"
}

ack() {
	on_day "$1" operator.change pump "action: \"ack\", user: \"$2\", alarms: $4, closed: [\"$3\"]"
	on_day "$1" alarm.closed pump "action: \"ack\", user: \"$2\", boot: \"$3\""
}

january() {
	on_day 1 device.added pump
	on_day 1 device.added fan
	alarm 2 of-the-first-release ''
	alarm 3 closed-before
	ack 4 ann closed-before 1
	alarm 5 unlisted
	alarm 6 listed
	on_day 9 sensor.silent pump
	on_day 12 sensor.restored pump
	on_day 12 device.unwatched pump "from: \"$(day 9)\", to: \"$(day 13)\""
	ack 14 bob listed 2
	on_day 15 gateway.stopped ''
	on_day 16 gateway.started ''
	on_day 16 device.added valve
	on_day 17 boot.nominal pump 'boot: "good", final: true, verdict: "nominal"'
	on_day 18 device.removed fan
	alarm 19 open
	alarm 25 later
}

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	configure_gateway gw unused </dev/null
	start_gateway gw
	january | sqlite3 -cmd '.timeout 10000' gw.db
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
}

teardown_file() {
	cd "$BATS_FILE_TMPDIR" && stop_all
}

# Days $FIRST to $LAST.
report() {
	TZ=UTC on gw report --json --gateway past --since "2020-01-${FIRST-11}" \
		--until "2020-01-${LAST-20}" "$@"
}

@test "report: each unwatched moment counts once, also if its cause is older than the period" {
	[ "$(report | jq -r '"\(.device) \(.watched_share)"' | xargs)" = "pump 0.7 valve 0.5 fan 0.6" ]
	[ "$(report pump | jq -r '.unwatched[] | .from[8:10] + "-" + .to[8:10]' | xargs)" = \
		"11-12 12-13 15-16" ]
	[ "$(LAST=14 report | jq -r .device | xargs)" = "pump fan" ]
	[ "$(FIRST=19 report | jq -r .device | xargs)" = "pump valve" ]
}

@test "report: it has the alarms that were open in the period, and who closed them" {
	[ "$(report pump | jq -r '.alarms[] | "\(.boot):\(.review.user)"' | xargs)" = \
		"unlisted:bob listed:bob open:null" ]
	[ "$(report pump | jq -r '.unclosed_alarms, .boots[].boot' | xargs)" = "1 good open" ]
	[ "$(FIRST=01 report pump | jq -r '.alarms[:2][].review.user' | xargs)" = "null ann" ]
}

@test "report: for one device, only its own and the gateway's events are sent" {
	perl -MIO::Socket::UNIX -e '$s = IO::Socket::UNIX->new("gw.socket"); print $s "@ARGV\n"; print <$s>' \
		'{"command": "events", "gateway": "past", "concerning": "fan"}' >sent
	[ "$(jq -r '.. | .code? // empty' sent | xargs)" = \
		"device.added gateway.stopped gateway.started device.removed" ]
}
