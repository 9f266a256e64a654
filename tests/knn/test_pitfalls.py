"""Inputs on which estimators commonly go wrong, for each estimator that they apply to."""

import subprocess
import sys
import time

import numpy as np
import pytest
from scipy import stats

from infometer.errors import InputError
from infometer.estimators.gaussian import Gaussian
from infometer.estimators.knn import KNN
from infometer.estimators.multivariate import Multivariate
from infometer.estimators.samples import AT_CEILING, CONSTANT, IDENTIFIER
from tests.knn.helpers import R, categories, correlated, numbers

ROBUST = [KNN(), Gaussian(copula=True), Multivariate()]
NEIGHBOURS = [KNN(), KNN(k=3), KNN(k=3, marginals="standard"), Multivariate()]
every = pytest.mark.parametrize("estimator", [*ROBUST, KNN(k=3, marginals="standard"), Gaussian()], ids=repr)
X, Y = correlated()
ALTERNATING = categories(np.arange(1000) % 2)


@every
@pytest.mark.parametrize("filler", [7.0, np.nan])
def test_a_constant_column_is_exactly_zero(estimator, filler):
    column, rare = numbers(np.full(200_000, filler)), categories(np.arange(200_000) % 1000 == 0)
    estimate = estimator.estimate(column, rare)
    assert (estimate.value, estimate.high, estimate.p_value, estimate.note) == (0, 0, 1, CONSTANT)


@every
def test_row_order_and_threads_change_nothing(estimator):
    levels, order = np.digitize(X, [-1, 1]), R(1).permutation(len(X))
    for x, y, given in [
        (numbers(levels), categories(Y > 0), None),
        (numbers(X.round(1)), numbers(Y), None),
        (numbers(X.round(1), levels), numbers(Y), numbers(R(2).normal(size=len(X)).round(2))),
    ]:
        first = estimator.estimate(x, y, given, threads=1)
        second = estimator.estimate(x.select(order), y.select(order), given and given.select(order), threads=2)
        assert first.value == estimator.mutual_information(x, y, given)
        assert first == second if isinstance(estimator, KNN) else vars(first) == pytest.approx(vars(second))


@every
@pytest.mark.parametrize("scale", [1e6, 1e-300, 1e300])
def test_scale(estimator, scale):
    assert estimator.mutual_information(numbers(scale * X), numbers(Y)) == pytest.approx(0.51, abs=0.03)


@pytest.mark.parametrize("estimator", ROBUST, ids=repr)
def test_outliers_and_skew(estimator):
    assert estimator.mutual_information(numbers(np.append(1e6, X[1:])), numbers(Y)) == pytest.approx(0.51, abs=0.03)
    skewed = estimator.mutual_information(numbers(np.exp(5 * X)), numbers(Y**3))
    assert skewed == estimator.mutual_information(numbers(X), numbers(Y))


