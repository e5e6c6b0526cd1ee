#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0 OR MIT
# The packages of `make deb`, and `make install`.

load ../cli/common

GUEST_ROOT=${BPV_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/bpv}/systemd-root

as_root() {
	if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# The same packages with a higher version.
make_upgrade() {
	local package tree

	for package in "$1"/*.deb; do
		tree=$BATS_TEST_TMPDIR/${package##*/}
		dpkg-deb --raw-extract "$package" "$tree"
		sed -i 's/^Version: .*/&+1/' "$tree/DEBIAN/control"
		dpkg-deb --root-owner-group -Znone --build "$tree" "$2"
	done
}

# Compiling the modules would take the guest many minutes. So bpv-dkms is installed and upgraded
# on the host, in a throw-away view of the guest's root, and the guest gets the changed files.
install_modules() {
	# shellcheck disable=SC2016 # for the inner shell
	as_root unshare --mount sh -ec '
		mount -t tmpfs scratch "$3"
		cd "$3"
		mkdir -p upper work root "$1.ccache"
		mount -t overlay -o "lowerdir=$1,upperdir=upper,workdir=work" root root
		mkdir -p root/root/job/ccache
		cp -r "$2/first" "$2/second" root/root/job
		mount --bind "$1.ccache" root/root/job/ccache
		unshare --root=root --mount-proc env -i PATH=/usr/local/bin:/usr/sbin:/usr/bin \
			CCACHE_DIR=/root/job/ccache sh -ec "
				dpkg -i /root/job/first/bpv-dkms_*.deb
				dpkg -i /root/job/second/bpv-dkms_*.deb"
		cd upper
		find usr var/lib ! -type c | tar -cf "$2/modules.tar" --no-recursion -T -
		' - "$GUEST_ROOT" "$1" "$(mktemp -d -p "$BATS_TEST_TMPDIR")"
}

@test "lintian finds nothing" {
	run -0 lintian --allow-root --fail-on error,warning "$BUILD"/deb/*.changes
	[ -z "$output" ]
}

@test "make install copies what the packages hold, and make uninstall keeps the configuration" {
	local tree=$BATS_TEST_TMPDIR/tree

	make -s -C "$ROOT" install BUILD="$BUILD" DESTDIR="$tree"
	"$tree/usr/local/sbin/bpvd" --check --config "$tree/etc/bpv/bpvd.conf"
	grep -x ExecStart=/usr/local/sbin/bpvd "$tree/usr/local/lib/systemd/system/bpvd.service"
	[ -s "$tree/usr/local/share/man/man8/bpvd.8" ]

	echo '# mine' >"$tree/etc/bpv/bpvd.conf"
	make -s -C "$ROOT" install BUILD="$BUILD" DESTDIR="$tree"
	make -s -C "$ROOT" uninstall BUILD="$BUILD" DESTDIR="$tree"
	[ "$(find "$tree" -type f -exec cat {} +)" = '# mine' ]
}

@test "install, first verdict, upgrade, watchdog, suspend and removal under systemd" {
	local out=$BUILD/guest/packages
	local job=$out/job

	as_root "$BATS_TEST_DIRNAME/make-root.sh" "$GUEST_ROOT"
	rm -rf "$out"
	mkdir -p "$job"/{first,second}
	cp "$BATS_TEST_DIRNAME/job.sh" "$BUILD/bpv-boardctl" "$job"
	cp "$BUILD"/deb/bpv{,-dkms,-dev}_*.deb "$job/first"
	make_upgrade "$job/first" "$job/second"
	install_modules "$job"
	bpv-sim -r 2000 -s 1 -o "$out/training.wav" boot boot boot boot boot off:0.5
	bpv-sim -r 2000 -s 2 -o "$out/good.wav" off:1 boot off:0.5
	bpv-sim -r 2000 -s 3 -o "$out/replaced.wav" off:1 boot:replaced off:0.5

	timeout 1500 bpv-board-model --log "$out/board.log" -- qemu-system-x86_64 -M q35 -m 1G \
		-accel tcg,thread=single -nodefaults -display none -no-reboot \
		-kernel "$GUEST_ROOT/vmlinuz" -initrd "$GUEST_ROOT/initrd.img" \
		-append "root=/dev/vda rw console=ttyS0 quiet panic=-1 mitigations=off no_timer_check \
			 tsc=reliable cryptomgr.notests" \
		-serial "file:$out/console" -drive "file=$GUEST_ROOT.img,format=raw,if=virtio,snapshot=on" \
		-virtfs "local,path=$out,mount_tag=out,security_model=none" </dev/null
	cat "$out/console"
	grep -q 'passed: removal' "$out/console"
}
