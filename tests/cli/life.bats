#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0 OR MIT
# The operator's commands, through a device's life.

load common
load daemon

setup() { daemon_setup; }

teardown() {
	[[ -z ${PDU-} ]] || kill "$PDU"
	daemon_teardown
}

NEW=boot:replaced,variant=1

# A PDU that speaks lines over TCP. Switching on makes the device boot as the file "steps" says.
start_pdu() {
	echo "${1:-boot}" >steps
	perl -MIO::Socket::INET -e '
		$s = IO::Socket::INET->new(LocalAddr => "127.0.0.1", Listen => 1);
		open(P, ">port"); print P $s->sockport; close(P);
		while ($c = $s->accept) {
			chomp($_ = <$c>);
			system("echo $_ >>switched");
			$n++, system("bpv-sim -s @{[$n % 10 + 1]} -o staging/pdu$n.wav \$(cat steps); mv staging/* in") if /on/;
			print $c "done\n"; close($c);
		}' 3>&- &
	PDU=$!
	eventually test -s port
	cat >pdu <<-'END'
		#!/bin/bash
		exec 5<>"/dev/tcp/127.0.0.1/$(<port)"
		echo "$1" >&5
		grep done <&5
	END
	chmod +x pdu
	HOOKS=(--on './pdu on' --off './pdu off' --off-time 0.01)
}

@test "enrol cycles the power until there is a model; reboot gives the verdict as its status" {
	start
	start_pdu
	run -2 bpv reboot router "${HOOKS[@]}"
	[[ $output == *"no model"* && ! -e switched ]]
	run -0 bpv enrol router "${HOOKS[@]}"
	[[ $output == *"learning 1 of 10"*"learning 10 of 10"*"from 10 boots"* ]]
	[[ $(grep -c on switched) == 10 && $(tail -n 1 switched) == on ]]
	run -2 bpv enrol router "${HOOKS[@]}"

	run -0 --separate-stderr bpv reboot router "${HOOKS[@]}" --json
	[[ $(jq -r 'select(.final).verdict' <<<"$output") == nominal ]]
	echo boot:replaced >steps
	run -1 bpv reboot router "${HOOKS[@]}"
	echo boot:for=0.03 >steps
	run -3 bpv reboot router "${HOOKS[@]}"
}

@test "enrol learns a device on a standing load, and none of the load steps before" {
	start
	play 3 1 --standby 0.5 --scale 2 boot:replaced off:1
	expect device.unprotected '.message | contains("may be idle")'
	start_pdu '--standby 0.5 boot'
	run -0 bpv enrol router "${HOOKS[@]}"
	[[ $output == *"found the off level"*"learning 1 of 10"*"from 10 boots"* ]]
}

@test "an error, a missing boot or Ctrl-C leaves the device on" {
	start
	start_pdu off:1
	run -2 bpv enrol router --on './pdu on' --off './pdu off; false'
	[[ $(xargs <switched) == "off on" ]]
	run -2 bpv enrol router "${HOOKS[@]}" --timeout 0.3
	[[ $output == *"no boot was seen"* && $(tail -n 1 switched) == on ]]

	rm switched
	bpv enrol router --on './pdu on' --off './pdu off' --off-time 600 3>&- &
	eventually grep off switched
	kill -INT $!
	wait $! || [[ $? == 2 ]]
	[[ $(xargs <switched) == "off on" ]]
}

@test "accept makes a flagged boot's like pass, revert undoes it, and both are on record" {
	enrolled
	play 1 11 boot:mode=1
	expect boot '.verdict == "anomalous"'
	bpv accept router "$(last_boot | cut -c 1-8)"
	expect status '.state == "verified"'
	play 1 11 boot:mode=1
	expect boot '.verdict == "nominal"'
	play 1 13 boot:replaced
	expect boot '.verdict == "anomalous"'

	run -0 bpv revert router
	[[ $output == *"back to model 1, which undoes model 2"*"accepted boot"* ]]
	play 1 14 boot:mode=1
	expect boot '.verdict == "anomalous"'
	[[ $(bpv history --changes --json | jq -r '.action + ":" + (.user | split(" ")[-1])' | xargs) == \
		"accept:$(id -un) revert:$(id -un)" ]]
	run -2 bpv revert router 99
	run -2 bpv accept router nothing
}

