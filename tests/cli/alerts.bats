#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0 OR MIT
# bpvd's destinations, against a mock receiver and a real mosquitto on loopback.

load common
load ../fleet/servers
load ../outputs/gateway

setup_file() {
	make_recordings "$BATS_FILE_TMPDIR"
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	PORT=$(pick_port)
	HOOK=http://127.0.0.1:$PORT
}

teardown() {
	stop_all
}

start_receiver() {
	start receiver bpv-webhook-mock "$PORT"
	eventually listening "$PORT"
}

has_final_alarm() {
	jq -se 'any(.final and .code == "boot.anomalous")' "$1" >/dev/null 2>&1
}

# Leaving repeats aside, FILE has the stored events in their order, up to the last verdict.
has_all_in_order() {
	local last

	last=$(sql gw 'SELECT max(seq) FROM events WHERE final_of IS NOT NULL')
	diff <(sql gw "SELECT id FROM events WHERE seq <= $last AND code != 'gateway.heartbeat'") \
		<(jq -r "select(.seq <= $last and .code != \"gateway.heartbeat\").id" "$1" |
			awk '!seen[$0]++')
}

result_of() {
	jq -r --arg name "$1" 'select(.output == $name) | "\(.result): \(.reason)"' <<<"$output"
}

@test "alerts: a receiver that hangs or fails delays no other, and catches up after a crash" {
	echo 0 >hanging.status
	echo 503 >failing.status
	start_receiver
	configure_gateway gw pump <<-EOF
		[webhook hanging]
		url = $HOOK/hanging
		timeout = 10min
		[webhook failing]
		url = $HOOK/failing
		[webhook working]
		url = $HOOK/working
		token = the-token
		[webhook pager]
		url = $HOOK/pager
		severity = critical
		[alerts]
		report_failure_after = 0
	EOF
	start_gateway gw
	learn gw
	play gw replaced.wav
	eventually has_final_alarm working.jsonl
	has_all_in_order working.jsonl
	grep -qx "Authorization: Bearer the-token" working.headers
	eventually has_final_alarm pager.jsonl
	[ "$(jq -r .severity pager.jsonl | sort -u)" = critical ]
	eventually grep -q 'output.failed.*webhook failing fails: .*HTTP 503' working.jsonl
	run -2 on gw alert status
	[[ $output =~ "webhook failing "\ *"failing "\ *[1-9][0-9]+" waiting" ]]

	stop gw KILL || true
	rm hanging.status failing.status
	start_gateway gw
	for file in hanging.jsonl failing.jsonl; do
		eventually has_final_alarm "$file"
		has_all_in_order "$file"
	done
	on gw alert status
}

@test "alerts: the test reports each destination, and no secret shows anywhere" {
	echo 302 >moved-SECRET.status
	echo SECRET-from-a-file >token
	start_receiver
	configure_gateway gw pump <<-EOF
		[webhook good]
		url = $HOOK/good?key=SECRET
		token_file = token
		severity = critical
		[webhook moved]
		url = http://user:SECRET@127.0.0.1:$PORT/moved-SECRET
		[webhook dead]
		url = http://127.0.0.1:$(pick_port)/SECRET
		[mqtt dead]
		broker = mqtt://127.0.0.1:$(pick_port)
		username = gw
		password = SECRET
		[command]
		run = touch ran SECRET
		[alerts]
		report_failure_after = 0
		$(web_settings)
	EOF
	start_gateway gw
	run -2 on gw alert test --json
	[ "$(result_of journal)" = "delivered: null" ]
	[ "$(result_of 'webhook good')" = "delivered: null" ]
	[ "$(result_of 'webhook moved')" = "failed: the receiver answered HTTP 302" ]
	[[ $(result_of 'webhook dead') = "failed: "*connect* ]]
	[[ $(result_of 'mqtt dead') = "failed: "*"Connection refused" ]]
	[[ $(result_of command) = skipped* && ! -e ran ]]
	[ "$(jq -r .code good.jsonl)" = alert.test ]
	grep -qx "Authorization: Bearer SECRET-from-a-file" good.headers

	WEB=$(web_of gw)
	export WEB
	{ echo "$output"; on gw alert status || true; bpvd --check -c gw.conf; fetch /; fetch /metrics; } >shown
	grep -q 'webhook dead fails' shown
	run -1 grep -aE "SECRET|$TOKEN" shown gw.log gw.db*
}

@test "alerts: a webhook's certificate is checked" {
	make_certificates
	configure_gateway gw pump <<-EOF
		[webhook trusted]
		url = https://127.0.0.1:$PORT/
		ca_file = authority.crt
		severity = critical
		[webhook unknown]
		url = https://127.0.0.1:$PORT/
		severity = critical
	EOF
	# This server has no HTTP of its own for a post: it says what it reads from the pipe.
	mkfifo answers
	start https bash -c 'exec "$@" <>answers' - openssl s_server -quiet \
		-accept "127.0.0.1:$PORT" -cert broker.crt -key broker.key
	eventually listening "$PORT"
	start_gateway gw
	{
		eventually grep -q alert.test https.log
		printf 'HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n' >answers
	} 3>&- &
	run -2 on gw alert test --json
	[ "$(result_of 'webhook trusted')" = "delivered: null" ]
	[[ $(result_of 'webhook unknown') = "failed: "*certificate* ]]
}

