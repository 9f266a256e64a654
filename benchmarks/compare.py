"""`compare` beside evidently's drift preset, and its false alarms on random parts of real files."""

import subprocess
import tempfile

import numpy as np
import pandas as pd
import polars as pl
from scipy.io import loadmat

from benchmarks.timing import ROOT, SHARED_DATA, report, warm_seconds
from infometer.jobs.compare import compare
from infometer.sources.files.options import ReadOptions
from infometer.sources.files.read import read_file

# python -m venv .bench/evidently && .bench/evidently/bin/pip install evidently "pandas<3"
PEER = ROOT / ".bench" / "evidently" / "bin" / "python"
PEER_SCRIPT = """
import sys, time
import pandas as pd
from evidently import Report
from evidently.presets import DataDriftPreset

reference, current = map(pd.read_parquet, sys.argv[1:])
Report([DataDriftPreset()]).run(current.head(2000), reference.head(2000))
start = time.perf_counter()
Report([DataDriftPreset()]).run(current, reference)
print(time.perf_counter() - start)
"""
FILES = (
    "mushrooms.csv",
    "Telco-Customer-Churn.csv",
    "bank-additional.csv",
    "AirQualityUCI.csv",
    "10x_pbmc68k_reduced.h5ad",
    "sc_celseq2_5cl_p1.metadata.csv.gz",
    "sc_celseq2_5cl_p1.count.csv.gz",
    "madelon.mat",
    "BASEHOCK.mat",
)


def evidently_seconds(reference, current):
    if not PEER.exists():
        return None
    with tempfile.TemporaryDirectory() as folder:
        paths = [f"{folder}/{name}.parquet" for name in ("reference", "current")]
        reference.to_parquet(paths[0])
        current.to_parquet(paths[1])
        command = [PEER, "-c", PEER_SCRIPT, *paths]
        done = subprocess.run(command, capture_output=True, text=True, check=True, env={"DO_NOT_TRACK": "1"})
    return float(done.stdout.split()[-1])


def table(seed, rows, labelled):
    """30 columns, of which every third drifts with the seed."""
    random, columns = np.random.default_rng(seed), {}
    for at in range(30):
        values = random.normal(0.1 * seed * (at % 3 == 0), 1, rows)
        if at < labelled:
            values = pd.Categorical.from_codes(np.clip(2 * values + 5, 0, 9).astype(int), list("abcdefghij"))
        columns[f"x{at}"] = values
    return pd.DataFrame(columns)


def speed(rows=1_000_000):
    for labelled, name in ((0, "floats"), (10, "mixed")):
        frames = table(0, rows, labelled), table(1, rows, labelled)
        theirs = evidently_seconds(*frames)
        for library, pair in (("pandas", frames), ("Polars", list(map(pl.from_pandas, frames)))):
            ours = warm_seconds(lambda: compare(*pair))
            report(f"compare, twice {rows:,} x 30 {name}, {library}", ours, "evidently", theirs, 20)


def load(path):
    if path.suffix == ".mat":
        return loadmat(path)["X"]
    if path.suffix == ".h5ad":
        import anndata

        return anndata.read_h5ad(path).X
    return read_file(path, ReadOptions()).frame


def false_alarms(data, ratio, runs):
    """In how many runs two random parts, one `ratio` times the other, have a column with q < 0.05."""
    alarms, cut = 0, max(len(data) // (ratio + 1), 1)
    for seed in range(runs):
        rows = np.random.default_rng(seed).permutation(len(data))
        alarms += compare(data[rows[cut:]], data[rows[:cut]]).table["q_value"].min() < 0.05
    return alarms


def honesty():
    if not SHARED_DATA.is_dir():
        print("The public data files are not in ../shared/data.")
        return
    for name in FILES:
        data = load(SHARED_DATA / name)
        runs = 200 if data.shape[1] < 100 else 30
        rates = [f"{false_alarms(data, ratio, runs) / runs:5.1%} at {ratio}:1" for ratio in (1, 100)]
        print(f"False alarms, {name:<36} {', '.join(rates)} of {runs} runs (limit 7%)", flush=True)


def run():
    speed()
    honesty()
