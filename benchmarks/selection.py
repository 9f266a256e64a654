"""The speed of `select`, `associations` and per-class ranking."""

import importlib.util
import tracemalloc

import numpy as np
import pandas as pd
from scipy import sparse

import infometer as im
from benchmarks.timing import praznik_seconds, report, seconds, warm_seconds


def discrete(random, rows, columns):
    """Ten levels a column. Twenty columns bear on the target."""
    codes = random.integers(0, 10, (rows, columns), np.int8)
    return codes, (codes[:, :20] @ np.linspace(1, 0.2, 20) + random.normal(0, 4, rows) > 54).astype(int)


def panels(random):
    for rows, columns in ((5000, 2000), (1_000_000, 50)):
        codes, target = discrete(random, rows, columns)
        criteria = {"MRMR": 4, "JMI": 4, "CMIM": 1}
        times = praznik_seconds(codes, target, *(f"{name}(X, Y, 30)" for name in criteria))
        for (name, goal), theirs in zip(criteria.items(), times, strict=True):
            ours = warm_seconds(lambda: im.select(codes, target, 30, name))
            report(f"{name}, 30 of {columns:,} columns x {rows:,} rows", ours, "praznik", theirs, goal)
        print(f"  auto takes {warm_seconds(lambda: im.select(codes, target, 30), repeats=1):.2f} s")


def all_pairs(random):
    for rows, columns in ((5000, 1000), (200_000, 50)):
        codes, target = discrete(random, rows, columns)
        (theirs,) = praznik_seconds(codes, target, "miMatrix(X)")
        ours = warm_seconds(lambda: im.associations(codes))
        report(f"All pairs of {columns:,} columns x {rows:,} rows", ours, "praznik", theirs, 4)


def per_class(random):
    import anndata

    def block():
        kept = sparse.csr_matrix(random.random((5000, 20_000), np.float32) < 0.05, dtype=np.float32)
        kept.data = np.log1p(random.gamma(2, 1, kept.nnz)).astype(np.float32)
        return kept

    matrix = sparse.vstack([block() for _ in range(20)], "csr")
    states = pd.Categorical(random.integers(0, 10, 100_000).astype(str))
    cells, theirs = anndata.AnnData(matrix, {"state": states}), None
    if importlib.util.find_spec("scanpy"):
        import scanpy

        theirs = seconds(lambda: scanpy.tl.rank_genes_groups(cells, "state", method="wilcoxon"), repeats=1)
    im.rank(cells[:2000, :50].copy(), "state", per_class=True)
    ours = seconds(lambda: im.rank(cells, "state", per_class=True))
    report("Per class, 100,000 x 20,000 sparse, 10 classes", ours, "scanpy", theirs, 5)
    tracemalloc.start()
    im.rank(cells, "state", per_class=True)
    size = matrix.data.nbytes + matrix.indices.nbytes
    print(f"  peak memory: {1 + tracemalloc.get_traced_memory()[1] / size:.2f} times the matrix's (limit 2.5)")
    tracemalloc.stop()


def run():
    random = np.random.default_rng(0)
    panels(random)
    all_pairs(random)
    per_class(random)
