#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Real instruments' files, and the edges of real boots.

load ../cli/common

@test "every export reads as its index says" {
	local count=0

	# Only the last five columns and the first are needed, and they hold no commas.
	while IFS=, read -r file channel samples rate_hz unit mean; do
		echo "$file"
		bpv inspect --json --channel "$channel" "$DATA/exports/$file" |
			jq -e --arg unit "$unit" ".samples == $samples and .unit == \$unit and
				(.rate_hz / $rate_hz - 1 | fabs) < 1e-4 and (.mean / ($mean) - 1 | fabs) < 1e-4"
		count=$((count + 1))
	done < <(awk -F, -v OFS=, 'NR > 1 { sub(/\r$/, ""); print $1, $(NF - 4), $(NF - 3), $(NF - 2), $(NF - 1), $NF }' \
		"$DATA/exports/index.csv")
	[ $count -ge 13 ]
}

@test "the one current column is taken, and any other choice is asked for" {
	bpv inspect --json "$DATA"/exports/{ina226-logger,keithley-dmm-buffer}.csv |
		jq -es 'map(.channel) == ["current_mA", "Reading"]'
	run -2 bpv inspect "$DATA/exports/rigol-ds1054z.csv"
	[[ $output == *--channel*CH1*CH4* ]]
}

@test "steady mains and an idle computer are refused with the cause" {
	run -2 bpv train -o "$BATS_TEST_TMPDIR/model" "$DATA/exports/mains-pcm16.wav"
	[[ $output == *"running device"* ]]
	run -2 bpv train -o "$BATS_TEST_TMPDIR/model" "$DATA/exports/ina226-logger.csv"
	[[ $output == *"never rises"* ]]
}

@test "each ESP32 file has one boot, and a good one starts where it passes 15 mA" {
	bpv extract --json "$DATA"/esp32/*/ | jq -es 'length == 61 and (map(.file) | unique | length) == 61'
	for file in "$DATA"/esp32/nominal/*.csv; do
		echo "$file"
		edge_s=$(awk -F, 'NR > 1 && $2 > 0.015 { print $1; exit }' "$file")
		bpv extract --json "$file" | jq -es "length == 1 and (.[0].start_s - $edge_s | fabs) < 0.0011"
	done
}

@test "each desktop PC file has one boot, and the one that starts in a gap is incomplete" {
	bpv extract --json --length 50 "$DATA"/desktop-pc/*.csv | jq -es 'length == 17 and
		all(if .file | endswith("16.csv") then .complete | not
		    else .complete and (.start_s - 20 | fabs) < 2.5 end)'
}
