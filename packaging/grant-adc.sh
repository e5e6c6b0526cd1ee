#!/bin/sh
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Usage: grant-adc SYSFS-FOLDER
# If this IIO device measures voltage, current or power, lets the user bpv set how it samples.
# Samples reach bpvd through bpv.ko, so it gets no device node, no buffer and no output.
set -eu
cd "$1"

measures_power=false
for file in in_voltage*_raw in_current*_raw in_power*_raw; do
	[ ! -e "$file" ] || measures_power=true
done
$measures_power || exit 0

for file in sampling_frequency oversampling_ratio trigger/current_trigger \
	in_*scale in_*sampling_frequency in_*oversampling_ratio in_*integration_time \
	in_*hardwaregain in_shunt_resistor in_allow_async_readout; do
	[ ! -e "$file" ] || chown bpv "$file"
done
