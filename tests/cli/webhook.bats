#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Templates, incidents and refusals: against Debian's Alertmanager and ntfy, and against mocks.

load common
load ../fleet/servers
load ../outputs/gateway
load ../outputs/receivers

DEVICE='<!channel> "é" *a*/b&c'
OWNER='mill "A" <@U1> [x](y) {{token}}'

setup_file() {
	make_recordings "$BATS_FILE_TMPDIR"
	NTFY=$("$ROOT/scripts/fetch.sh" ntfy)/usr/bin/ntfy
	export NTFY
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
	stop_all
}

# column FILTER FILE prints one value of each line, with spaces between.
column() {
	jq -r "$1" "$2" | xargs -d '\n'
}

all_sent() {
	on "$1" alert status --json | jq -se 'all(.backlog == 0)' >/dev/null
}

status_of() {
	{ on "$1" alert status --json || true; } | jq -r --arg name "$2" "select(.output == \$name) | $3"
}

# status_is NAME DESTINATION FILTER VALUE
status_is() {
	[ "$(status_of "${@:1:3}")" = "$4" ]
}

bad_boot() {
	learn "$1"
	play "$1" replaced.wav
	eventually has_final_verdict "${2:-$1}" anomalous
	eventually all_sent "${2:-$1}"
}

# What each receiver has after one bad boot of $DEVICE, on the page at $WEB.
expect_one_open_incident() {
	local link

	link="$WEB/boot?gateway=gw&id=$(on gw status --json | jq -r .last_boot)"
	firing boot.anomalous | jq -e --arg device "$DEVICE" --arg owner "$OWNER" --arg link "$link" '
		length == 1 and (.[0] | .labels.device == $device and .labels.owner == $owner and
			.labels.severity == "critical" and .generatorURL == $link and .endsAt > "2100")'
	notifications boot.anomalous | jq -se --arg device "$DEVICE" --arg owner "$OWNER" --arg link "$link" '
		map(.priority) == [5, 2] and .[0].title == "\($device) at gw: boot.anomalous" and
			all(.click == $link and (.message | endswith("\nowner: \($owner)")))'
	[ "$(column .event_action pagerduty.jsonl)" = "trigger trigger" ]
	[ "$(jq -r .dedup_key pagerduty.jsonl | sort -u | wc -l)" = 1 ]
	[ "$(jq -r '.links[0].href, .payload.custom_details.owner' pagerduty.jsonl | tail -2)" = \
		"$link"$'\n'"$OWNER" ]
	[ "$(column 'select(.unmapped.boot).activity_id' ocsf.jsonl)" = "1 2" ]
	grep -F '"text":"&lt;!channel&gt; \"é\" *a*/b&amp;c at gw: boot.anomalous: ' slack.jsonl
	jq -se '[.. | select(.type? == "mrkdwn").text] | all(test("^<http[^<>| ]*[|][a-zA-Z ]*>$"))' slack.jsonl
	jq -se --arg link "$link" 'any(.attachments[0].content.actions[0].url == $link)' teams.jsonl
	fetch "${link#"$WEB"}" | grep anomalous >/dev/null
}

# The same, after `bpv ack`.
expect_it_resolved() {
	eventually is_firing boot.anomalous 0
	eventually all_sent "$1"
	notifications boot.anomalous | jq -se 'length == 3 and (.[2] |
		.priority == 2 and (.title | startswith("Resolved: ")) and (.message | contains("a new card")))'
	[ "$(column .event_action pagerduty.jsonl)" = "trigger trigger resolve" ]
	[ "$(jq -r .dedup_key pagerduty.jsonl | sort -u | wc -l)" = 1 ]
	[ "$(column 'select(.unmapped.boot).activity_id' ocsf.jsonl)" = "1 2 3" ]
	[ "$(jq 'select(.unmapped.boot).finding_info.uid' ocsf.jsonl | sort -u | wc -l)" = 1 ]
	grep -q '"text":"Resolved: ' slack.jsonl
	grep -q '"text":"Resolved: ' teams.jsonl
}

@test "webhook: one bad boot is one incident at each shipped receiver, until ack" {
	start_all_receivers
	configure_gateway gw "$DEVICE" <<-EOF
		label.owner = $OWNER
		$(all_receivers)
		$(web_settings)
	EOF
	WEB=$(web_of gw)
	start_gateway gw
	bad_boot gw
	expect_one_open_incident

	# Alertmanager knows an alert by its labels.
	sed -i 's/^label.owner.*/label.owner = another/' gw.conf
	on gw reload
	on gw ack "$DEVICE" --note 'a new card'
	expect_it_resolved gw

	on gw alert test
	firing alert.test | jq -e 'length == 1 and .[0].endsAt < "2100"'
}