mqtt_section() {
	echo "[mqtt $1]"
	echo "topic = bpv/site/gw/events"
	broker_settings gw | sed "${2-}"
}

@test "alerts: MQTT with TLS and a password, through an outage of the broker" {
	configure_mosquitto gw hub
	configure_gateway gw pump <<-EOF
		$(mqtt_section good)
		$(mqtt_section password 's/password-of/not-of/')
		$(mqtt_section authority /ca_file/d)
		$(mqtt_section name 's/127.0.0.1/localhost/')
	EOF
	start_gateway gw
	learn gw
	play gw replaced.wav
	eventually state_is gw anomalous
	run -2 on gw alert status

	# The subscriber must be there before bpvd is back.
	kill -STOP "$(<gw.pid)"
	start_mosquitto
	start subscriber stdbuf -oL mosquitto_sub -d -h 127.0.0.1 -p "$PLAIN_PORT" -u hub \
		-P password-of-hub -t 'bpv/+/+/events'
	eventually grep -q SUBACK subscriber.log
	kill -CONT "$(<gw.pid)"
	eventually has_event gw boot.anomalous
	eventually tested_with 'mqtt good' 'delivered: null'
	eventually grep -q alert.test subscriber.log
	has_all_in_order <(grep '^{' subscriber.log)
	[[ $(result_of 'mqtt password') = "failed: "*"not authorised"* ]]
	[[ $(result_of 'mqtt authority') = "failed: "*"certificate verify failed"* ]]
	[[ $(result_of 'mqtt name') = "failed: "*"host name verification failed"* ]]
}

tested_with() {
	run -2 on gw alert test --json
	[ "$(result_of "$1")" = "$2" ]
}

@test "alerts: the command runs once, at the early alarm, and not again after a restart" {
	configure_gateway gw "pump \$(touch injected)" <<-'EOF'
		[command]
		run = cat >>events; echo "$BPV_DEVICE" >>devices
	EOF
	learn gw
	play gw replaced.wav
	bpvd -c gw.conf --once
	bpvd -c gw.conf --once
	eventually test -s devices
	[ "$(jq -c '[.code, .final]' events)" = '["boot.anomalous",false]' ]
	[[ $(<devices) = "pump \$(touch injected)" && ! -e injected ]]
}

@test "alerts: a reload keeps each destination's place" {
	start_receiver
	configure_gateway gw pump <<<"[webhook]"$'\n'"url = $HOOK/before"
	start_gateway gw
	on gw alert test
	sed -i s/before/after/ gw.conf
	kill -HUP "$(<gw.pid)"
	eventually grep -qs config.reloaded after.jsonl
	run -1 grep alert.test after.jsonl
	on gw alert test
	stop gw
	grep -q gateway.stopped after.jsonl
}

@test "alerts: a device's labels are in its status" {
	configure_gateway gw pump <<<'Label.Team-Name = "mill #2"'
	bpvd --check -c gw.conf | grep -x 'label.team_name = mill #2'
	start_gateway gw
	[ "$(on gw status --json | jq -c .labels)" = '{"team_name":"mill #2"}' ]
}

@test "alerts: unsafe and mistaken settings are refused by name" {
	while IFS='|' read -r settings message; do
		tr ';' '\n' <<<"$settings" >bad.conf
		run -2 bpvd --check -c bad.conf
		[[ $output = *"bad.conf:"[1-9]*"$message"* && $output != *SECRET* ]]
	done <<-EOF
		[webhook];url = http://pager.example.org/SECRET|pager.example.org is beyond loopback
		[webhook];url = http://127.0.0.1.example.org/|is beyond loopback
		[webhook];url = file:///SECRET|must start with https://HOST
		[webhook];url = https://a.example.org;severity = loud|severity must be
		[webhook];url = https://a.example.org;token_file = missing|missing
		[webhook];url = https://a.example.org;password = SECRET|needs a username
		[mqtt];broker = mqtts://a.example.org mqtt://b.example.org|b.example.org is beyond loopback
		[mqtt];broker = mqtts://user:SECRET@a.example.org|no user or path
		[mqtt];broker = mqtts://a.example.org;topic = a/#|has no + or #
		[mqtt];broker = mqtts://a.example.org;ca_file = missing|missing: No such file
		[fleet];broker = mqtt://a.example.org;username = gw|is beyond loopback
		[fleet];broker = mqtts://a.example.org;username = a b|letters, digits
		[fleet];broker = mqtts://a.example.org;username = gw;site = +|site must be
		[device a];channel = 1;label.2nd = x|a label's name is a letter
		[device a];channel = 1;label. = x|a label's name is a letter
		[device a];channel = 1;label.a = $(printf %01100d 0)|more than 1024 bytes
		[device a];channel = 1;label.a = x # y|put the comment on a line of its own
		[command];timeout = 1|"run" is missing
		[web];token = SECRET|at least 16 characters
		[web];token = $TOKEN;listen = 0.0.0.0:9712|beyond loopback
		[web];token = $TOKEN;listen = 127.0.0.1|an address and a port
	EOF
}
