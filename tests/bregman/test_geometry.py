import numpy as np
import pytest
from scipy import optimize, special, stats

from infometer import InputError
from infometer.api.bregman import bregman_information, centroid, project
from tests.reference import check, each_case


@each_case("bregman/bregman_information")
def test_information(case):
    found = bregman_information(**case["input"])
    check(case, {"information": found.total, "centroid": found.centroid})


def test_information_of_counts_is_mutual_information_and_splits():
    counts = np.array([[5, 0, 1], [4, 1, 0], [0, 3, 9], [0, 2, 2]])
    found = bregman_information(counts, "kullback_leibler", labels=list("aabb"))

    def information(table):
        return stats.entropy(table.sum(0)) + stats.entropy(table.sum(1)) - stats.entropy(table.ravel())

    assert found.total == pytest.approx(information(counts))
    assert found.between == pytest.approx(information(counts[::2] + counts[1::2]))


def test_left_centroids_are_the_classical_means():
    points = np.array([[1.0, 2], [4, 8], [2, 1]])
    assert centroid(points, "generalized_i", side="left") == pytest.approx(stats.gmean(points))
    assert centroid(points, "itakura_saito", side="left") == pytest.approx(stats.hmean(points))
    assert centroid(points, "itakura_saito") == pytest.approx(points.mean(0))


@each_case("projection")
def test_projection(case):
    given = case["input"]
    sums = {name: given.get(name) for name in ("row_sums", "column_sums")}
    check(case, project(given["start"], given["divergence"], A_ub=given.get("A"), b_ub=given.get("b"), **sums))


def test_maximum_entropy_die():
    faces = np.arange(1, 7)
    rate = optimize.brentq(lambda rate: special.softmax(rate * faces) @ faces - 4.5, 0, 2)
    assert project(np.ones(6), "kl", A_eq=faces, b_eq=4.5) == pytest.approx(special.softmax(rate * faces))


@pytest.mark.parametrize(
    ("name", "formula"),
    [
        ("itakura_saito", lambda x, y: x / y - np.log(x / y)),
        ("logistic", lambda x, y: special.rel_entr(x, y) + special.rel_entr(1 - x, 1 - y)),
    ],
)
def test_projection_agrees_with_a_general_optimiser(name, formula):
    random = np.random.default_rng(0)
    (start, inside), matrix = random.uniform(0.2, 0.8, (2, 6)), random.normal(size=(4, 6))
    limits = matrix @ inside
    constraint = optimize.LinearConstraint(matrix, -np.inf, limits)
    settings = {"bounds": [(1e-6, 1 - 1e-6 if name == "logistic" else 9)] * 6, "constraints": constraint, "tol": 1e-14}
    expected = optimize.minimize(lambda x: formula(x, start).sum(), inside, **settings).x
    assert project(start, name, A_ub=matrix, b_ub=limits) == pytest.approx(expected, abs=1e-5)


def test_a_sum_of_zero_empties_its_row():
    found = project(np.ones((2, 2)), "generalized_i", row_sums=[0, 3], column_sums=[1, 2])
    assert found == pytest.approx(np.array([[0, 0], [1, 2]]), abs=1e-9)


@pytest.mark.parametrize(
    ("start", "constraints"),
    [
        (np.ones((2, 2)), {"row_sums": [1, 1], "column_sums": [1, 2]}),
        (np.eye(2), {"row_sums": [1, 2], "column_sums": [2, 1]}),
        (np.ones(2), {"A_ub": [[1, 1]], "b_ub": [-1]}),
    ],
)
def test_impossible_constraints(start, constraints):
    with pytest.raises(InputError, match="cannot all be met"):
        project(start, "generalized_i", **constraints)


@pytest.mark.parametrize("gap", [None, np.nan])
def test_missing_labels_are_one_group(gap):
    found = bregman_information([0, 2, 10, 12], labels=[1, 1, gap, gap])
    assert (found.within, found.between) == pytest.approx((1, 25))


def test_masked_values_are_refused():
    with pytest.raises(InputError, match="NaN"):
        centroid(np.ma.array([1, 2, 99], mask=[0, 0, 1]))


def test_maximum_entropy_with_two_moments_far_from_zero():
    values = np.arange(100.0, 150)
    bell = special.softmax(-((values - 125) ** 2) / 60)
    moments = np.array([values, values**2])
    assert project(np.ones(50), "kl", A_eq=moments, b_eq=moments @ bell) == pytest.approx(bell, abs=1e-8)


def test_equalities_that_are_nearly_parallel_or_met_on_the_edge():
    assert project([1, 2], A_eq=[[1, 1], [1, 1.01]], b_eq=[1, 2]) == pytest.approx([-99, 100])
    found = project([[1, 1], [0, 1]], "generalized_i", row_sums=[1, 1], column_sums=[1, 1])
    assert found == pytest.approx(np.eye(2), abs=1e-9)


def test_labelled_sums_are_matched_by_label():
    pd = pytest.importorskip("pandas")
    start = pd.DataFrame(np.ones((2, 2)), index=["a", "b"])
    assert project(start, row_sums=pd.Series({"b": 1, "a": 9})).sum(1) == pytest.approx([9, 1])
    with pytest.raises(InputError, match="other labels"):
        project(start, row_sums={"b": 1, "c": 9})


def test_nearly_parallel_inequalities():
    assert project([1, 2], A_ub=[[1, 1], [-1, -1.01], [1, 0]], b_ub=[1, -2, 0]) == pytest.approx([-99, 100])
