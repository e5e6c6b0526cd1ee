#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0 OR MIT
# The status page and the metrics. tests/long/page.bats shows the page in a browser.

load common
load ../fleet/servers
load ../outputs/gateway

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	make_recordings "$PWD"
	configure_gateway gw '<script>"a\&b"</script>' < <(web_settings)
	start_gateway gw
	learn gw
	play gw replaced.wav
	eventually has_final_verdict gw anomalous
	WEB=$(web_of gw)
	export WEB
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
}

teardown() {
	cd "$BATS_TEST_TMPDIR" && stop_all
}

teardown_file() {
	cd "$BATS_FILE_TMPDIR" && stop_all
}

code_of() {
	curl -s --noproxy '*' -o /dev/null -w '%{http_code}' "${@:2}" "$WEB$1"
}

@test "page: everything needs the token, and nothing can be changed" {
	for path in / /device /boot /metrics /nothing "/?token=$TOKEN"; do
		[ "$(code_of "$path")" = 401 ]
	done
	for header in "Bearer ${TOKEN}x" "Bearer ${TOKEN%?}" Bearer 'Basic Og==' 'Basic !' "$TOKEN"; do
		[ "$(code_of / -H "Authorization: $header")" = 401 ]
	done
	[ "$(code_of / -u "anyone:$TOKEN")" = 200 ]
	[ "$(code_of / -u "anyone:$TOKEN" -X POST)" = 501 ]
	for path in /nothing '/device?device=%ff%00' '/boot?id=nothing'; do
		[ "$(code_of "$path" -u ":$TOKEN")" = 404 ]
	done
}

@test "page: every link leads to a page, on which names stay text" {
	fetch / >front.html
	grep -qF '&lt;script&gt;&quot;a\&amp;b&quot;&lt;/script&gt;' front.html
	pictures=0
	while read -r link; do
		fetch "/$link" >page.html
		run -1 grep '<script>' page.html
		! grep -q '<svg' page.html || pictures=$((pictures + 1))
	done < <(grep -o 'a href="[^"#][^"]*' front.html | sed 's/a href="//; s/&amp;/\&/g' | sort -u)
	[ "$pictures" = 12 ]
	fetch '/?gateway=%3Cscript%3E&search=%22%3E%3Cscript%3E&state=%3Cscript%3E' >page.html
	run -1 grep '<script>' page.html
}

@test "page: an error links back, from any depth" {
	run -22 fetch '/boot?id=nothing'
	[[ $output == *'there is no boot'*'<a href="./">'* ]]
	run -22 fetch /a/b/c
	[[ $output == *'<a href="./../../">'* ]]
}

@test "page: a boot's commands can be pasted into a shell, whatever the device is called" {
	boot=$(on gw status --json | jq -r .last_boot)
	fetch "/boot?id=$boot" >page.html
	grep -q 'on the gateway <b>gw</b>' page.html
	command=$(perl -0ne 'print /<pre>(bpv accept.*?)<\/pre>/' page.html |
		sed "s/&apos;/'/g; s/&quot;/\"/g; s/&lt;/</g; s/&gt;/>/g; s/&amp;/\&/g")
	eval "set -- $command"
	[[ $# == 4 && $3 == '<script>"a\&b"</script>' && $4 == "$boot" ]]
}

@test "metrics: promtool accepts them, and they count each event once" {
	fetch /metrics >/dev/null
	fetch /metrics >scrape
	promtool check metrics <scrape
	grep -qxF 'bpv_device_state{gateway="gw",device="<script>\"a\\&b\"</script>",state="anomalous"} 1' scrape
	grep -qxF 'bpv_devices{state="verified"} 0' scrape
	grep -qxF "bpv_events_total{code=\"boot.anomalous\"} $(sql gw \
		"SELECT count(*) FROM events WHERE code = 'boot.anomalous'")" scrape
	grep -qxF 'bpv_output_up{output="journal"} 1' scrape
	grep -qE '^bpv_device_last_boot_timestamp_seconds\{.*\} [0-9]{10}$' scrape
}

# A limit on the size of files stands for a full disk.
@test "status, page and metrics call nothing verified while the store cannot be written" {
	cd "$BATS_TEST_TMPDIR"
	configure_gateway gw pump < <(web_settings)
	start_gateway gw
	WEB=$(web_of gw)
	learn gw
	eventually has_final_verdict gw nominal
	prlimit --pid "$(<gw.pid)" --fsize=0:
	cp "$RECORDINGS/good-01.wav" gw.boots/again
	mv gw.boots/again{,.wav}
	eventually state_is gw unverified
	[[ $(on gw status) == *"the store cannot be written"* ]]
	fetch '/?state=unverified' | grep -q 'the store cannot be written'
	fetch /metrics >scrape
	grep -qxF 'bpv_devices{state="verified"} 0' scrape
	grep -qF 'device="pump",state="unverified"' scrape

	prlimit --pid "$(<gw.pid)" --fsize=unlimited:
	eventually state_is gw verified
	[ "$(sql gw 'SELECT count(final_of) FROM events')" = 12 ]
}

@test "page: a port that is taken is an alert, and the gateway carries on" {
	configure_gateway second pump < <(sed -n '/^\[web\]/,$p' gw.conf)
	learn second
	run -0 bpvd -c second.conf --once
	[[ $output = *"output.failed: the status page cannot listen on 127.0.0.1:"*boot.nominal* ]]
}

@test "page: idle connections cannot use up the descriptors that alerts need" {
	cd "$BATS_TEST_TMPDIR"
	configure_gateway gw pump < <(web_settings)
	start gw prlimit --nofile=64 bpvd -c gw.conf
	eventually answers gw
	WEB=$(web_of gw)
	(
		for _ in {1..70}; do
			# shellcheck disable=SC2034 # it only has to stay open
			exec {connection}<>"/dev/tcp/127.0.0.1/${WEB##*:}"
		done
		on gw alert test
	)
	fetch / >/dev/null
}
