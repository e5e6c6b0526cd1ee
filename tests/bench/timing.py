# SPDX-License-Identifier: GPL-2.0 OR MIT
"""What the benchmarks share: timing, simulated recordings and tables."""
import json
import subprocess
import time
from pathlib import Path
from typing import Any, Callable, NamedTuple

FACTOR = 10
# Caches make a larger job somewhat slower for each sample, even where its growth is linear.
MOST_GROWTH = 15
LEAST_RUNS = 3
LEAST_TOTAL_S = 1.0


class Result(NamedTuple):
    seconds: float
    found: int  # what the work gave, to check that both sides did the same


def best(work: Callable[[], int], least_total_s: float = LEAST_TOTAL_S) -> Result:
    """The least time of several runs, which leaves out compiling and cold caches."""
    times: list[float] = []
    while len(times) < LEAST_RUNS or sum(times) < least_total_s:
        start = time.perf_counter()
        found = work()
        times.append(time.perf_counter() - start)
    return Result(min(times), found)


def run(*command: object) -> str:
    """Gives the output. An anomalous or inconclusive boot is no failure."""
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    if done.returncode not in ((0, 1, 3) if words[0] == "bpv" else (0,)):
        raise SystemExit(f"{' '.join(words[:4])}: {done.stderr}")
    return done.stdout


def run_json(*command: object) -> Any:
    return json.loads(run(*command))


def time_command(*command: object, least_total_s: float = LEAST_TOTAL_S) -> Result:
    """Times a whole process, and counts its lines."""
    return best(lambda: run(*command).count("\n"), least_total_s)


def simulate(folder: Path, count: int, *options: object) -> list[Path]:
    folder.mkdir()
    run("bpv-sim", "--count", count, "--output", folder / "boot.csv", *options)
    return sorted(folder.iterdir())


def spell(seconds: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e6:.3g} µs"


def print_row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def print_head(*cells: str) -> None:
    print()
    print_row(*cells)
    print("|" + "---|" * len(cells))
