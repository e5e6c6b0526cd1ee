#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Nothing is lost, and damage never gives a pass. tests/long/durability.bats has the full forms.

load common
load daemon

setup() { daemon_setup; }
teardown() { daemon_teardown; }

@test "every boot has one final event after 40 kills" {
	survive_kills 40
}

@test "every boot has one final event after a failed write or sync" {
	survive_failures 97
}

@test "a boot that was stored but not judged is judged at the next start" {
	enrolled
	play 1 1
	boot=$(last_boot)
	stop
	sql "DELETE FROM events WHERE final_of = '$boot'; UPDATE boots SET worth = 3 WHERE id = '$boot'"
	start
	expect boot ".boot == \"$boot\" and .verdict == \"nominal\""
}

kept() {
	sql "SELECT count(*) FROM events JOIN boots ON boots.id = final_of WHERE code = '$1'"
}

oldest_is_dropped() {
	! bpv export "$1" -o "$(mktemp -d -p .)"
}

@test "the size cap drops old nominal samples, and no training boot, alarm or verdict" {
	GATEWAY='store_size = 2M' configure
	start
	play 10 1 -r 10000
	play 1 11 -r 10000 boot:replaced
	play 1 2 -r 10000
	oldest=$(last_boot)
	for _ in 1 2 3 4; do record 10 1 -r 10000; done
	eventually all_played
	eventually oldest_is_dropped "$oldest"
	bpv export "$(last_boot)"
	bpv show "$oldest"
	[[ $(kept boot.training) == 10 && $(kept boot.anomalous) -ge 1 ]]
	check_accounts 52
	bpv retrain router
}

@test "a damaged model or record is reported and never gives nominal, until a revert" {
	enrolled
	bpv retrain router
	stop
	sql "UPDATE models SET packed = substr(packed, 1, 200) || x'55' || substr(packed, 202)
		WHERE number = (SELECT max(number) FROM models)"
	start
	play 1 1
	expect model.damaged '.severity == "critical"'
	expect boot '.verdict == "inconclusive"'
	expect status '.summary == "unverified, model damaged"'
	bpv revert router
	expect status '.state == "verified"'

	stop
	sql "UPDATE vals SET packed = x'00' WHERE key = 'device/router'"
	start
	play 1 2
	expect boot '.verdict == "inconclusive"'
	run -2 bpv revert router
	bpv revert router 1
	play 1 3
	expect boot '.verdict == "nominal"'
}

@test "a damaged or newer store is reported on the outputs, and left as it is" {
	bpvd -c conf --once
	sql 'PRAGMA user_version = 99'
	run -2 bpvd -c conf
	[[ $output == *store.failed*"version 99"* ]]
	printf 'scribble' | dd of=store.db conv=notrunc status=none
	cp store.db before
	run -2 bpvd -c conf
	[[ $output == *store.failed*damaged* ]]
	cmp store.db before
}

@test "a store that was cut to nothing is damaged, and no first start" {
	enrolled
	stop KILL
	truncate -s 0 store.db
	run -2 bpvd -c conf
	[[ $output == *store.failed*"cut to 0 bytes"* && ! -s store.db && -s store.db-wal ]]
	rm store.db
	start
	expect device.added '.seq == 2'
	[[ $(sql 'PRAGMA integrity_check') == ok ]]
}

@test "--once ends on a store with any one page zeroed" {
	configure 'boots = 4'
	record 4 1
	bpvd -c conf --once 2>log
	mv store.db whole
	record 1 5
	for ((page = 0; page < 40; page++)); do
		rm -f store.db*
		cp whole store.db
		dd if=/dev/zero of=store.db bs=4096 seek=$page count=1 conv=notrunc status=none
		timeout 20 bpvd -c conf --once 2>log || [[ $? == 2 ]]
	done
}
