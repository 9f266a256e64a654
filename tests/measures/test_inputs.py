"""Input that only looks like something else, and parameters that mean the same everywhere."""

import math

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import infometer as im
from infometer.parallel import thread_count
from infometer.sklearn import BregmanKMeans, BregmanMixture, BregmanNeighbors, InformationSelector
from infometer.sklearn.parameters import threads_from

ATTRIBUTES = ["filled", "schema", "tocoo", "columns", "column_names", "get_columns", "to_list", "detach"]
X = np.random.default_rng(0).normal(size=(200, 2))


@pytest.mark.parametrize("label", ATTRIBUTES)
def test_a_pandas_label_is_not_taken_for_an_attribute(label):
    p, q = (pd.Series(shares, [label, "device"]) for shares in ([0.5, 0.5], [0.25, 0.75]))
    assert im.divergence(p, q) == pytest.approx(math.log(4 / 3) / 2)
    counts = pd.DataFrame({label: [1, 1], "other": [1, 1]})
    assert im.Distribution(counts).entropy(base=2) == pytest.approx(2)
    assert im.centroid(counts).tolist() == [1, 1]
    rows = pd.DataFrame({label: [0, 0, 1, 1], "other": [0, 1, 0, 1]})
    assert im.Distribution.from_samples(rows).entropy(base=2) == pytest.approx(2)
    assert im.Distribution.from_samples({"x": p}).shape == (1,)
    assert im.sample_divergence(pd.DataFrame({label: X[:, 0]}), pd.DataFrame({label: X[:, 1] + 100}), base=2) > 0.95


def test_arrow_columns_go_by_their_names():
    table = pa.table({"noise": X[:, 0], "signal": X[:, 1]})
    np.testing.assert_array_equal(InformationSelector(1).fit(table, X[:, 1] > 0).transform(table), X[:, 1:])
    with pytest.raises(im.InputError, match="Column 'noise'"):
        im.centroid(table, "itakura_saito")


def test_the_largest_weights_are_still_shares():
    assert im.generalized_jensen_shannon([[1, 0], [0, 1]], [1e308, 1e308], base=2) == pytest.approx(1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: im.centroid(X + 1j), "real numbers"),
        (lambda: im.project(np.array([1j, 1]), A_eq=[1, 1], b_eq=1), "real numbers"),
        (lambda: im.project([1, 2], A_eq=[1, 1], b_eq=1, max_sweeps=2.5), "max_sweeps must be"),
        (lambda: im.project([1, 2], A_eq=[1, 1], b_eq=1, tol="small"), "tol must be"),
    ],
)
def test_what_is_no_real_number_is_refused(call, message):
    with pytest.raises(im.InputError, match=message):
        call()


def test_negative_n_jobs_count_back_from_all_cores():
    cores = thread_count(None)
    assert [threads_from(each) for each in (None, -1, -2, -cores - 5, 3)] == [cores, cores, max(cores - 1, 1), 1, 3]


@pytest.mark.parametrize("estimator", [BregmanKMeans, BregmanMixture, BregmanNeighbors, InformationSelector])
def test_every_estimator_refuses_zero_jobs(estimator):
    with pytest.raises(im.InputError, match="n_jobs"):
        estimator(2, n_jobs=0).fit(X, X[:, 0] > 0)
