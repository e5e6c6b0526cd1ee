# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Models a small board's supply current, and its sensor, from what its processor ran."""
import numpy as np

from emulator import INSTRUCTIONS_PER_ROW, ROWS_PER_S

RATE_HZ = 1000
OFF_S = 1.0
# From the supply's edge to the end of the reset, where the guest's clock starts.
RESET_S = 0.01
RESET_DEVIATION_S = 0.001

REST_A = 0.2
# What a processor adds that runs nothing but one class: integer, branch, memory, vector.
CLASS_A = np.array([0.16, 0.18, 0.26, 0.32])
INRUSH_A = 1.0
INRUSH_S = 0.002
FILTER_S = 0.002

# Standard deviations. An emulator repeats more exactly than a board, whose memory is refreshed.
SPEED_ERROR = 0.0003
WANDER_S_PER_ROOT_S = 0.0006
GAIN_ERROR = 0.005
OFFSET_A = 0.001
NOISE_A = 0.003

RIPPLE_A = 0.002
RIPPLE_HZ = 100
STEP_A = 0.0005


def board_amperes(counts: np.ndarray) -> np.ndarray:
    # QEMU counts a block again when it restarts it at a device's register.
    most = np.maximum(counts.sum(axis=1), INSTRUCTIONS_PER_ROW)
    return REST_A + counts @ CLASS_A / most


def row_edges_s(rows: int, random: np.random.Generator) -> np.ndarray:
    """When each row starts on the sensor's clock, and when the last ends."""
    lengths = random.normal((1 + random.normal(0, SPEED_ERROR)) / ROWS_PER_S,
                            WANDER_S_PER_ROOT_S / np.sqrt(ROWS_PER_S), rows)
    return np.cumsum([random.normal(RESET_S, RESET_DEVIATION_S), *lengths])


def supply_amperes(counts: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The mean current during each sample, found from the charge that has flowed."""
    edges_s = np.array([0, *row_edges_s(len(counts), random)])
    charge = np.cumsum([0, *(np.array([REST_A, *board_amperes(counts)]) * np.diff(edges_s))])
    ticks_s = np.arange(-OFF_S - random.random() / RATE_HZ, edges_s[-1], 1 / RATE_HZ)
    inrush = -INRUSH_A * INRUSH_S * np.expm1(-np.maximum(ticks_s, 0) / INRUSH_S)
    drawn = np.diff(np.interp(ticks_s, edges_s, charge) + inrush) * RATE_HZ
    response = np.exp(-np.arange(0, 10 * FILTER_S, 1 / RATE_HZ) / FILTER_S)
    return np.convolve(drawn, response / response.sum())[:len(drawn)]


def measure(counts: np.ndarray, seed: int) -> np.ndarray:
    """A recording of one cold boot, in amperes at RATE_HZ."""
    random = np.random.default_rng(seed)
    amperes = supply_amperes(counts, random)
    turns = RIPPLE_HZ * random.uniform(0.999, 1.001) * np.arange(len(amperes)) / RATE_HZ
    amperes += RIPPLE_A * np.sin(2 * np.pi * (turns + random.random())) * (amperes > 0)
    amperes = amperes * random.normal(1, GAIN_ERROR) + random.normal(0, OFFSET_A)
    return np.round(random.normal(amperes, NOISE_A) / STEP_A) * STEP_A


def as_csv(amperes: np.ndarray) -> str:
    rows = (f"{i / RATE_HZ:.3f},{value:.4f}\n" for i, value in enumerate(amperes.tolist()))
    return "time_s,current_A\n" + "".join(rows)
