"""`im.entropy`, `im.mutual_information` and data processing, from samples."""

import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from sklearn.metrics import mutual_info_score

import infometer as im
from infometer.estimators.corrections import CORRECTIONS

R = np.random.default_rng
A, B = R(0).normal(size=(2, 2000))
X, Y, TRUTH = A, 0.8 * A + 0.6 * B, -0.5 * math.log(0.36)
ESTIMATORS = ["auto", "binned", "knn", "copula", im.Binned(bins=14)]


def test_the_default_is_ranks_value_and_is_symmetric():
    row, found = im.rank({"x": X}, Y).table.row(0, named=True), im.estimate_mutual_information(X, Y, base=2)
    assert (found.value, found.low, found.high, found.p_value) == pytest.approx(
        [row[name] for name in ("mi_bits", "low_bits", "high_bits", "p_value")], rel=1e-12
    )
    assert im.mutual_information(Y, X) == pytest.approx(im.mutual_information(X, Y), rel=1e-12)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_pitfalls_hold_for_each_estimator(estimator):
    def information(x, y):
        return im.mutual_information(x, y, estimator=estimator)

    assert information(np.ones(20_000), np.arange(20_000) % 1000 == 0) == 0
    for column in (1e6 * X, np.append(X[:-1], 1e6), np.round(X, 1)):
        assert information(column, Y) == pytest.approx(TRUTH, abs=0.06)
    assert information(*R(1).normal(size=(2, 500))) == pytest.approx(0, abs=0.06)
    assert information([f"id{row}" for row in range(1000)], np.arange(1000) % 2) == 0


@pytest.mark.parametrize("estimator", ["auto", "binned", "knn", "gaussian"])
def test_vectors(estimator):
    x, noise = R(2).normal(size=(2, 4000, 2))
    found = im.estimate_mutual_information(x, 0.6 * x + 0.8 * noise, estimator=estimator)
    assert found.value == pytest.approx(-math.log(0.64), abs=0.05)
    assert found.low < found.value < found.high
    assert found.p_value < 1e-6


def test_mixed_types_and_joint_labels():
    first, second = R(3).integers(0, 2, (2, 3000))
    labels = pl.DataFrame({"a": first.astype(str), "b": second == 1})
    assert im.mutual_information(labels, first ^ second, base=2) == pytest.approx(1, abs=0.002)
    mixed = {"a": first.astype(str), "b": second + 0.01 * R(4).normal(size=3000)}
    assert im.mutual_information(mixed, first ^ second, base=2) == pytest.approx(1, abs=0.03)


def test_own_bins_without_correction_are_the_plug_in_value():
    counts = np.histogram2d(X, Y, bins=15)[0]
    found = im.mutual_information(X, Y, estimator=im.Binned(15, "plugin", "uniform"))
    assert found == pytest.approx(mutual_info_score(None, None, contingency=counts))
    assert im.entropy(X, estimator=im.Binned([0.0], "plugin")) == pytest.approx(stats.entropy(np.bincount(X >= 0)))


@pytest.mark.parametrize("correction", sorted(set(CORRECTIONS) - {"plugin"}))
def test_corrections_remove_much_of_the_bias(correction):
    draws = R(5).integers(0, 100, (40, 200))
    plain, corrected = (
        np.mean([im.entropy(each.astype(str), estimator=im.Binned(correction=name)) for each in draws]) - math.log(100)
        for name in ("plugin", correction)
    )
    assert abs(corrected) < 0.6 * abs(plain)  # NSB and shrinkage know only of the values seen.


def test_entropy():
    assert im.entropy(list("abab"), base=2) == 1
    assert im.entropy(R(6).integers(0, 8, 20_000), base=2) == pytest.approx(3, abs=0.002)
    assert im.entropy(X) == pytest.approx(stats.norm.entropy(), abs=0.05)
    assert im.entropy(np.round(X, 1)) == pytest.approx(stats.norm.entropy(), abs=0.06)
    assert im.entropy(Y, given=X) == pytest.approx(stats.norm(0, 0.6).entropy(), abs=0.05)
    assert im.entropy(np.column_stack([X, Y])) == pytest.approx(2 * stats.norm.entropy() - TRUTH, abs=0.08)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: im.entropy([0.2, 0.3, 0.5]), "Distribution"),
        (lambda: im.mutual_information(X, Y[:-1]), "1,999 rows but x has 2,000"),
        (lambda: im.mutual_information([1.5, 2.5], [1, 2]), "at least"),
        (lambda: im.mutual_information([], []), "empty"),
        (lambda: im.mutual_information(X, Y, estimator="kn"), "Did you mean 'knn'"),
        (lambda: im.mutual_information(X, Y, threads=0), "threads must be"),
        (lambda: im.plot_dependence([(X, Y)]), "pairs must be a dict"),
        (lambda: im.Binned(bins=[3, 1]), "rising"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(im.InputError, match=message):
        call()


def test_data_processing():
    random = R(7)
    state = random.integers(0, 2, 5000)
    flips = (random.random((5000, 4)) < 0.3 + 0.4 * state[:, None]).astype(int)
    summed = im.data_processing(state, flips, flips.sum(axis=1))
    assert summed.is_markov
    assert summed.is_sufficient
    assert summed.loss == pytest.approx(0, abs=0.003)
    reading = state + random.normal(size=5000)
    cut = im.data_processing(state, reading, reading > 0.5)
    assert (cut.is_markov, cut.is_sufficient) == (True, False)
    assert cut.information_xz == pytest.approx(math.log(2) - stats.bernoulli(stats.norm.cdf(0.5)).entropy(), abs=0.012)
    assert not im.data_processing(state, reading, state + random.normal(size=5000)).is_markov


def test_missing_values_count_on_either_side():
    gappy = np.where(A > 0, np.nan, B)
    assert im.mutual_information(A, gappy) == pytest.approx(im.mutual_information(gappy, A))
    assert im.mutual_information(A, gappy) == pytest.approx(math.log(2), abs=0.05)
    assert im.mutual_information(A, np.arange(2000).astype(str)) == 0


def test_conditioning_on_noise_leaves_the_entropy():
    for given in (R(8).integers(0, 300, 2000), np.round(10 * B), np.maximum(B, 0)):
        assert im.entropy(A > 0, given=given) == pytest.approx(math.log(2), abs=0.01)
        assert im.entropy(A, given=given) == pytest.approx(stats.norm.entropy(), abs=0.05)


def test_pandas_columns_go_by_their_index():
    frame = pd.DataFrame({"x": X, "y": Y})
    assert im.mutual_information(frame["x"], frame["y"].sample(frac=1, random_state=0)) == im.mutual_information(X, Y)
