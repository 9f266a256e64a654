"""The drop-in functions against scikit-learn's own."""

import inspect

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import feature_selection

from infometer.errors import InputError
from infometer.estimators.knn import KNN
from infometer.sklearn.mutual_info import mutual_info_classif, mutual_info_regression
from tests.knn.helpers import R, categories, numbers

X = R(0).normal(size=(1200, 20)) * np.arange(1, 21)
Y = X[:, 0] + np.sin(X[:, 1]) + 0.3 * R(1).normal(size=1200)
CLASSES = np.digitize(Y, [-1, 0.5])
both = pytest.mark.parametrize(("score", "y"), [(mutual_info_classif, CLASSES), (mutual_info_regression, Y)])


def theirs(score):
    return getattr(feature_selection, score.__name__)


@both
def test_the_arguments_are_the_same(score, y):
    def arguments(function):
        return [(each.name, each.kind, each.default) for each in inspect.signature(function).parameters.values()]

    assert arguments(score) == arguments(theirs(score))


@both
@pytest.mark.parametrize("k", [1, 3, 10])
def test_the_values_are_the_same(score, y, k):
    assert score(X, y, n_neighbors=k) == pytest.approx(theirs(score)(X, y, n_neighbors=k, random_state=0), abs=1e-3)


def test_knn_with_standard_marginals_is_the_same():
    estimator = KNN(k=3, marginals="standard")
    expected = feature_selection.mutual_info_regression(X[:, :1], Y)[0]
    assert estimator.mutual_information(numbers(X[:, 0]), numbers(Y)) == pytest.approx(expected, abs=1e-3)
    expected = feature_selection.mutual_info_classif(X[:, :1], CLASSES)[0]
    assert estimator.mutual_information(numbers(X[:, 0]), categories(CLASSES)) == pytest.approx(expected, abs=1e-3)


def test_tiny_classes():
    classes = np.concatenate([[3, 4, 4, 5, 5, 5, 6], CLASSES[7:]])
    assert mutual_info_classif(X, classes) == pytest.approx(feature_selection.mutual_info_classif(X, classes), abs=1e-3)


@both
@pytest.mark.parametrize("discrete", [[0, -1], np.array([True, False, True])])
def test_discrete_features(score, y, discrete):
    table = np.column_stack([X[:, 0].round(), X[:, 1], X[:, 1] > 0])
    expected = theirs(score)(table, y, discrete_features=discrete, random_state=0)
    assert score(table, y, discrete_features=discrete) == pytest.approx(expected, abs=1e-3)


@both
def test_storage_threads_and_row_order_change_nothing(score, y):
    table, order = np.maximum(X, 0).round(1), R(2).permutation(len(y))
    untouched, expected = table.copy(), score(table, y, n_jobs=1, copy=False)
    for store in (
        sparse.csr_matrix,
        sparse.coo_array,
        pd.DataFrame,
        pl.DataFrame,
        np.asfortranarray,
        np.ndarray.tolist,
    ):
        assert np.array_equal(score(store(table), pd.Series(y), n_jobs=3), expected)
    assert np.array_equal(score(table[order], y[order], n_jobs=-1), expected)
    assert np.array_equal(table, untouched)


@both
def test_constant_missing_and_noise_columns(score, y):
    table = np.column_stack([X[:, 0], np.ones(len(y)), np.full(len(y), np.nan), X[:, 5]])
    good, constant, missing, noise = score(sparse.csc_array(table), y)
    assert (good, constant, missing) == (score(X[:, :1], y)[0], 0, 0)
    assert noise < 0.04


def test_identifiers_and_row_numbers_score_zero():
    frame = pd.DataFrame({"name": [f"n{i}" for i in range(1000)], "row": np.arange(1000), "side": ["l", None] * 500})
    for discrete in ("auto", True):
        values = mutual_info_classif(frame, ["a", "b"] * 500, discrete_features=discrete)
        assert values == pytest.approx([0, 0, np.log(2)])


@both
def test_repeated_rows(score, y):
    assert np.array_equal(score(np.tile(X, (2, 1)), np.tile(y, 2)), score(X, y))


@both
def test_in_a_selector(score, y):
    assert feature_selection.SelectKBest(score, k=2).fit(X, y).get_support(indices=True).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mutual_info_classif(X, np.arange(1200)), "only one row"),
        (lambda: mutual_info_classif(X, Y), "mutual_info_regression"),
        (lambda: mutual_info_classif(X, CLASSES[1:]), "1,200 rows"),
        (lambda: mutual_info_classif(X[:, 0], CLASSES), "reshape"),
        (lambda: mutual_info_classif(X, CLASSES, discrete_features="yes"), "discrete_features"),
        (lambda: mutual_info_classif(X, CLASSES, discrete_features=[20]), "discrete_features"),
        (lambda: mutual_info_classif(X, CLASSES, n_neighbors=0), "n_neighbors"),
        (lambda: mutual_info_classif(X, CLASSES, n_jobs=0), "n_jobs"),
        (lambda: mutual_info_regression(X, Y * np.nan), "NaN"),
        (lambda: mutual_info_regression(X, ["a"] * 1200), "not numeric"),
        (lambda: mutual_info_regression(X[:3], Y[:3]), "at least 5 rows"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()