@test "webhook: a hub opens and resolves incidents too, with the gateway's labels" {
	start_all_receivers
	configure_mosquitto hub gw
	start_mosquitto
	{
		printf '%s\n' '[hub]' 'store = hub.db' 'socket = hub.socket' 'silent_after = 5'
		broker_settings hub
		all_receivers
		web_settings
	} >hub.conf
	start_hub hub
	configure_gateway gw "$DEVICE" <<-EOF
		label.owner = $OWNER
		[alerts]
		page_url = https://gateway.example.org/bpv
		[fleet]
		$(broker_settings gw)
	EOF
	start_gateway gw
	bad_boot gw hub
	expect_one_open_incident
	on gw ack "$DEVICE" --note 'a new card'
	expect_it_resolved hub

	kill -STOP "$(<gw.pid)"
	eventually is_firing gateway.silent 1
	kill -CONT "$(<gw.pid)"
	eventually is_firing gateway.silent 0
	eventually all_sent hub
	tail -2 pagerduty.jsonl |
		jq -se 'map(.event_action) == ["trigger", "resolve"] and .[0].dedup_key == .[1].dedup_key'
}

open_alerts() {
	ask "$ALERTMANAGER" | jq -S 'map(select(.endsAt > "2100") | del(.updatedAt)) | sort'
}

@test "webhook: a restarted Alertmanager gets the open incidents again, and no closed one" {
	start_alertmanager
	sed 's/repeat": 60/repeat": 1/' "$ROOT/userspace/service/output/templates/alertmanager.json" >often.json
	configure_mosquitto hub gw
	start_mosquitto
	{
		printf '%s\n' '[hub]' 'store = hub.db' 'socket = hub.socket' 'silent_after = 3'
		broker_settings hub
		printf '%s\n' '[webhook]' "url = $ALERTMANAGER" 'template_file = often.json'
	} >hub.conf
	start_hub hub
	printf '%s\n' '[fleet]' "$(broker_settings gw)" | configure_gateway gw pump
	sed -i 's|/[*].wav||' gw.conf
	start_gateway gw
	bad_boot gw hub
	on gw ack pump
	bpv-sim --reads '' -s 13 boot:replaced idle:9 |
		awk -F, -v OFS=, 'NR > 1 && $1 > 4 { $2 = held } { held = $2; print }' >stuck.csv
	mv stuck.csv gw.boots
	eventually is_firing sensor.silent 1
	stop gw KILL || true
	eventually is_firing gateway.silent 1
	open_alerts >before
	jq -e 'map(.labels.alertname) | sort == ["boot.anomalous", "gateway.silent", "sensor.silent"]' before

	stop alertmanager KILL || true
	start_alertmanager
	eventually eval 'open_alerts | cmp -s - before'
	start_gateway gw
	on gw ack pump
	eventually is_firing boot.anomalous 0
	stop alertmanager KILL || true
	start_alertmanager
	eventually is_firing sensor.silent 1
	[ "$(open_alerts | jq length)" = 1 ]
}

@test "webhook: the heartbeat that ntfy refuses is set aside, and delays no alarm" {
	start_ntfy
	{
		printf '[device idle-%s]\nreplay = none/*.wav\n' {01..24}
		printf '%s\n' '[webhook]' "url = $NTFY_URL"
	} | configure_gateway gw pump
	start_gateway gw
	eventually has_event gw output.refused
	learn gw
	play gw replaced.wav
	eventually eval 'notifications "" | grep -q boot.anomalous'
	eventually eval 'on gw alert refused | grep "gw  gateway.heartbeat  .*HTTP 400: .*attachments not allowed"'
	[ "$(grep -c 'output.refused: webhook refused gateway.heartbeat of gw: .*attach' gw.log)" = 1 ]
}

@test "webhook: a wrong token loses nothing, whether it gets 401 or 400" {
	start_ntfy --auth-file auth.db --auth-default-access read-only
	NTFY_AUTH_FILE=auth.db NTFY_PASSWORD=unused "$NTFY" user add --role=admin bpv
	start_services
	echo tk_00000000000000000000000000000 >ntfy.token
	echo wrong >pagerduty.token
	configure_gateway gw pump <<-EOF
		[webhook ntfy]
		url = $NTFY_URL
		template = ntfy
		severity = critical
		token_file = ntfy.token
		[webhook pagerduty]
		url = $SERVICES/pagerduty
		template = pagerduty
		token_file = pagerduty.token
	EOF
	start_gateway gw
	learn gw
	play gw replaced.wav
	# The two alarms and their two reports, of all the events.
	eventually status_is gw 'webhook pagerduty' '[.refused, .answer] | join(" ")' \
		'4 the receiver answered HTTP 400: Invalid routing key'
	[[ $(status_of gw 'webhook ntfy' '"\(.backlog) \(.problem)"') = "4 "*"HTTP 401: "*unauthorized* ]]

	stop gw KILL || true
	NTFY_AUTH_FILE=auth.db "$NTFY" token add bpv 2>&1 | grep -o 'tk_[a-z0-9]*' >ntfy.token
	echo "$ROUTING_KEY" >pagerduty.token
	start_gateway gw
	eventually on gw alert status
	eventually all_sent gw
	[ "$(notifications boot.anomalous | wc -l)" = 2 ]
	[ "$(grep -c '"class":"boot.anomalous"' pagerduty.jsonl)" = 2 ]
}

