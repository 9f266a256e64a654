"""Expected and adjusted mutual information."""

import itertools
from collections import Counter

import mpmath
import numpy as np
import pytest
from sklearn.metrics import adjusted_mutual_info_score, mutual_info_score

from infometer.api.distribution import Distribution
from infometer.measures.chance import expected_mutual_information

MEANS = ["min", "geometric", "arithmetic", "max"]


@mpmath.workdps(50)
def by_definition(rows, columns):
    total, expected = sum(rows), 0
    for (a, b), repeats in Counter(itertools.product(rows, columns)).items():
        for k in range(max(1, a + b - total), min(a, b) + 1):
            chance = mpmath.binomial(a, k) * mpmath.binomial(total - a, b - k) / mpmath.binomial(total, b)
            expected += repeats * chance * k * mpmath.log(mpmath.mpf(total) * k / (a * b))
    return float(expected / total)


@pytest.mark.parametrize(
    ("rows", "columns"),
    [
        ([1, 2], [2, 1]),
        ([200, 200], [200, 200]),
        ([199, 201], [198, 202]),
        ([101, 1], [100, 2]),
        ([700, 250, 50], [400, 399, 200, 1]),
        ([10**12 - 90, 90], [10**12 - 50, 50]),
        ([10**9 - 400, 400], [3 * 10**8, 7 * 10**8]),
    ],
)
def test_expected_information_matches_its_definition(rows, columns):
    assert expected_mutual_information(rows, columns) == pytest.approx(by_definition(rows, columns), 1e-9, 0)


def test_huge_counts_reach_the_chi_squared_limit():
    rows, columns = np.arange(1, 101) * 70 * 71 * 1e8, np.arange(1, 71) * 100 * 101 * 1e8
    assert expected_mutual_information(rows, columns) == pytest.approx(99 * 69 / (2 * rows.sum()), 1e-8, 0)


@pytest.mark.parametrize("normalizer", MEANS)
def test_agrees_with_scikit_learn(normalizer):
    x, noise = np.random.default_rng(0).geometric(0.3, (2, 3000))
    expected = adjusted_mutual_info_score(x, x + noise, average_method=normalizer)
    got = Distribution.from_samples({"x": x, "y": x + noise}).adjusted_mutual_information(normalizer=normalizer)
    assert got == pytest.approx(expected, rel=1e-8)


def test_conditional_form_is_centred_on_shuffles_within_strata():
    x, z = [0, 0, 1, 1, 0, 1, 1], [0, 0, 0, 0, 1, 1, 1]
    scores = [
        Distribution.from_samples({"x": x, "y": first + second, "z": z}).adjusted_mutual_information(given="z")
        for first in set(itertools.permutations((0, 0, 1, 2)))
        for second in set(itertools.permutations((0, 0, 1)))
    ]
    assert np.mean(scores) == pytest.approx(0, abs=1e-13)
    assert max(scores) == pytest.approx(1)


@pytest.mark.parametrize("normalizer", MEANS)
@pytest.mark.parametrize(
    ("x", "y"), [("aaaa", "aaaa"), ("aaaa", "aabb"), ("abcd", "abcd"), ("abcd", "aabb"), ("a", "a")]
)
def test_is_zero_where_shuffling_changes_nothing(x, y, normalizer):
    d = Distribution.from_samples({"x": list(x), "y": list(y)})
    assert d.adjusted_mutual_information(normalizer=normalizer) == 0
    totals = [list(Counter(labels).values()) for labels in (x, y)]
    assert expected_mutual_information(*totals) == pytest.approx(mutual_info_score(list(x), list(y)))
