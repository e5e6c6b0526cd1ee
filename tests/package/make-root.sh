#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Usage: make-root.sh FOLDER SUITE
# Makes a small Debian with systemd, a kernel and what bpv's packages are built from, in FOLDER and
# as the image FOLDER.img. When it boots, it runs job/job.sh from the share "out". This needs root.
set -euo pipefail

# shellcheck source=scripts/common.sh
. "$(dirname "$0")/../../scripts/common.sh"
# shellcheck source=scripts/apt.sh
. "$ROOT/scripts/apt.sh"

root=$1 suite=$2
packages=$(grep -hv '^#' "$ROOT"/scripts/packages/{build*,deb,install}.txt)
recipe=$(cat "$0" - <<<"$packages")
[ "$recipe" != "$(cat "$root.made-by" 2>/dev/null)" ] || exit 0

bootstrap() {
	local mirror security_mirror

	# These lists would otherwise be left to root in the user's cache.
	CACHE=$(mktemp -d)
	trap 'rm -r "$CACHE"' EXIT
	mirror=$(host_mirror Debian)
	security_mirror=$(host_mirror Debian-Security)
	rm -rf --one-file-system "$root"
	mkdir -p "$root/etc/dpkg/dpkg.cfg.d"
	echo force-unsafe-io >"$root/etc/dpkg/dpkg.cfg.d/unsafe-io"
	debootstrap --variant=minbase "$suite" "$root" "$mirror" >"$root.log"
	echo "deb $security_mirror $suite-security main" >>"$root/etc/apt/sources.list"
	apt-config dump | grep -E '^Acquire::(Check-|https?::Proxy)' \
		>"$root/etc/apt/apt.conf.d/host" || true
}

echo "Making a root of Debian's $suite in $root, once"
# An earlier one only gains the packages that it lacks.
[ -e "$root.made-by" ] || bootstrap
rm -f "$root.made-by"

mkdir -p "$root/etc/initramfs-tools/conf.d" "$root/usr/share/initramfs-tools/modules.d"
printf '%s\n' MODULES=list COMPRESS=gzip RESUME=none >"$root/etc/initramfs-tools/conf.d/guest"
printf '%s\n' virtio_pci virtio_blk ext4 crc32c_generic \
	>"$root/usr/share/initramfs-tools/modules.d/guest"

# The hub needs mosquitto, and version 0.1.0 needs inih. No service may start on the host.
# shellcheck disable=SC2016,SC2086 # for the inner shell; one word for each package
unshare --root="$root" --mount-proc sh -ec '
	export DEBIAN_FRONTEND=noninteractive
	printf "#!/bin/sh\nexit 101\n" | install /dev/stdin /usr/sbin/policy-rc.d
	apt-get update
	apt-get install -y --no-install-recommends --no-upgrade systemd-sysv dbus adduser jq ccache \
		initramfs-tools linux-image-amd64 linux-headers-amd64 mosquitto libinih-dev "$@"
	rm /usr/sbin/policy-rc.d
	apt-get clean' - $packages >>"$root.log" 2>&1

cat >"$root/etc/systemd/system/job.service" <<END
[Unit]
After=multi-user.target
SuccessAction=poweroff-force
FailureAction=poweroff-force

[Service]
ExecStartPre=mount -t 9p -o trans=virtio,msize=512000 out /mnt
# Suspend ends a 9p share, so the job works on a copy.
ExecStartPre=cp -a /mnt/job /root
ExecStartPre=umount /mnt
ExecStart=/root/job/job.sh
TimeoutStartSec=infinity
StandardOutput=tty
TTYPath=/dev/ttyS0

[Install]
WantedBy=multi-user.target
END
systemctl --quiet --root="$root" enable job.service
systemctl --quiet --root="$root" mask serial-getty@ttyS0.service getty.target timers.target

rm -f "$root.img"
mkfs.ext4 -q -d "$root" "$root.img" 3G >>"$root.log"
echo "$recipe" >"$root.made-by"
