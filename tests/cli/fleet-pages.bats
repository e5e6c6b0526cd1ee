#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0 OR MIT
# What a hub's pages and reports say as things go wrong and are dealt with. The tests run in order.

load common
load ../fleet/servers
load ../outputs/gateway

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	make_recordings "$PWD"
	bpv-sim -s 13 -o second.wav boot:mode=1
	bpv-sim -s 14 -o short.wav boot:for=0.03
	cp good-01.wav again.wav
	configure_mosquitto hub mill quarry
	start_mosquitto
	start_hub hub hub 'silent_after = 4'
	for name in mill quarry; do
		configure_gateway $name "$([ $name = mill ] && echo pump || echo Ölpumpe)" \
			< <(echo 'label.runbook = https://wiki.example.org/pump' &&
				echo 'label.owner = javascript:alert(1)' && echo '[fleet]' &&
				broker_settings $name)
		start_gateway $name
		learn $name
	done
	eventually state_is hub verified
	export WEB TLS_PORT
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
}

teardown_file() {
	cd "$BATS_FILE_TMPDIR" && stop_all
}

hub_has() {
	[ "$(sql hub "SELECT count(*) FROM events JOIN boots ON boots.id = final_of
		WHERE json ->> 'file' LIKE '%/$1'")" = 1 ]
}

# boots FILE plays it at the mill, and prints the boot's id once the hub has it.
boots() {
	play mill "$1"
	eventually hub_has "$1"
	on mill status --json | jq -r .last_boot
}

shows() {
	fetch "$1" | tr -d '\n' | sed 's/<tr>/\n/g' | grep -E "$2" >/dev/null
}

device_rows() {
	fetch "$1" | tr -d '\n' | grep -oP 'id="devices".*?</table>' | sed 's/<tr>/\n/g' | tail -n +3
}

@test "hub page: search takes GATEWAY/DEVICE in any case and spacing, and keeps the filters" {
	for words in mill/pump +MILL/Pump+ pump++mill; do
		[[ $(device_rows "/?search=$words" | wc -l) == 1 ]]
	done
	device_rows '/?search=%C3%B6lPUMPE' | grep -q quarry
	[[ -z $(device_rows '/?search=mill&state=silent') ]]
	shows '/?state=verified&gateway=mill' 'hidden" name="gateway" value="mill".*"state" value="verified"'
	shows '/?search=mill' 'href="./\?state=silent&amp;search=mill"'
}

@test "hub page: a device has its model's date, cause and self-test, and its labels" {
	shows '/device?gateway=mill&device=pump' 'Self-test:</b> in half of the places'
	shows '/device?gateway=mill&device=pump' '^<td>0 to 0.[0-9]+ s<td[^>]*>[0-9.]+ s<td[^>]*>[0-9.]+%'
	shows '/device?gateway=mill&device=pump' 'Made \(UTC\)</dt><dd>20[0-9: -]{17}<.*Cause'
	shows '/device?gateway=mill&device=pump' 'href="https://wiki.example.org/pump"'
	run -1 shows '/device?gateway=mill&device=pump' 'href="javascript'
}

@test "hub page: an anomalous device shows the boot that caused it, whatever follows" {
	bad=$(boots replaced.wav)
	reason=$(on hub show --json "$bad" | jq -r '.findings[0].text')
	for later in short.wav again.wav; do
		boots $later
		[[ $(device_rows / | head -n 1) == *anomalous*"id=$bad"*"$reason"* ]]
	done
	shows / '<title>\(ALARM: 1 anomalous\) Fleet'
	fetch /metrics | grep -qx 'bpv_device_open_alarms{gateway="mill",device="pump"} 1'
	shows "/boot?id=$bad" "on the gateway <b>mill</b>.*bpv accept pump $bad.*bpv ack --note"
}

@test "hub page: an early alarm has its page before the boot is over" {
	bad=$(on hub status --json --gateway mill | jq -r .cause.boot)
	sqlite3 -cmd '.timeout 10000' hub.db "INSERT INTO events SELECT NULL, 'e', gateway, device, code,
		NULL, json_set(json, '$.boot', 'open') FROM events
		WHERE json ->> 'boot' = '$bad' AND final_of IS NULL"
	shows '/boot?gateway=mill&id=open' 'This is an early alarm.*early alarm at'
	shows '/boot?id=open' 'bpv ack'
	sqlite3 -cmd '.timeout 10000' hub.db "DELETE FROM events WHERE id = 'e'"
}

