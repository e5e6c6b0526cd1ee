#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Building on a system that lacks some of the libraries.

load ../outputs/build

@test "a missing library is named, with the way to do without it" {
	run ! make_lacking libsystemd "$OUT/bpvd"
	[[ $output == *"does not find libsystemd: install its development files, or build with WITHOUT=systemd"* ]]
	run ! make_lacking sndfile "$OUT/bpv"
	[[ $output == *"does not find sndfile: install its development files"$'\n'* ]]
	[[ $output != *glib* ]]
	run ! make_lacking '' WITHOUT=curl
	[[ $output == *"WITHOUT takes any of: systemd mqtt webhook"* ]]
}

@test "each program asks only for its own libraries" {
	run -0 make_lacking 'libsystemd libcurl libmosquitto sqlite3 libevent' -n "$OUT/bpv"
	[[ $output == *-lsndfile* && $output != *"does not find"* ]]
	run -0 make_lacking 'sndfile libiio libnl-genl-3.0' -n "$OUT/bpv-hub"
	[[ $output == *-lsqlite3* && $output != *"does not find"* ]]
	run -0 make_lacking 'libsystemd libcurl libmosquitto' -n WITHOUT='systemd mqtt webhook'
	[[ $output == *"-o $OUT/bpvd"* && $output != *"does not find"* ]]
}
