"""Every table job on a tiny, a usual and a ten-times table of awkward shapes, beside the script that it replaces."""

import itertools
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse, stats
from sklearn.cluster import KMeans
from sklearn.feature_selection import mutual_info_classif
from sklearn.metrics import mutual_info_score
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import infometer as im
from benchmarks.timing import Sweep, seconds, warm_seconds

SIZES = ((60, 6), (10_000, 20), (100_000, 20))
WIDE_SIZES = ((30, 100), (200, 2000), (200, 20_000))
SPARSE_SIZES = ((60, 30), (2000, 500), (20_000, 500))


def latent(random, rows, columns):
    """Normal columns, a quarter of which shift with one of three classes."""
    classes = random.integers(0, 3, rows)
    shifts = random.normal(size=(3, columns)) * (np.arange(columns) % 4 == 0)
    return random.normal(size=(rows, columns)) + shifts[classes], classes


def text(values):
    """Labels of 3 to 3,000 levels, as Python strings, and an identifier."""
    levels = itertools.cycle((3, 12, 50, 400, 3000))
    columns = [(stats.norm.cdf(column) * next(levels)).astype(int) for column in values.T]
    columns[-1] = np.arange(len(values))
    return [np.char.add("label of kind ", column.astype(str)).astype(object) for column in columns]


def dates(values):
    units = itertools.cycle((("D", 300), ("s", 1e7)))
    return [
        np.datetime64("2020-01-01", "s") + (column * scale).astype(f"m8[{unit}]")
        for column, (unit, scale) in zip(values.T, units, strict=False)
    ]


def tied(values):
    return list(np.maximum(values - 0.5, 0).round().astype(int).T)


def gaps(values):
    """Skewed measurements, a tenth of them missing."""
    return list(np.where(values * 1000 % 10 < 1, np.nan, np.exp(values).round(3)).T)


SHAPES = {
    "text": (text, SIZES),
    "dates": (dates, SIZES),
    "tied": (tied, SIZES),
    "gaps": (gaps, SIZES),
    "wide": (lambda values: list(values.T), WIDE_SIZES),
    "sparse": (tied, SPARSE_SIZES),
}


def as_numbers(data):
    """What a script does first: a matrix with no gaps, and which of its columns are labels."""
    if sparse.issparse(data):
        return data, np.ones(data.shape[1], bool)
    kinds = np.array([dtype.kind for dtype in data.dtypes])
    if (kinds == "O").any():
        data = data.apply(lambda column: pd.factorize(column)[0])
    return np.nan_to_num(data.astype(np.int64 if "M" in kinds else float).to_numpy(float)), np.isin(kinds, ["O", "i"])


def columns_of(data):
    matrix, labels = as_numbers(data)
    return (matrix.toarray() if sparse.issparse(matrix) else matrix).T, labels


def rank_script(data, target):
    matrix, labels = as_numbers(data)
    return mutual_info_classif(matrix, target, discrete_features=labels)


def binned(data):
    columns, labels = columns_of(data)
    return [
        column.astype(int) if is_label else np.searchsorted(np.quantile(column, np.arange(1, 10) / 10), column)
        for column, is_label in zip(columns, labels, strict=True)
    ]


def select_script(data, target):
    """Greedy mRMR."""
    columns = binned(data)
    relevance, redundancy, chosen = np.array([mutual_info_score(each, target) for each in columns]), 0, []
    for step in range(1, 4):
        scores = relevance - redundancy / step
        scores[chosen] = -np.inf
        chosen.append(scores.argmax())
        if step < 3:
            redundancy += np.array([mutual_info_score(each, columns[chosen[-1]]) for each in columns])
    return chosen


def associations_script(data, _):
    return [mutual_info_score(*pair) for pair in itertools.combinations(binned(data), 2)]


def compare_script(data, target):
    first = target == 0
    return [
        stats.chi2_contingency(stats.contingency.crosstab(column, first).count)
        if is_label
        else stats.ks_2samp(column[first], column[~first])
        for column, is_label in zip(*columns_of(data), strict=True)
    ]


