"""False alarms of `rank` on columns that are independent of the target, and its power on weak ones."""

import numpy as np
import polars as pl
from sklearn.feature_selection import mutual_info_classif
from sklearn.metrics import roc_auc_score

import infometer as im

COLUMNS, RUNS = 20_000, 200


def normal(random, shape):
    return random.normal(size=shape)


def tied(random, shape):
    return random.poisson(0.3, shape)


def many_levels(random, shape):
    return random.integers(0, 500, shape)


def halves(rows):
    return np.arange(rows) % 2


def rare(rows):
    return np.arange(rows) < rows // 50


def numeric(rows):
    return np.arange(rows) * 0.5


NULLS = {
    "40 rows, 2 classes": (40, normal, halves),
    "40 rows, numeric target": (40, normal, numeric),
    "40 rows, binary columns": (40, lambda random, shape: random.integers(0, 2, shape), halves),
    "300 rows, 2% class": (300, normal, rare),
    "300 rows, heavy ties": (300, tied, halves),
    "300 rows, heavy ties, 2% class": (300, tied, rare),
    "300 rows, numeric target": (300, normal, numeric),
    "1,000 rows, 500 levels": (1000, many_levels, halves),
    "1,000 rows, 500 levels, 2% class": (1000, many_levels, rare),
}


def false_alarms(random, rows, draw, target):
    table, labels, runs = draw(random, (COLUMNS, rows)).T, target(rows), RUNS
    if draw is many_levels:
        levels = pl.Series(np.arange(500)).cast(pl.String)
        table, runs = pl.DataFrame(table.astype(np.uint16)).select(pl.all().cat.to(pl.Enum(levels))), RUNS // 5
    # A fresh shuffle of the target makes every column a fresh draw from the null.
    results = [im.rank(table, random.permutation(labels)).table for _ in range(runs)]
    p_values = np.concatenate([result["p_value"].to_numpy() for result in results])
    return (
        (p_values < 0.05).mean(),
        (p_values < 0.001).mean(),
        np.mean([each["q_value"].min() < 0.05 for each in results]),
    )


def run():
    random = np.random.default_rng(0)
    print(f"{'':<36}p < 0.05   p < 0.001   runs with any q < 0.05 among {COLUMNS:,} columns")
    for name, null in NULLS.items():
        print("{:<36}{:8.2%}{:12.3%}{:10.1%}".format(name, *false_alarms(random, *null)), flush=True)
    target, is_real = halves(1000), np.arange(1000) < 500
    table = random.normal(size=(1000, 1000)) + 0.2 * np.outer(target, is_real)
    ranked = im.rank(table, target).table.sort(pl.col("column").str.slice(1).cast(int))
    ours, theirs = (roc_auc_score(is_real, each) for each in (ranked["mi_bits"], mutual_info_classif(table, target)))
    print(f"Telling a shift of 0.2 from noise at 1,000 rows: AUC {ours:.2f}, scikit-learn {theirs:.2f}")
