# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Prints pyarrow's time to read a CSV file on all cores, as JSON: csv_peer.py FILE"""
import json
import sys

import pyarrow
import pyarrow.csv

from timing import best

if __name__ == "__main__":
    options = pyarrow.csv.ConvertOptions(
        column_types={"time_s": pyarrow.float64(), "current_A": pyarrow.float32()})
    result = best(lambda: pyarrow.csv.read_csv(sys.argv[1], convert_options=options).num_rows)
    print(json.dumps(result._asdict()))