def cluster_script(data, _):
    if not sparse.issparse(data) and data.dtypes.iloc[0] == "O":
        return KMeans(3, n_init=10).fit(OneHotEncoder(max_categories=31).fit_transform(data))
    matrix = as_numbers(data)[0]
    return KMeans(3, n_init=10).fit(StandardScaler(with_mean=not sparse.issparse(data)).fit_transform(matrix))


def cluster(data, _, **settings):
    return im.cluster(data, 3, columns=getattr(data, "columns", None), **settings)


JOBS = {
    "rank": (lambda data, target: im.rank(data, target), rank_script),
    "select": (lambda data, target: im.select(data, target, k=3), select_script),
    "associations": (lambda data, _: im.associations(data), associations_script),
    "compare": (lambda data, target: im.compare(data, by=target == 0), compare_script),
    "cluster": (cluster, cluster_script),
    "cluster, named": (partial(cluster, divergence="squared_euclidean", scale=True), cluster_script),
    "report": (lambda data, target: im.report(data, target), None),
}


def tables(random, shape):
    columns_from, sizes = SHAPES[shape]
    for rows, columns in sizes:
        values, target = latent(random, rows, columns)
        frame = pd.DataFrame({f"x{at}": column for at, column in enumerate(columns_from(values))})
        yield (sparse.csr_array(frame.where(frame > 1, 0).to_numpy()) if shape == "sparse" else frame), target


def for_job(job, data):
    """All pairs of a wide table take the script hours, so both get a part of it."""
    if job != "associations" or data.shape[1] <= 20:
        return data
    width = 6 if data.shape[0] < 100 else 20 if data.shape[1] < 10_000 else 64
    return data[:, :width] if sparse.issparse(data) else data.iloc[:, :width]


def in_python(random, jobs):
    sweep = Sweep()
    for shape in SHAPES:
        drawn = list(tables(random, shape))
        for job in jobs:
            ours, script = JOBS[job]
            cases = [(for_job(job, data), target) for data, target in drawn]
            theirs = script and [seconds(lambda: script(*case), budget=1) for case in cases]
            for library, convert in {"SciPy": lambda data: data}.items() if shape == "sparse" else FRAMES.items():
                converted = [(convert(data), target) for data, target in cases]
                times = [warm_seconds(lambda: ours(*case), budget=1) for case in converted]
                sweep.add(f"{job}, {shape}, {library}", times, theirs)
    sweep.summarise()


FRAMES = {"pandas": lambda frame: frame, "Polars": pl.from_pandas}

# Reading the file is the least that any script does.
READ_ONLY = "import sys, pandas, sklearn.feature_selection; pandas.read_csv(sys.argv[1])"
COMMANDS = {
    "rank": "--target y",
    "select": "--target y",
    "associations": "--columns x0 x1 x2 x3 x4 x5",
    "compare": "--by y",
    "cluster": "-k 3 --columns x0 x1 x2 x3 x4 x5",
    "report": "--target y --output report.html",
    "divergence": "--samples x0 x1",
}


def on_the_command_line(random, commands):
    sweep, program = Sweep(), Path(sys.executable).with_name("infometer")
    with tempfile.TemporaryDirectory() as folder:

        def launch(*command):
            return lambda: subprocess.run(command, check=True, capture_output=True, cwd=folder)

        for shape in ("text", "dates", "gaps", "wide"):
            files = [f"{shape}{size}.csv" for size in range(3)]
            for file, (frame, target) in zip(files, tables(random, shape), strict=True):
                pl.from_pandas(frame.assign(y=target == 0)).write_csv(Path(folder, file))
            theirs = [seconds(launch(sys.executable, "-c", READ_ONLY, file), 2) for file in files]
            for command in commands:
                times = [seconds(launch(program, command, file, *COMMANDS[command].split()), 2, 30) for file in files]
                sweep.add(f"infometer {command}, {shape}", times, None if command == "report" else theirs)
    sweep.summarise()


def run():
    in_python(np.random.default_rng(0), JOBS)
    on_the_command_line(np.random.default_rng(0), COMMANDS)
