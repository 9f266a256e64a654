"""The speed and memory of `rank`, intervals and p-values included."""

import os
import subprocess
import sys
import tempfile
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from sklearn.feature_selection import mutual_info_classif, mutual_info_regression

import infometer as im
from benchmarks.timing import CORES, SHARED_DATA, praznik_seconds, report, seconds, warm_seconds

PEER_SCRIPT = """
import sys
import pandas as pd
from sklearn.feature_selection import mutual_info_classif

table = pd.read_csv(sys.argv[1], na_values=" ")
target = table.pop("Churn")
text = [not pd.api.types.is_numeric_dtype(table[name]) for name in table]
table = table.apply(lambda column: column.fillna(0) if column.dtype.kind in "if" else pd.factorize(column)[0])
print(pd.Series(mutual_info_classif(table, target, discrete_features=text), table.columns).sort_values())
"""


def floats(random):
    for rows, columns, classes, goal in ((100_000, 50, 2, 100), (100_000, 50, 0, 100), (2000, 5000, 4, 50)):
        table = random.normal(size=(rows, columns))
        target = table[:, :5].sum(axis=1) + random.normal(size=rows)
        if classes:
            target = np.argsort(np.argsort(target)) * classes // rows
        peer = mutual_info_classif if classes else mutual_info_regression
        theirs = seconds(lambda: peer(table, target, n_jobs=CORES))
        for name, data in (("NumPy", table), ("pandas", pd.DataFrame(table)), ("Polars", pl.DataFrame(table))):
            task = f"{rows:,} x {columns:,} floats, {f'{classes} classes' if classes else 'numeric target'}, {name}"
            report(task, warm_seconds(lambda: im.rank(data, target)), "scikit-learn", theirs, goal)


def categories(random):
    codes = random.integers(0, 10, (1_000_000, 50))
    target = (codes[:, 0] + random.integers(0, 10, len(codes)) > 9).astype(int)
    (theirs,) = praznik_seconds(codes, target, "miScores(X, Y)")
    labels = [f"level {level}" for level in range(10)]
    factors = pd.DataFrame({f"x{at}": pd.Categorical.from_codes(column, labels) for at, column in enumerate(codes.T)})
    forms = {
        "pandas": factors,
        "Polars": pl.DataFrame(factors).cast(pl.Enum(labels)),
        "NumPy int8": codes.astype(np.int8),
        "NumPy int64": codes,
    }
    for name, data in forms.items():
        ours = warm_seconds(lambda: im.rank(data, target))
        report(f"1,000,000 x 50 categorical, {name}", ours, "praznik", theirs, 2)


def long_table(random):
    table = random.standard_normal((28, 11_000_000), np.float32).T
    target = table[:, 0] + random.standard_normal(len(table), np.float32) > 0
    for name, data in (("columns", table), ("rows", np.ascontiguousarray(table))):
        with ThreadPoolExecutor(CORES) as pool:
            theirs = seconds(lambda: list(pool.map(lambda column: len(np.sort(column)), data.T)))
        ours = warm_seconds(lambda: im.rank(data, target))
        report(f"11,000,000 x 28 float32, stored by {name}", ours, "np.sort", theirs, 0.5)
    tracemalloc.start()
    im.rank(table, target)
    print(f"  peak memory: {1 + tracemalloc.get_traced_memory()[1] / table.nbytes:.2f} times the table's")
    tracemalloc.stop()


def whole_process():
    path = SHARED_DATA / "Telco-Customer-Churn.csv"
    if not path.exists():
        print("The Telco file is not in ../shared/data.")
        return

    def launch(command, **environment):
        return lambda: subprocess.run(command, check=True, capture_output=True, env=os.environ | environment)

    ours = [Path(sys.executable).with_name("infometer"), "rank", path, "--target", "Churn"]
    theirs = warm_seconds(launch([sys.executable, "-c", PEER_SCRIPT, path]), budget=8)
    report("The Telco file, whole process", warm_seconds(launch(ours)), "pandas+sklearn", theirs, 2)
    with tempfile.TemporaryDirectory() as empty:
        print(f"  the very first run: {seconds(launch(ours, NUMBA_CACHE_DIR=empty), repeats=1):.1f} s (limit 15 s)")


def run():
    random = np.random.default_rng(0)
    floats(random)
    categories(random)
    long_table(random)
    whole_process()
