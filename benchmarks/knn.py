"""Speed of the k-NN estimators beside scikit-learn and ennemi."""

from functools import partial

import numpy as np
from sklearn import feature_selection

import infometer as im
from benchmarks.timing import report, warm_seconds
from infometer.sklearn import mutual_info

# Rows, and the number of columns scored at that size.
SIZES = {500: 200, 10_000: 40, 200_000: 4}


GOALS = {"mutual_info_classif": 50, "mutual_info_regression": 20, "conditional MI": 3}


def _report(name, about, ours, peer, peer_calls):
    """Against the peer's better time, on one core or on two."""
    theirs = min(warm_seconds(call, budget=1.0) for call in peer_calls)
    report(f"{name}, {about}", warm_seconds(ours), peer, theirs, GOALS[name])


def _against_scikit_learn(rows, columns):
    generator = np.random.default_rng(0)
    table = generator.normal(size=(rows, columns))
    numbers = table[:, 0] + table[:, 1] + generator.normal(size=rows)
    targets = {"mutual_info_classif": np.digitize(numbers, [-1, 1]), "mutual_info_regression": numbers}
    for name, target in targets.items():
        for ties, data in (("", table), (", tied", np.maximum(table, 0).round(1))):
            ours = partial(getattr(mutual_info, name), data, target)
            peers = [partial(getattr(feature_selection, name), data, target, n_jobs=jobs) for jobs in (1, 2)]
            _report(name, f"{rows:,} x {columns}{ties}", ours, "scikit-learn", peers)


def _against_ennemi(rows):
    import ennemi

    # ennemi spreads columns over threads, so it needs two of them to use both cores.
    given, first, second, noise = np.random.default_rng(0).normal(size=(4, rows))
    table, target = np.column_stack([first + given, second + given]), first + given + noise

    def ours():
        for column in table.T:
            im.mutual_information(column, target, given, im.KNN(k=3))

    peers = [partial(ennemi.estimate_mi, target, table, k=3, cond=given, max_threads=jobs) for jobs in (1, 2)]
    _report("conditional MI", f"{rows:,} x 2", ours, "ennemi", peers)


def run():
    for rows, columns in SIZES.items():
        _against_scikit_learn(rows, columns)
        _against_ennemi(rows)
