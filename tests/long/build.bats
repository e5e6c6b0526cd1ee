#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0 OR MIT
# The smallest build, as for an appliance.

load ../outputs/build

@test "a build without systemd, MQTT and the webhook links, runs and names what it lacks" {
	local lacking='libsystemd libcurl libmosquitto' section

	set -- -j"$(nproc)" CFLAGS=-O0 WERROR=1
	make_lacking "$lacking sqlite3 libevent" "$@" "$OUT/bpv"
	make_lacking "$lacking" "$@" WITHOUT='systemd mqtt webhook' install-files DESTDIR="$PWD/root"
	[ -z "$(find root -name bpv-hub -o -name '*.service')" ]
	run -0 readelf -d root/usr/local/sbin/bpvd
	[[ $output == *libsqlite3* && ! $output =~ libsystemd|libcurl|libmosquitto ]]

	: >empty.conf
	run -0 "$OUT/bpvd" --check -c empty.conf
	[[ $output == *"syslog = yes"* ]]
	for section in webhook mqtt fleet; do
		echo "[$section]" >lacking.conf
		run -2 "$OUT/bpvd" --check -c lacking.conf
		[[ $output == *"lacking.conf:1: [$section]: bpvd was built without this output" ]]
	done
}
