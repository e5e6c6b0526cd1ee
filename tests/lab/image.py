# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Builds a firmware's boot loader, its environment and its disk from Debian's packages."""
import shutil
import subprocess
from pathlib import Path

from changes import Firmware
from packages import Archive

GUEST = Path(__file__).parent / "guest"
SERVICES = ["chrony", "dnsmasq-base", "dropbear-bin", "lighttpd", "nftables"]
EARLY_MODULES = ["virtio_mmio", "virtio_blk", "virtio-rng"]
UNUSED = shutil.ignore_patterns("doc", "locale", "man", "perl*")
# Of QEMU's virt machine, and of U-Boot's build for it.
FLASH_BYTES = 64 << 20
ENVIRONMENT_BYTES = 256 << 10
# The same for all disks, so that they differ in their change alone.
DISK_UUID = "62707600-0000-4000-8000-000000000000"


def run(folder: Path, *command: str | Path) -> bytes:
    return subprocess.check_output(command, cwd=folder)


def copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, target)


def build_initramfs(folder: Path, release: str) -> None:
    root, tree = folder / "root", folder / "initramfs"
    copy(folder / "initramfs.sh", tree / "init")
    copy(root / "bin/busybox", tree / "bin/busybox")
    needed = run(folder, "modprobe", "-d", root, "-S", release, "-aD", *EARLY_MODULES)
    modules = [Path(word) for word in needed.decode().split() if word.endswith(".ko")]
    for file in [*modules, root / "lib/modules" / release / "modules.dep"]:
        copy(file, tree / file.relative_to(root))
    run(tree, "sh", "-c", "find . | sort | cpio -o -H newc --quiet --reproducible >../cpio")
    (folder / "initramfs.gz").write_bytes(run(folder, "gzip", "-nc", "cpio"))


def build_root(folder: Path, firmware: Firmware, packages: Path) -> None:
    archive, root = Archive(packages, "bookworm"), folder / "root"
    kernel = archive.unpack(archive.kernels()[firmware.kernel])
    release = kernel.name.removeprefix("linux-image-")
    busybox = Archive(packages, firmware.busybox_release).unpack("busybox-static")

    shutil.copytree(archive.unpack(*SERVICES, dependencies=True), root, True, UNUSED)
    shutil.copytree(folder / "etc", root / "etc", dirs_exist_ok=True)
    shutil.copytree(kernel / "lib/modules", root / "lib/modules", True)
    copy(next(busybox.glob("**/bin/busybox")), root / "bin/busybox")
    for name in ("boot", "dev", "proc"):
        (root / name).mkdir(exist_ok=True)
    run(folder, "depmod", "-b", root, release)

    build_initramfs(folder, release)
    (folder / "kernel.gz").write_bytes(run(kernel, "gzip", "-nc", f"boot/vmlinuz-{release}"))
    run(folder, "mkimage", "-f", "firmware.its", root / "boot/firmware.itb")


def build(firmware: Firmware, packages: Path, folder: Path) -> None:
    """Writes loader.bin, flash.img and disk.img into a new folder."""
    shutil.copytree(GUEST, folder)
    if firmware.edit:
        edited = folder / firmware.edit.path
        before, after = edited.read_text().split(firmware.edit.old)
        edited.write_text(before + firmware.edit.new + after)

    loader = Archive(packages, firmware.loader_release).unpack("u-boot-qemu")
    copy(loader / "usr/lib/u-boot/qemu_arm64/u-boot.bin", folder / "loader.bin")
    run(folder, "mkenvimage", "-s", str(ENVIRONMENT_BYTES), "-o", "flash.img", "u-boot.env")
    run(folder, "truncate", "-s", str(FLASH_BYTES), "flash.img")

    build_root(folder, firmware, packages)
    run(folder, "mke2fs", "-q", "-t", "ext4", "-b", "4096", "-d", "root", "-U", DISK_UUID,
        "-E", f"hash_seed={DISK_UUID},lazy_itable_init=0", "disk.img", "400M")
    shutil.rmtree(folder / "root")
