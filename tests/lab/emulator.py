# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Boots an image in QEMU, and gives what it ran and printed on the guest's clock."""
import random
import re
import subprocess
import tempfile
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

ROWS_PER_S = 1000
CLASSES = 4
# Each instruction takes 2 ** 3 ns.
ICOUNT_SHIFT = 3
INSTRUCTIONS_PER_ROW = 1e9 / 2 ** ICOUNT_SHIFT / ROWS_PER_S
FIRST_DATE = datetime(2030, 1, 1)
TIMEOUT_S = 1800


@dataclass
class Boot:
    counts: np.ndarray  # a row for each millisecond: integer, branch, memory, vector
    log: str


def stamp_lines(console: bytes, sizes: np.ndarray) -> str:
    """Gives each line the time of its first byte, as `ts -s '%H:%M:%.S'` would write it."""
    lines = []
    for line in re.finditer(rb"[^\n]*\n|[^\n]+", console[:sizes[-1]]):
        seconds = np.searchsorted(sizes, line.start(), side="right") / ROWS_PER_S
        text = line[0].decode(errors="replace").replace("\r", "").rstrip("\n")
        lines.append(f"{datetime.min + timedelta(seconds=seconds):%H:%M:%S.%f} {text}\n")
    return "".join(lines)


def boot(image: Path, plugin: Path, seed: int, seconds: float) -> Boot:
    """The seed draws the guest's entropy, its date and its disk's delays."""
    date = FIRST_DATE + timedelta(days=random.Random(seed).uniform(0, 365))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # Short relative names, since QEMU splits its options at commas.
        for file in (plugin, image / "loader.bin", image / "flash.img", image / "disk.img"):
            (folder / file.name).symlink_to(file.resolve())
        subprocess.run([
            "qemu-system-aarch64", "-M", "virt", "-cpu", "cortex-a53", "-m", "256",
            "-nodefaults", "-display", "none", "-nic", "none", "-no-reboot", "-snapshot",
            "-icount", f"shift={ICOUNT_SHIFT},sleep=off", "-seed", str(seed),
            "-rtc", f"base={date:%Y-%m-%dT%H:%M:%S},clock=vm", "-serial", "file:console",
            "-bios", "loader.bin", "-drive", "if=pflash,index=1,format=raw,file=flash.img",
            "-drive", "if=none,id=disk,format=raw,file=disk.img",
            "-global", "virtio-mmio.ioeventfd=off", "-device", "virtio-blk-device,drive=disk",
            "-device", "virtio-rng-device",
            "-plugin", f"./{plugin.name},output=counts,console=console,seed={seed},"
                       f"milliseconds={round(seconds * ROWS_PER_S)}",
        ], cwd=folder, check=True, timeout=TIMEOUT_S)
        rows = np.fromfile(folder / "counts", np.uint32).reshape(-1, CLASSES + 1)
        return Boot(rows[:, :CLASSES], stamp_lines((folder / "console").read_bytes(), rows[:, -1]))
