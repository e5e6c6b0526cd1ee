#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0 OR MIT
# The packages of `make deb`, and `make install`.

load ../cli/common

CACHE=${BPV_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/bpv}
RELEASE=743c89c # 0.1.0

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

# Usage: in_guest_root FOLDER COMMANDS
# Runs COMMANDS on the host, in a throw-away view of the guest's root in which FOLDER is /job.
# FOLDER/changes.tar gets the files that they changed.
in_guest_root() {
	# shellcheck disable=SC2016 # for the inner shell
	as_root unshare --mount sh -ec '
		mount -t tmpfs scratch "$4"
		cd "$4"
		mkdir -p upper work root "$1.ccache"
		mount -t overlay -o "lowerdir=$1,upperdir=upper,workdir=work" root root
		mkdir root/job root/ccache
		mount --bind "$2" root/job
		mount --bind "$1.ccache" root/ccache
		unshare --root=root --mount-proc env -i PATH=/usr/lib/ccache:/usr/sbin:/usr/bin \
			CCACHE_DIR=/ccache sh -ec "$3"
		cd upper
		find . \( -path "./usr/*" -o -path "./var/lib/*" \) ! -type c |
			tar -cf "$2/changes.tar" --no-recursion -T -
		chown -R --reference="$2" "$2"
		' - "$GUEST_ROOT" "$1" "$2" "$(mktemp -d -p "$BATS_TEST_TMPDIR")"
}

make_root() {
	GUEST_ROOT=$CACHE/root-$1
	as_root "$BATS_TEST_DIRNAME/make-root.sh" "$GUEST_ROOT" "$1"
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
	grep -q 'GENERAL PUBLIC' "$tree/usr/local/share/licenses/bpv/GPL-2.0.txt"

	echo '# mine' >"$tree/etc/bpv/bpvd.conf"
	make -s -C "$ROOT" install BUILD="$BUILD" DESTDIR="$tree"
	make -s -C "$ROOT" uninstall BUILD="$BUILD" DESTDIR="$tree"
	[ "$(find "$tree" -type f -exec cat {} +)" = '# mine' ]
}

# Usage: build_from_clone COMMIT FOLDER
build_from_clone() {
	git clone -q --no-checkout "file://$ROOT" "$2"
	git -C "$2" checkout -q "$1"
	in_guest_root "$2" 'make -C /job deb'
}

# Usage: run_gateway SUITE FIRST-PACKAGES SECOND-PACKAGES
run_gateway() {
	local out=$BUILD/guest/packages-$1
	local job=$out/job

	rm -rf "$out"
	mkdir -p "$job"/{first,second}
	cp "$BATS_TEST_DIRNAME/job.sh" "$BUILD/bpv-boardctl" "$job"
	cp "$2"/bpv{,-dkms,-dev}_*.deb "$job/first"
	cp "$3"/bpv{,-dkms,-dev}_*.deb "$job/second"
	# Compiling the modules would take the guest many minutes.
	in_guest_root "$job" 'dpkg -i /job/first/bpv-dkms_*.deb
		cp /lib/modules/*/updates/dkms/* /job/first
		dpkg -i /job/second/bpv-dkms_*.deb'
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
	grep -q 'passed: fresh_installation' "$out/console"
}

@test "on Debian 12, a running gateway and hub of 0.1.0 are upgraded, and later removed" {
	local released=$CACHE/packages-$RELEASE source=$BATS_TEST_TMPDIR/source

	make_root bookworm
	if [ ! -d "$released" ]; then
		build_from_clone $RELEASE "$source"
		rm -r "$source"/build/deb/bpv-*/
		mv "$source/build/deb" "$released"
	fi
	run_gateway bookworm "$released" "$BUILD/deb"
}

@test "the same on Debian 13, from the packages that a clone of the last commit builds there" {
	local source=$BATS_TEST_TMPDIR/source upgrade=$BATS_TEST_TMPDIR/upgrade

	make_root trixie
	build_from_clone "$(git -C "$ROOT" rev-parse HEAD)" "$source"
	mkdir "$upgrade"
	make_upgrade "$source/build/deb" "$upgrade"
	run_gateway trixie "$source/build/deb" "$upgrade"
}

@test "DKMS builds the INA2xx driver only for a kernel that has none" {
	local job=$BATS_TEST_TMPDIR/job

	make_root bookworm
	mkdir "$job"
	cp "$BUILD"/deb/bpv-dkms_*.deb "$job"
	run -0 in_guest_root "$job" 'dpkg -i /job/*.deb'
	[[ $output = *acces-aio.ko* && $output != *bpv-ina2xx.ko* ]]
	run -0 in_guest_root "$job" 'cd /usr/src/linux-headers-*-amd64
		sed -i /INA2XX_ADC/d .config include/config/auto.conf
		dpkg -i /job/*.deb'
	[[ $output = *bpv-ina2xx.ko* ]]
}
