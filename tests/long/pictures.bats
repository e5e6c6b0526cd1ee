#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0 OR MIT

load ../cli/common
load browser

@test "a browser shows each kind of page, and a name like HTML stays text" {
	cd "$BATS_TEST_TMPDIR"
	name='<img src=x onerror=alert(1)>.csv'
	bpv-sim -n 10 -o good.csv
	bpv-sim -s 100 -o "$name" boot:added
	bpv train -o model --report model.html good-*.csv "$name"
	run -1 bpv verify -m model --report verdicts.html good-01.csv "$name"
	bpv compare -o comparison.html 'good-*.csv' "$name"

	for page in model verdicts comparison; do
		run -0 browse "file://$PWD/$page.html" "$PWD/$page.png"
		[[ $output == *"<svg"*"</svg>"* && $output == *"&lt;img src=x"* && $output != *"<img"* ]]
		# A blank page of this size packs into 7 kB.
		(($(stat -c %s "$page.png") > 30000))
	done
	on_phone reports "file://$PWD"/{model,verdicts,comparison}.html
}

@test "the browser check notices a malformed picture" {
	echo '<svg><path d="M1 nan"/></svg>' >"$BATS_TEST_TMPDIR/bad.html"
	run -1 browse "file://$BATS_TEST_TMPDIR/bad.html"
}
