#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Warm reboots made from real ESP32 boots, which are sampled once a millisecond.

load ../cli/common

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	local good=("$DATA"/esp32/nominal/*.csv)

	bpv train -o model --length 3 "${good[@]:0:10}" >training
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
	BOOTS=("$DATA"/esp32/{nominal,changed}/*.csv)
}

# after_edge FILE FROM_MS TO_MS prints those samples.
after_edge() {
	awk -F, -v from="$2" -v to="$3" \
		'NR > 1 && (ms || $2 > 0.015) { if (ms >= to) exit; if (ms++ >= from) print $2 }' "$1"
}

@test "the ESP32's opening is distinct" {
	grep 'The opening is distinct' training
}

@test "nothing that a running ESP32 does is a warm reboot" {
	bpv extract -m model --json "${BOOTS[@]}" "$DATA"/esp32/unscored/*.csv >found
	[ "$(jq -r .trigger found | sort | uniq -c | xargs)" = "$((${#BOOTS[@]} + 1)) edge" ]
}

@test "boots spliced into a running stretch are found and judged as their originals" {
	local good=("$DATA"/esp32/nominal/*.csv) spliced=() i agreed

	for i in "${!BOOTS[@]}"; do
		spliced+=("spliced-$i.csv")
		{
			after_edge "${good[(i + 7) % ${#good[@]}]}" 3100 $((5000 + 67 * i))
			after_edge "${BOOTS[i]}" 20 4500
		} | awk 'BEGIN { print "time_s,current_A" } { print NR / 1000 "," $1 }' >"${spliced[i]}"
	done
	run -1 bpv verify -m model --json "${BOOTS[@]}"
	echo "$output" >cold
	run -1 bpv verify -m model --json "${spliced[@]}"
	echo "$output" >warm
	[ "$(wc -l <warm)" -eq ${#BOOTS[@]} ]

	agreed=$(jq -n --slurpfile cold cold --slurpfile warm warm '[$cold, $warm] | transpose |
		map(select(.[1].trigger == "warm" and .[0].verdict == .[1].verdict)) | length')
	echo "# $agreed of ${#BOOTS[@]} found and judged alike" >&3
	[ $((100 * agreed)) -ge $((95 * ${#BOOTS[@]})) ]
}

@test "a slow meter notices each real software reset, and none in the cold boots" {
	local meter=$DATA/bench-meter cold=("$DATA"/bench-meter/esp32c3/*.csv) first

	for first in 0 5; do
		run -0 bpv train -o meter --coarse --channel 1 "${cold[@]:first:10}"
		[[ $output == *"Warm reboots will be noticed"* ]]
		run -3 bpv verify -m meter --channel 1 --json "$meter/esp32c3-resets"
		jq -es '(map(.file) | unique | length) == 8 and length == 8 and
			all(.trigger == "warm" and .findings[0].kind == "restart" and
				(.start_s - 15 | fabs) < 1)' <<<"$output"
		bpv extract -m meter --channel 1 --json "${cold[@]}" |
			jq -es 'length == 15 and all(.trigger == "edge")'
	done
}
