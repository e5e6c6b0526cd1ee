#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0 OR MIT

load bench

is_self_contained() {
	grep -q '<svg' "$1"
	run -1 grep -E '<script|src=|href="[^#]|url\(|\b(nan|inf)\b' "$1"
}

@test "a model's page has the means, the scores and the threshold" {
	bpv train -o new --report page.html good anomalous.csv
	is_self_contained page.html
	[[ $(grep -c '<circle' page.html) == 11 ]]
	grep -q '>threshold</text>' page.html
	grep -q 'anomalous.csv.*left out' page.html
}

@test "a boot's page shades and names each finding" {
	run -2 --separate-stderr bpv verify -m model --json --report page.html nominal.csv \
		anomalous.csv off.csv missing.csv "$(mktemp -d empty.XXX)"
	finding=$(jq -rs '.[1].findings[0].text' <<<"$output")
	is_self_contained page.html
	[[ $(grep -c '<b>As recorded' page.html) == 2 ]]
	grep -qF ">1: $finding</text>" page.html
	grep -q 'class="span"' page.html
	grep -Eq 'Current \(m?A\)' page.html
	grep -q 'not judged</span> off.csv' page.html
	grep -q 'error</span> missing.csv' page.html
	grep -q 'error</span> empty.*holds no recording' page.html
}

@test "a report has the worst boots first, and pictures of those" {
	run -1 bpv verify -m model --report page.html nominal.csv good replaced
	grep -o 'class="\(nominal\|anomalous\)">[a-z]*</span><td[^>]*>[0-9.]*' page.html |
		sed 's/.*>//' >scores
	[[ $(wc -l <scores) == 15 ]]
	sort -crn scores
	[[ $(grep -o 'href="#boot-[0-9]*' page.html | cut -d- -f2) == \
		$(grep -o 'id="boot-[0-9]*' page.html | cut -d- -f2) ]]
}

@test "compare takes two boots or two sets" {
	bpv compare nominal.csv anomalous.csv
	is_self_contained compare.html
	grep -q 'Aligned at the edge' compare.html
	grep -Eq '<li>.* s: B is (higher|lower) by' compare.html
	bpv compare nominal.csv nominal.csv
	run -1 grep 'class="span"' compare.html

	bpv compare -o sets.html good 'replaced/*.csv'
	is_self_contained sets.html
	grep -q '(4 boots)' sets.html
	grep -q '4 of 4 in B differ.*0 of 10 in A' sets.html
	grep -q 'class="span"' sets.html
	grep -q 'stage by stage' sets.html

	bpv compare -m model nominal.csv cut.csv
	grep -q 'stage by stage' compare.html
}

@test "compare refuses mistakes by name" {
	refuses "expected A B" compare nominal.csv
	refuses "unexpected argument" compare good/*.csv
	refuses "off.csv holds no boot" compare nominal.csv off.csv
	refuses "watts.csv is in W" compare nominal.csv watts.csv
	refuses "cut.csv exists" compare -o cut.csv nominal.csv anomalous.csv
	[[ ! -e compare.html ]]
}
