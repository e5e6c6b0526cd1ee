#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Usage: fetch.sh ITEM
# Unpacks Debian packages into the cache, once, and prints the folder. Nothing is installed.
#
#   SERIES-ARCH      a kernel, such as 6.1-amd64: image, modules/, build/, dtbs/, busybox
#   source           the kernel's source archive, with the kselftest headers and checkpatch
#   sysroot-ARCH     the libraries that bpv needs, and a shell, for another architecture
set -euo pipefail
shopt -s inherit_errexit

scripts=$(dirname "$(realpath "$0")")
# shellcheck source=scripts/common.sh
. "$scripts/common.sh"

# The series of Debian 12's own kernel, whose metapackages have no series in their names.
STOCK_SERIES=6.1
# The kselftest harness of 6.1 cannot run a single test.
SOURCE_SERIES=6.12
# The rest, nine tenths of the package, drives hardware that no guest has.
KEPT_MODULES='^(arch|crypto|lib|net/(9p|core)|drivers/(base|hwmon|iio|regulator|virtio))/
^fs/(9p|autofs|configfs|ext4|fscache|jbd2|mbcache|netfs|overlayfs)
^drivers/(block/virtio_blk|i2c/i2c-|net/(virtio_net|net_failover))'

# Runs an apt program for ARCH on private package lists, which needs no privilege.
private_apt() {
	local arch=$1 program=$2 state=$CACHE/apt-$1

	shift 2
	mkdir -p "$state/lists/partial" "$state/archives/partial"
	flock "$state" "$program" -o APT::Architecture="$arch" -o APT::Architectures="$arch" \
		-o Dir::State::Lists="$state/lists" -o Dir::Cache="$state" \
		-o Dir::State::status=/dev/null -o APT::Sandbox::User="$(id -un)" \
		-o Acquire::Languages=none -o Acquire::Retries=3 -o Debug::NoLocking=1 "$@"
}

update_lists() {
	local stamp=$CACHE/apt-$1/updated

	[ -z "$(find "$stamp" -mmin -60 2>/dev/null)" ] || return 0
	# One broken source among the host's need not matter; a missing package fails later.
	if private_apt "$1" apt-get update -qq; then touch "$stamp"; fi
}

# dependency ARCH PACKAGE PREFIX prints the dependency of PACKAGE whose name starts with PREFIX.
dependency() {
	private_apt "$1" apt-cache depends "$2" | grep -oP "Depends: \K$3\S*" ||
		die "apt has no $2 for $1: are Debian 12 and its security updates in its sources?"
}

# unpack ARCH PACKAGE [TAR-OPTION]...
unpack() {
	private_apt "$1" apt-get download -qq "$2"
	dpkg-deb --fsys-tarfile "$2"_*.deb | tar -x --wildcards "${@:3}"
	rm "$2"_*.deb
}

# kernel_package image|headers SERIES ARCH
kernel_package() {
	local series=-$2 flavour=${3/armhf/armmp}

	[ "$2" != $STOCK_SERIES ] || series=
	dependency "$3" "linux-$1$series-$flavour" "linux-$1-"
}

# field OFFSET BYTES prints a number from the header of the x86 boot protocol.
field() {
	od -An -j"$1" -N"$2" -tu"$2" vmlinuz
}

# An emulated processor needs seconds to decompress the kernel, and QEMU can boot the result.
decompress_bzimage() {
	local setup_sects=497 payload_offset=584 payload_length=588 size_trailer=4

	dd if=vmlinuz iflag=skip_bytes,count_bytes bs=1M status=none \
		skip=$((($(field $setup_sects 1) + 1) * 512 + $(field $payload_offset 4))) \
		count=$(($(field $payload_length 4) - size_trailer)) | zstd -dq
}

