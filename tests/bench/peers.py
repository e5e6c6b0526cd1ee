# SPDX-License-Identifier: GPL-2.0 OR MIT
"""The peers, each as fast as its library allows. Prints one's time as JSON: peers.py NAME ARG...

They are given the threshold and the length. Imports, compiling and reading are not timed, unless
reading is the work.
"""
import json
import sys
import wave
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from timing import Result, best

BLOCKS_PER_S = 20
# Whole arrays would be slower: their intermediate results do not fit the cache.
MEDIAN_CHUNK_BLOCKS = 256
COUNT_CHUNK_BLOCKS = 1024


def read_wav(path: str, count: int, rows_per_s: int = BLOCKS_PER_S) -> tuple[np.ndarray, int]:
    """Gives the samples in rows of equal times."""
    with wave.open(path) as file:
        block = file.getframerate() // rows_per_s
        samples = np.frombuffer(file.readframes(count // block * block), "<i2")
    return samples.reshape(-1, block), block


def chunks(blocks: np.ndarray, size: int) -> list[np.ndarray]:
    return [blocks[i:i + size] for i in range(0, len(blocks), size)]


def count_rises(on: list[np.ndarray]) -> int:
    joined = np.concatenate(on)
    return int(np.count_nonzero(joined[1:] & ~joined[:-1]))


def median(path: str, count: str, threshold: str) -> Result:
    blocks, _ = read_wav(path, int(count))
    limit = float(threshold) * 2**15
    return best(lambda: count_rises([np.median(part, axis=1) > limit
                                     for part in chunks(blocks, MEDIAN_CHUNK_BLOCKS)]))


def count_above(path: str, count: str, threshold: str) -> Result:
    blocks, block = read_wav(path, int(count))
    limit = int(float(threshold) * 2**15)
    return best(lambda: count_rises([
        (part > limit).view(np.uint8).sum(axis=1, dtype=np.uint16) > block // 2
        for part in chunks(blocks, COUNT_CHUNK_BLOCKS)]))


def rms_by_cycle(path: str, count: str, threshold: str, mains_hz: str) -> Result:
    cycles, length = read_wav(path, int(count), int(mains_hz))
    limit = float(threshold) * 2**15

    def is_on(part: np.ndarray) -> np.ndarray:
        values = part.astype(np.float32)
        means = np.einsum("ij->i", values) / length
        return np.sqrt(np.einsum("ij,ij->i", values, values) / length - means * means) > limit

    return best(lambda: count_rises([is_on(part) for part in chunks(cycles, COUNT_CHUNK_BLOCKS)]))


def read_boot(path: Path, threshold: float, length_s: float, points: int) -> np.ndarray:
    """The paper's extraction: medians of blocks, from the first above the threshold."""
    table = pd.read_csv(path, dtype=np.float64).to_numpy()
    block = max(1, round(length_s / points / (table[1, 0] - table[0, 0])))
    levels = np.median(table[:len(table) // block * block, 1].reshape(-1, block), axis=1)
    edge = int(np.argmax(levels > threshold))
    return levels[edge:edge + points]


def read_boots(folder: str, threshold: str, length_s: str, points: str) -> np.ndarray:
    return np.array([read_boot(path, float(threshold), float(length_s), int(points))
                     for path in sorted(Path(folder).iterdir())])


class Nearest:
    """Flags a boot farther from every training boot than Q3 + 1.5 IQR of their own distances."""

    def __init__(self, boots: np.ndarray) -> None:
        distances = self.learn(boots)
        np.fill_diagonal(distances, np.inf)
        low, high = np.percentile(distances.min(axis=1), [25, 75])
        self.limit = high + 1.5 * (high - low)

    def learn(self, boots: np.ndarray) -> np.ndarray:
        self.known = self.features(boots)
        self.norms = np.einsum("ij,ij->i", self.known, self.known)
        return self.compare(self.known)

    def features(self, boots: np.ndarray) -> np.ndarray:
        return boots

    def compare(self, features: np.ndarray) -> np.ndarray:
        own = np.einsum("ij,ij->i", features, features)
        return np.sqrt(np.maximum(own[:, None] + self.norms - 2 * features @ self.known.T, 0))

    def flag(self, boots: np.ndarray) -> np.ndarray:
        return self.compare(self.features(boots)).min(axis=1) > self.limit


class MiniRocket(Nearest):
    def learn(self, boots: np.ndarray) -> np.ndarray:
        from aeon.transformations.collection import convolution_based

        self.rocket: Any = convolution_based.MiniRocket(random_state=0).fit(boots[:, None, :])
        return super().learn(boots)

    def features(self, boots: np.ndarray) -> np.ndarray:
        return np.asarray(self.rocket.transform(boots[:, None, :]))


class Dtw(Nearest):
    def learn(self, boots: np.ndarray) -> np.ndarray:
        from aeon.distances import dtw_pairwise_distance

        self.known = boots
        self.pairwise = dtw_pairwise_distance
        return self.pairwise(boots)

    def compare(self, features: np.ndarray) -> np.ndarray:
        return self.pairwise(features, self.known)


DETECTORS = {"euclid": Nearest, "minirocket": MiniRocket, "dtw": Dtw}


def train(detector: str, folder: str, *cut: str) -> Result:
    boots = read_boots(folder, *cut)
    return best(lambda: DETECTORS[detector](boots) and boots.shape[1])


def judge(detector: str, good: str, folder: str, *cut: str) -> Result:
    """One boot at a time, as they come to a gateway."""
    model, boots = DETECTORS[detector](read_boots(good, *cut)), read_boots(folder, *cut)
    result = best(lambda: sum(len(model.flag(boot[None])) for boot in boots))
    return Result(result.seconds / len(boots), result.found)


def verify(detector: str, good: str, folder: str, *cut: str) -> Result:
    model = DETECTORS[detector](read_boots(good, *cut))
    return best(lambda: len(model.flag(read_boots(folder, *cut))))


if __name__ == "__main__":
    peers = {peer.__name__: peer
             for peer in (median, count_above, rms_by_cycle, train, judge, verify)}
    print(json.dumps(peers[sys.argv[1]](*sys.argv[2:])._asdict()))