@test "a device that runs an accepted boot is anomalous again once that is reverted" {
	enrolled
	play 1 11 boot:replaced
	bpv accept router "$(last_boot)"
	expect status '.state == "verified"'
	bpv revert router
	expect status '.state == "anomalous" and .cause.boot == .last_boot'
}

@test "split names a mode, and retrain merges it again or leaves a boot out" {
	enrolled
	mapfile -t boots < <(bpv history --json | jq -r .boot)
	bpv split router second "${boots[@]:5}"
	[[ $(bpv models --json router | jq -c 'select(.in_use).modes') == *,*second* ]]
	bpv retrain router --merge --without "${boots[0]}"
	[[ $(bpv models --json router | jq -c 'select(.in_use) | [.modes, .boots] | map(length)') == "[1,9]" ]]
}

@test "rebase follows a new sensor, and refuses other firmware" {
	enrolled
	play 1 11 --gain-error 0.3 boot:replaced
	run -2 bpv rebase router "$(last_boot)"
	[[ $output == *"more than gain and offset"* ]]
	play 1 2 --gain-error 0.3 --offset 0.05
	expect boot '.verdict == "anomalous"'
	bpv rebase router "$(last_boot)"
	play 1 3 --gain-error 0.3 --offset 0.05
	expect boot '.verdict == "nominal"'
	play 1 14 --gain-error 0.3 --offset 0.05 boot:replaced
	expect boot '.verdict == "anomalous"'
}

@test "a retired firmware is known by name after a rebase, and after that is reverted" {
	local sensor=(--gain-error 0.3 --offset 0.05)

	enrolled
	bpv update router v2 --from v1
	play 10 20 $NEW
	bpv confirm router
	play 1 21 "${sensor[@]}" $NEW
	bpv rebase router "$(last_boot)"
	play 1 2 "${sensor[@]}"
	expect boot '.code == "boot.rollback"'
	bpv revert router
	play 1 2
	expect boot '.code == "boot.rollback"'
}

@test "a cold boot of retired firmware is a rollback, though accepted warm boots are like it" {
	enrolled
	bpv update router v2 --from v1
	play 10 20 $NEW
	bpv confirm router
	play 1 21 busy:1 warm
	bpv accept --force router "$(last_boot)"
	play 1 2
	expect boot '.code == "boot.rollback" and .verdict == "anomalous"'
	bpv show "$(last_boot)" --report boot.html
	run -1 grep -iw nan boot.html
	bpv update router v3
	play 1 3
	expect boot '.code == "boot.rollback" and .collected != true'
}

@test "a report shows the verdict that was given, which the model alone would not" {
	enrolled
	bpv update router v2 --from v1
	play 1 20 $NEW
	bpv show "$(last_boot)" --report boot.html
	grep -q '<span class="inconclusive">inconclusive</span> learning firmware v2' boot.html
	run -1 grep '<span class="anomalous">' boot.html
}

@test "a planned update: both are known meanwhile, and then the old is a named rollback" {
	enrolled
	bpv update router v2 --from v1
	play 1 1
	expect boot '.verdict == "nominal" and .firmware == "v1"'
	run -2 bpv confirm router
	play 10 20 $NEW
	expect boot '.code == "boot.updating" and .verdict == "inconclusive"'
	expect update.ready .rollback_visible
	[[ -z $(events boot.anomalous) ]]

	bpv confirm router
	expect status '.state == "verified" and .firmware == "v2"'
	stop
	start
	play 1 21 $NEW
	expect boot '.verdict == "nominal" and .firmware == "v2"'
	play 1 2
	expect boot '.code == "boot.rollback" and .verdict == "anomalous" and
		(.message | contains("matches retired firmware v1"))'

	run -2 bpv revert router
	[[ $output == *"update to firmware v2"*"retired firmware v1 valid again"*"number 1" ]]
	run -0 bpv revert router 1
	[[ $output == *"undoes model 2"*"firmware v1 is valid again"* ]]
	play 1 3
	expect boot '.verdict == "nominal" and .firmware == "v1"'
}

