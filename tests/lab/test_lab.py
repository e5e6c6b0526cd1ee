# SPDX-License-Identifier: GPL-2.0 OR MIT
"""The lab's figures rest on its counts, its clock, its draw and its way of counting verdicts."""
import os
import tempfile
import unittest
from pathlib import Path

import numpy as np

import cache
import draw
import emulator
import image
import record
import score
from changes import CHANGES, GOOD

PLUGIN = Path(os.environ.get("BUILD", "build")) / "lab-plugin.so"
FULL = emulator.INSTRUCTIONS_PER_ROW
# Prints a line, then loops over 4 integer, 1 branch, 2 memory and 1 vector instruction.
PROGRAM = [
    0xd2a12001,  # mov x1, #0x9000000, the UART
    0x52800142,  # mov w2, #'\n'
    0xb9000022,  # str w2, [x1]
    0xd2a80801,  # mov x1, #0x40400000, in RAM
    *[0x91000400] * 4,  # add x0, x0, #1
    0xf9400022,  # ldr x2, [x1]
    0xf9000020,  # str x0, [x1]
    0x9b007c03,  # mul x3, x0, x0
    0x17fffff9,  # b to the first add
]


def seconds_of(text, log):
    line = next(line for line in log.splitlines() if text in line)
    return float(line.split()[0].removeprefix("00:00:"))


class Emulator(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def test_a_known_loop_is_counted_by_class_on_the_guests_clock(self):
        np.array(PROGRAM, "<u4").tofile(self.folder / "loader.bin")
        for name in ("flash.img", "disk.img"):
            image.run(self.folder, "truncate", "-s", str(image.FLASH_BYTES), name)
        boot = emulator.boot(self.folder, PLUGIN, 1, 0.05)
        np.testing.assert_allclose(boot.counts, [np.array([4, 1, 2, 1]) / 8 * FULL] * 50, 0.002)
        self.assertEqual(boot.log, "00:00:00.000000 \n")

    def test_lines_get_the_time_of_their_first_byte(self):
        sizes = np.array([0, 0, 2, 2, 5, 8])
        self.assertEqual(emulator.stamp_lines(b"one\r\ntwo, too late", sizes),
                         "00:00:00.002000 one\n00:00:00.005000 two\n")

    def test_good_boots_come_up_and_are_no_replays(self):
        image.build(GOOD, cache.PACKAGES, self.folder / "good")
        boots = [emulator.boot(self.folder / "good", PLUGIN, seed, 16) for seed in (1, 2)]
        for boot in boots:
            self.assertTrue(record.came_up(boot.log), boot.log)
            up = round(seconds_of("The gateway is up", boot.log) * emulator.ROWS_PER_S)
            self.assertGreater(boot.counts[:up].sum(axis=1).mean(), 0.9 * FULL)
            self.assertLess(boot.counts[up + 500:].sum(axis=1).mean(), 0.05 * FULL)
        self.assertNotEqual(*(seconds_of("Starting sync", boot.log) for boot in boots))
        self.assertNotEqual(*(boot.log.split("Fingerprint: ")[1].split()[0] for boot in boots))

    def test_each_edit_has_one_place(self):
        for edit in filter(None, (change.edit for change in CHANGES)):
            self.assertEqual((image.GUEST / edit.path).read_text().count(edit.old), 1, edit)


class Draw(unittest.TestCase):
    counts = np.repeat([[FULL, 0, 0, 0], [0, 0, 2 * FULL, 0], [0, 0, 0, 0]], 5000, axis=0)

    def test_levels_follow_the_classes(self):
        amperes = draw.measure(self.counts, 1)
        levels = [amperes[start:start + 500].mean() for start in (0, 3000, 8000, 13000)]
        np.testing.assert_allclose(levels, [0, 0.36, 0.46, 0.2], atol=0.008)

    def test_timing_wanders_by_milliseconds(self):
        ends = [np.flatnonzero(draw.measure(self.counts, seed) > 0.33)[-1] for seed in range(50)]
        self.assertAlmostEqual(np.mean(ends), 11011, delta=3)
        self.assertTrue(2.5 < np.std(ends) < 5, np.std(ends))

    def test_a_seed_repeats(self):
        np.testing.assert_array_equal(draw.measure(self.counts, 3), draw.measure(self.counts, 3))


class Score(unittest.TestCase):
    def test_inconclusive_is_a_false_alarm_and_a_miss(self):
        verdicts = [{"verdict": name} for name in score.VERDICTS]
        self.assertEqual(score.flagged(GOOD, verdicts), verdicts[1:])
        self.assertEqual(score.flagged(CHANGES[0], verdicts), [{"verdict": "anomalous"}])

    def test_the_usual_finding_is_of_the_commonest_kind(self):
        found = [("level", 0), ("timing", 9), ("timing", 1), ("timing", 2), ("level", 1)]
        verdicts = [{"findings": [{"kind": kind, "from_s": at, "to_s": at + 1, "text": kind}]}
                    for kind, at in found]
        self.assertEqual(score.usual_finding(verdicts), "2.00 to 3.00 s: timing")
