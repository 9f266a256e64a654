"""Estimates against closed forms, and their intervals and p-values against simulation."""

import json

import numpy as np
import pytest
from scipy import stats

from benchmarks.beyond_normal import TASKS, draw
from infometer.errors import InputError
from infometer.estimators.gaussian import Gaussian
from infometer.estimators.knn import KNN
from infometer.estimators.knn.inference import tail_probability
from infometer.estimators.multivariate import Multivariate
from infometer.estimators.samples import Sample
from tests.knn.calibration import BEYOND_LOCAL_SHUFFLES, DEPENDENT, NULLS, simulate
from tests.knn.helpers import R, categories, correlated, numbers

every = pytest.mark.parametrize("estimator", [KNN(), Gaussian(), Gaussian(copula=True), Multivariate()], ids=repr)
NORMAL_ENTROPY = np.log(2 * np.pi * np.e) / 2


@every
@pytest.mark.parametrize("name", DEPENDENT)
def test_closed_forms(estimator, name):
    case, truth = DEPENDENT[name]
    assert estimator.mutual_information(*case(*R(0).normal(size=(6, 10_000)))) == pytest.approx(truth, abs=0.03)


def test_a_mixture_of_a_point_mass_and_a_density():
    x, y = correlated(10_000)
    present = R(1).random(10_000) < 0.5
    for absent in (0, np.nan, np.inf):
        value = KNN().mutual_information(numbers(np.where(present, x, absent)), numbers(np.where(present, y, absent)))
        assert value == pytest.approx(np.log(2) + 0.5108 / 2, abs=0.02)


def test_conditioning_reveals_exclusive_or():
    a, b = R(0).integers(2, size=(2, 2000))
    assert KNN().mutual_information(categories(a), categories(a ^ b)) == pytest.approx(0, abs=0.003)
    assert KNN().mutual_information(categories(a), categories(a ^ b), numbers(b)) == pytest.approx(np.log(2), abs=0.003)


@every
def test_entropy(estimator):
    x, y = correlated(10_000)
    coin = R(1).random(10_000) < 0.5
    for sample, truth in [
        (numbers(1e6 * x), NORMAL_ENTROPY + np.log(1e6)),
        (numbers(1e6 * x, 1e-6 * y), 2 * NORMAL_ENTROPY - 0.5108),
        (numbers(x.round(2), y.round(2)), 2 * NORMAL_ENTROPY - 0.5108),
        (numbers(x + 9 * coin, labels=coin), NORMAL_ENTROPY + np.log(2)),
        (numbers(np.where(coin, x, np.nan)), NORMAL_ENTROPY / 2 + np.log(2)),
        (categories(coin), np.log(2)),
    ]:
        assert estimator.entropy(sample) == pytest.approx(truth, abs=0.04)


@pytest.mark.parametrize("decimals", [1, 2, 3, 4, 20])
def test_entropy_of_other_shapes_at_any_rounding(decimals):
    column = R(0).gamma(3, size=10_000).round(decimals)
    assert KNN().entropy(numbers(column)) == pytest.approx(stats.gamma(3).entropy(), abs=0.04)


def test_entropy_names_ties_that_it_cannot_see_through():
    x, y = correlated()
    for sample in (numbers(np.maximum(x, 0)), numbers(0 * x), numbers(x > 0), numbers(x.round(), y)):
        with pytest.raises(InputError, match="ties"):
            KNN().entropy(sample)


def test_the_gaussian_estimates_have_no_bias_in_small_samples():
    draws = R(0).normal(size=(400, 7, 25))
    values = [Gaussian().mutual_information(numbers(*d[:3]), numbers(*(d[:3] + d[3:6])), numbers(d[6])) for d in draws]
    assert np.mean(values) == pytest.approx(1.5 * np.log(2), abs=0.04)
    assert np.mean([Gaussian().entropy(numbers(*d)) for d in draws]) == pytest.approx(7 * NORMAL_ENTROPY, abs=0.06)


def test_gaussian_p_values_are_the_classical_ones():
    a, b = R(0).normal(size=(2, 40))
    groups = np.arange(40) % 3
    assert Gaussian().estimate(numbers(a), numbers(b)).p_value == pytest.approx(stats.pearsonr(a, b).pvalue)
    analysis_of_variance = stats.f_oneway(*(a[groups == group] for group in range(3)))
    assert Gaussian().estimate(numbers(a), categories(groups)).p_value == pytest.approx(analysis_of_variance.pvalue)


def test_gaussian_ignores_redundant_columns_and_stays_within_the_labels_entropy():
    x, y = correlated()
    alone = Gaussian().mutual_information(numbers(x), numbers(y))
    assert Gaussian().mutual_information(numbers(x, 2 * x, 0 * x), numbers(y)) == pytest.approx(alone)
    assert Gaussian().mutual_information(numbers(x), numbers(y), numbers(x)) == 0
    assert Gaussian().mutual_information(numbers(x + 99 * (y > 0)), categories(y > 0)) <= np.log(2)


def test_auto_on_the_tasks_of_czyz_et_al():
    errors = []
    for task in TASKS:
        x, y, truth = draw(task, 10_000, R(7))
        errors.append(Multivariate().mutual_information(Sample(x), Sample(y)) - truth)
    assert len(errors) == 40
    assert np.mean(np.abs(errors)) <= 0.07


def test_the_tasks_have_their_reference_values(shared_data):
    cases = json.loads((shared_data.parent / "reference_values.json").read_text())["cases"]
    expected = {case["input"]["task"]: case["expected"] for case in cases if case["id"].startswith("benchmark/true_mi")}
    assert {task: draw(task, 5, R(0))[2] for task in TASKS} == pytest.approx(expected)


@pytest.mark.parametrize("dimensions", [2, 5, 50])
def test_auto_is_near_zero_on_independent_vectors(dimensions):
    x, y = R(0).standard_t(2, size=(2, 4000, dimensions))
    assert abs(Multivariate().mutual_information(Sample(x), Sample(y))) < 0.03


@pytest.mark.parametrize("name", [name for name in NULLS if name != BEYOND_LOCAL_SHUFFLES])
def test_knn_p_values_under_the_null(name):
    p_values = np.array([estimate.p_value for estimate in simulate(KNN(), NULLS[name], trials=40, rows=200)])
    assert (p_values < 0.05).sum() <= 7  # The binomial's 99.9th percentile.
    assert p_values.min() > 1e-4


@pytest.mark.parametrize("estimator", [KNN(), Gaussian(copula=True)], ids=repr)
@pytest.mark.parametrize("name", DEPENDENT)
def test_intervals_hold_the_truth(estimator, name):
    case, truth = DEPENDENT[name]
    assert sum(each.low <= truth <= each.high for each in simulate(estimator, case, trials=30, rows=200)) >= 24


@pytest.mark.parametrize("freedom", [1, 4, 30, 1000])
def test_the_fitted_tail_holds_far_beyond_the_shuffles(freedom):
    generator, levels = R(0), np.array([1e-2, 1e-4])
    for level, value in zip(levels, stats.chi2.isf(levels, freedom), strict=True):
        p_values = [tail_probability(value / 2000, generator.chisquare(freedom, 40) / 2000, 1000) for _ in range(50)]
        assert level / 2 < np.median(p_values) < level**0.6


@every
def test_p_values_get_small_enough_for_many_columns(estimator):
    for name in ("correlation 0.8", "given a number", "two binary columns"):
        assert estimator.estimate(*DEPENDENT[name][0](*R(0).normal(size=(6, 1000)))).p_value < 1e-7
