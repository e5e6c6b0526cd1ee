#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Signed orders on the real brokers. A hostile hub is the real one with its store edited.

load common
load ../fleet/servers
load ../fleet/units
load ../outputs/gateway

setup_file() {
	local name

	cd "$BATS_FILE_TMPDIR" || return
	make_recordings "$PWD"
	bpv-sim -n 10 -s 21 -o new.wav boot:replaced,variant=1
	bpv-sim -s 40 -o other.wav boot:replaced,variant=2
	bpv-sim -s 41 -u 2 -o ports.wav
	bpv train --type --type-name sw --firmware 1 -o 1.model good-*.wav
	bpv train --type --type-name sw --firmware 2 -o 2.model new-*.wav
	bpv train --type -o any.model good-*.wav
	for name in alice mallory; do
		make_key "$name"
	done
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	cp "$RECORDINGS"/*.{model,key,pub} .
}

teardown() {
	stop_all
}

# join_fleet NAME [TYPE]
join_fleet() {
	configure_gateway "$1" pump < <(printf '%s\n' "type = ${2:-sw}" '[operator alice]' \
		'key_file = alice.pub' '[fleet]' && broker_settings "$1")
	start_gateway "$1"
	eventually holds hub "$1" true
}

# prepare mosquitto|nats gives north's device the model of firmware 1.
prepare() {
	"configure_$1" hub north south
	"start_$1"
	start_hub hub
	join_fleet north
	order import --type sw --model 1.model
}

order() {
	on hub "$@" --key "${KEY:-alice}.key"
}

# holds SERVER GATEWAY FILTER: of the status of that gateway's device.
holds() {
	[ "$(on "$1" status --json --gateway "$2" | jq "$3")" = true ]
}

edit_hub() {
	sqlite3 -cmd '.timeout 10000' hub.db "$1"
}

# withhold ARGUMENT... signs an order while north is away, and sets ID.
withhold() {
	[ ! -e north.pid ] || stop north
	eventually holds hub north '.summary | contains("has stopped")'
	run -3 order "$@" --json
	ID=$(jq -r 'select(.order).order' <<<"$output")
	edit_hub "UPDATE targets SET answered = true WHERE id = '$ID'"
}

# offer ID has the hub offer that order, whatever became of it.
offer() {
	edit_hub "UPDATE orders SET expires = 1e18 WHERE id = '$1';
		UPDATE targets SET answered = false, refusal = NULL WHERE id = '$1'"
}

answered() {
	[ "$(on hub orders --json "$1" | jq .waiting)" = 0 ]
}

# is_refused ID REASON: the gateway says so, and nothing has changed there.
is_refused() {
	local changes="SELECT count(*) FROM events WHERE code = 'operator.change'" before

	before=$(sql north "$changes")
	[ -e north.pid ] || start_gateway north
	eventually on north alert test
	offer "$1"
	eventually answered "$1"
	run -2 on hub orders "$1"
	[[ $output == *"north/pump: refused: "*"$2"* ]]
	[ "$(sql north "$changes")" = "$before" ]
}

# start_north_at ID starts it with its clock set back to when that order was signed.
start_north_at() {
	local ago

	ago=$(sql hub "SELECT unixepoch() - issued / 1000000 FROM orders WHERE id = '$1'")
	start north env FAKETIME="-$ago" FAKETIME_DONT_FAKE_MONOTONIC=1 \
		LD_PRELOAD="$(faketime now printenv LD_PRELOAD)" bpvd -c north.conf
}

resists_a_hostile_hub() {
	local plan

	prepare "$1"
	KEY=mallory withhold update --type sw --model 2.model
	is_refused "$ID" 'not signed by'

	withhold update --type sw --model 2.model
	plan=$ID
	cp hub.db* "$(mkdir saved && echo saved)"
	edit_hub "UPDATE orders SET whole = substr(whole, 1, 64) ||
		(SELECT substr(whole, 65) FROM orders ORDER BY issued LIMIT 1) WHERE id = '$plan'"
	is_refused "$plan" 'not signed by'
	stop north
	edit_hub "ATTACH 'saved/hub.db' AS saved;
		UPDATE orders SET whole = (SELECT whole FROM saved.orders WHERE id = '$plan')
		WHERE id = '$plan'"
	offer "$plan"
	start_gateway north
	eventually answered "$plan"
	holds north north '.next_firmware == "2"'

	on north cancel pump
	stop north KILL || true
	start_north_at "$plan"
	is_refused "$plan" 'already'

	withhold update --type sw --model 2.model --expires 1
	sleep 1
	is_refused "$ID" 'has expired'
	stop north
	start_north_at "$ID"
	is_refused "$ID" 'has expired'

	# The order to cancel overtakes the plan, which must then not be made.
	withhold update --type sw --model 2.model
	plan=$ID
	withhold cancel --type sw --firmware 2
	offer "$ID"
	start_gateway north
	eventually answered "$ID"
	is_refused "$plan" 'a later order'
	holds north north '.updating | not'
}

@test "orders: forged, altered, replayed, expired and reordered ones are refused on mosquitto" {
	resists_a_hostile_hub mosquitto
}

@test "orders: the same on NATS" {
	resists_a_hostile_hub nats
}

@test "orders: a release reaches a gateway that was away, and each unit's one boot is judged" {
	prepare mosquitto
	join_fleet south
	run -0 order import --gateway south pump --model 1.model
	stop south
	eventually holds hub south '.state == "silent"'
	run -3 order update --type sw --model 2.model
	[[ $output == *"south/pump: waiting"* ]]
	stop hub
	start_hub hub
	start_gateway south
	eventually holds hub south '.next_firmware == "2"'

	play north new-01.wav
	play south other.wav
	eventually holds hub north '.state == "verified" and .firmware == "2"'
	eventually has_final_verdict hub anomalous
	on hub rollout sw >groups
	grep -E '^anomalous +1 +2 +1 +south/pump$' groups
	grep -E '^verified +2 +- +1 +north/pump$' groups
	[ "$(on hub history --changes --json | jq -s 'map(select(.order and .user == "alice")) |
		length')" = 4 ]

	run -0 order update --type sw --model 2.model --deadline 30d
	run -2 order confirm --type sw --firmware 3
	[[ $output == *"south/pump: refused: no update to firmware 3"* ]]
	on hub history --changes | grep 'alice ordered .confirm., which was refused'
}

@test "orders: a gateway obeys no key by default, and decides itself what is of a type" {
	prepare mosquitto
	join_fleet south camera
	edit_hub "INSERT INTO targets SELECT id, 'south', 'pump', false, NULL FROM orders"
	eventually answered "$(sql hub 'SELECT id FROM orders')"
	holds south south '.model == null'

	sed -i '/operator\|key_file = alice/d' north.conf
	on north reload
	run -2 order update --type sw --model 2.model
	[[ $output == *"not signed by an [operator]"* ]]
	on hub history --changes | grep order.refused
	run -2 on hub update pump --model 2.model
	[[ $output == *"give --key"* ]]
}

@test "orders: none is taken from the future or from before the store, and refusals are limited" {
	prepare mosquitto
	first=$(sql hub 'SELECT id FROM orders')
	run -2 faketime -f +1h bpv cancel --type sw --firmware 2 --key alice.key --socket hub.socket
	[[ $output == *"from the future"* ]]

	stop north
	rm north.db*
	start_gateway north
	is_refused "$first" 'older than'
	holds north north '.model == null'

	for _ in {2..20}; do
		KEY=mallory run -2 order cancel --type sw --firmware 2
	done
	KEY=mallory run -2 order cancel --type sw --firmware 2 --expires 1
	[[ $output == *"expired without an answer"* ]]
}

@test "orders: ack and accept take only the boots that the operator was shown, as they were" {
	prepare mosquitto
	play north ports.wav
	eventually has_final_verdict hub inconclusive
	run -2 order accept --type sw </dev/null
	[[ $output == *north/pump*"late loads"*"nothing was signed"* ]]
	order accept --type sw <<<y
	holds hub north '.state == "verified"'

	play north other.wav
	eventually has_final_verdict hub anomalous
	withhold ack --gateway north pump --yes
	play north replaced.wav
	start_gateway north
	eventually holds north north '.alarms == 2 and .cause.boot == .last_boot'
	offer "$ID"
	eventually answered "$ID"
	holds north north '.alarms == 1 and .cause.boot == .last_boot'

	boot=$(on north status --json | jq -r .last_boot)
	edit_hub "UPDATE events SET json = json_set(json, '$.message', 'harmless')
		WHERE final_of = '$boot'"
	run -2 order accept --gateway north pump "$boot" --force --yes
	[[ $output == *harmless*"is not as the hub showed it"* ]]
	holds north north '.alarms == 1'
}

@test "orders: a gateway stores and sends a release once, and each device has it" {
	start_fleet mosquitto 1 3
	order import --type sw24 --model any.model
	eventually hub_counts 3 models
	hub_counts 1 models 'length(packed) > 2000'
	on hub export --model sw3 -o exported
	cmp <(jq -S . exported) <(jq -S . any.model)
	stop rack1
	start_gateway rack1
	cp "$RECORDINGS/good-01.wav" arriving
	mv arriving units/3/boot.wav
	eventually has_final_verdict hub nominal
}

@test "orders: mistakes are named before anything is signed" {
	run -2 bpv update --type sw --model 2.model
	[[ $output == *"needs --key"* ]]
	run -2 bpv update pump --model 2.model --key alice.key
	[[ $output == *"needs --gateway"* ]]
	run -2 bpv update --type camera --model 2.model --key alice.key
	[[ $output == *"--type-name camera"* ]]
	run -2 bpv update --type sw 2 --key alice.key
	[[ $output == *"needs --model"* ]]
	run -2 bpv cancel --type sw --key alice.key
	[[ $output == *"needs --firmware"* ]]
	run -2 bpv cancel --type sw --firmware 2 --key alice.pub
	[[ $output == *"openssl genpkey"* ]]
	run -2 bpvd --check -c <(printf '%s\n' '[operator alice]' 'key_file = alice.key')
	[[ $output == *":2: [operator alice]"*"public key"* ]]
}
