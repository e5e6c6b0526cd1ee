# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Times bpv and its peers on the same simulated input, and prints a table."""
import argparse
import sys
import tempfile
import wave
from pathlib import Path

import numpy as np

from servers import Fleet, Gateway, Hub, Site
from timing import Result, best, print_head, print_row, run, run_json, simulate, spell, time_command

PEERS = Path(__file__).with_name("peers.py")
CSV_PEER = PEERS.with_name("csv_peer.py")
CSV_ROWS = 20_000_000
POINTS = 600
DEVICE = ("--profile", "sbc")
LENGTH_S = 15
LONG_DEVICE = ("--profile", "pc", "--rate", 1000)
LONG_S = 30
MOST_POINTS = 20_000
WAV_RATE_HZ = 10_000
WAV_BOOTS = 100
WAV_SAMPLES = 200_000_000
# The first fit the processor's cache.
EDGE_SAMPLES = (2_000_000, 20_000_000)
CHANNELS = 16
FLEET_GATEWAYS = 6250
MAINS_HZ = 50
MAINS_S = 3600
MAINS_BOOTS = 20


class Bench:
    def __init__(self, folder: Path, aeon_python: str | None, arrow_python: str | None) -> None:
        self.folder = folder
        self.aeon_python = aeon_python
        self.arrow_python = arrow_python
        self.threshold = run_json("bpv-sim", "--describe", *DEVICE)["threshold"]

    def peer(self, *arguments: object) -> Result | None:
        needs_aeon = {"minirocket", "dtw"} & set(arguments)
        python = self.aeon_python if needs_aeon else sys.executable
        return Result(**run_json(python, "-B", PEERS, *arguments)) if python else None

    def boots(self, name: str, count: int, rate_hz: float, seed: int) -> Path:
        simulate(self.folder / name, count, *DEVICE, "--rate", rate_hz, "--seed", seed)
        return self.folder / name


def native(*arguments: object) -> Result:
    return Result(**run_json("bpv-bench", *arguments))


def compare(work: str, ours: Result, peer: str, theirs: Result | None,
            target: float = 0) -> None:
    if not theirs:
        print_row(work, spell(ours.seconds), peer, "not installed", "", f"{target}×")
        return
    if ours.found != theirs.found:
        raise SystemExit(f"{work}: bpv found {ours.found}, but {peer} {theirs.found}")
    ratio = theirs.seconds / ours.seconds
    goal = f"{target}×{'' if ratio >= target else ', missed'}" if target else "none"
    print_row(work, spell(ours.seconds), peer, spell(theirs.seconds), f"{ratio:.1f}×", goal)


def bench_edges(bench: Bench) -> None:
    wav = bench.folder / "long.wav"
    options = (*DEVICE, "--pcm16", "--rate", WAV_RATE_HZ)
    threshold = run_json("bpv-sim", "--describe", *options)["threshold"]
    turn_s = WAV_SAMPLES / WAV_RATE_HZ / WAV_BOOTS
    run("bpv-sim", *options, "--output", wav,
        *[f"off:{turn_s / 4}", f"boot:for={turn_s * 3 / 4}"] * WAV_BOOTS)

    median = bench.peer("median", wav, WAV_SAMPLES, threshold)
    extract = ("bpv", "extract", "--json", "--length", LENGTH_S)
    compare("`bpv extract`, 200 million samples of WAV",
            time_command(*extract, "--threshold", threshold, wav), "numpy median", median, 10)
    compare("the same, finding the threshold too", time_command(*extract, wav),
            "numpy median", median)
    for count in EDGE_SAMPLES:
        compare(f"the edge code, {count // 10**6} million samples",
                native("edge", wav, count, threshold),
                "numpy count", bench.peer("count_above", wav, count, threshold), 2)
    wav.unlink()