@pytest.mark.parametrize("estimator", NEIGHBOURS, ids=repr)
@pytest.mark.parametrize("rows", [np.arange(1000) // 2, np.arange(3500) // 7, R(1).integers(500, size=1000)])
def test_repeated_rows_are_not_dependence(estimator, rows):
    a, b, c = R(0).normal(size=(3, 500))
    for x, y in [
        (numbers(a), numbers(b)),
        (numbers(a), categories(b > 0)),
        (numbers(np.maximum(a, 0), c), numbers(b)),
    ]:
        assert abs(estimator.mutual_information(x.select(rows), y.select(rows))) < 0.07


def test_repeated_rows_are_noted_and_keep_real_dependence():
    twice = KNN().estimate(numbers(np.tile(X, 2)), numbers(np.tile(Y, 2)))
    assert twice.value == KNN().mutual_information(numbers(X), numbers(Y))
    assert "repeated rows" in twice.note


def test_ties_in_a_perfect_predictor_are_not_taken_for_repeated_rows():
    column = X.round(2)
    estimate = KNN().estimate(numbers(column), categories(column > 1.5))
    assert estimate.note == ""
    assert estimate.value == pytest.approx(stats.entropy(np.bincount(column > 1.5)), abs=0.01)


@every
def test_rounding(estimator):
    for y in (Y, Y.round(1)):
        assert estimator.mutual_information(numbers(X.round(1)), numbers(y)) == pytest.approx(0.5, abs=0.035)
    assert estimator.entropy(numbers(X.round(1))) == pytest.approx(1.42, abs=0.03)


@pytest.mark.parametrize("decimals", [0, 1, 2, 3])
def test_rounding_makes_no_dependence(decimals):
    a, b = R(decimals).normal(size=(2, 20_000))
    for y in (numbers(b), numbers(b.round(decimals)), categories(b > 0), categories(b > 2.5)):
        assert abs(KNN(k=3).mutual_information(numbers(a.round(decimals)), y)) < 0.012


@every
def test_a_column_against_itself_is_flagged(estimator):
    assert estimator.estimate(numbers(X), numbers(X)).note == AT_CEILING
    assert estimator.estimate(numbers(X), numbers(Y)).note == ""


@every
def test_an_identifier(estimator):
    estimate = estimator.estimate(categories(np.arange(1000)), ALTERNATING)
    assert (estimate.value, estimate.p_value, estimate.note) == (0, 1, IDENTIFIER)
    assert estimator.mutual_information(categories(np.arange(1000)), ALTERNATING) == 0


@every
def test_a_row_number(estimator):
    assert abs(estimator.mutual_information(numbers(np.arange(1000)), ALTERNATING)) < 0.01


@pytest.mark.parametrize("estimator", NEIGHBOURS, ids=repr)
def test_a_column_that_is_mostly_one_value(estimator):
    generator = R(0)
    classes, present = generator.integers(2, size=20_000), generator.random(20_000) < 0.04
    column = np.where(present, classes + generator.random(20_000), 999)
    assert estimator.mutual_information(numbers(column), categories(classes)) == pytest.approx(
        0.04 * np.log(2), abs=0.003
    )


@every
def test_independent_pairs(estimator):
    a, b = R(0).normal(size=(2, 500))
    estimate = estimator.estimate(numbers(a), numbers(b))
    assert abs(estimate.value) < 0.05
    assert estimate.low <= 0 <= estimate.high
    assert estimate.p_value > 0.01


@every
def test_bad_lengths(estimator):
    with pytest.raises(InputError, match="x has 2,000 rows but given has 5"):
        estimator.mutual_information(numbers(X), numbers(Y), numbers(X[:5]))
    for rows in (0, 3):
        with pytest.raises(InputError, match=r"needs at least \d+ rows"):
            estimator.estimate(numbers(X[:rows]), numbers(Y[:rows]))
        with pytest.raises(InputError, match=r"needs at least \d+ rows"):
            estimator.entropy(numbers(X[:rows]))


@every
def test_small_awkward_samples_give_an_answer_or_an_input_error(estimator):
    for seed in range(60):
        generator = R(seed)
        rows, pool = generator.integers(7, 30), [0.0, 1.0, 2.5, -1e308, 1e308, np.nan, np.inf, -np.inf]
        x, y, given = (
            numbers(*generator.choice(pool[: generator.integers(1, 9)], (generator.integers(1, 3), rows)))
            for _ in range(3)
        )
        try:
            estimate = estimator.estimate(x, y, given if seed % 2 else None)
        except InputError:
            continue
        assert np.isfinite(estimate.value)
        assert estimate.low <= estimate.value <= estimate.high
        assert 0 <= estimate.p_value <= 1


@pytest.mark.parametrize("settings", [{"k": 0}, {"k": 2.5}, {"k": True}, {"marginals": "standart"}, {"seed": -1}])
def test_bad_settings(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        KNN(**settings)


def test_settings_load_nothing_heavy():
    program = "import sys, infometer.estimators.multivariate; assert not {'numba', 'scipy'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)


def test_time_is_not_quadratic_on_ties_or_sparse_categories():
    a, b, c = R(0).normal(size=(3, 100_000))
    cases = [
        (numbers(np.maximum(a, 1)), numbers(np.maximum(b, 1)), None),
        (numbers(a > 0), numbers(b.round()), numbers(np.maximum(c, 0))),
        (categories(3000 * a), categories(3000 * b), None),
    ]
    for case in cases:
        KNN().mutual_information(*(sample and sample.select(np.arange(500)) for sample in case))  # Compiles.
        started = time.process_time()
        assert abs(KNN().mutual_information(*case, threads=1)) < 0.01
        assert time.process_time() - started < 5  # About 0.1 s; all pairs would take half a minute.
