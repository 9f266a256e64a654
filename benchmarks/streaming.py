"""Ranking a Parquet file that is streamed: time against Polars' read and sort, and peak memory."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import infometer as im
from benchmarks.timing import report, seconds

ROWS, COLUMNS = 11_000_000, 28
# A fresh process reads its own peak. `ru_maxrss` would start from that of its parent.
MEASURED = """
import sys, infometer
infometer.rank(sys.argv[1], "y")
print(next(line for line in open("/proc/self/status") if line.startswith("VmHWM")).split()[1])
"""


def write_table(path, rows=ROWS):
    """Shaped like the HIGGS data: 64-bit measurements, a few of them with three values, and two classes."""
    random = np.random.default_rng(0)
    y = random.integers(0, 2, rows, np.int8)
    columns = {
        f"x{column}": random.integers(0, 3, rows) * 1.1
        if column % 7 == 6
        else random.normal(size=rows) + column / 50 * y
        for column in range(COLUMNS)
    }
    pl.DataFrame({"y": y, **columns}).write_parquet(path, compression="snappy")


def write_longer(path, longer):
    """Each copy is scaled a little, or the rows would be reported as repeats."""
    copies = [pl.scan_parquet(path).with_columns(pl.exclude("y") * (1 + copy / 1000)) for copy in range(4)]
    pl.concat(copies).sink_parquet(longer, compression="snappy")


def peak_megabytes(path):
    done = subprocess.run([sys.executable, "-c", MEASURED, str(path)], capture_output=True, text=True, check=True)
    return int(done.stdout) * 1024 / 1e6


def read_and_sort(path):
    pl.read_parquet(path).select(pl.exclude("y").sort())


def run():
    with tempfile.TemporaryDirectory() as folder:
        path, longer = Path(folder, "table.parquet"), Path(folder, "longer.parquet")
        write_table(path)
        task = f"rank, {ROWS:,} x {COLUMNS} from Parquet"
        peak = peak_megabytes(path) if sys.platform == "linux" else None  # This also compiles the kernels.
        report(task, seconds(lambda: im.rank(path, "y")), "Polars sort", seconds(lambda: read_and_sort(path)), 0.5)
        if peak is None:
            return
        print(f"{task:<52} {peak:10.0f} MB   (target 1000){'  MISSED' * (peak >= 1000)}", flush=True)
        write_longer(path, longer)
        longer_peak, task = peak_megabytes(longer), "the same with four times the rows"
        print(f"{task:<52} {longer_peak:10.0f} MB   (target: flat){'  MISSED' * (longer_peak > 1.2 * peak)}")
