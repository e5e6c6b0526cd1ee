# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Records the boots that the cache lacks."""
import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np

import cache
import emulator
import image
from changes import CHANGES, GOOD, Firmware

# A boot takes about 13 s, and the rest shows the device at rest.
RECORDED_S = 24


def came_up(log: str) -> bool:
    return "The gateway is up" in log and "FAILED: " not in log


def record(firmware: Firmware, plugin: Path) -> None:
    missing = [entry for entry in cache.entries(firmware) if not entry.counts_path.exists()]
    if not missing:
        return
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name) / firmware.name
        image.build(firmware, cache.PACKAGES, folder)
        for entry in missing:
            print(f"Recording {entry.name}", flush=True)
            boot = emulator.boot(folder, plugin, entry.seed, RECORDED_S)
            entry.log_path.parent.mkdir(exist_ok=True)
            entry.log_path.write_text(boot.log)
            # A change that broke the boot would be easy to catch, and prove nothing.
            if not came_up(boot.log):
                sys.exit(f"{entry.name} did not come up: see {entry.log_path}")
            partial = entry.counts_path.with_suffix(".part.npy")
            np.save(partial, boot.counts)
            partial.rename(entry.counts_path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plugin", type=Path)
    plugin = parser.parse_args().plugin
    for firmware in [GOOD, *CHANGES]:
        record(firmware, plugin)


if __name__ == "__main__":
    main()
