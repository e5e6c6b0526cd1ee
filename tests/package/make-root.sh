#!/bin/sh
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Usage: make-root.sh FOLDER
# Makes a small Debian 12 with systemd, a kernel and what bpv's packages depend on, in FOLDER and
# as the image FOLDER.img. When it boots, it runs job/job.sh from the share "out". This needs root.
set -eu

root=$1
! cmp -s "$0" "$root.made-by" || exit 0

echo "Making a Debian 12 root in $root, once"
rm -rf --one-file-system "$root"
mkdir -p "$root/etc/dpkg/dpkg.cfg.d"
echo force-unsafe-io >"$root/etc/dpkg/dpkg.cfg.d/unsafe-io"
debootstrap --variant=minbase bookworm "$root" >"$root.log"
echo 'deb http://deb.debian.org/debian-security bookworm-security main' \
	>>"$root/etc/apt/sources.list"
apt-config dump | grep -E '^Acquire::(Check-|https?::Proxy)' >"$root/etc/apt/apt.conf.d/host" || true

mkdir -p "$root/etc/initramfs-tools/conf.d" "$root/usr/share/initramfs-tools/modules.d"
printf '%s\n' MODULES=list COMPRESS=gzip RESUME=none >"$root/etc/initramfs-tools/conf.d/guest"
printf '%s\n' virtio_pci virtio_blk ext4 crc32c_generic \
	>"$root/usr/share/initramfs-tools/modules.d/guest"

unshare --root="$root" --mount-proc sh -ec '
	export DEBIAN_FRONTEND=noninteractive
	apt-get update
	apt-get install -y --no-install-recommends systemd-sysv udev dbus adduser jq ccache \
		dkms initramfs-tools linux-image-amd64 linux-headers-amd64 linux-libc-dev \
		libcsv3 libcurl4 libevent-2.1-7 libglib2.0-0 libiio0 libjansson4 \
		libmosquitto1 libnl-genl-3-200 libsndfile1 libsqlite3-0
	apt-get clean' >>"$root.log" 2>&1

ln -s ../../bin/ccache "$root/usr/local/bin/gcc-12"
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
cp "$0" "$root.made-by"
