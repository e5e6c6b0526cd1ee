#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Usage: build-modules.sh KERNEL FOLDER [KBUILD-OPTION]...
# Builds the modules, the test modules too, in FOLDER. FOLDER/root is then a tree for modprobe
# that holds them beside the kernel's own.
set -euo pipefail

# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

kernel=$("$ROOT/scripts/fetch.sh" "$1")
folder=$(realpath -m "$2")
case $1 in
*-arm64) cross=(ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu-) ;;
*-armhf) cross=(ARCH=arm CROSS_COMPILE=arm-linux-gnueabihf-) ;;
*) cross=() ;;
esac
shift 2
[ ! -d "$kernel/bin" ] || PATH=$kernel/bin:$PATH

# Before 6.13, kbuild writes objects beside the sources, so it is given a tree of links to them.
mkdir -p "$folder/src/tests"
exec 8<"$folder/src"
flock 8
find "$folder/src" -type l -delete
cp -rs "$ROOT"/{Kbuild,include,kernel} "$folder/src"
cp -rs "$ROOT/tests/modules" "$folder/src/tests"

# Nor does kbuild take a path with spaces or punctuation.
sources=$folder/src
[[ $sources =~ ^[[:alnum:]/._+-]+$ ]] || sources=/proc/self/fd/8
no_btf=(CONFIG_DEBUG_INFO_BTF_MODULES= CONFIG_PAHOLE_VERSION=0 PAHOLE=none)
MAKEFLAGS='' make -s -j"${JOBS:-$(nproc)}" -C "$kernel/build" M="$sources" "${cross[@]}" \
	CONFIG_BPV_TEST_MODULES=m "${no_btf[@]}" "$@" modules

release=$(<"$kernel/release")
tree=$folder/root/lib/modules/$release
if [ -e "$tree/modules.dep" ] &&
	[ -z "$(find "$folder/src" -name '*.ko' -newer "$tree/modules.dep")" ]; then
	exit 0
fi
rm -rf "$folder/root"
mkdir -p "$tree/extra"
ln -s "$kernel"/modules/{kernel,modules.{order,builtin,builtin.modinfo}} "$tree"
find "$folder/src" -name '*.ko' -exec cp -t "$tree/extra" {} +
depmod -b "$folder/root" "$release"
