from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, special, stats
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import check_estimator

from infometer import InputError
from infometer.bregman.assigners import BoundedAssigner, PlainAssigner
from infometer.bregman.lloyd import lloyd
from infometer.bregman.problem import problem_of
from infometer.bregman.rows import Space, rows_to_fit
from infometer.divergences.generators import Bregman, generator_for
from infometer.sklearn.kmeans import BregmanKMeans
from infometer.sklearn.mixture import BregmanMixture
from infometer.sklearn.neighbors import BregmanNeighbors
from tests.bregman.mixtures import FAMILIES, banerjee, draw
from tests.reference import check, each_case

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

FORMULAS = {
    "squared_euclidean": lambda x, y: ((x - y) ** 2).sum(-1),
    "generalized_i": lambda x, y: special.kl_div(x, y).sum(-1),
    "logistic": lambda x, y: (special.rel_entr(x, y) + special.rel_entr(1 - x, 1 - y)).sum(-1),
}


@each_case("clustering/hard_step")
def test_hard_step(case):
    given = case["input"]
    model = BregmanKMeans(2, divergence=given["divergence"], init=given["centres"], algorithm="lloyd", max_iter=1)
    model.fit(given["points"])
    check(case, {"labels": model.labels_, "centres": model.cluster_centers_})


@each_case("clustering/soft_step")
def test_soft_step(case):
    given = case["input"]
    start = {"means_init": given["centres"], "weights_init": given["mixing"], "sharpness": given["sharpness"]}
    model = BregmanMixture(2, divergence=given["divergence"], max_iter=1, **start).fit(given["points"])
    check(case, {"mixing": model.weights_, "centres": model.means_})


@each_case("benchmark/soft_clustering_nmi")
def test_banerjee_experiment(case):
    check(case, banerjee(case["input"]["data"], 25))


@pytest.mark.parametrize("estimator", [BregmanKMeans(n_init=2), BregmanMixture(), BregmanNeighbors()], ids=repr)
def test_estimator_checks(estimator):
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    assert [(each["check_name"], each["exception"]) for each in results if each["status"] == "failed"] == []


@pytest.mark.parametrize("trouble", ["none", "empty clusters", "far from zero"])
@pytest.mark.parametrize(("columns", "clusters"), [(2, 70), (19, 40)])
def test_lloyd_equals_scikit_learn(columns, clusters, trouble):
    values = draw("Gaussian", 0, 9000, columns, clusters)[0] + 1e8 * (trouble == "far from zero")
    weights, start = np.random.default_rng(0).random(len(values)), values[:clusters].copy()
    start[:2] += 1000 * (trouble == "empty clusters")
    ours = BregmanKMeans(clusters, divergence="squared_euclidean", init=start, algorithm="lloyd")
    theirs = KMeans(clusters, init=start, n_init=1).fit(values, sample_weight=weights)
    assert np.array_equal(ours.fit(values, sample_weight=weights).labels_, theirs.labels_)
    assert ours.inertia_ == pytest.approx(theirs.inertia_)


@pytest.mark.parametrize("family", FAMILIES)
def test_bounds_skip_no_row_that_moves(family):
    values, _, own = draw(family, 1, 3000, 20, 25)
    space = Space(generator_for(own["divergence"], **(own["divergence_params"] or {})))
    rows = rows_to_fit(space, values, np.random.default_rng(0).random(len(values)))
    problem = problem_of(rows)
    start = np.random.default_rng(0).uniform(0.5, 0.9, (40, 1)) * (rows.values[:40] - problem.mean) + problem.mean
    fast, plain = BoundedAssigner(rows, problem, 40), PlainAssigner(rows)
    assert lloyd(problem, fast, start, 40, 0).history == pytest.approx(lloyd(problem, plain, start, 40, 0).history)
    assert np.array_equal(fast.labels, plain.labels)


@pytest.mark.parametrize("smoothing", [0, "auto", 3])
@pytest.mark.parametrize("family", FAMILIES)
def test_objectives_never_worsen(family, smoothing):
    values, _, own = draw(family, 2, 120, 12)
    weights = np.random.default_rng(0).random(len(values))
    hard = BregmanKMeans(9, n_init=1, smoothing=smoothing, **own).fit(values, sample_weight=weights)
    soft = BregmanMixture(5, init_params="k-means++", smoothing=smoothing, **own).fit(values, sample_weight=weights)
    assert np.diff(hard.objective_history_).max() <= 1e-9 * hard.objective_history_[0]
    assert np.diff(soft.lower_bounds_).min() >= -1e-9
    assert hard.inertia_ == pytest.approx(-hard.score(values, sample_weight=weights))


