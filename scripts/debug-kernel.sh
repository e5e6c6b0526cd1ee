#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Builds the kernel "debug-amd64" in the cache, unless it is there with the same configuration.
set -euo pipefail

# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

target=$CACHE/debug-amd64
wanted=$ROOT/scripts/guest/debug.config
archive=$("$ROOT/scripts/fetch.sh" source)/linux.tar.xz
busybox=$("$ROOT/scripts/fetch.sh" 6.1-amd64)/busybox

exec 9>"$target.lock"
flock 9
! cmp -s "$wanted" "$target/wanted.config" || exit 0

tree=$CACHE/debug-build
if [ ! -d "$tree" ]; then
	mkdir -p "$tree.part"
	tar -xf "$archive" -C "$tree.part" --strip-components=1
	mv "$tree.part" "$tree"
fi
cd "$tree"
unset MAKEFLAGS BUILD
make -s tinyconfig >/dev/null
scripts/kconfig/merge_config.sh -m .config "$wanted" >/dev/null
make -s olddefconfig
! grep '^CONFIG_.*=[^n]' "$wanted" | grep -vxFf .config || die "kconfig refused the options above"
echo "Compiling the debug kernel in $tree"
# KASAN makes stack frames large.
make -s -j"${JOBS:-$(nproc)}" KCFLAGS=-Wno-frame-larger-than bzImage modules

rm -rf "$target"
mkdir "$target"
make -s INSTALL_MOD_PATH="$target" modules_install
mv "$target"/lib/modules/* "$target/modules"
rm -r "${target:?}/lib"
cp "$busybox" "$target"
cp arch/x86/boot/bzImage "$target/image"
cp include/config/kernel.release "$target/release"
ln -s "$tree" "$target/build"
cp "$wanted" "$target/wanted.config"
