"""js_bits against known values, and the pitfalls of comparing two samples."""

import math

import numpy as np
import polars as pl
import pytest
from scipy import integrate, stats
from scipy.spatial.distance import jensenshannon

from infometer import InputError
from infometer.estimators.counting import AXIS
from infometer.estimators.two_samples import PairedCounts, thinned
from infometer.jobs.compare import compare
from infometer.jobs.shared_bins import shared_probabilities

R = np.random.default_rng
u, v = R(0).normal(size=(2, 5000))
v = v + 1


def one(a, b, **options):
    return compare({"x": a}, {"x": b}, **options).table.row(0, named=True)


def true_bits(p, q):
    def density(x):
        mixture = (p.pdf(x) + q.pdf(x)) / 2
        return (p.pdf(x) * np.log2(p.pdf(x) / mixture) + q.pdf(x) * np.log2(q.pdf(x) / mixture)) / 2

    return integrate.quad(density, -12, 12)[0]


def test_an_outlier_does_not_hide_a_shift():
    assert one(u, np.append(v[1:], 1e4), measures="psi")["psi"] == pytest.approx(1, abs=0.1)


def test_missing_values_are_drift():
    row = one(u, np.where(np.arange(5000) % 2, np.nan, u))
    assert row["js_bits"] * math.log(2) == pytest.approx(0.2158, abs=0.005)
    assert row["q_value"] < 1e-9
    assert row["change"] == "more missing values (0% → 50%)"
    assert one(u, np.where(np.arange(5000) % 2, np.nan, u), missing="drop")["js_bits"] < 0.001


def test_an_empty_sample_is_an_error():
    with pytest.raises(InputError, match=r"current table.*no rows"):
        one(u, u[:0])
    with pytest.raises(InputError, match="second sample is empty"):
        shared_probabilities(u, [])


def test_smoothing_is_stated_and_steady():
    found = []
    for r in (10, 11):
        a, b = (np.repeat([0, 1, 2], counts) for counts in ([100000 - r, r, 0], [99000 - r, r, 1000]))
        result = compare({"x": a}, {"x": b}, measures=["psi"])
        p, q = np.array([[100000 - r, r, 0], [99000 - r, r, 1000]]) + 0.5
        assert result.table["psi"][0] == pytest.approx(stats.entropy(p, q) + stats.entropy(q, p))
        assert "half a row" in result.notes[-1]
        found.append(result.table["psi"][0])
    assert found[0] == pytest.approx(found[1], rel=1e-4)


def test_halves_of_a_tied_column_are_alike():
    row = one(*R(1).poisson(2, (2, 5000)).astype(float), measures="kl")
    assert 0 <= row["kl"] < 0.005
    assert row["js_bits"] < 0.001
    assert row["p_value"] > 0.05


@pytest.mark.parametrize("rows", [(400, 400), (400, 4000), (40_000, 400)])
@pytest.mark.parametrize("current", [stats.norm(1), stats.norm(0, 2), stats.norm(3)], ids=["shift", "spread", "far"])
def test_a_change_scores_the_same_at_any_ratio(rows, current):
    truth = true_bits(stats.norm(), current)
    table = compare(R(2).normal(size=(rows[0], 30)), current.rvs((rows[1], 30), random_state=3)).table
    assert table["js_bits"].mean() == pytest.approx(truth, abs=0.02)
    assert ((table["low_bits"] <= truth) & (truth <= table["high_bits"])).mean() >= 0.85


@pytest.mark.parametrize("rows", [(1000, 1000), (100_000, 1000)])
def test_categories_score_the_same_at_any_ratio(rows):
    p, q = R(4).dirichlet(np.full(30, 2.0), 2)
    a, b = (R(seed).choice(30, (n, 10), p=shares) for seed, n, shares in zip((5, 6), rows, (p, q), strict=True))
    table = compare(a, b, categorical=[f"x{at}" for at in range(10)]).table
    assert table["js_bits"].mean() == pytest.approx(jensenshannon(p, q, 2) ** 2, abs=0.012)


def test_the_scale_runs_from_0_to_1():
    assert one(u, u)["js_bits"] < 1e-6
    assert one(u, u[:50] + 100)["js_bits"] == pytest.approx(1, abs=0.03)
    assert one(["a"] * 500, ["b"] * 70)["js_bits"] == pytest.approx(1, abs=0.01)


def test_thinning_is_hypergeometric():
    axes = np.zeros(1, AXIS)
    axes["bins"] = 2
    pairs = PairedCounts(np.array([[700, 290, 10], [50, 50, 0]]), axes)
    draws = np.array(np.hsplit(thinned(pairs.take(np.zeros(3000, int)), np.arange(3000)).counts, 3000))
    law = stats.multivariate_hypergeom([700, 290, 10], 100)
    assert (draws[:, 1] == [50, 50, 0]).all()
    assert (draws[:, 0].sum(axis=1) == 100).all()
    assert draws[:, 0].mean(axis=0) == pytest.approx(law.mean(), rel=0.05)
    assert draws[:, 0].var(axis=0) == pytest.approx(law.var(), rel=0.1)


def test_further_measures_are_those_of_the_shared_bins():
    p, q, _ = shared_probabilities(u, pl.Series(v[:700]), bins=7)
    row = one(u, v[:700], measures=["kl", {"renyi_divergence": {"order": 2}}], bins=7)
    assert len(p) == 7
    assert row["kl"] == pytest.approx(stats.entropy(p, q))
    assert row["renyi_divergence"] == pytest.approx(np.log((p * p / q).sum()))


def test_equal_shares_stay_equal_under_smoothing():
    p, q, _ = shared_probabilities(["a", "a", "b", None] * 100, ["a", "a", "b", None])
    assert p == pytest.approx(q)


def test_rows_that_both_tables_share_do_not_hide_a_change():
    spoiled = np.where(np.arange(5000) % 10, u, -999)
    assert one(u, spoiled)["js_bits"] == pytest.approx(jensenshannon([1, 0], [0.9, 0.1], 2) ** 2, abs=0.004)
    assert one(u, np.minimum(u, 1.2816))["js_bits"] == pytest.approx(0.1, abs=0.015)


def test_a_measure_of_matrices_is_refused():
    with pytest.raises(InputError, match="logdet compares matrices"):
        compare({"x": [1, 2]}, {"x": [1, 3]}, measures="logdet")
