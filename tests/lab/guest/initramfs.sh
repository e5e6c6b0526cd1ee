#!/bin/busybox sh
# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=sh
set -e
mkdir -p /dev /proc /sysroot
/bin/busybox mount -t proc proc /proc
mount -t devtmpfs dev /dev
modprobe -a virtio_mmio virtio_blk virtio-rng
mount -t ext4 /dev/vda /sysroot
mount --move /dev /sysroot/dev
mount --move /proc /sysroot/proc
exec /bin/busybox switch_root /sysroot /bin/busybox init
