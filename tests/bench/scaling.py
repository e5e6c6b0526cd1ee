# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Times each command for files on a usual input, and on one ten times as large."""
import tempfile
from functools import cache
from pathlib import Path
from typing import Callable

from timing import FACTOR, MOST_GROWTH, print_head, print_row, run, simulate, spell, time_command

LEAST_TOTAL_S = 0.2
# Profiles whose boots last 15 s and 120 s.
USUAL, LONG = "sbc", "server"
RATE_HZ = 250

Command = tuple[object, ...]


class Inputs:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.made = 0

    def path(self, suffix: str = "") -> Path:
        self.made += 1
        return self.folder / f"{self.made}{suffix}"

    @cache
    def boots(self, count: int = 10, rate_hz: int = RATE_HZ, profile: str = USUAL,
              step: str = "boot", seed: int = 1) -> Path:
        folder = self.path()
        simulate(folder, count, "--profile", profile, "--rate", rate_hz, "--seed", seed, step)
        return folder

    @cache
    def model(self, good: Path) -> Path:
        path = self.path(".model")
        run("bpv", "train", "-o", path, good)
        return path

    @cache
    def recording(self, *steps: str) -> Path:
        path = self.path(".csv")
        run("bpv-sim", "--profile", USUAL, "--output", path, *steps)
        return path


def cases(inputs: Inputs) -> list[tuple[str, str, Callable[[int], Command]]]:
    """The command, what grows, and its arguments for a size of 1 or FACTOR."""
    def running(size: int) -> Path:
        return inputs.recording("boot", f"busy:{1000 * size}")

    def restarting(size: int) -> Path:
        return inputs.recording(*["boot"] * 20 * size)

    def fast(size: int) -> Path:
        return inputs.boots(rate_hz=1000 * size)

    def long(size: int) -> Path:
        return inputs.boots(profile=USUAL if size == 1 else LONG)

    def later(size: int, step: str = "boot") -> Path:
        return inputs.boots(20 * size, step=step, seed=1000)

    train = ("train", "-o", inputs.path(".model"))
    verify = ("verify", "-m", inputs.model(inputs.boots()))
    report = ("--report", inputs.path(".html"))
    return [
        ("inspect", "1,000 s of running", lambda size: ("inspect", running(size))),
        ("extract", "1,000 s of running", lambda size: ("extract", running(size))),
        ("extract", "20 boots in a file", lambda size: ("extract", restarting(size))),
        ("train", "10 boots", lambda size: (*train, inputs.boots(10 * size))),
        ("train", "50 boots", lambda size: (*train, inputs.boots(50 * size))),
        ("train", "1,000 samples a second", lambda size: (*train, fast(size))),
        ("train", "boots of 15 s (120 s)", lambda size: (*train, long(size))),
        ("train --report", "10 boots", lambda size: (*train, *report, inputs.boots(10 * size))),
        ("verify", "20 files", lambda size: (*verify, later(size))),
        ("verify", "20 anomalous files", lambda size: (*verify, later(size, "boot:replaced"))),
        ("verify", "20 boots in a file", lambda size: (*verify, restarting(size))),
        ("verify", "1,000 s of running", lambda size: (*verify, running(size))),
        ("verify", "1,000 samples a second", lambda size: (*verify, fast(size))),
        ("verify", "boots of 15 s (120 s)",
         lambda size: ("verify", "-m", inputs.model(long(size)), long(size))),
        ("verify --report", "20 files", lambda size: (*verify, *report, later(size))),
        ("compare", "10 and 20 boots",
         lambda size: ("compare", *report, inputs.boots(10 * size), later(size))),
        ("evaluate --repeats 3", "50 good and 20 changed boots",
         lambda size: ("evaluate", "--repeats", 3, inputs.boots(50 * size),
                       later(size, "boot:replaced"))),
    ]


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="bpv-bench-") as folder:
        print_head("Command", "Usual input", "Time", "At ten times the input", "Growth")
        for name, usual, command in cases(Inputs(Path(folder))):
            small, large = (time_command("bpv", *command(size), least_total_s=LEAST_TOTAL_S).seconds
                            for size in (1, FACTOR))
            growth = large / small
            print_row(f"`{name}`", usual, spell(small), spell(large),
                      f"{growth:.1f}×{', too fast' if growth > MOST_GROWTH else ''}")


if __name__ == "__main__":
    main()
