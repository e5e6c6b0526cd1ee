#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0 OR MIT
# The status page in Chromium, with a device that is named like HTML.

load ../cli/common
load ../fleet/servers
load ../outputs/gateway
load browser

teardown() {
	stop_all
}

@test "the browser logs in with the token, and shows a name like HTML as text" {
	cd "$BATS_TEST_TMPDIR"
	make_recordings "$PWD"
	configure_gateway gw '"></title><img src=x onerror=alert(1)>&lt;' < <(web_settings)
	start_gateway gw
	learn gw
	play gw replaced.wav
	eventually has_final_verdict gw anomalous
	address=$(web_of gw | sed "s|//|//anyone:$TOKEN@|")

	browse "$address/" >front.html
	for page in device boot; do
		link=$(grep -om1 "href=\"$page?[^\"]*" front.html | sed 's/href="//; s/&amp;/\&/g')
		browse "$address/$link" >"$page.html"
	done
	for page in front device boot; do
		grep -qF '"&gt;&lt;/title&gt;&lt;img src=x onerror=alert(1)&gt;&amp;lt;</' "$page.html"
		grep -q '<span class="anomalous">anomalous</span>' "$page.html"
		run -1 grep '<img' "$page.html"
	done
	grep -q '<svg' boot.html
}

# Serves $WEB under /bpv/ with TLS, and sets PROXY to that address with the token in it.
start_proxy() {
	local port

	port=$(pick_port)
	cat >nginx.conf <<-EOF
		daemon off; master_process off; pid nginx.own-pid; error_log stderr;
		events {}
		http {
			access_log off;
			$(printf '%s_temp_path temporary; ' client_body proxy fastcgi uwsgi scgi)
			server {
				listen 127.0.0.1:$port ssl;
				ssl_certificate broker.crt;
				ssl_certificate_key broker.key;
				location /bpv/ { proxy_pass $WEB/; proxy_buffering off; }
			}
		}
	EOF
	start nginx nginx -e stderr -p "$PWD" -c nginx.conf
	eventually listening "$port"
	PROXY=https://anyone:$TOKEN@127.0.0.1:$port/bpv
	CERTIFICATE_PIN=$(openssl pkey -in broker.key -pubout -outform der |
		openssl dgst -sha256 -binary | base64)
	export CERTIFICATE_PIN
}

hub_has_boots() {
	[ "$(sql hub 'SELECT count(*) FROM samples')" = "$1" ]
}

@test "behind a proxy with TLS, a hub's pages fit a phone and renew themselves around the form" {
	cd "$BATS_TEST_TMPDIR"
	export RECORDINGS=$PWD
	bpv-sim -p switch -r 1000 -n 11 -o good.wav
	bpv-sim -p switch -r 1000 -s 12 -o changed.wav boot:rollback
	configure_mosquitto hub mill quarry
	start_mosquitto
	start_hub hub
	for name in mill quarry; do
		configure_gateway $name pump < <(printf '%s\n' 'provisional = no' \
			'label.location = Hall 2, rack 14' '[fleet]' && broker_settings $name)
		start_gateway $name
		learn $name
	done
	eventually hub_has_boots 22
	play mill changed.wav
	eventually hub_has_boots 23
	stop quarry
	start_proxy
	on hub report

	boot=$(on mill status --json | jq -r .last_boot)
	CHANGE="export BPV_SOCKET=mill.socket; bpv accept pump $boot && bpv alert test" \
		on_phone hub --refresh "$PROXY/" "$PROXY/device?gateway=mill&device=pump" \
		"$PROXY/boot?id=$boot" "$PROXY/gateways" "file://$PWD/report.html"
}
