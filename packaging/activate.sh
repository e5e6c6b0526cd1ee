#!/bin/sh
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Usage: activate.sh VERSION
# Does for `make install` what the packages' scripts do, but leaves starting bpvd to the operator.
set -eu

systemd-sysusers bpv.conf
systemd-tmpfiles --create bpv.conf
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload
	udevadm control --reload
	udevadm trigger --subsystem-match=iio
fi

[ -z "$(dkms status "bpv/$1")" ] || dkms remove "bpv/$1" --all
dkms add "bpv/$1"
if [ -e "/lib/modules/$(uname -r)/build" ]; then
	dkms install "bpv/$1"
else
	echo "The modules were not built, because this kernel's headers are missing." >&2
	echo "On Debian, this builds them: apt install linux-headers-$(uname -r)" >&2
fi
echo "Name your devices in /etc/bpv/bpvd.conf, then: systemctl enable --now bpvd"