@test "revert undoes a relearn, and does not bring back a retired firmware or a dropped model" {
	enrolled
	bpv update router v2 --from v1
	play 10 20 $NEW
	bpv confirm router
	bpv relearn router
	bpv revert router
	play 1 2
	expect boot '.code == "boot.rollback" and .model == 2'

	bpv retrain router
	bpv revert router
	bpv relearn router
	play 10 20 $NEW
	bpv revert router
	expect status '.model == 2 and .firmware == "v2"'
}

@test "after a relearn, a retired firmware is still a named rollback, and is not learned" {
	enrolled
	bpv update router v2 --from v1
	play 10 20 $NEW
	bpv confirm router
	bpv relearn router
	play 2 1
	expect boot '.code == "boot.rollback" and .verdict == "anomalous" and .retired_firmware == "v1"'
	expect status '.learned == 0'
	play 10 20 $NEW
	bpv ack router
	expect status '.state == "verified" and .firmware == "v2"'
}

@test "with a grace, both firmwares pass under their own names" {
	enrolled
	bpv update router v2 --from v1
	play 6 20 $NEW
	bpv confirm router --grace 1h
	play 1 1
	expect boot '.verdict == "nominal" and .firmware == "v1"'
	play 1 21 $NEW
	expect boot '.verdict == "nominal" and .firmware == "v2"'
}

@test "a grace that has ended stays so when the clock is set back" {
	enrolled
	bpv update router v2 --from v1
	play 6 20 $NEW
	bpv confirm router --grace 0.001
	play 1 1
	expect boot '.code == "boot.rollback"'
	stop
	record 1 2
	faketime --exclude-monotonic -f -1d bpvd -c conf --once 2>>log
	start
	expect boot '.code == "boot.rollback" and (.file | startswith("in/004"))'
}

@test "an update that looks the same is said to hide a rollback" {
	enrolled
	bpv update router v2
	play 4 1
	run -0 bpv confirm router
	[[ $output == *"rollback would be invisible"* ]]
}

@test "after its deadline or a cancel, an update excuses nothing" {
	enrolled
	bpv update router v2 --deadline 0.1
	eventually expect update.expired '.message | contains("not seen")'
	play 1 20 $NEW
	expect boot '.verdict == "anomalous"'
	bpv update router v2
	bpv cancel router
	play 1 21 $NEW
	expect boot '.verdict == "anomalous"'
}

@test "exported boots and models give the same verdict at the bench" {
	enrolled
	play 1 11 boot:replaced
	boot=$(last_boot)
	bpv export --model router -o model
	bpv export "$boot" -o out
	run -1 bpv verify --json -m model "out/boot-$boot.csv"
	expect boot ".score == $(jq .score <<<"$output")"
	run -2 bpv export "$boot" -o out
	run -0 bpv show "$boot" --report boot.html
	[[ $output == *anomalous*" to "* ]]
	grep -q '<svg' boot.html
}

@test "a model or recordings from the bench protect a device at once; relearn starts anew" {
	bpv-sim -n 10 -o bench.wav
	bpv train -o model bench-*.wav
	start
	bpv import router --model model
	expect status '.state == "unverified"'
	play 1 1
	expect boot '.verdict == "nominal"'
	bpv export --model router -o again
	cmp model again

	bpv relearn router
	expect status '.summary == "learning 0 of 10"'
	bpv import router bench-*.wav
	play 1 12 boot:replaced
	expect boot '.verdict == "anomalous"'
	run -2 bpv import router --model bench-01.wav
	run -2 bpv import camera --model model
}
