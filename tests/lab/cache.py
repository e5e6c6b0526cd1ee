# SPDX-License-Identifier: GPL-2.0 OR MIT
"""The lab's boots, and where they are kept."""
import os
import zlib
from dataclasses import dataclass
from pathlib import Path

from changes import CHANGES, GOOD, Firmware

USER_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
FOLDER = Path(os.environ.get("BPV_CACHE") or USER_CACHE / "bpv").resolve() / "lab"
PACKAGES = FOLDER / "packages"
GOOD_BOOTS = 50
CHANGED_BOOTS = 5


@dataclass(frozen=True)
class Entry:
    firmware: Firmware
    number: int

    @property
    def name(self) -> str:
        return f"{self.firmware.name}-{self.number:02}"

    @property
    def seed(self) -> int:
        return zlib.crc32(self.name.encode())

    @property
    def counts_path(self) -> Path:
        return FOLDER / "boots" / f"{self.name}.npy"

    @property
    def log_path(self) -> Path:
        return self.counts_path.with_suffix(".log")


def entries(firmware: Firmware) -> list[Entry]:
    count = GOOD_BOOTS if firmware == GOOD else CHANGED_BOOTS
    return [Entry(firmware, number) for number in range(1, count + 1)]


def all_entries() -> list[Entry]:
    return [entry for firmware in [GOOD, *CHANGES] for entry in entries(firmware)]
