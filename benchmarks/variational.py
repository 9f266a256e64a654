"""The variational estimator's accuracy on the 40 tasks of Czyż et al. (2023), and its speed beside brute-force KSG."""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import digamma

from benchmarks.beyond_normal import TASKS, draw
from benchmarks.timing import report, seconds, warm_seconds
from infometer.api.variational import Variational
from infometer.parallel import thread_map

ROWS = 10_000


def brute_force_ksg(x, y, k=10, block=500):
    def of_block(start):
        in_x, in_y = (cdist(each[start : start + block], each, "chebyshev") for each in (x, y))
        radii = np.partition(np.maximum(in_x, in_y), k, axis=1)[:, [k]]
        return (digamma((in_x < radii).sum(axis=1)) + digamma((in_y < radii).sum(axis=1))).sum()

    return digamma(k) + digamma(len(x)) - sum(thread_map(of_block, range(0, len(x), block))) / len(x)


def accuracy(seed=1):
    errors = []
    for task in TASKS:
        x, y, truth = draw(task, ROWS, np.random.default_rng(seed))
        fit = Variational().fit(x, y)
        errors.append(abs(fit.value - truth))
        print(f"{task:28} truth {truth:.3f}   {fit.value:.3f} ± {fit.standard_error:.3f}", flush=True)
    print(f"mean absolute error {np.mean(errors):.3f} (target 0.05)")
    pairs = [draw("2pair-25", ROWS, np.random.default_rng(each))[:2] for each in range(10)]
    print(f"2pair-25, median of ten: {np.median([Variational().fit(*pair).value for pair in pairs]):.3f} (target 0.95)")
    unrelated = [Variational().fit(x[:, :d], y[::-1, :d]) for x, y in pairs for d in (1, 25)]
    print(f"independent, largest of 20: {max(fit.value / fit.standard_error for fit in unrelated):.2f} standard errors")


def run():
    accuracy()
    x, y, _ = draw("2pair-25", ROWS, np.random.default_rng(0))
    ours = warm_seconds(lambda: Variational().fit(x, y))
    report("Variational, 10,000 x 25", ours, "KSG on cdist", seconds(lambda: brute_force_ksg(x, y)), 2)
