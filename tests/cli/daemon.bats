#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0 OR MIT
# bpvd by itself: configuration, learning and judging.

load common
load daemon

setup() { daemon_setup; }
teardown() { daemon_teardown; }

@test "bpvd learns from ten boots with no setting, and judges every later one" {
	start
	play 3 1
	expect status '.summary == "learning 3 of 10"'
	play 7 4
	[[ $(events boot.training | jq 'has("verdict")' | uniq -c | xargs) == "10 false" ]]
	play 1 11 boot:replaced
	expect boot '.code == "boot.anomalous" and .severity == "critical" and .final and
		.score > .threshold and .findings[0].to_s > 0 and .trigger == "edge"'
	expect status '.state == "anomalous"'
	play 1 2
	expect boot '.verdict == "nominal"'
	bpv ack router
	expect status '.state == "verified"'
	run -0 bpv history
	[[ $output == *anomalous*nominal* ]]
}

@test "a provisional model flags a boot, learns nothing from it, and never says nominal" {
	start
	play 5 1
	expect boot '.code == "boot.training" and .provisional_score < 1 and .verdict == null'
	play 1 11 boot:replaced
	expect boot '.verdict == "anomalous" and .provisional'
	expect status '.learned == 5'
	flagged=$(last_boot)
	play 5 6
	run -0 bpv models --json router
	[[ $(tail -n 1 <<<"$output" | jq '.provisional, (.boots | length)' | xargs) == "false 10" ]]
	[[ $output != *"$flagged"* ]]
}

@test "the paper's detector trains at the set count, with a given threshold and length" {
	configure 'detector = paper' 'boots = 6' 'threshold = 0.1' 'length = 2'
	start
	play 6 1
	[[ $(bpv models --json router | jq -c '[.detector, .length_s]') == '["paper",2'* ]]
	play 1 11 boot:replaced
	expect boot '.verdict == "anomalous"'
}

