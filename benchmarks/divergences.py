"""Divergences against SciPy, fastjsd, SimSIMD and bare NumPy, in float64."""

from importlib import import_module
from importlib.util import find_spec

import numpy as np
from scipy.spatial.distance import cdist
from scipy.stats import entropy

import infometer as im
from benchmarks.timing import CORES, report, warm_seconds
from infometer.divergences.catalogue import FAMILIES
from infometer.parallel import thread_map

SHAPES = [(2000, 10), (1000, 100), (400, 1000), (128, 10_000)]
IN_CDIST = {
    "euclidean": "euclidean",
    "squared_euclidean": "sqeuclidean",
    "manhattan": "cityblock",
    "chebyshev": "chebyshev",
    "minkowski": "minkowski",
    "sorensen": "braycurtis",
    "canberra": "canberra",
    "cosine": "cosine",
}


def best(work):
    return warm_seconds(work, repeats=5, budget=0.6)


def probabilities(rows, cells):
    return np.random.default_rng(0).dirichlet(np.ones(cells), (2, rows))


def threaded_cdist(p, q, metric, /, **settings):
    return np.vstack(list(thread_map(lambda part: cdist(part, q, metric, **settings), np.array_split(p, CORES))))


def scipy_seconds(p, q, metric, /, **settings):
    return min(best(lambda: run(p, q, metric, **settings)) for run in (cdist, threaded_cdist))


def jensen_shannon(p, q, shape):
    ours = best(lambda: im.pairwise(p, q, "js"))
    report(f"Jensen-Shannon, {shape}", ours, "SciPy", best(lambda: threaded_cdist(p, q, "jensenshannon")), 2)
    peers = {
        "simsimd": lambda peer: peer.cdist(p, q, metric="jensenshannon", threads=CORES),
        "fastjsd": lambda peer: peer.jsd_matrix(p, q),
    }
    for name, work in peers.items():
        theirs = best(lambda: work(import_module(name))) if find_spec(name) else None
        report(f"Jensen-Shannon, {shape}", ours, name, theirs, 2)


def run():
    for rows, cells in SHAPES:
        (p, q), shape = probabilities(rows, cells), f"{rows:,}² × {cells:,}"
        jensen_shannon(p, q, shape)
        bare = best(lambda: (p * np.log(p)).sum(1)[:, None] - p @ np.log(q).T)
        report(f"KL, {shape}", best(lambda: im.pairwise(p, q, "kl")), "NumPy product", bare, 1 / 1.5)
        for name, metric in IN_CDIST.items():
            order = 3 if name == "minkowski" else None
            theirs = scipy_seconds(p, q, metric, **({"p": order} if order else {}))
            report(f"{name}, {shape}", best(lambda: im.pairwise(p, q, name, order=order)), "cdist", theirs, 1)
        if cells <= 100:
            p, q, matrix = p[:300], q[:300], np.eye(cells) + 0.1
            ours = best(lambda: im.pairwise(p, q, "mahalanobis_squared", matrix=matrix))
            report(f"Mahalanobis, 300² × {cells}", ours, "cdist", scipy_seconds(p, q, "mahalanobis", VI=matrix), 1)
    for rows, cells in [(1, 10), (100_000, 10), (1000, 1000), (100, 10_000)]:
        p, q = probabilities(rows, cells)
        in_turn = best(lambda: [im.divergence(p, q, measure.name) for measure in FAMILIES["cha"]])
        report(f"All 56, {rows:,} × {cells:,}", best(lambda: im.divergence(p, q, "cha")), "in turn", in_turn, 5)
    (p,), (q,) = probabilities(1, 10)
    ours, theirs = (best(lambda: [one(p, q) for _ in range(200)]) / 200 for one in (im.divergence, entropy))
    report("KL of one pair of 10 cells", ours, "stats.entropy", theirs, 1)
