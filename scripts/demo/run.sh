#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Usage: run.sh [--threshold T] [--length S] [--] [RECORDING...]
# Plays boots through the board model, the driver, bpv.ko and bpvd in a guest, and checks what
# comes out. Without recordings, the boots are those of a simulated device.
set -euo pipefail

# shellcheck source=scripts/common.sh
. "$(dirname "$0")/../common.sh"
PATH=$BUILD:$PATH
OUT=$BUILD/demo

TRAINING_BOOTS=10
# The boots are amplified to peak here, within the board's range of 10.24 V.
PEAK_VOLTS=8
# bpvd looks past a boot's length, in case it runs late.
WINDOW_LENGTHS=1.5
SET_UP_S=600

threshold='' length=''
while [ $# -gt 0 ]; do
	case $1 in
	--threshold) threshold=$2 ;;
	--length) length=$2 ;;
	--) shift && break ;;
	*) break ;;
	esac
	shift 2
done

# add_step FILE BOOTS TITLE [HEADING] is a line of the programme that gateway.sh follows.
add_step() {
	jq -cn --arg file "$1" --argjson boots "$2" --arg title "$3" --arg heading "${4:-}" \
		'{$file, $boots, $title, $heading}' >>"$OUT/steps.jsonl"
}

simulate() {
	local seed=$1 boots=$2 title=$3 heading=$4

	shift 4
	bpv-sim --seed "$seed" -o "$OUT/boots/$seed.csv" off:0.1 "$@"
	add_step "$OUT/boots/$seed.csv" "$boots" "$title" "$heading"
}

plan_simulation() {
	local heading="LEARNING. bpvd knows only the device's name and channel." boot

	for ((boot = 1; boot <= TRAINING_BOOTS; boot++)); do
		simulate $boot 1 "good boot $boot of $TRAINING_BOOTS" "$heading" boot
		heading=''
	done
	simulate 11 1 "good boot" "A GOOD BOOT that it has not seen." boot
	simulate 12 1 "boot with replaced firmware" \
		"AN ATTACK. The alarm comes while the boot is still going on." boot:replaced
	simulate 13 2 "good boot, then a software reset into replaced firmware" \
		"A WARM REBOOT. The power never drops, so there is no edge to find." \
		boot busy:1 warm:replaced
}

# Cutting the boots out leaves out the idle time between them.
plan_recordings() {
	local window=''

	[ -z "$length" ] || window=$(jq -n --arg length "$length" \
		"(\$length | tonumber) * $WINDOW_LENGTHS" 2>/dev/null) || die "LENGTH is not a number"
	bpv extract --json ${threshold:+--threshold "$threshold"} ${window:+--length "$window"} \
		-o "$OUT/boots" -- "$@" >"$OUT/boots.jsonl" || die "every recording must hold a boot"
	jq -c --argjson training $TRAINING_BOOTS '{
		file: .output, boots: 1, title: "\(.file), at \(.start_s * 1000 | round / 1000) s",
		heading: (if input_line_number == 1 then "LEARNING from the first \($training) boots."
			  elif input_line_number == $training + 1 then "JUDGING the rest." else "" end)
	}' "$OUT/boots.jsonl" >"$OUT/steps.jsonl"
}

# The gain stands for a current sensor's amplifier. bpvd divides by it again.
write_configuration() {
	gain=$(jq -s "$PEAK_VOLTS / (map(.max, -.min) | max) | . * 1e6 | round / 1e6" "$OUT/signals.jsonl")
	cat <<END
[device demo]
adc = mpcie-aio16-16f
channel = voltage0
rate = $(jq -s 'map(.rate_hz) | max | round | [[., 1000] | max, 10000] | min' "$OUT/signals.jsonl")
gain = $gain
loop_boots = 0
END
	! jq -se '.[0].unit == "A"' "$OUT/signals.jsonl" >/dev/null || echo "shunt = 1"
	[ -z "$threshold" ] || echo "threshold = $threshold"
	[ -z "$length" ] || echo "length = $length"
}

# A line of fields for each step. A boot's first sample is the level at which the device is off.
write_programme() {
	local file rest

	jq -r '[.file, .boots, .title, .heading] | @tsv' "$OUT/steps.jsonl" |
		while IFS=$'\t' read -r file rest; do
			printf '%s\t%s\t%s\n' "${file#"$OUT"/}" \
				"$(awk -F, -v gain="$gain" '/^-?[0-9]/ { print $2 * gain; exit }' "$file")" \
				"$rest"
		done
}

# expect WHAT JQ-CONDITION holds for the list of all events.
expect() {
	if jq -se --slurpfile steps "$OUT/steps.jsonl" "map(select(.boot and .final)) as \$finals | $2" \
		"$OUT/verdicts.jsonl" >/dev/null; then
		echo "  ok      $1"
	else
		echo "  FAILED  $1"
		status=1
	fi
}

# shellcheck disable=SC2016 # the variables are jq's
check_simulation() {
	expect "it learned from $TRAINING_BOOTS boots, with no false alarm" \
		"(\$finals[:$TRAINING_BOOTS] | all(.verdict // \"nominal\" | . == \"nominal\"))
		 and any(.code == \"model.trained\")"
	expect "the good boots are nominal" '[$finals[-4, -2].verdict] == ["nominal", "nominal"]'
	expect "the replaced firmware is anomalous" '$finals[-3].verdict == "anomalous"'
	expect "its alarm came before the boot was over" \
		'any(.boot == $finals[-3].boot and .final == false and .verdict == "anomalous")'
	expect "the warm reboot was found, and is anomalous" \
		'$finals[-1] | .trigger == "warm" and .verdict == "anomalous"'
}

list_verdicts() {
	jq -rs --slurpfile steps "$OUT/steps.jsonl" '
		[map(select(.boot and .final)), $steps] | transpose[] | select(all) |
		[.[0].verdict // (.[0].code | ltrimstr("boot.")), .[1].title] | @tsv' \
		"$OUT/verdicts.jsonl" | xargs -rd '\n' printf '  %s\n' | expand -t 16
	echo
}

rm -rf "$OUT"
mkdir -p "$OUT/boots"
if [ $# = 0 ]; then
	whose=Simulated
	plan_simulation
else
	whose=Your
	plan_recordings "$@"
fi
bpv inspect --json "$OUT"/boots/*.csv >"$OUT/signals.jsonl"
write_configuration >"$OUT/bpvd.conf"
write_programme >"$OUT/programme"
play_s=$(jq -s 'map(.duration_s + 1) | add | ceil' "$OUT/signals.jsonl")

cat <<END

A gateway boots in QEMU, with a model of the ADC board. $whose boots play into the
board in real time, for about $play_s s:

  board model -> IIO driver -> bpv.ko finds the boot -> netlink -> bpvd judges it -> bpv monitor

Lines with ">" say what is played. The others are events, from \`bpv monitor\`.
END
"$ROOT/scripts/guest.sh" --board --out "$OUT" --timeout $((SET_UP_S + 2 * play_s)) -- \
	"$ROOT/scripts/demo/gateway.sh" "$gain" $TRAINING_BOOTS

status=0
printf '\nRESULT\n'
[ $# = 0 ] || list_verdicts
# shellcheck disable=SC2016
expect "every boot was found, once" \
	'($steps | map(.boots) | add) as $boots | [$finals, ($finals | unique_by(.boot))] |
	 all(length == $boots)'
[ $# != 0 ] || check_simulation
printf '\nAll events are in %s\n' "$(realpath --relative-base=. "$OUT/verdicts.jsonl")"
exit $status