@test "a bounce, a gap and a damaged file are reported and never trained on" {
	start
	play 1 1
	play 1 2 boot:for=0.1 off:1
	expect boot '.verdict == "inconclusive" and .findings[0].kind == "power-lost"'
	bpv-sim -s 3 | sed 1500,1700d >staging/gap.csv
	echo 'time,current' >staging/hollow.csv
	mv staging/* in/
	eventually all_played
	expect boot '.verdict == "inconclusive" and .findings[0].kind == "gap"'
	expect boot.lost '.message | contains("hollow.csv")'
	expect status '.learned == 1'
}

@test "steps in a running device's load are never training boots" {
	start
	for n in 1 2 3 4 5; do
		awk -v n=$n 'BEGIN { srand(n); print "time_s,current_A"; for (i = 0; i < 3000; i++) {
			if (i % 200 == 0) load = i < 600 ? 0 : 0.4 + 0.4 * rand()
			print i / 1000 "," 0.2 + load + 0.002 * rand() } }' >staging/load$n.csv
	done
	mv staging/* in/
	eventually all_played
	expect boot.candidate .final
	expect status '.learned == 0 and .model == null'
}

@test "a device that only ever runs gives no model, verdict or flood, until it really boots" {
	local sim=(--profile pc --device 4 --rate 100)

	start
	play 60 1 "${sim[@]}" idle:8 busy:12 idle:1
	play 1 100 "${sim[@]}" idle:20 busy:600 idle:20
	expect device.unprotected '.message | contains("may be idle")'
	[[ $(sql "SELECT count(*) FROM events WHERE code != 'boot.lost' AND code LIKE 'boot.%'") -lt 35 ]]
	[[ $(sql "SELECT DISTINCT code FROM events WHERE final_of NOT NULL") == boot.candidate ]]
	[[ -z $(events model.trained; events boot.loop; events device.off) ]]
	play 11 1 "${sim[@]}"
	expect status '.state == "verified"'
}

@test "the same job, again and again, is learned only once the operator calls it a boot" {
	start
	play 12 1 --standby 0.5 boot off:1
	expect status '.learned == 0 and .model == null'
	bpv accept router "$(last_boot)"
	play 9 1 --standby 0.5 boot off:1
	expect status '.learned == 10 and .provisional == false'
}

@test "a tiny first step gives way to real boots, and is not learned" {
	start
	awk 'BEGIN { print "time_s,current_A"
		for (i = 0; i < 3000; i++) print i / 1000 "," (i < 1000 ? 0 : 0.003) }' >staging/0.csv
	mv staging/* in/
	eventually all_played
	expect sensor.threshold '.threshold < 0.003'
	step=$(last_boot)
	play 1 1 --offset 0.02
	expect status '.learned == 1'
	expect sensor.threshold '.threshold > 0.03 and .replaced'
	play 9 2 --offset 0.02
	expect status '.state == "verified"'
	[[ $(events sensor.threshold | wc -l) == 2 && $(bpv models --json router) != *"$step"* ]]
}

@test "a file without a boot is reported when the threshold is known, too" {
	start
	play 1 1
	[[ -z $(events boot.lost) ]]
	play 1 2 off:2
	expect boot.lost '.message | contains("002-01.wav: no boot found")'
}

@test "a device that left while bpvd was down leaves no boot without its final event" {
	enrolled
	play 1 1
	play 1 11 boot:replaced
	stop
	# As if bpvd had died with the last two boots stored and not yet judged.
	sql "UPDATE boots SET worth = 3 WHERE seq > 10;
		DELETE FROM events WHERE final_of IN (SELECT id FROM boots WHERE seq > 10)"
	mkdir other
	sed -i 's/device router/device camera/; s/replay = in/replay = other/' conf
	bpvd -c conf --once 2>>log
	[[ $(sql "SELECT json ->> 'verdict' FROM events WHERE json ->> 'final' ORDER BY seq" |
		xargs) == "nominal anomalous" ]]
	start
	[[ $(events device.removed | jq -r .device) == router ]]
}

@test "a device that leaves while bpvd is down is told of, and is watched again when it returns" {
	enrolled
	play 1 11 boot:replaced
	stop
	mkdir other
	sed 's/device router/device camera/; s/replay = in/replay = other/' conf >without
	bpvd -c without --once 2>>log
	bpvd -c without --once 2>>log
	start
	[[ $(events device.removed | jq -r '.device + ":" + .severity' | xargs) == \
		"router:critical camera:warning" ]]
	expect device.added '.device == "router" and .status.alarms == 1'
	[[ $(bpv report --json router | jq -r '.unwatched[-1].to') == "$(events device.added |
		tail -n 1 | jq -r .time)" ]]
}

@test "a device on top of a standing load is learned all the same" {
	start
	play 10 1 --standby 0.5
	expect status '.state == "verified"'
}

@test "the early alarm stands, even if the power is then cut" {
	enrolled
	play 1 11 boot:replaced,for=1.2 off:1
	run -0 events boot.anomalous
	[[ $(jq -r .boot <<<"$output" | uniq | wc -l) == 1 ]]
	[[ $(jq -c '[.final, .decided_s < 1.2]' <<<"$output" | xargs) == "[false,true] [true,true]" ]]
}

@test "warm reboots are found and judged" {
	enrolled
	play 1 3 boot busy:2 warm idle:1 warm:replaced
	[[ $(bpv history --json --limit 3 | jq -r '.trigger + ":" + .verdict' | xargs) == \
		"edge:nominal warm:nominal warm:anomalous" ]]
}

@test "samples that are too slow for warm reboots are told once, and show in the status" {
	enrolled
	play 2 33 -r 500 boot busy:1 warm
	expect boot '.trigger == "warm" and .verdict == "nominal"'
	expect sensor.slow '.message | contains("may be missed at 500 S/s")'
	stop
	start
	play 1 3 -r 500
	[[ $(events sensor.slow | wc -l) == 1 ]]
	expect status '.too_slow and .summary == "verified, sampled too slowly for warm reboots"'
	play 1 3
	expect status '.too_slow == false and .summary == "verified"'
}

@test "the status says so if the model cannot find warm reboots" {
	bpv-sim -n 10 -o lab.wav
	run -0 bpv train --coarse --length 0.05 -o cold.model lab-*.wav
	[[ $output == *"Warm reboots will not be found"* ]]
	start
	bpv import router --model cold.model
	expect status '.summary | contains("only power cycles are checked")'
	echo 'warm_reboots = no' >>conf
	bpv reload
	expect status '.summary | contains("power cycles") | not'
}

@test "an accepted warm boot that skips a stage becomes a mode" {
	enrolled
	play 1 20 busy:1 warm:fast
	expect boot '.trigger == "warm" and .verdict == "anomalous"'
	bpv accept router "$(last_boot)"
	play 1 21 busy:1 warm:fast
	expect boot '.trigger == "warm" and .verdict == "nominal"'
	play 1 22 busy:1 warm:fast,replaced
	expect boot '.trigger == "warm" and .verdict == "anomalous"'
}

@test "cold boots of firmware known only from warm reboots are inconclusive until learned" {
	enrolled
	play 1 20 busy:1 warm:replaced,variant=1
	bpv accept router "$(last_boot)"
	play 1 21 boot:replaced,variant=1
	expect boot '.verdict == "inconclusive" and .findings[0].kind == "unlearned"'
	expect boot '.score == null and .collected != true'
	expect status '.state == "unverified"'
	bpv show "$(last_boot)" --report boot.html
	play 1 22 boot:replaced,variant=2
	expect boot '.verdict == "anomalous"'
	bpv update router v2
	play 4 21 boot:replaced,variant=1
	bpv confirm router
	play 1 21 boot:replaced,variant=1
	expect boot '.verdict == "nominal" and .firmware == "v2"'
}

@test "an imported model finds warm boots with an opening of their own" {
	bpv-sim -n 10 -o cold.wav
	bpv-sim -d 3 -s 60 -n 5 -o reset.wav warm
	bpv train -o two.model --reset 'reset-*.wav' cold-*.wav
	start
	bpv import router -m two.model
	play 1 70 -d 3 busy:2 warm
	expect boot '.trigger == "warm" and .verdict == "nominal"'
}

@test "bpvd tells of a device that is unprotected, goes off, stays off or loops" {
	GATEWAY='heartbeat = 1' configure 'remind = 1' 'stays_off = 1' 'loop_boots = 3'
	start
	eventually expect device.unprotected '.message | contains("0 of 10")'
	play 10 1
	play 4 11 boot off:1
	[[ $(events boot.loop | wc -l) == 1 ]]
	play 1 20 boot:for=1 off:1
	eventually expect device.stays_off '.status.summary | contains("off")'
	eventually expect gateway.heartbeat '.devices[0].summary | contains("off")'
	[[ $(events gateway.heartbeat | wc -l) == 1 ]]
}

@test "--check prints a good configuration, and names each mistake with its line" {
	run -0 bpvd --check -c conf
	[[ $output == *"boots = 10"* && ! -e store.db ]]
	run -0 bpvd --check -c "$ROOT/userspace/bpvd/bpvd.conf"
	while IFS='|' read -r line cause; do
		configure "$line"
		run -2 bpvd --check -c conf
		[[ $output == *"conf:8: "*"$cause"* ]]
		run -2 bpvd -c conf
	done <<-'END'
		treshold = 1|unknown setting "treshold"
		boots = 3|not between 4 and
		boots = ten|not a whole number
		threshold = 0,5|not a number
		length = 3 weeks|not a time
		detector = paper # as published|line of its own
		detector = magic|no detector "magic"
		shunt = 1e12|not between
		adc = iio:device0|index can change
		source = hwmon0|a source is iio:ADC
		source = iio:hwmon/ina260|this excludes
		replay = again|already set at line 7
		just words|expected "setting = value"
		[devise camera]|unknown section
		[device router]|already at line 6
		[device]|needs a name
	END
}

@test "a configuration as people save it reads the same" {
	configure 'length = 2' 'early_alarm = no'
	clean=$(bpvd --check -c conf)
	{
		printf '\xef\xbb\xbf# a title\n\n'
		sed 's/^length/  Length/; s/early_alarm/early-alarm/; s/= in/= "in"/; s/^.device/[ Device /' conf
	} | sed 's/$/\r/' >saved
	[[ $(bpvd --check -c saved) == "$clean" ]]
}

@test "a reload takes new devices and drops old ones; a bad one changes nothing" {
	enrolled
	mkdir other
	configure '[device <b>camera</b> & "co"]' 'replay = other'
	bpv reload
	[[ $(bpv status) == *'<b>camera</b> & "co"'*"learning 0 of 10"* ]]
	configure 'boots = many'
	run -2 bpv reload
	[[ $output == *conf:8* && $(bpv status --json | wc -l) == 2 ]]
	configure
	kill -HUP "$DAEMON"
	eventually expect device.removed '.device | contains("camera")'
	[[ $(bpv status --json | wc -l) == 1 ]]
	play 1 1
	expect boot '.verdict == "nominal"'
}

@test "models survive a new name for the gateway, and a second bpvd is refused" {
	enrolled
	run -2 bpvd -c conf
	[[ $output == *"another bpvd"* ]]
	stop
	sed -i 's/name = site/name = elsewhere/' conf
	start
	play 1 1
	expect boot '.verdict == "nominal" and .gateway == "elsewhere"'
}

@test "bpvd tells systemd that it is ready and alive" {
	perl -MIO::Socket::UNIX -e '$| = 1; $s = IO::Socket::UNIX->new(Type => SOCK_DGRAM,
		Local => "notify"); while (defined $s->recv($m, 99)) { print "$m\n"; last if $m =~ /STOP/ }' \
		>notified 3>&- &
	eventually test -S notify
	NOTIFY_SOCKET=$PWD/notify start
	eventually grep WATCHDOG=1 notified
	stop
	eventually grep STOPPING=1 notified
	[[ $(head -n 1 notified) == READY=1 ]]
}

@test "the manual has every event code with its severity, and every setting" {
	for page in bpvd.8 bpvd.conf.5 bpv-devices.1 bpv-events.7; do
		scdoc <"$ROOT/docs/man/$page.scd" >/dev/null
	done
	diff <(sed -n 's/.*X([A-Z_]*, "\(.*\)", \([a-z]*\)).*/*\1* (\2)/p' \
		"$ROOT/userspace/service/event/event.h" | sort) \
		<(grep -o '\*[a-z]*\.[a-z_]*\* ([a-z]*)' "$ROOT/docs/man/bpv-events.7.scd" | sort)
	while read -r setting; do
		grep -qF "*$setting*" "$ROOT/docs/man/bpvd.conf.5.scd"
	done < <(sed -n 's/^\t\(DEVICE\|GATEWAY\)("\([a-z_]*\)".*/\2/p' "$ROOT/userspace/bpvd/gateway/settings.c")
}