@test "hub page: a gateway that dies is listed, though its only device stays anomalous" {
	kill -STOP "$(<mill.pid)"
	eventually shows / '1 of 2 gateways</a> is silent'
	shows / '>silent</span>.*>mill</a>.*last heard">20[0-9: -]{17}'
	[[ $(device_rows / | head -n 1) == *anomalous*"its gateway is silent"* ]]
	fetch / | tr -d '\n' | grep -q 'Recent warnings.*nothing from the gateway.*Recent boots'
	on hub report --json pump | jq -e '.unwatched[-1].cause | contains("not been heard")'

	kill -CONT "$(<mill.pid)"
	eventually shows / '>ended</span>.*nothing from the gateway'
	run -1 shows / 'Recent warnings|is silent'
	on hub report --json pump | jq -e '.watched_share == 1'
}

@test "hub page: a boot says who acknowledged or accepted it" {
	bad=$(on hub status --json --gateway mill | jq -r .cause.boot)
	second=$(boots second.wav)
	shows '/device?gateway=mill&device=pump' '<h2>2 open alarms'
	on mill accept pump "$second"
	on mill ack pump --note 'reflashed <it>'
	eventually shows / "id=$bad.*acknowledged by .*: reflashed &lt;it&gt;"
	shows / "id=$second.*accepted by"
	shows "/boot?id=$second" 'it was accepted by'
	run -1 shows "/boot?id=$second" 'What to do next|ALARM'
	shows "/boot?id=$bad" 'it was acknowledged by'
	shows "/boot?id=$bad" 'bpv accept'
	run -1 shows "/boot?id=$bad" 'bpv ack'
	on hub history pump | grep -q "$second.*accepted by"
}

@test "export: a boot comes with its facts, its model and their checksums" {
	bad=$(on hub history --json pump | jq -rs 'map(select(.review.action == "ack"))[0].boot')
	on hub export -o evidence "$bad" "$(on hub status --json --gateway mill | jq -r .last_boot)"
	[ "$(find evidence -type f | wc -l)" = 7 ]
	(cd evidence && sha256sum -c "boot-$bad.sha256" | grep -c OK | grep -x 3)
	jq -e '.device == "pump" and .gateway == "mill" and .verdict == "anomalous" and .boot_time and
		.model == .model_about.number and .review.user' "evidence/boot-$bad.json"
	run -1 bpv verify --json -m "evidence/$(jq -r .model_file "evidence/boot-$bad.json")" evidence
	((${#lines[@]} == 2))
	[[ $output == *"\"score\":$(jq .score "evidence/boot-$bad.json"),"* ]]
}

@test "history takes --since and --until" {
	mapfile -t times < <(on hub history --json --limit 0 pump | jq -r .boot_time)
	count() { on hub history --json "$@" | wc -l; }

	[ "$(count --since "${times[3]}" --until "${times[7]}" pump)" = 4 ]
	[ "$(count --since "${times[3]}" --until "${times[7]}" --limit 2 pump)" = 2 ]
	[ "$(count --since 1h)" = "$(count --limit 0)" ]
	[ "$(TZ=UTC count --until "${times[-1]:0:10}" pump)" = ${#times[@]} ]
	[ "$(TZ=UTC-9 count --since "$(TZ=UTC-9 date -d '-1 hour' '+%F %R')" pump)" = ${#times[@]} ]
	[ "$(count --until 2020-01-01)" = 0 ]
	for mistake in 2027 2027-02-30 31.01.2027 ''; do
		run -2 on hub history --since "$mistake"
	done
	run -2 on hub history --since 1h --until 2h
}

@test "report: a gateway and its hub give the same boots, alarms and watched time" {
	kill "$(<mill.pid)"
	eventually has_event hub gateway.stopped
	eventually flock -n mill.db.lock sleep 1
	start_gateway mill
	eventually on mill alert test
	until=$(date -u +%FT%T.%NZ)
	for side in mill hub; do
		on $side report --json --until "$until" -o $side.html pump >$side.json
	done
	cmp mill.json hub.json
	jq -e '(.boots | length) == 15 and (.alarms | map(.review.action)) == ["ack", "accept"] and
		.unclosed_alarms == 0 and .watched_share < 1 and (.unwatched | length) >= 1' hub.json
	grep -q 'it was acknowledged by .*reflashed &lt;it&gt;' hub.html

	# A period that is all within the stop.
	run -0 on hub report --json --since "$(jq -r '.unwatched[0].from' hub.json)" \
		--until "$(jq -r '.unwatched[0].to' hub.json)"
	[ "$(jq -c '[.gateway, .watched_share, .boots, .alarms]' <<<"$output" | xargs)" = \
		'[mill,0,[],[]] [quarry,1,[],[]]' ]
	run -2 on hub report nothing
}

@test "hub page: without its broker it says so, and shows no fresh time" {
	shows / 'As of 20'
	kill "$(<mosquitto.pid)"
	for page in / '/device?gateway=mill&device=pump' /gateways; do
		eventually shows "$page" 'The hub has no broker'
		run -1 shows "$page" 'As of|<span class="nominal">verified'
	done
}
