#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# A gateway's life with the packages, in a guest with systemd. Each stage prints "passed: STAGE".
# It ends at the first command that fails.
set -Eeuo pipefail
trap 'echo "failed at line $LINENO: $BASH_COMMAND"; journalctl --no-pager -n 40 -u bpvd' ERR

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
	systemctl show -P MainPID bpvd
}

restarted_since() {
	[ "$(main_pid)" != "$1" ] && systemctl -q is-active bpvd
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
	dpkg -i first/bpv_*.deb first/bpv-dev_*.deb
	dkms status bpv | grep installed
	systemctl is-enabled bpvd
	systemctl is-active bpvd
	refused systemctl is-active bpv-hub
	test -e /usr/include/linux/bpv.h
}

first_verdict() {
	modprobe acces-aio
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
	play good.wav
	eventually journal_has 1 boot.nominal
	bpv status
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
	local pid

	pid=$(main_pid)
	dpkg -i second/bpv_*.deb second/bpv-dev_*.deb
	eventually restarted_since "$pid"
	grep pump /etc/bpv/bpvd.conf
	play replaced.wav
	eventually journal_has 1 boot.anomalous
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
	local gaps nominal

	gaps=$(<"$(adc)/gap_count")
	nominal=$(journalctl -q -o cat -u bpvd BPV_CODE=boot.nominal | wc -l)
	echo 1 >/sys/module/suspend/parameters/pm_test_delay
	echo devices >/sys/power/pm_test
	echo freeze >/sys/power/state
	play good.wav
	eventually journal_has $((nominal + 1)) boot.nominal
	test "$(<"$(adc)/gap_count")" = $((gaps + 1))
}

removal() {
	dpkg --remove bpv bpv-dkms bpv-dev
	refused systemctl is-active bpvd
	test -z "$(find /lib/modules -path '*/updates/*.ko')"
	test -e /etc/bpv/bpvd.conf -a -e /var/lib/bpv/store.db
	dpkg --purge bpv bpv-dkms bpv-dev
	test ! -e /etc/bpv -a ! -e /var/lib/bpv
	refused grep -E 'WARNING:|BUG:' <(dmesg)
}

for stage in installation first_verdict confinement bad_reload_changes_nothing upgrade watchdog \
	suspend_and_resume removal; do
	$stage
	echo "passed: $stage, after $SECONDS s"
done
