#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# A gateway's life with the packages, in a guest with systemd. Each stage prints "passed: STAGE".
# It ends at the first command that fails.
set -Eeuo pipefail
trap 'echo "failed at line $LINENO: $BASH_COMMAND"; journalctl --no-pager -n 40 -u bpvd -u bpv-hub' ERR

cd "$(dirname "$0")"
export DEBIAN_FRONTEND=noninteractive
PATIENCE_S=120
VOLTS_PER_AMPERE=10

eventually() {
	local deadline=$((SECONDS + PATIENCE_S))

	until "$@"; do
		((SECONDS < deadline)) || return 1
		sleep 0.5
	done
}

journal_has() {
	(($(journalctl -q -o cat -u bpvd BPV_CODE="$2" | wc -l) >= $1))
}

# The model finds the recording on the host.
play() {
	sleep "$(./bpv-boardctl play 0 $VOLTS_PER_AMPERE "$1")"
}

main_pid() {
	systemctl show -P MainPID "${1:-bpvd}"
}

restarted_since() { # PID [UNIT]
	[ "$(main_pid "${2:-bpvd}")" != "$1" ] && systemctl -q is-active "${2:-bpvd}"
}

at_hub() {
	BPV_SOCKET=/run/bpv-hub/control bpv "$@"
}

hub_shows() { # STATE
	at_hub status --json | jq -es --arg state "$1" 'any(.state == $state)' >/dev/null
}

verdicts() { # bpv|at_hub
	"$1" history --json --limit 0 | jq -c 'select(.verdict) | [.boot, .verdict]' | sort
}

hub_has_every_verdict() {
	cmp -s <(verdicts bpv) <(verdicts at_hub)
}

# Plays a good boot, which must pass.
boot_well() {
	local nominal

	nominal=$(journalctl -q -o cat -u bpvd BPV_CODE=boot.nominal | wc -l)
	play good.wav
	eventually journal_has $((nominal + 1)) boot.nominal
}

adc() {
	echo /sys/bus/pci/drivers/acces_aio/*/iio:device*
}

as_nobody() {
	setpriv --reuid=nobody --regid=nogroup "$@"
}

refused() {
	if "$@" 2>/dev/null; then return 1; fi
}

installation() {
	tar -xf changes.tar -C /
	# DKMS has the second modules already. The first run until the gateway's next boot.
	modprobe -a bpv acces-aio
	rmmod bpv acces-aio
	insmod first/bpv.ko*
	insmod first/acces-aio.ko*
	dpkg -i first/bpv_*.deb first/bpv-dev_*.deb
	dkms status bpv | grep installed
	systemctl is-enabled bpvd
	systemctl is-active bpvd
	refused systemctl is-active bpv-hub
	test -e /usr/include/linux/bpv.h
}

joining_a_hub() {
	echo secret | install -m 640 -g bpv /dev/stdin /etc/bpv/hub.password
	install -m 640 -g bpv /usr/share/bpv/bpv-hub.conf /etc/bpv
	systemctl enable --now bpv-hub
	cat >>/etc/bpv/bpvd.conf <<-END
		[fleet]
		broker = mqtt://127.0.0.1
		username = harbour
		password_file = /etc/bpv/hub.password
	END
	bpv reload
}

first_verdict() {
	udevadm settle
	# bpvd takes a reading without any noise for a frozen sensor.
	./bpv-boardctl noise 0 0.002
	cat >>/etc/bpv/bpvd.conf <<-END
		[device pump]
		adc = mpcie-aio16-16f
		channel = voltage0
		rate = 2000
		range = 5
		shunt = $VOLTS_PER_AMPERE
		threshold = 0.1
		boots = 5
		loop_boots = 0
	END
	systemctl reload bpvd
	eventually journal_has 1 device.added
	sleep 2
	play training.wav
	eventually journal_has 1 model.trained
	boot_well
	bpv status
	eventually hub_has_every_verdict
}

confinement() {
	test "$(stat -c %U "/proc/$(main_pid)")" = bpv
	grep -P '^CapEff:\t0+1000$' "/proc/$(main_pid)/status"
	diff <(find "$(adc)" /dev/iio:device* -user bpv -printf '%f\n' | sed 's/[0-9]\+/N/' | sort -u) \
		<(printf '%s\n' in_voltageN_scale sampling_frequency)
	refused as_nobody --clear-groups bpv status
	refused as_nobody --clear-groups cat /etc/bpv/bpvd.conf
	as_nobody --groups=bpv bpv status
	refused as_nobody --groups=bpv ls /var/lib/bpv
	systemd-analyze security --threshold=20 bpvd | tail -n 1
}

bad_reload_changes_nothing() {
	local pid

	pid=$(main_pid)
	echo "treshold = 1" >>/etc/bpv/bpvd.conf
	refused systemctl reload bpvd
	sed -i '$d' /etc/bpv/bpvd.conf
	test "$(main_pid)" = "$pid"
}

upgrade() {
	local pid hub_pid

	pid=$(main_pid) hub_pid=$(main_pid bpv-hub)
	verdicts bpv | tee before | grep nominal
	dpkg -i second/bpv_*.deb second/bpv-dev_*.deb
	eventually restarted_since "$pid"
	eventually restarted_since "$hub_pid" bpv-hub
	grep pump /etc/bpv/bpvd.conf
	verdicts bpv | diff before -
	boot_well
	play replaced.wav
	eventually hub_shows anomalous
	eventually hub_has_every_verdict
}

new_modules() {
	systemctl stop bpvd
	rmmod bpv acces-aio
	modprobe acces-aio
	udevadm settle
	systemctl start bpvd
	sleep 3
	boot_well
}

# By now it has run for longer than the watchdog allows, so it was feeding it.
watchdog() {
	local pid

	test "$(systemctl show -P NRestarts bpvd)" = 0
	# The upgrade reset that count.
	refused grep 'Watchdog timeout' <(journalctl -q -u bpvd)
	pid=$(main_pid)
	kill -STOP "$pid"
	eventually restarted_since "$pid"
	journalctl -q -u bpvd | grep 'Watchdog timeout'
}

suspend_and_resume() {
	local gaps

	gaps=$(<"$(adc)/gap_count")
	echo 1 >/sys/module/suspend/parameters/pm_test_delay
	echo devices >/sys/power/pm_test
	echo freeze >/sys/power/state
	boot_well
	test "$(<"$(adc)/gap_count")" = $((gaps + 1))
}

removal() {
	dpkg --remove bpv bpv-dkms bpv-dev
	refused systemctl is-active bpvd bpv-hub
	test -z "$(find /lib/modules -path '*/updates/*.ko')"
	test -e /etc/bpv/bpvd.conf -a -e /var/lib/bpv/store.db
	rm /etc/bpv/{hub.password,bpv-hub.conf}
	dpkg --purge bpv bpv-dkms bpv-dev
	test ! -e /etc/bpv -a ! -e /var/lib/bpv -a ! -e /var/lib/bpv-hub
	refused grep -E 'WARNING:|BUG:' <(dmesg)
}

fresh_installation() {
	dpkg -i second/bpv_*.deb
	systemctl is-active bpvd
	bpv status
}

for stage in installation joining_a_hub first_verdict upgrade new_modules confinement \
	bad_reload_changes_nothing watchdog suspend_and_resume removal fresh_installation; do
	$stage
	echo "passed: $stage, after $SECONDS s"
done
