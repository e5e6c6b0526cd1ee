#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Usage: fetch.sh ITEM
# Unpacks Debian packages into the cache, once, and prints the folder. Nothing is installed.
#
#   SERIES-ARCH      a kernel, such as 6.1-amd64: image, modules/, build/, dtbs/, busybox
#   newest-ARCH      the same for the newest kernel in Debian's backports, with its compiler in bin/
#   source           the kernel's source archive, with the kselftest headers and checkpatch
#   ntfy             the notification server, which Debian 12 lacks
#   iiod             a later one than Debian 12's, which serves hwmon chips too
#   sysroot-ARCH     the libraries that bpv needs, and a shell, for another architecture
set -euo pipefail
shopt -s inherit_errexit

scripts=$(dirname "$(realpath "$0")")
# shellcheck source=scripts/common.sh
. "$scripts/common.sh"
# shellcheck source=scripts/apt.sh
. "$scripts/apt.sh"

# The series of Debian 12's own kernel, whose metapackages have no series in their names.
STOCK_SERIES=6.1
# The release whose backports have the newest kernel.
NEWEST_SUITE=trixie
# The kselftest harness of 6.1 cannot run a single test.
SOURCE_SERIES=6.12
# The rest, nine tenths of the package, drives hardware that no guest has.
KEPT_MODULES='^(arch|crypto|lib|net/(9p|core)|drivers/(base|hwmon|iio|regulator|virtio))/
^fs/(9p|autofs|configfs|ext4|fscache|jbd2|mbcache|netfs|overlayfs)
^drivers/(block/virtio_blk|i2c/i2c-|net/(virtio_net|net_failover))'

# image_package SERIES ARCH
image_package() {
	local flavour=${2/armhf/armmp} package

	case $1 in
	"$STOCK_SERIES") package=linux-image-$flavour ;;
	newest) package=linux-image-$flavour/$SUITE-backports ;;
	*) package=linux-image-$1-$flavour ;;
	esac
	dependency "$2" "$package" linux-image-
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

# unpack_image ARCH RELEASE leaves vmlinuz, config, modules/ and dtbs/.
unpack_image() {
	local arch=$1 release=$2 package
	local unwanted=("--exclude="{sound,gpu,media,scsi,infiniband,ethernet,wireless})

	if [ -z "$SUITE" ]; then
		unpack "$arch" "linux-image-$release" "${unwanted[@]}"
		mv "boot/vmlinuz-$release" vmlinuz
		mv "boot/config-$release" config
		[ ! -d "usr/lib/linux-image-$release" ] || mv "usr/lib/linux-image-$release" dtbs
		[ -d lib ] || ln -s usr/lib lib
		mv "lib/modules/$release" modules
	else
		for package in base binary modules; do
			unpack "$arch" "linux-$package-$release" "${unwanted[@]}"
		done
		mv "usr/lib/modules/$release" modules
		mv modules/{vmlinuz,config} .
		[ ! -d modules/dtb ] || mv modules/dtb dtbs
	fi
}

fetch_kernel() {
	local series=$1 arch=$2 image release

	update_lists "$arch"
	image=$(image_package "$series" "$arch")
	release=${image#linux-image-}
	unpack_image "$arch" "$release"
	if [ "$arch" = amd64 ]; then decompress_bzimage >image; else ln vmlinuz image; fi
	unpack "$arch" busybox-static '*/bin/busybox' --transform 's#.*/##'

	(cd modules/kernel && find . -type f -printf '%P\n' | grep -vE "$KEPT_MODULES" | xargs rm)
	find modules -type d -empty -delete
	find modules -name '*.ko.xz' -exec xz -df {} +
	rm -rf boot lib usr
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

# fetch_compiler HOST-ARCH
# A later release's compiler and kbuild tools need that release's libraries, so each is bound to them.
fetch_compiler() {
	local libraries prefix compiler loader program

	prefix=$(sed -n 's/^override CROSS_COMPILE = //p' build/.kernelvariables)
	compiler=$(grep -m1 -oE 'gcc-[0-9]+$' build/.kernelvariables)
	mkdir compiler
	(cd compiler && unpack_with_dependencies "$1" "$compiler-$(tr _ - <<<"${prefix%-}")" libelf1t64)
	loader=$(cd compiler && echo usr/lib/*/ld-linux*)
	loader=$target/compiler/${loader%% *}
	libraries=${loader%/*}
	find compiler/usr/{bin,libexec} usr/lib/linux-kbuild-* -type f -executable |
		while read -r program; do
			patchelf --print-interpreter "$program" &>/dev/null || continue
			patchelf --force-rpath --set-rpath "$libraries" "$program"
			patchelf --set-interpreter "$loader" "$program"
		done
	mkdir bin
	ln -sr compiler/usr/bin/"$prefix"* bin
	# The compiler looks for the assembler here before it tries the host's.
	mkdir -p "compiler/usr/${prefix%-}/bin"
	ln -sfr "compiler/usr/bin/${prefix}as" "compiler/usr/${prefix%-}/bin/as"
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
	[ -z "$SUITE" ] || fetch_compiler "$host"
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

list_libraries() {
	grep -h '^lib.*-dev$' "$scripts"/packages/build*.txt
}

fetch_sysroot() {
	local packages

	update_lists "$1"
	mapfile -t packages < <(list_libraries | tee libraries)
	unpack_with_dependencies "$1" "${packages[@]}" busybox kmod
}

fetch_ntfy() {
	local host

	host=$(dpkg --print-architecture)
	update_lists "$host"
	unpack "$host" ntfy ./usr/bin/ntfy
}

fetch_iiod() {
	local host loader

	host=$(dpkg --print-architecture)
	update_lists "$host"
	unpack_with_dependencies "$host" iiod
	loader=$(echo usr/lib/*/ld-linux*)
	loader=$target/${loader%% *}
	printf '#!/bin/sh\nexec "%s" --library-path "%s" "%s" "$@"\n' \
		"$loader" "${loader%/*}" "$target/usr/sbin/iiod" | install /dev/stdin iiod
}

is_fetched() {
	[ -d "$target" ] || return
	[[ $item != sysroot-* ]] || list_libraries | cmp -s - "$target/libraries"
}

item=${1:?usage: fetch.sh ITEM}
target=$CACHE/$item SUITE=''
if ! is_fetched; then
	mkdir -p "$CACHE"
	exec 9>"$target.lock"
	flock 9
fi
if ! is_fetched; then
	echo "Fetching $item into $CACHE" >&2
	rm -rf "$target" "$target.part"
	mkdir "$target.part"
	cd "$target.part"
	case $item in
	source) fetch_source ;;
	ntfy) SUITE=$NEWEST_SUITE fetch_ntfy ;;
	iiod) SUITE=$NEWEST_SUITE fetch_iiod ;;
	sysroot-*) fetch_sysroot "${item#*-}" ;;
	[0-9]*-*) fetch_kernel "${item%-*}" "${item#*-}" ;;
	newest-*) SUITE=$NEWEST_SUITE fetch_kernel newest "${item#*-}" ;;
	debug-*) die "run scripts/debug-kernel.sh first" ;;
	*) die "no such item: $item" ;;
	esac >&2
	mv "$target.part" "$target"
fi
echo "$target"
