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
