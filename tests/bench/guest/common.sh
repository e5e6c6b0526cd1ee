# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
# Sourced by the benchmarks that run in a guest with the board model.

modprobe acces-aio
mkdir -p /run/bpv /var/lib/bpv

# start_bpvd CHANNELS RATE_HZ [SETTING]... watches the first CHANNELS inputs, and sets $bpvd.
start_bpvd() {
	local channel

	modprobe bpv
	for ((channel = 0; channel < $1; channel++)); do
		printf '%s\n' "[device input$channel]" "adc = mpcie-aio16-16f" \
			"channel = voltage$channel" "rate = $2" "${@:3}"
	done >/run/bpvd.conf
	bpvd --config /run/bpvd.conf >>/out/bpvd.log 2>&1 &
	bpvd=$!
	until [ "$(bpv status 2>/dev/null | grep -c '^input')" = "$1" ]; do
		kill -0 "$bpvd"
		sleep 0.5
	done
}

# The watches would outlive bpvd, but not the module.
stop_bpvd() {
	kill "$bpvd"
	wait "$bpvd"
	rmmod bpv
	rm -f /var/lib/bpv/*
}

model_count() {
	bpv-boardctl status | sed "s/.*\b$1=\([0-9]*\).*/\1/"
}
