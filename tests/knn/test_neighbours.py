"""Every fast path against a plain twin that looks at all pairs of rows."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import digamma

from infometer.estimators.knn import KNN, terms
from infometer.estimators.knn.columns import Target
from infometer.estimators.knn.marginals import REACH, numeric_axis
from infometer.estimators.knn.problem import pose
from infometer.estimators.knn.space import tally_space
from tests.knn.helpers import R, categories, numbers


def distances(axes, rows):
    return np.max([np.zeros((rows, rows)), *(abs(axis.values[:, None] - axis.values) for axis in axes)], axis=0)


def all_pairs_counts(problem):
    x, y, given, n = problem.x, problem.y, problem.given, problem.rows
    spaces = [distances(axes, n) for axes in (x + y + given, x + given, y + given, given)]
    neighbours = np.minimum((spaces[0] < REACH).sum(axis=1) - 1, problem.k)
    radii = np.where(neighbours > 0, np.sort(spaces[0])[np.arange(n), neighbours], REACH)[:, None]
    counts = [[(space < radii) | (space == 0), (space == radii) & (radii > 0)] for space in spaces]
    return neighbours, np.sum(counts, axis=-1)


COLUMNS = {
    "smooth": lambda t: t,
    "rounded": lambda t: t.round(1),
    "coarse": lambda t: t.round(),
    "mostly zero": lambda t: np.maximum(t, 0.8),
    "outlier": lambda t: np.append(t[1:], 1e7),
    "evenly spaced": lambda t: stats.rankdata(t),
    "not finite": lambda t: np.select([t > 1.5, t > 1.2, t < -2], [np.nan, np.inf, -np.inf], t),
}


@pytest.mark.parametrize("marginals", ["normal", "standard"])
@pytest.mark.parametrize("kind", COLUMNS)
@pytest.mark.parametrize(("rows", "k"), [(7, 5), (60, 1), (300, 3)])
def test_every_route_agrees_with_all_pairs(rows, k, kind, marginals):
    a, b, c = R(rows).normal(size=(3, rows))
    x = numbers(COLUMNS[kind](a))
    cases = [(numbers(shape(a + b)), None) for shape in COLUMNS.values()]
    cases += [(categories(a + b > 0), None), (categories(np.rint(5 * b)), None), (x, None)]
    cases += [
        (numbers(b, c.round(1)), None),
        (numbers(a + b), numbers(c)),
        (categories(b > 0), numbers(c.round(), a + c, labels=c > 1)),
    ]
    for y, given in cases:
        problem = pose(x, y, given, k, marginals)
        if problem.x and problem.y:
            expected = terms.tally_counts(*all_pairs_counts(problem), terms.digamma_table(problem.rows))[0]
            assert problem.tally(1).mean == pytest.approx(expected, abs=1e-9)
            assert tally_space(problem.x, problem.y, problem.given, k, 1).mean == pytest.approx(expected, abs=1e-9)


def test_without_ties_the_estimate_is_the_formula_of_frenzel_and_pompe():
    a, b, c = R(0).normal(size=(3, 400))
    x, y, z = (abs(t[:, None] - t) / t.std() for t in (a + c, a + b, c))
    radii = np.sort(np.max([x, y, z], axis=0))[:, [4]]
    xz, yz, only_z = (digamma((d < radii).sum(axis=1)) for d in (np.maximum(x, z), np.maximum(y, z), z))
    value = KNN(k=4, marginals="standard").mutual_information(numbers(a + c), numbers(a + b), numbers(c))
    assert value == pytest.approx(np.mean(digamma(4) - xz - yz + only_z), abs=1e-8)


@pytest.mark.parametrize(
    ("inside", "shell", "needed", "joint"), [(1, 900, 3, 400), (40, 80, 1, 2), (5, 6, 2, 3), (9, 2, 1, 1)]
)
def test_a_tied_shell_is_averaged_over_every_order(inside, shell, needed, joint):
    earlier = np.arange(shell - joint + 1)
    chances = stats.betabinom.pmf(earlier, shell - joint, needed, joint + 1 - needed)
    value = terms._shell_digamma(inside, shell, needed, joint, terms.digamma_table(1000))
    assert value == pytest.approx(chances @ digamma(inside + needed - 1 + earlier), abs=0.01)


@pytest.mark.parametrize(("a", "b", "n"), [(2, 2, 10), (5, 30, 100), (20, 7, 60), (2, 3, 100_000), (300, 500, 100_000)])
def test_sparse_categories_have_no_bias_under_independence(a, b, n):
    others = np.arange(min(a, b))
    chances = stats.hypergeom.pmf(others, n - 1, a - 1, b - 1)
    bias = chances @ digamma(1 + others) + digamma(n) - digamma(a) - digamma(b)
    assert chances[0] * terms._lone_row_excess(a, b, n) == pytest.approx(bias, rel=0.002)


def test_normal_scores_are_those_of_the_mean_ranks():
    column = R(0).normal(size=200).round(1)
    assert numeric_axis(column, "normal").values == pytest.approx(stats.norm.ppf(stats.rankdata(column) / 201))


@pytest.mark.parametrize("marginals", ["normal", "standard"])
@pytest.mark.parametrize("copies", [1, 2])
def test_many_columns_at_once_equal_one_at_a_time(marginals, copies):
    a, b = np.tile(R(1).normal(size=(2, 600)), copies)
    columns = np.array([*(shape(a) for shape in COLUMNS.values()), 0 * a, np.nan * a])
    estimator = KNN(k=3, marginals=marginals)
    for y in (numbers(a + b), numbers((a + b).round()), categories(a + b > 0), numbers(0 * a)):
        expected = [estimator.mutual_information(numbers(column), y) for column in columns]
        assert Target(y, estimator).mutual_information(columns) == pytest.approx(expected, abs=1e-9)
