"""Speed of the k-NN estimators beside scikit-learn and ennemi: python -m benchmarks.knn"""

import time
from functools import partial

import numpy as np
from sklearn import feature_selection

from infometer.estimators.knn import KNN
from infometer.estimators.samples import Sample
from infometer.sklearn import mutual_info

# Rows, and the number of columns scored at that size.
SIZES = {500: 200, 10_000: 40, 200_000: 4}


def _seconds(call, budget=1.0):
    """The best of at least two runs, the first of which may compile or start workers."""
    times = []
    while len(times) < 2 or sum(times[1:]) < budget:
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return min(times)


def _report(name, shape, ours, peer_calls):
    mine, theirs = _seconds(ours), min(map(_seconds, peer_calls))
    print(f"{name:32}{shape:>14}{mine * 1e3:12.2f}{theirs * 1e3:12.1f}{theirs / mine:9.1f}x", flush=True)


def _against_scikit_learn(rows, columns):
    generator = np.random.default_rng(0)
    table = generator.normal(size=(rows, columns))
    numbers = table[:, 0] + table[:, 1] + generator.normal(size=rows)
    targets = {"mutual_info_classif": np.digitize(numbers, [-1, 1]), "mutual_info_regression": numbers}
    for name, target in targets.items():
        for ties, data in (("", table), (", tied", np.maximum(table, 0).round(1))):
            ours = partial(getattr(mutual_info, name), data, target)
            peers = [partial(getattr(feature_selection, name), data, target, n_jobs=jobs) for jobs in (1, 2)]
            _report(name + ties, f"{rows:,} x {columns}", ours, peers)


def _against_ennemi(rows):
    import ennemi

    # ennemi spreads columns over threads, so it needs two of them to use both cores.
    given, first, second, noise = np.random.default_rng(0).normal(size=(4, rows))
    table, target = np.column_stack([first + given, second + given]), first + given + noise

    def ours():
        for column in table.T:
            KNN(k=3).mutual_information(*(Sample(each[:, None]) for each in (column, target, given)))

    peers = [partial(ennemi.estimate_mi, target, table, k=3, cond=given, max_threads=jobs) for jobs in (1, 2)]
    _report("conditional MI (ennemi)", f"{rows:,} x 2", ours, peers)


def run():
    """Print our time, the peer's better time on one or two cores, and the ratio."""
    print(f"{'':32}{'rows x columns':>14}{'ours, ms':>12}{'peer, ms':>12}{'ratio':>10}")
    for rows, columns in SIZES.items():
        _against_scikit_learn(rows, columns)
        _against_ennemi(rows)


if __name__ == "__main__":
    run()