fetch_kernel() {
	local series=$1 arch=$2 image release

	update_lists "$arch"
	image=$(kernel_package image "$series" "$arch")
	release=${image#linux-image-}
	unpack "$arch" "$image" --exclude={sound,gpu,media,scsi,infiniband,ethernet,wireless}
	unpack "$arch" busybox-static ./bin/busybox
	mv bin/busybox busybox
	mv "boot/vmlinuz-$release" vmlinuz
	if [ "$arch" = amd64 ]; then decompress_bzimage >image; else ln vmlinuz image; fi
	mv "boot/config-$release" config
	[ ! -d "usr/lib/$image" ] || mv "usr/lib/$image" dtbs

	mv "lib/modules/$release" modules
	(cd modules/kernel && find . -type f -printf '%P\n' | grep -vE "$KEPT_MODULES" | xargs rm)
	find modules -type d -empty -delete
	find modules -name '*.ko.xz' -exec xz -df {} +
	rm -rf bin boot lib usr
	echo "$release" >release

	# The headers must be of this very release, which the archive will not keep for long.
	fetch_headers "$arch" "linux-headers-$release"
}

# A 64-bit host's modpost gets the size of a 32-bit module's device tables wrong.
emulate_armhf_modpost() {
	local modpost=usr/lib/$1/scripts/mod/modpost

	unpack armhf "$1" "./$modpost.real-lsb-32"
	cat >"$modpost" <<-'END'
		#!/bin/sh
		exec qemu-arm -L /usr/arm-linux-gnueabihf "$0.real-lsb-32" "$@"
	END
}

fetch_headers() {
	local arch=$1 headers=$2 host kbuild

	host=$(dpkg --print-architecture)
	update_lists "$host"
	unpack "$arch" "$headers"
	unpack "$arch" "$(dependency "$arch" "$headers" linux-headers-)"
	kbuild=$(dependency "$arch" "$headers" linux-kbuild-)
	unpack "$host" "$kbuild"
	[ "$arch" != armhf ] || emulate_armhf_modpost "$kbuild"
	sed -i "s#/usr/src/#$target/usr/src/#" "usr/src/$headers/Makefile"
	ln -s "usr/src/$headers" build
}

fetch_source() {
	local package=linux-source-$SOURCE_SERIES host

	host=$(dpkg --print-architecture)
	update_lists "$host"
	unpack "$host" $package
	mv usr/src/$package.tar.xz linux.tar.xz
	rm -r usr
	tar -xf linux.tar.xz -I 'xz -T0' --strip-components=1 --occurrence \
		$package/scripts/{checkpatch.pl,spelling.txt,const_structs.checkpatch} \
		$package/tools/testing/selftests/kselftest{,_harness}.h
	mv tools/testing/selftests include
	rm -r tools
}

fetch_sysroot() {
	local arch=$1 packages deb link

	update_lists "$arch"
	mapfile -t packages < <(grep -h '^lib.*-dev$' "$scripts"/packages/build*.txt)
	private_apt "$arch" apt-get install -qq -y --download-only --no-install-recommends \
		-o Dir::Cache::Archives="$PWD" "${packages[@]}" busybox kmod
	for deb in *.deb; do
		dpkg-deb --fsys-tarfile "$deb" | tar -x --exclude=./usr/share/{doc,locale,man}
	done
	rm -r ./*.deb partial
	find . -lname '/*' | while read -r link; do
		ln -sfnr ".$(readlink "$link")" "$link"
	done
}

item=${1:?usage: fetch.sh ITEM}
target=$CACHE/$item
if [ ! -d "$target" ]; then
	mkdir -p "$CACHE"
	exec 9>"$target.lock"
	flock 9
fi
if [ ! -d "$target" ]; then
	echo "Fetching $item into $CACHE" >&2
	rm -rf "$target.part"
	mkdir "$target.part"
	cd "$target.part"
	case $item in
	source) fetch_source ;;
	sysroot-*) fetch_sysroot "${item#*-}" ;;
	[0-9]*-*) fetch_kernel "${item%-*}" "${item#*-}" ;;
	debug-*) die "run scripts/debug-kernel.sh first" ;;
	*) die "no such item: $item" ;;
	esac >&2
	mv "$target.part" "$target"
fi
echo "$target"
