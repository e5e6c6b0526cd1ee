#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
set -euo pipefail

# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

usage() {
	cat <<END
Usage: guest.sh [OPTION]... [--] COMMAND...
Runs COMMAND as root in a QEMU guest, in the current folder of a throw-away copy of the host's
files. The programs in build/ are on its PATH, and modprobe finds the modules.

  --kernel NAME    6.1-amd64 (the default, or \$KERNEL), 6.12-amd64, 6.1-arm64, debug-amd64, ...
  --board          add the model of the ADC board; its log is /out/board.log
  --cpus N         guest processors (2); they run in parallel unless there is a board
  --virtual-time   run one processor on a clock that counts its instructions and skips idle
                   time, so that a busy host makes it miss nothing; not with --board
  --memory SIZE    guest memory (512M)
  --disk FILE      keep /disk in this ext4 image, which is made if it is missing
  --out FOLDER     share this folder as /out; it also gets dmesg, console and qemu.pid
  --overlay DTBO   apply a device tree overlay (arm64)
  --append TEXT    add to the kernel's command line
  --qemu ARG       add an argument for QEMU
  --timeout S      stop the guest after S seconds (600, or \$GUEST_TIMEOUT_S)

The exit status is COMMAND's, or $GUEST_FAILED if it did not finish or the kernel reported a fault.
END
}

GUEST_FAILED=125
DISK_SIZE=256M
KERNEL_OPTIONS='loglevel=5 printk.devkmsg=on panic=-1 oops=panic mitigations=off cryptomgr.notests'
KERNEL_REPORTS='WARNING:|BUG:|Oops|UBSAN:|Kernel panic|general protection fault|blocked for more than'
# The taints of a bad page, an oops and a warning, in case their text is lost.
FAULT_TAINTS=$((1 << 5 | 1 << 7 | 1 << 9))

name=$DEFAULT_KERNEL cpus=2 memory=512M timeout_s=${GUEST_TIMEOUT_S:-600} disk='' out='' append=''
overlays=() qemu=() wrapper=()
while [ $# -gt 0 ]; do
	case $1 in
	--kernel) name=$2 ;;
	--board) board=1 && shift && continue ;;
	--virtual-time) virtual_time=1 && shift && continue ;;
	--cpus) cpus=$2 ;;
	--memory) memory=$2 ;;
	--disk) disk=$2 ;;
	--out) out=$2 ;;
	--overlay) overlays+=("$2") ;;
	--append) append+=" $2" ;;
	--qemu) qemu+=("$2") ;;
	--timeout) timeout_s=$2 ;;
	--help) usage && exit ;;
	--) shift && break ;;
	-*) die "unknown option $1" ;;
	*) break ;;
	esac
	shift 2
