"""All pairs."""

import math

import numpy as np
import pytest
from scipy import sparse, stats

import infometer as im

R = np.random.default_rng


def test_pairs_equal_rank_and_fill_the_matrix():
    a, b, noise = R(0).normal(size=(3, 3000))
    table = {"a": a, "noise": noise, "b": 0.8 * a + 0.6 * b, "sign": np.where(a > 0, "up", "down")}
    result = im.associations(table)
    pairs = {(row["a"], row["b"]): row for row in result.table.rows(named=True)}
    assert pairs["a", "b"]["mi_bits"] == pytest.approx(im.mutual_information(table["a"], table["b"], base=2))
    assert pairs["a", "b"]["share"] == pytest.approx(0.64, abs=0.03)
    assert pairs["a", "sign"]["share"] == pytest.approx(1, abs=0.02)
    assert [pair for pair, row in pairs.items() if row["q_value"] < 0.05] == [("a", "sign"), ("a", "b"), ("b", "sign")]
    assert result.matrix[0, 2] == result.matrix[2, 0] == pairs["a", "b"]["mi_bits"]
    labels = [label.get_text() for label in result.plot().axes[0].get_yticklabels()]
    assert labels.index("noise") in (0, 3)


def test_a_wide_discrete_table_agrees_with_the_g_test():
    table = R(1).integers(0, 4, (4000, 300))
    table[:, 1] = np.where(R(2).random(4000) < 0.3, table[:, 0], table[:, 1])
    found = im.associations(table).table
    test = stats.chi2_contingency(stats.contingency.crosstab(table[:, 0], table[:, 1]).count, lambda_=0)
    assert found.row(0)[:3] == ("x0", "x1", pytest.approx((test.statistic - 9) / 8000 / math.log(2), rel=1e-3))
    assert (found["p_value"] < 0.05).mean() == pytest.approx(0.05, abs=0.005)
    assert (found["q_value"] < 0.05).sum() <= 2


def test_sparse_equals_dense():
    table = R(3).poisson(0.2, (500, 30))
    assert im.associations(sparse.csr_array(table)).matrix == pytest.approx(im.associations(table).matrix)


def test_too_many_pairs_are_refused_at_once():
    with pytest.raises(im.InputError, match="--columns"):
        im.associations(sparse.csr_array((1000, 50_000)))