@pytest.mark.parametrize("name", FORMULAS)
@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_no_single_move_improves_hartigan(name, storage):
    random = np.random.default_rng(0)
    values = random.random((30, 15)) * (random.random((30, 15)) < 0.6)
    model = BregmanKMeans(4, divergence=name, init=values[:4] / 2 + 0.2, smoothing=0, tol=0).fit(storage(values))

    def loss(labels):
        return sum(FORMULAS[name](values[labels == at], values[labels == at].mean(0)).sum() for at in set(labels))

    moved = [loss(np.where(np.arange(30) == row, to, model.labels_)) for row in range(30) for to in range(4)]
    assert min(moved) == pytest.approx(model.inertia_)
    assert model.transform(storage(values)) == pytest.approx(FORMULAS[name](values[:, None], model.cluster_centers_))


def test_own_generator_and_mahalanobis_match_their_equivalents():
    values = draw("gamma", 0, 80, 4)[0]
    fit = partial(BregmanKMeans, 5, n_init=2)
    own = Bregman(lambda x: -np.log(x).sum(-1), lambda x: -1 / x, domain=(0, np.inf))
    assert fit(divergence=own).fit(values).inertia_ == pytest.approx(
        fit(divergence="itakura_saito").fit(values).inertia_
    )
    stretch = np.array([1, 2, 0.1, 3])
    model = fit(divergence="mahalanobis_squared", divergence_params={"matrix": np.diag(stretch**2)}).fit(values)
    plain = fit(divergence="squared_euclidean").fit(values * stretch)
    assert model.cluster_centers_ * stretch == pytest.approx(plain.cluster_centers_)


def test_threads_change_nothing():
    values = draw("Poisson", 0, 20_000, 16, 12)[0].astype(np.float32)
    one, two = (BregmanKMeans(30, divergence="kl", n_init=1, max_iter=9, n_jobs=jobs).fit(values) for jobs in (1, 2))
    assert np.array_equal(one.cluster_centers_, two.cluster_centers_)


def test_batches_of_a_sorted_memory_map(tmp_path):
    values, labels, own = draw("multinomial", 0, 3000, 20)
    np.save(tmp_path / "rows.npy", values[np.argsort(labels)])
    model = BregmanKMeans(3, batch_size=200).fit(np.load(tmp_path / "rows.npy", mmap_mode="r"))
    assert adjusted_rand_score(np.sort(labels), model.labels_) > 0.95
    stream = BregmanKMeans(3, **own)
    for batch in np.array_split(values, 10):
        stream.partial_fit(batch)
    assert -stream.score(values) == pytest.approx(BregmanKMeans(3, **own).fit(values).inertia_, rel=0.01)


@pytest.mark.parametrize("family", ["Gaussian", "Poisson", "multinomial", "gamma", "binomial"])
def test_likelihood_is_the_family_density(family):
    values, _, own = draw(family, 0, 50, 3)
    model = BregmanMixture(1, **own).fit(values)
    mean, sharpness = model.means_[0], model.sharpness_
    expected = {
        "Gaussian": lambda: stats.norm.logpdf(values, mean, np.sqrt(values.var(0).mean())).sum(1),
        "Poisson": lambda: stats.poisson.logpmf(values, mean).sum(1),
        "multinomial": lambda: stats.multinomial.logpmf(values, values.sum(1), mean),
        "gamma": lambda: stats.gamma.logpdf(values, sharpness, scale=mean / sharpness).sum(1),
        "binomial": lambda: stats.binom.logpmf(values, 10, mean / 10).sum(1),
    }[family]()
    assert model.score_samples(values) == pytest.approx(expected)


@pytest.mark.parametrize("name", FORMULAS)
@pytest.mark.parametrize("direction", ["from_query", "to_query"])
@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("near", [False, True])
def test_neighbours_are_exact(name, direction, storage, near):
    random = np.random.default_rng(0)
    values = random.random((700, 5)).round(1)
    if near:  # Differences that the matrix product cannot resolve.
        values = values[random.integers(20, size=700)] * (
            1 - (name == "squared_euclidean") * 1e-9 * random.random((700, 5))
        )
    points, queries = values[:660], values[660:]
    pair = queries[:, None], points
    every = FORMULAS[name](*(pair if direction == "from_query" else pair[::-1]))
    found, places = (
        BregmanNeighbors(4, divergence=name, direction=direction).fit(storage(points)).kneighbors(storage(queries))
    )
    assert found == pytest.approx(np.sort(every)[:, :4], rel=1e-9, abs=0)
    assert found == pytest.approx(np.take_along_axis(every, places, 1), rel=1e-9, abs=0)


def test_a_row_is_not_its_own_neighbour():
    graph = BregmanNeighbors(1).fit([[0.0], [0.0], [5.0], [6.0]]).kneighbors_graph()
    assert graph.indices.tolist() == [1, 0, 3, 2]


@pytest.mark.parametrize("kind", [BregmanKMeans, BregmanMixture, BregmanNeighbors])
@pytest.mark.parametrize("value", [0, -1, np.nan, np.inf])
def test_values_outside_the_domain_are_named(kind, value):
    with pytest.raises(InputError, match="Column 'b' holds"):
        kind(2, divergence="itakura_saito").fit(pd.DataFrame({"a": [1, 2, 3], "b": [1, value, 2]}))