done
[ $# -gt 0 ] || die "no command to run; see --help"

# Prints NAME='VALUE' for the guest's shell.
assign() {
	echo "$1=${2@Q}"
}

write_job() {
	local variable

	for variable in "${!BPV_@}"; do
		echo "export $(assign "$variable" "${!variable}")"
	done
	echo "export $(assign BUILD "$programs") $(assign KERNEL "$name")"
	echo "export $(assign PATH "$programs:/usr/sbin:/usr/bin:/sbin:/bin")"
	echo "cd ${PWD@Q} && exec ${*@Q}"
}

# Copies the modules that mount the guest's files, numbered in the order in which they load.
copy_boot_modules() {
	local number=100 module

	modprobe -C /dev/null -d "$module_root" -S "$release" --show-depends -a virtio_pci \
		9pnet_virtio 9p overlay ${virtual_time:+bpv-9p-spin} \
		${disk:+virtio_blk crc32c_generic ext4} |
		sed -n 's/^insmod \(.*\.ko\) *$/\1/p' | awk '!seen[$0]++' |
		while read -r module; do
			cp "$module" "$1/$((number++)).ko"
		done
}

make_initramfs() {
	local tree=$work/initramfs

	mkdir -p "$tree/modules"
	cp "$kernel/busybox" "$ROOT/scripts/guest/init" "$tree"
	copy_boot_modules "$tree/modules"
	write_job "$@" >"$tree/job"
	{
		assign sysroot "$sysroot"
		assign checkout "$ROOT"
		assign build "$BUILD"
		assign cache "$CACHE"
		assign transport "$transport"
		assign modules "$module_root/lib/modules/$release"
	} >"$tree/settings"
	(cd "$tree" && find . | cpio --quiet -o -H newc -R 0:0) >"$work/initrd"
}

set_up_amd64() {
	sysroot=/ programs=$BUILD
	machine=(qemu-system-x86_64 -M q35)
	# ttyS1 is the board model's. The console needs no interrupt, so it gets an unused one.
	qemu+=(-serial chardev:job -device "isa-serial,chardev=console,index=2,irq=5")
	# On a busy host, the kernel's checks of one clock against another fail.
	append+=" console=ttyS2 no_timer_check tsc=reliable"
	# A busy host also spoils the TSC's calibration. The HPET needs none: it is the host's clock.
	[ -v virtual_time ] || append=" clocksource=hpet$append"
}

set_up_arm64() {
	sysroot=$("$ROOT/scripts/fetch.sh" sysroot-arm64)
	programs=$BUILD/arm64
	machine=(qemu-system-aarch64 -M virt -cpu cortex-a53)
	qemu+=(-serial chardev:console -device "pci-serial,chardev=job")
	append+=" console=ttyAMA0"
	[ ${#overlays[@]} -gt 0 ] || return 0

	"${machine[@]}" -M "dumpdtb=${work//,/,,}/virt.dtb" -smp "$cpus" -m "$memory" -nodefaults \
		-display none 2>/dev/null
	fdtoverlay -i "$work/virt.dtb" -o "$work/guest.dtb" "${overlays[@]}"
	qemu+=(-dtb "$work/guest.dtb")
}

# The model adds itself to QEMU's command line. Every register access is a round trip between
# the two, which is many times quicker when they share a core.
add_board() {
	local cores

	[[ $(qemu-system-x86_64 --version) != *'version 10.'* ]] ||
		die "QEMU 10 crashes on the device that links it to the board model: use Debian 12's"
	mapfile -t cores < <(grep Cpus_allowed_list /proc/$$/status | grep -oE '[0-9]+')
	wrapper=(taskset -c "${cores[$$ % ${#cores[@]}]}"
		"$BUILD/bpv-board-model" --log "$out/board.log" --)
	# QEMU loses accesses to the proxy when processors run in parallel.
	threads=single
}

# An instruction takes 1 ns, as on a small single-board computer.
use_virtual_time() {
	qemu+=(-icount "shift=0,sleep=off")
	cpus=1 threads=single transport=spin
}

add_disk() {
	[ -e "$disk" ] || mkfs.ext4 -q "$disk" $DISK_SIZE >/dev/null
	qemu+=(-drive "file=${disk//,/,,},format=raw,if=virtio")
}

boot() {
	timeout -k 5 "$timeout_s" "${wrapper[@]}" "${machine[@]}" \
		-accel tcg,thread=$threads -smp "$cpus" -m "$memory" -nodefaults -display none \
		-no-reboot -pidfile "$out/qemu.pid" -kernel "$kernel/image" -initrd "$work/initrd" \
		-append "$KERNEL_OPTIONS$append" \
		-chardev "file,id=console,path=${out//,/,,}/console" \
		-chardev stdio,id=job,signal=off "${qemu[@]}" \
		-virtfs local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap \
		-virtfs "local,path=${out//,/,,},mount_tag=out,security_model=none" </dev/null &
	guest=$!
	wait $guest || ended=$?
	guest=''
}

fail() {
	cat "$out/console" >&2 || :
	echo "guest.sh: $*" >&2
	exit $GUEST_FAILED
}

judge() {
	[ "$ended" != 124 ] || fail "the guest did not finish in $timeout_s s"
	! grep -qE "$KERNEL_REPORTS" "$out/console" || fail "the kernel reported a fault"
	[ -s "$out/status" ] || fail "the guest ended before its job did"
	[ "$ended" = 0 ] || fail "QEMU or the board model ended with status $ended"
	! (($(<"$out/tainted") & FAULT_TAINTS)) || fail "the kernel is tainted by a fault"
	[ ! -s "$out/leaks" ] || fail "kmemleak found leaks:"$'\n'"$(<"$out/leaks")"
	return "$(<"$out/status")"
}

clean_up() {
	[ -z "$guest" ] || kill "$guest"
	rm -rf "$work"
}

kernel=$("$ROOT/scripts/fetch.sh" "$name")
release=$(<"$kernel/release")
module_root=$BUILD/kernel/$name/root
[ -d "$module_root/lib/modules/$release" ] || die "run 'make modules KERNEL=$name' first"

guest='' ended=0 threads=multi transport=virtio
work=$(mktemp -d)
trap clean_up EXIT
out=$(realpath -m "${out:-$work/out}")
mkdir -p "$out"
rm -f "$out"/{status,tainted,leaks,console,dmesg}

[ ! -v virtual_time ] || use_virtual_time
"set_up_${name#*-}"
[ ! -v board ] || add_board
[ -z "$disk" ] || add_disk
make_initramfs "$@"
boot
judge
