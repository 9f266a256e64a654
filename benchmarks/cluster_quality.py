"""How well clusters, families and their number are recovered: python -m benchmarks.cluster_quality"""

import numpy as np
import polars as pl
from scipy import io, sparse
from sklearn.metrics import adjusted_rand_score

from benchmarks.timing import SHARED_DATA
from infometer.jobs.cluster import cluster
from infometer.sklearn.kmeans import BregmanKMeans
from tests.bregman.mixtures import FAMILIES, banerjee, draw
from tests.reference import cases

AS_WELL = 0.02


def soft_clustering():
    for case in cases("benchmark/soft_clustering_nmi"):
        found = banerjee(case["input"]["data"], case["input"]["trials"])
        scores = ", ".join(f"{name} {found[name]:.3f} ({known:.3f})" for name, known in case["expected"].items())
        print(f"NMI (reference) on {case['input']['data']} data: {scores}", flush=True)


def families(trials=20):
    print(f"Of {trials} mixtures: right family / it, or an adjusted Rand index within {AS_WELL} / right k", flush=True)
    for family in FAMILIES:
        right = good = counted = 0
        for seed in range(trials):
            clusters, columns = 2 + seed % 4, (6, 12, 30)[seed % 3]
            values, labels, own = draw(family, seed, 500, columns, clusters)
            chosen, known = (BregmanKMeans(clusters, **settings).fit(values) for settings in ({}, own))
            same = chosen.divergence_ == known.divergence_
            scores = [adjusted_rand_score(labels, each.labels_) for each in (chosen, known)]
            right, good = right + same, good + (same or scores[0] >= scores[1] - AS_WELL)
            counted += cluster(values, restarts=1).table.height == clusters
        print(f"{family:<12} {right} / {good} / {counted}", flush=True)


def _real_counts():
    text = io.loadmat(SHARED_DATA / "BASEHOCK.mat")
    yield "BASEHOCK", sparse.csr_array(text["X"]), text["Y"].ravel(), 0.90
    from infometer.sources.files.read import read_file

    counts = read_file(SHARED_DATA / "sc_celseq2_5cl_p1.count.csv.gz").frame.select(pl.selectors.numeric())
    cells = read_file(next(SHARED_DATA.glob("sc_celseq2_5cl_p1.metadata.*"))).frame
    lines = dict(zip(cells.to_series(), cells["cell_line_demuxlet"], strict=True))
    yield "CEL-seq2", counts.to_numpy().T, [lines[name] for name in counts.columns], 0.95


def real_counts():
    if not SHARED_DATA.is_dir():
        print("The public data files are not in ../shared/data.")
        return
    for name, values, labels, target in _real_counts():
        results = (cluster(values, len(set(labels)), seed=seed) for seed in range(10))
        scores = [adjusted_rand_score(labels, result.labels) for result in results]
        spread = f"{min(scores):.3f} to {max(scores):.3f}"
        print(f"{name}: median adjusted Rand index {np.median(scores):.3f} ({spread}; target {target})", flush=True)


def run():
    soft_clustering()
    families()
    real_counts()


if __name__ == "__main__":
    run()
