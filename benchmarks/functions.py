"""Every public function on a tiny, a usual and a ten-times input, beside its usual stand-in where there is one."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse, stats
from scipy.spatial import distance
from sklearn import cluster, feature_selection, metrics, mixture, neighbors

import infometer as im
from benchmarks.timing import Sweep, warm_seconds
from infometer import sklearn as ours

ROWS = (50, 10_000, 100_000)


def inputs(random, rows):
    x, noise, z = random.normal(size=(3, rows))
    classes = random.integers(0, 4, rows)
    words = np.array([f"word {at}" for at in range(40)], object)
    a, b = words[random.zipf(1.5, rows) % 40], words[classes + random.integers(0, 3, rows)]
    counts = random.poisson(random.gamma(2, 2, (4, 12))[classes]) + 1.0
    side, p_and_q = int(rows**0.5) * 3, random.dirichlet(np.ones(rows), 2)
    return SimpleNamespace(
        x=x, y=x + noise, z=z, classes=classes, a=a, b=b, counts=counts, side=side, p=p_and_q[0], q=p_and_q[1],
        rounded=(x + classes).round(), shares=counts / counts.sum(1, keepdims=True),
        points=random.normal(size=(rows, 12)) + 2 * random.normal(size=(4, 12))[classes],
        frame=pd.DataFrame({"a": a, "b": b}), polars=pl.DataFrame({"a": a.tolist(), "b": b.tolist()}),
        dates=pd.Series(np.datetime64("2020-01-01") + (x * 300).astype("m8[D]")),
        documents=sparse.random_array((side, 2000), density=0.02, rng=random, format="csr"),
        table=random.random((side, side)), covariance=np.cov(random.normal(size=(side // 3, side))),
    )  # fmt: skip


def knn(x, y):
    return feature_selection.mutual_info_regression(np.reshape(x, (len(y), -1)), y)


def table_information(table):
    return stats.entropy(table.sum(0)) + stats.entropy(table.sum(1)) - stats.entropy(table.ravel())


# Each is our call, and the stand-in's.
CALLS = {
    "entropy, text": (lambda d: im.entropy(d.frame["a"]), lambda d: stats.entropy(d.frame["a"].value_counts())),
    "entropy, integers": (lambda d: im.entropy(d.classes), lambda d: stats.entropy(np.unique_counts(d.classes)[1])),
    "entropy, floats": (lambda d: im.entropy(d.x), lambda d: stats.differential_entropy(d.x)),
    "mutual_information, floats": (lambda d: im.mutual_information(d.x, d.y), lambda d: knn(d.x, d.y)),
    "mutual_information, tied": (lambda d: im.mutual_information(d.rounded, d.y), lambda d: knn(d.rounded, d.y)),
    "mutual_information, dates": (lambda d: im.mutual_information(d.dates, d.y), lambda d: knn(d.x, d.y)),
    "mutual_information, integers": (
        lambda d: im.mutual_information(d.classes, d.classes // 2),
        lambda d: metrics.mutual_info_score(d.classes, d.classes // 2),
    ),
    "mutual_information, objects": (
        lambda d: im.mutual_information(d.a, d.b),
        lambda d: metrics.mutual_info_score(d.a, d.b),
    ),
    "mutual_information, Polars text": (
        lambda d: im.mutual_information(*d.polars),
        lambda d: metrics.mutual_info_score(d.a, d.b),
    ),
    "mutual_information, knn": (lambda d: im.mutual_information(d.x, d.y, estimator="knn"), lambda d: knn(d.x, d.y)),
    "mutual_information, gaussian": (
        lambda d: im.mutual_information(d.x, d.y, estimator="gaussian"),
        lambda d: stats.pearsonr(d.x, d.y),
    ),
    "mutual_information, given": (lambda d: im.mutual_information(d.x, d.y, given=d.z), None),
    "mutual_information, vectors": (lambda d: im.mutual_information(d.points[:, :3], d.y), None),
    "estimate_mutual_information": (lambda d: im.estimate_mutual_information(d.x, d.y), lambda d: knn(d.x, d.y)),
    "data_processing": (lambda d: im.data_processing(d.x, d.y, d.y > 0), None),
    "plot_dependence": (lambda d: im.plot_dependence({"line": (d.x, d.y)}), None),
    "sample_divergence": (lambda d: im.sample_divergence(d.points[::2, :3], d.points[1::2, :3]), None),
    "barber_agakov": (lambda d: im.barber_agakov(d.classes, d.points), None),
    "Distribution.from_samples": (
        lambda d: im.Distribution.from_samples(d.frame).mutual_information(),
        lambda d: metrics.mutual_info_score(d.a, d.b),
    ),
    "adjusted_mutual_information": (
        lambda d: im.Distribution.from_samples(d.polars).adjusted_mutual_information(),
        lambda d: metrics.adjusted_mutual_info_score(d.a, d.b),
    ),
    "Distribution, entropy": (lambda d: im.Distribution(d.p).entropy(), lambda d: stats.entropy(d.p)),
    "Distribution, table": (
        lambda d: im.Distribution(d.table).mutual_information(),
        lambda d: table_information(d.table),
    ),
    "gaussian.entropy": (
        lambda d: im.gaussian.entropy(d.covariance),
        lambda d: stats.multivariate_normal(cov=d.covariance).entropy(),
    ),
    "divergence, kl": (lambda d: im.divergence(d.p, d.q, "kl"), lambda d: stats.entropy(d.p, d.q)),
    "divergence, js": (lambda d: im.divergence(d.p, d.q, "js"), lambda d: distance.jensenshannon(d.p, d.q)),
    "divergence, rows": (
        lambda d: im.divergence(d.shares, d.shares[0], "kl"),
        lambda d: stats.entropy(d.shares, d.shares[0], axis=1),
    ),
    "generalized_jensen_shannon": (
        lambda d: im.generalized_jensen_shannon(d.shares),
        lambda d: stats.entropy(d.shares.mean(0)) - stats.entropy(d.shares, axis=1).mean(),
    ),
    "pairwise, js": (
        lambda d: im.pairwise(d.shares[: d.side], measure="js"),
        lambda d: distance.squareform(distance.pdist(d.shares[: d.side], "jensenshannon")),
    ),
    "pairwise, sparse cosine": (
        lambda d: im.pairwise(d.documents, measure="cosine"),
        lambda d: metrics.pairwise.cosine_similarity(d.documents),
    ),
    "pairwise, sparse manhattan": (
        lambda d: im.pairwise(d.documents, measure="manhattan"),
        lambda d: metrics.pairwise.manhattan_distances(d.documents),
    ),
    "bregman_information": (lambda d: im.bregman_information(d.counts, "generalized_i", labels=d.classes), None),
    "centroid": (lambda d: im.centroid(d.counts, "itakura_saito", side="left"), lambda d: stats.hmean(d.counts)),
    "project": (
        lambda d: im.project(d.table, "generalized_i", row_sums=np.ones(d.side), column_sums=np.ones(d.side)),
        None,
    ),
    "suggest_divergence": (lambda d: im.suggest_divergence(d.counts), None),
    "mutual_info_classif": (
        lambda d: ours.mutual_info_classif(d.counts[:, :4], d.classes),
        lambda d: feature_selection.mutual_info_classif(d.counts[:, :4], d.classes),
    ),
    "mutual_info_regression": (lambda d: ours.mutual_info_regression(d.x[:, None], d.y), lambda d: knn(d.x, d.y)),
    "InformationSelector": (
        lambda d: ours.InformationSelector(k=3).fit_transform(d.points, d.classes),
        lambda d: feature_selection.SelectKBest(feature_selection.mutual_info_classif, k=3).fit(d.points, d.classes),
    ),
    "BregmanKMeans": (
        lambda d: ours.BregmanKMeans(4, divergence="squared_euclidean").fit(d.points),
        lambda d: cluster.KMeans(4, n_init=10).fit(d.points),
    ),
    "BregmanMixture": (
        lambda d: ours.BregmanMixture(4, divergence="squared_euclidean").fit(d.points),
        lambda d: mixture.GaussianMixture(4, covariance_type="spherical", n_init=10).fit(d.points),
    ),
    "BregmanNeighbors": (
        lambda d: ours.BregmanNeighbors(5).fit(d.points).kneighbors(d.points[:500]),
        lambda d: neighbors.NearestNeighbors(n_neighbors=5).fit(d.points).kneighbors(d.points[:500]),
    ),
}


def of_table(method, *arguments, **settings):
    return lambda d: getattr(d.distribution, method)(*arguments, **settings)


_ANY_TABLE = (
    "to_frame hartley_entropy collision_entropy min_entropy pointwise_mutual_information normalized_mutual_information "
    "lautum_information variation_of_information total_correlation dual_total_correlation interaction_information "
    "co_information"
)
_OF_A_TARGET = "marginal chain_rule bayes_error fano_bound hellman_raviv_bound error_bounds"
# These have no stand-in.
ALONE = {
    **{f"Distribution.{name}": of_table(name) for name in _ANY_TABLE.split()},
    **{f"Distribution.{name}": of_table(name, 0) for name in _OF_A_TARGET.split()},
    **{f"Distribution.{name}": of_table(name, order=0.9) for name in ("renyi_entropy", "tsallis_entropy")},
    "Distribution.conditional": of_table("conditional", 0, given={1: 0}),
    "Distribution.conditional_table": of_table("conditional_table", 0, given=1),
    "Distribution.data_processing": lambda d: im.Distribution(d.table.reshape(3, -1, d.side)).data_processing(0, 1, 2),
    "gaussian.mutual_information": lambda d: im.gaussian.mutual_information(d.covariance, 0, 1, given=d.others),
    "gaussian.lautum_information": lambda d: im.gaussian.lautum_information(d.covariance, [0, 1], d.others),
    "gaussian.kullback_leibler": lambda d: im.gaussian.kullback_leibler(d.covariance, 2 * d.covariance),
    "gaussian, from correlations": lambda d: im.gaussian.mutual_information_from_correlation(d.p),
    "gaussian, to correlations": lambda d: im.gaussian.correlation_from_mutual_information(d.p),
    "divergence, own Bregman": lambda d: im.divergence(d.p, d.q, im.Bregman(np.exp, np.exp)),
    "divergence, own f": lambda d: im.divergence(d.p, d.q, im.FDivergence(lambda t: (t - 1) ** 2)),
    "sql": lambda d: im.sql("shannon", dialect="postgres", table="counts", p="before", q="after"),
    "list_measures": lambda d: im.list_measures(),
}


def run():
    sweep, drawn = Sweep(), [inputs(np.random.default_rng(0), rows) for rows in ROWS]
    for each in drawn:
        each.distribution, each.others = im.Distribution(each.table), list(range(2, len(each.covariance)))
    for name, calls in (CALLS | {name: (call, None) for name, call in ALONE.items()}).items():
        times = (call and [warm_seconds(lambda: call(each), budget=0.5) for each in drawn] for call in calls)
        sweep.add(name, *times)
    sweep.summarise()
