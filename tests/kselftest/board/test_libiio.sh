#!/bin/sh
# SPDX-License-Identifier: GPL-2.0 OR MIT
# libiio's own tools work with the board driver.
set -eu

BOARD=mpcie-aio16-16f
SCANS=3000

describes_the_board() {
	info=$(iio_info -u local:)
	echo "$info" | grep -q "$BOARD (buffer capable)" &&
		[ "$(echo "$info" | grep -c 'voltage[0-9]*: .*format: le:S16/16>>0')" = 16 ] &&
		echo "$info" | grep -q 'raw value: 4800$' &&
		! echo "$info" | grep -i error
}

# Each line of od's is a scan: a count that rises by one, and the steady voltage.
reads_every_scan() {
	iio_readdev -u local: -T 0 -b 16384 -s $SCANS $BOARD voltage2 voltage11 | od -An -v -td2 -w4 |
		awk -v scans=$SCANS '(NR > 1 && $1 != last + 1) || $2 != 4800 { bad = 1 } { last = $1 }
			END { exit bad || NR != scans }'
}

modprobe -r bpv acces-aio 2>/dev/null || :
modprobe acces-aio
bpv-boardctl defaults
bpv-boardctl count 2
bpv-boardctl level 11 1.5
iio_attr -u local: -q -d $BOARD sampling_frequency 10000 >/dev/null

echo 1..2
describes_the_board || { echo "not ok 1 iio_info" && exit 1; }
echo "ok 1 iio_info"
reads_every_scan || { echo "not ok 2 iio_readdev" && exit 1; }
echo "ok 2 iio_readdev"