def rectify(wav: Path) -> float:
    """Turns a recording of direct current into a rectifier's pulses. Gives their share as RMS."""
    with wave.open(str(wav)) as file:
        form, codes = file.getparams(), np.frombuffer(file.readframes(file.getnframes()), "<i2")
    cycle = np.sin(2 * np.pi * np.arange(WAV_RATE_HZ // MAINS_HZ) * MAINS_HZ / WAV_RATE_HZ) ** 9
    with wave.open(str(wav), "wb") as out:
        out.setparams(form)
        out.writeframes((codes * np.resize(cycle, len(codes))).astype("<i2").tobytes())
    return float(cycle.std())


def bench_mains(bench: Bench) -> None:
    wav, turn_s = bench.folder / "mains.wav", MAINS_S / MAINS_BOOTS
    options = (*DEVICE, "--pcm16", "--rate", WAV_RATE_HZ)
    run("bpv-sim", *options, "--output", wav,
        *[f"off:{turn_s / 4}", f"boot:for={turn_s * 3 / 4}"] * MAINS_BOOTS)
    threshold = run_json("bpv-sim", "--describe", *options)["threshold"] * rectify(wav)

    ours = time_command("bpv", "extract", "--json", "--length", LENGTH_S, "--threshold", threshold,
                        wav)
    compare("`bpv extract`, an hour of mains", ours, "numpy RMS",
            bench.peer("rms_by_cycle", wav, MAINS_S * WAV_RATE_HZ, threshold, MAINS_HZ), 2)
    wav.unlink()


def bench_csv(bench: Bench) -> None:
    plain, rate_hz = bench.folder / "long.csv", 1000
    run("bpv-sim", *DEVICE, "--rate", rate_hz, "--output", plain, f"busy:{CSV_ROWS / rate_hz}")
    run("gzip", "--keep", plain)
    for work, path, target in (("`bpv inspect`, 20 million rows of CSV", plain, 2),
                               ("the same, gzipped", plain.with_suffix(".csv.gz"), 1)):
        ours = best(lambda: run_json("bpv", "inspect", "--json", path)["samples"])
        python = bench.arrow_python
        compare(work, ours, "pyarrow",
                Result(**run_json(python, "-B", CSV_PEER, path)) if python else None, target)
        path.unlink()


def bench_detectors(bench: Bench) -> None:
    rate_hz, cut = POINTS / LENGTH_S, (bench.threshold, LENGTH_S, POINTS)
    few, many = bench.boots("few", 10, rate_hz, 1), bench.boots("many", 500, rate_hz, 1)
    later, model = bench.boots("later", 20, rate_hz, 1000), bench.folder / "coarse.model"
    run("bpv", "train", "-o", model, "--length", LENGTH_S, "--resolution", 1 / rate_hz, few)

    judging = native("judge", model, *sorted(later.iterdir()))
    for peer, target in (("MiniRocket", 2), ("DTW", 20)):
        compare("judging one boot", judging, peer,
                bench.peer("judge", peer.lower(), few, later, *cut), target)
    # DTW compares every pair, which takes minutes for 500 boots.
    for good, peers in ((few, ("MiniRocket", "DTW")), (many, ("MiniRocket",))):
        files = sorted(good.iterdir())
        training = native("train", LENGTH_S, POINTS, *files)
        for peer in peers:
            compare(f"training on {len(files)} boots", training, peer,
                    bench.peer("train", peer.lower(), good, *cut), 2)


def bench_resolution(bench: Bench) -> None:
    """Both sides get every sample. bpv's model has the most points that one may have."""
    good, later, model = (bench.folder / name for name in ("long", "long-later", "long.model"))
    threshold = run_json("bpv-sim", "--describe", *LONG_DEVICE)["threshold"]
    run("bpv", "train", "-o", model, "--length", LONG_S, "--resolution", LONG_S / MOST_POINTS,
        *simulate(good, 10, *LONG_DEVICE))
    compare(f"judging a boot of {LONG_S} s at 1 kS/s",
            native("judge", model, *simulate(later, 20, *LONG_DEVICE, "--seed", 1000)),
            "MiniRocket",
            bench.peer("judge", "minirocket", good, later, threshold, LONG_S, LONG_S * 1000), 4)


def bench_verify(bench: Bench) -> None:
    good, later = bench.boots("good", 10, 1000, 1), bench.boots("recordings", 100, 1000, 1000)
    model, cut = bench.folder / "fine.model", (bench.threshold, LENGTH_S, POINTS)
    run("bpv", "train", "-o", model, good)

    ours = time_command("bpv", "verify", "-m", model, "--json", later)
    compare("`bpv verify`, 100 CSV files", ours, "pandas, MiniRocket",
            bench.peer("verify", "minirocket", good, later, *cut), 2)
    compare("the same", ours, "pandas, plain distance",
            bench.peer("verify", "euclid", good, later, *cut))


def bench_status(bench: Bench) -> None:
    """The peer only prints what is stored: it aligns no columns and converts no times."""
    gateway = Gateway(bench.folder / "gateway", Site(devices=1, hours=1))
    hub = Hub(bench.folder / "hub", Fleet(gateways=FLEET_GATEWAYS, days=0), gateway)
    try:
        gateway.prepare()
        gateway.stop()
        hub.prepare()
        status = ("bpv", "status", "--socket", hub.folder / "control")
        for work, options, columns in (
                ("`bpv status`, 100,000 devices at a hub", (),
                 "firmware, last_boot_time, last_boot, summary"),
                ("the same with `--json`", ("--json",), "json")):
            shell = ("sqlite3", "-readonly", *(() if options else ("-header",)),
                     hub.folder / "store.db", f"SELECT gateway, device, {columns} FROM statuses")
            compare(work, time_command(*status, *options), "`sqlite3`", time_command(*shell), 0.5)
    finally:
        gateway.stop()
        hub.stop()


def bench_matcher(bench: Bench) -> None:
    """A short boot has the finest level stream, and so costs the most."""
    good, model = simulate(bench.folder / "short", 10), bench.folder / "short.model"
    run("bpv", "train", "-o", model, *good)
    running = simulate(bench.folder / "running", 1, "boot", "busy:1000")
    share = native("match", model, *running).seconds * CHANNELS
    print(f"\nLooking for warm reboots on {CHANNELS} busy channels at 1,000 levels a second takes "
          f"{share:.3%} of one core.")


PARTS = {part.__name__.removeprefix("bench_"): part
         for part in (bench_edges, bench_mains, bench_csv, bench_detectors, bench_resolution,
                      bench_verify, bench_status, bench_matcher)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--aeon-python", metavar="PATH", help="a Python with aeon and pandas")
    parser.add_argument("--arrow-python", metavar="PATH", help="a Python with pyarrow")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="the rows to run")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="bpv-bench-") as folder:
        bench = Bench(Path(folder), arguments.aeon_python, arguments.arrow_python)
        print_head("Work", "bpv", "Peer", "Its time", "Ratio", "Target")
        for name in arguments.only:
            PARTS[name](bench)


if __name__ == "__main__":
    main()
