"""Speed of Lloyd's iteration and of neighbours beside scikit-learn and faiss: python -m benchmarks.clustering"""

from importlib.util import find_spec

import numpy as np
from scipy.stats import gmean
from sklearn.cluster import KMeans
from sklearn.neighbors import NearestNeighbors

from benchmarks.timing import report, seconds, warm_seconds
from infometer.sklearn.kmeans import BregmanKMeans
from infometer.sklearn.neighbors import BregmanNeighbors

# Rows, columns, clusters, and whether the rows form clusters. With none, bounds can skip little.
SHAPES = [
    (10_000, 8, 8, False),
    (10_000, 8, 256, True),
    (10_000, 128, 8, True),
    (10_000, 128, 256, False),
    (100_000, 32, 64, True),
    (100_000, 32, 64, False),
    (100_000, 128, 256, True),
    (1_000_000, 8, 8, True),
    (1_000_000, 8, 256, False),
    (1_000_000, 128, 8, False),
]
STEPS = 20
TIMING = {"repeats": 7, "budget": 0.5}


def positive_rows(rows, columns, clusters, grouped, kind=np.float64):
    random = np.random.default_rng(0)
    values = random.random((rows, columns), kind)
    values += 1
    if grouped:
        values += random.uniform(0, 4, (clusters, columns)).astype(kind)[random.integers(clusters, size=rows)]
    return values


def _ours(values, clusters, divergence="squared_euclidean", steps=STEPS):
    start = values[:clusters]
    return BregmanKMeans(clusters, divergence=divergence, init=start, algorithm="lloyd", max_iter=steps, tol=0)


def _faiss_seconds(values, clusters, steps):
    if not find_spec("faiss"):
        return None
    import faiss

    model = faiss.Kmeans(values.shape[1], clusters, niter=steps, max_points_per_centroid=len(values))
    return seconds(lambda: model.train(values, init_centroids=values[:clusters]), **TIMING)


def lloyd():
    ratios = []
    for kind in (np.float64, np.float32):
        _ours(small := positive_rows(1000, 8, 8, True, kind), 8).fit(small)
        for rows, columns, clusters, grouped in SHAPES:
            values = positive_rows(rows, columns, clusters, grouped, kind)
            model, peers = _ours(values, clusters), {}
            ours = seconds(lambda: model.fit(values), **TIMING)
            for algorithm in ("lloyd", "elkan"):
                peer = KMeans(clusters, init=values[:clusters], n_init=1, max_iter=STEPS, tol=0, algorithm=algorithm)
                peers[f"sklearn {algorithm}"] = seconds(lambda: peer.fit(values), **TIMING)
            task = f"{rows:,} x {columns}, k={clusters}, {kind.__name__}, {'grouped' if grouped else 'even'}"
            fastest = min(peers, key=peers.get)
            report(task, ours, fastest, peers[fastest], 1)
            ratios.append(peers[fastest] / ours)
            if kind is np.float32:
                report(task, ours, "faiss", _faiss_seconds(values, clusters, model.n_iter_), 0)
    print(f"Geometric mean {gmean(ratios):.2f}x (target 2x); least {min(ratios):.2f}x (target 1x)", flush=True)


def other_divergences():
    """A step's cost is the difference between a long run and a run of one step, which share their preparation."""
    for grouped in (False, True):
        values, costs = positive_rows(100_000, 32, 64, grouped), {}
        for name in ("squared_euclidean", "kullback_leibler", "itakura_saito"):
            long, short = (_ours(values, 64, name, steps) for steps in (2 * STEPS, 1))
            times = [warm_seconds(lambda: model.fit(values), **TIMING) for model in (long, short)]
            costs[name] = (times[0] - times[1]) / (long.n_iter_ - 1)
        for name in ("kullback_leibler", "itakura_saito"):
            task = f"one step, {name}, {'grouped' if grouped else 'even'}"
            report(task, costs[name], "Euclidean", costs["squared_euclidean"], 1 / 1.5)


def neighbours():
    for rows, columns in ((20_000, 8), (50_000, 128)):
        values = positive_rows(rows + 2000, columns, 16, True)
        values /= values.sum(1, keepdims=True)
        points, queries = values[:rows], values[rows:]
        theirs = warm_seconds(lambda: NearestNeighbors(algorithm="brute").fit(points).kneighbors(queries), **TIMING)
        for direction in ("from_query", "to_query"):
            model = BregmanNeighbors(divergence="kullback_leibler", direction=direction)
            ours = warm_seconds(lambda: model.fit(points).kneighbors(queries), **TIMING)
            report(f"KL neighbours {direction}, {rows:,} x {columns}", ours, "sklearn brute", theirs, 1 / 1.5)


def run():
    lloyd()
    other_divergences()
    neighbours()


if __name__ == "__main__":
    run()
