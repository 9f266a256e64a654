import math

import numpy as np
import polars as pl
import pytest
from scipy import stats
from scipy.spatial.distance import cdist, jensenshannon
from scipy.special import digamma

from infometer import InputError
from infometer.api.sample_divergence import sample_divergence

R = np.random.default_rng
a, b = R(0).normal(size=(2, 4000, 2))
JS_OF_UNIT_SHIFT = 0.11142  # By quadrature.


def test_gaussian_closed_forms():
    correlated = b @ np.linalg.cholesky([[1, 0.8], [0.8, 1]]).T
    assert sample_divergence(a, b + np.array([1, 0]), "kl") == pytest.approx(0.5, abs=0.06)
    assert sample_divergence(a, 2 * b, "kl") == pytest.approx(2 * (math.log(2) - 3 / 8), abs=0.06)
    assert sample_divergence(correlated, a, "kl") == pytest.approx(-math.log(0.36) / 2, abs=0.06)


@pytest.mark.parametrize("rows", [4000, 400])
def test_jensen_shannon_at_any_ratio(rows):
    shifted = b[:rows] + np.array([1, 0])
    assert sample_divergence(a, shifted) == pytest.approx(JS_OF_UNIT_SHIFT, abs=0.03)
    assert sample_divergence(a, b[:rows] + 50, base=2) == pytest.approx(1, abs=0.01)
    assert sample_divergence(a, shifted) == pytest.approx(sample_divergence(a[::-1], shifted, threads=1))


def test_kl_matches_a_search_of_all_pairs():
    p, q, k = a[:150], b[:90] * 1.5 + 0.5, 3
    scores = stats.norm.ppf(stats.rankdata(np.vstack([p, q]), axis=0) / 241)
    within, across = cdist(scores[:150], scores[:150], "chebyshev"), cdist(scores[:150], scores[150:], "chebyshev")
    np.fill_diagonal(within, np.inf)
    radii = np.maximum(np.sort(within)[:, k - 1], np.sort(across)[:, k - 1])[:, None]
    own, other = (digamma((distances < radii).sum(axis=1) + 1) for distances in (within, across))
    assert sample_divergence(p, q, "kl") == pytest.approx((own - other).mean() + math.log(90 / 149), abs=0.005)


@pytest.mark.parametrize("measure", ["kl", "js"])
def test_no_difference_is_near_zero_with_ties_too(measure):
    for first, second in ((a, b), (a, a), (np.round(a), np.round(b)), (np.round(a[:, 0], 1), np.round(b[:, 0], 1))):
        assert 0 <= sample_divergence(first, second, measure) < 0.025


def test_labels_and_missing_values_count():
    p, q = [0.6, 0.3, 0.1], [0.2, 0.3, 0.5]
    first = pl.DataFrame({"x": a[:, 0], "label": R(1).choice(list("abc"), 4000, p=p)})
    second = {"label": R(2).choice(list("abc"), 4000, p=q), "x": b[:, 0]}
    assert sample_divergence(first, second, "kl") == pytest.approx(stats.entropy(p, q), abs=0.06)
    assert sample_divergence(first, second, "js") == pytest.approx(jensenshannon(p, q) ** 2, abs=0.02)
    assert sample_divergence(a[:, 0], np.where(b[:, 1] > 0, np.nan, b[:, 0])) == pytest.approx(0.2158, abs=0.02)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((a, b[:, :1]), "2 columns but b has 1"),
        ((a, b[:3]), "b has 3"),
        ((a, b[:0]), "empty"),
        ((a, b, "psi"), "no measure"),
        (({"x": a[:, 0]}, {"y": b[:, 0]}), "Only one of the samples has x, y"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        sample_divergence(*arguments)
