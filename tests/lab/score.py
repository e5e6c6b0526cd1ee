# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Scores a bpv on the cached boots, beside the paper's detector, and prints a Markdown table."""
import argparse
import json
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

import cache
import draw
from changes import CHANGES, GOOD, Firmware

TRAINING_BOOTS = 10
DETECTORS = ("staged", "paper")
EXIT_ERROR = 2
# Best first. A recording in which several boots were found gets the worst of their verdicts.
VERDICTS = ("nominal", "inconclusive", "anomalous")

Verdict = dict[str, Any]
Verdicts = dict[Firmware, list[Verdict]]


def write_recordings(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for entry in cache.all_entries():
        if not entry.counts_path.exists():
            sys.exit(f"{entry.counts_path} is missing: run `make lab`")
        amperes = draw.measure(np.load(entry.counts_path), entry.seed)
        (folder / f"{entry.name}.csv").write_text(draw.as_csv(amperes))
        shutil.copy(entry.log_path, folder)


def judge(bpv: Path, folder: Path, detector: str, seed: int) -> dict[cache.Entry, Verdict]:
    """Trains on one draw of good boots, and judges all others; none if training is refused."""
    training = random.Random(seed).sample(cache.entries(GOOD), TRAINING_BOOTS)
    others = {f"{entry.name}.csv": entry for entry in cache.all_entries() if entry not in training}
    trained = subprocess.run([bpv, "train", "--detector", detector, "-o", "lab.model",
                              *(f"{entry.name}.csv" for entry in training)],
                             cwd=folder, capture_output=True, text=True)
    if trained.returncode:
        print(f"{detector}, draw {seed}: {trained.stderr}", end="", file=sys.stderr)
        return {}
    verified = subprocess.run([bpv, "verify", "--json", "-m", "lab.model", *others],
                              cwd=folder, stdout=subprocess.PIPE, text=True)
    if verified.returncode == EXIT_ERROR or verified.returncode < 0:
        sys.exit(f"bpv verify failed with {verified.returncode}")
    found = sorted(map(json.loads, verified.stdout.splitlines()),
                   key=lambda verdict: VERDICTS.index(verdict["verdict"]))
    worst = {verdict["file"]: verdict for verdict in found}
    return {entry: worst[name] for name, entry in others.items()}


def flagged(firmware: Firmware, verdicts: list[Verdict]) -> list[Verdict]:
    """An inconclusive boot counts against the detector, whether it is good or changed."""
    counted = VERDICTS[1:] if firmware == GOOD else VERDICTS[2:]
    return [verdict for verdict in verdicts if verdict["verdict"] in counted]


def usual_finding(verdicts: list[Verdict]) -> str:
    """Of the verdicts' first findings, the one of the commonest kind at the median time."""
    findings = [verdict["findings"][0] for verdict in verdicts if verdict["findings"]]
    if not findings:
        return ""
    kind = statistics.mode(finding["kind"] for finding in findings)
    alike = sorted((each for each in findings if each["kind"] == kind), key=lambda f: f["from_s"])
    usual = alike[len(alike) // 2]
    return f"{usual['from_s']:.2f} to {usual['to_s']:.2f} s: {usual['text']}"


def table(results: dict[str, Verdicts]) -> str:
    rows = [["Firmware", "What was changed", *(f"`{name}`" for name in DETECTORS),
             f"Usual finding of `{DETECTORS[0]}`"]]
    rows.append(["---"] * len(rows[0]))
    for firmware in [GOOD, *CHANGES]:
        judged = [results[detector][firmware] for detector in DETECTORS]
        rows.append([f"`{firmware.name}`", firmware.description,
                     *(f"{len(flagged(firmware, each))} of {len(each)}" for each in judged),
                     usual_finding(flagged(firmware, judged[0]))])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def score(bpv: Path, folder: Path, draws: int) -> None:
    results: dict[str, Verdicts] = {detector: defaultdict(list) for detector in DETECTORS}
    refused = dict.fromkeys(DETECTORS, 0)
    for detector in DETECTORS:
        for seed in range(1, draws + 1):
            verdicts = judge(bpv, folder, detector, seed)
            refused[detector] += not verdicts
            for entry, verdict in verdicts.items():
                results[detector][entry.firmware].append(verdict)
    print(f"Boots flagged, in {draws} draws of {TRAINING_BOOTS} training boots:\n")
    print(table(results))
    for detector, count in refused.items():
        if count:
            print(f"\n`{detector}` refused to train in {count} of the draws.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bpv", type=Path)
    parser.add_argument("--draws", type=int, default=10, help="of the training boots")
    parser.add_argument("--keep", type=Path, metavar="FOLDER",
                        help="leave the recordings and their console logs there")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = options.keep or Path(temporary)
        write_recordings(folder)
        score(options.bpv.resolve(), folder, options.draws)


if __name__ == "__main__":
    main()
