#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Usage: make-tapes.sh FOLDER
# Makes what the mock ADCs play for bpvd, in units of 0.1 mA, and a model of the same device.
# A guest under software emulation would take minutes for it.
set -euo pipefail
cd "$1"

tape() { # NAME SEED STEP...
	bpv-sim -s "${@:2}" | perl -ne 'print pack("l", $1 * 1e4) if /^[-\d].*,(.*)/' >"$1"
}

for seed in $(seq 10); do
	tape "cycle$seed" "$seed" boot off:0.2
done
tape good 1 boot
tape at-once 1 off:0.001 boot
tape replaced 12 boot:replaced
tape dip 1 boot idle:2 off:0.05 idle:4
tape warm 3 boot busy:2 warm idle:1 warm:replaced
perl -e 'print pack("l*", (56) x 60, (3000) x 60) x 300' >300-blips
perl -e 'print pack("l*", (56) x 1500, (3000) x 70, (56) x 200, (3000) x 40, (56) x 15)' >false-start
perl -e 'print pack("l*", (7000) x 500, (8500) x 300, (7500) x 400)' >load
perl -e 'print pack("l", 56 + 120 * sin($_ * 0.31416)) for 1 .. 3000' >hum
# A converter in burst mode draws in 2 ms of every 7.
for name in cycle{1..4} good replaced; do
	perl -0777 -pe '$_ = pack("l*", map { $n++ % 7 < 2 ? 3.5 * $_ : 0 } unpack("l*"))' "$name" \
		>"bursts-$name"
done
for level in 56 560 3000 4500; do
	perl -e 'print pack("l", $ARGV[0]) x 2000' $level >"level$level"
done
bpv-sim -n 10 -o good.csv
bpv train -o model good-*.csv >/dev/null

# Resets that are the later part of a cold boot, from 0.7 s after its edge.
bpv-sim -s 80 -n 5 -o whole.csv boot idle:1
for file in whole-*.csv; do
	awk -F, 'NR == 1 || $1 > 1.2' "$file" >"late${file#whole}"
done
bpv train -o late-model --reset 'late-*.csv' good-*.csv >/dev/null