@test "webhook: a refused event is reported, listed, sent again or discarded" {
	start_mock
	echo 422 >picky-SECRET1.status
	printf 'no\r\n\033[2J/picky-SECRET1 for SECRET or key-SECRET2\n' >picky-SECRET1.answer
	configure_gateway gw pump <<-EOF
		[webhook picky]
		url = $HOOK/picky-SECRET1
		token = SECRET
		header.X-Api-Key = key-SECRET2
		severity = critical
		[webhook other]
		url = $HOOK/other
		severity = warning
		$(web_settings)
	EOF
	WEB=$(web_of gw)
	start_gateway gw
	answer='the receiver answered HTTP 422: no  \x1b[2J/(hidden) for (hidden) or (hidden)'
	run -2 on gw alert test
	[[ $output = *"webhook picky        failed: $answer"* ]]
	eventually grep -q output.refused other.jsonl
	[ "$(column 'select(.refused) | .output, .answer' other.jsonl)" = "webhook picky $answer" ]
	[ "$(on gw alert refused --json | jq -r .id)" = "$(column '.refused // empty' other.jsonl)" ]
	run -2 on gw alert status
	[[ $output = *"webhook picky        refuses      0 waiting, 1 set aside  $answer"* ]]
	fetch /metrics | grep -Fx 'bpv_output_refused{output="webhook picky"} 1'
	fetch / | grep 'webhook picky.*HTTP 422'
	run -2 on gw alert resend
	[[ $output = "webhook picky        failed: 1 still set aside: $answer" ]]
	bpvd --check -c gw.conf >shown
	run -1 grep -a SECRET shown gw.log gw.db*

	run -2 on gw alert discard webhook pick
	[[ $output = *'no destination "webhook pick"'* ]]
	[ "$(on gw alert discard webhook other)" = "no event is set aside" ]
	[[ $(on gw alert discard webhook picky) = *" discarded 1 event that webhook picky refused" ]]
	run -2 on gw alert test
	rm ./*.status
	[ "$(on gw alert resend 'webhook picky')" = "webhook picky        delivered" ]
	[ "$(column .code picky-SECRET1.jsonl)" = alert.test ]
	on gw alert status
}

@test "webhook: Retry-After is obeyed, also by a test alert" {
	start_mock
	echo 429 | tee seconds.status >date.status
	echo 3 >seconds.retry-after
	date -u -d '+1 hour' '+%a, %d %b %Y %T GMT' >date.retry-after
	configure_gateway gw pump <<-EOF
		[webhook seconds]
		url = $HOOK/seconds
		[webhook date]
		url = $HOOK/date
	EOF
	start_gateway gw
	eventually test -s seconds.attempts -a -s date.attempts
	rm ./*.status
	run -2 on gw alert test
	[[ $output = *"webhook date         failed: "*"HTTP 429 and asked for a pause of 3"[56]??" s"* ]]
	eventually grep -qs alert.test seconds.jsonl
	awk 'NR == 1 { first = $1 } NR == 2 { exit $1 - first < 2.99 }' seconds.attempts
	[ "$(wc -l <date.attempts)" = 1 ]
}

@test "webhook: a template of one's own, with headers" {
	start_mock
	echo '{"text": "{{title}}", "where": "{{labels.location}}", "url": "{{link}}"}' >own.json
	configure_gateway gw 'pump 1' <<-EOF
		label.location = hall "B"
		[webhook]
		url = $HOOK/own
		template_file = own.json
		token = the-token
		header.Authorization = Splunk {{token}}
		header.X-Device = {{device}}
		[alerts]
		page_url = https://bpv.example.org/north
	EOF
	start_gateway gw
	eventually grep -qsFx '{"text":"pump 1 at gw: device.added","where":"hall \"B\"","url":"https://bpv.example.org/north/device?gateway=gw&device=pump%201"}' own.jsonl
	[ "$(grep -i ^authorization own.headers | sort -u)" = "authorization: Splunk the-token" ]
	[ "$(grep -i ^x-device own.headers | sort -u)" = "x-device: pump 1" ]
}

@test "webhook: mistaken templates and headers are refused by name" {
	echo '{"text": "{{mesage}}"}' >typo.json
	head -c 20000 /dev/zero >large.json
	while IFS='|' read -r settings message; do
		tr ';' '\n' <<<"[webhook];url = https://a.example.org;$settings" >bad.conf
		run -2 bpvd --check -c bad.conf
		[[ $output = *"bad.conf:"[1-9]*"$message"* && $output != *SECRET* ]]
	done <<-EOF
		template = own.json|template_file, or choose one of: alertmanager ntfy ocsf pagerduty slack teams
		template = slack;template_file = typo.json|not both
		template_file = typo.json|typo.json: unknown field "mesage"
		template_file = large.json|large.json
		template_file = missing.json|missing.json
		template = pagerduty|needs a token
		header.a b = SECRET|header's name
		header.a = SECRET{{SECRET|header.a
		header.a = {{SECRET}}|header.a
		header.Content-Type = image/png|header.content_type
		[alerts];page_url = https://user:SECRET@a.example.org|page_url must be
		[alerts];page_url = javascript:a|page_url must be
	EOF
}
