"""Entropy corrections, against their definitions in mpmath, closed forms and simulation."""

import math
from collections import Counter

import mpmath as mp
import numpy as np
import pytest
from scipy.special import digamma
from scipy.stats import entropy

from infometer.errors import InputError
from infometer.estimators.corrections import CORRECTIONS

COUNTS = np.array([4, 2, 3, 2, 4, 2, 1, 1])


def test_plugin_and_miller_madow():
    assert CORRECTIONS["plugin"](COUNTS, 11) == pytest.approx(entropy(COUNTS))
    assert CORRECTIONS["miller_madow"](COUNTS, 11) == pytest.approx(entropy(COUNTS) + 7 / 38)


def test_chao_shen_follows_its_definition():
    shares = [mp.mpf(int(n)) / 19 * 17 / 19 for n in COUNTS]
    expected = -mp.fsum(q * mp.log(q) / (1 - (1 - q) ** 19) for q in shares)
    assert CORRECTIONS["chao_shen"](COUNTS, 11) == pytest.approx(float(expected), rel=1e-13)


def test_grassberger_follows_its_recurrence():
    def g(n):
        return -np.euler_gamma - math.log(2) + sum(2 / odd for odd in range(1, n, 2))

    expected = math.log(19) - sum(n * g(n) for n in COUNTS) / 19
    assert CORRECTIONS["grassberger"](COUNTS, 11) == pytest.approx(expected, rel=1e-13)


def test_chao_shen_and_shrinkage_in_closed_form():
    assert CORRECTIONS["chao_shen"](np.array([1, 1]), 5) == pytest.approx(0.5 * math.log(4) / (7 / 16))
    # Shares of 0.9, 0.1 and 0 give λ = 0.18 / (9 · (0.82 − 1/3)) = 3/73.
    expected = entropy(1 / 73 + 70 / 73 * np.array([0.9, 0.1, 0]))
    assert CORRECTIONS["shrinkage"](np.array([9, 1]), 3) == pytest.approx(expected)
    assert CORRECTIONS["shrinkage"](np.array([1]), 7) == pytest.approx(math.log(7))


@mp.workdps(60)
def nsb_by_definition(counts, cells, log_betas):
    """The ratio of two integrals over ln β, as sums on an even grid."""
    repeats, total = Counter(counts), sum(counts)
    repeats[0] = cells - len(counts)
    weighted = mass = 0
    for log_beta in log_betas:
        beta = mp.exp(log_beta)
        whole = cells * beta
        weight = whole * mp.psi(1, whole + 1) - beta * mp.psi(1, beta + 1)
        weight *= mp.fprod(mp.rf(beta, n) ** times for n, times in repeats.items()) / mp.rf(whole, total)
        terms = mp.fsum(times * (n + beta) * mp.digamma(n + beta + 1) for n, times in repeats.items())
        weighted += weight * (mp.digamma(total + whole + 1) - terms / (total + whole))
        mass += weight
    return float(weighted / mass)


@pytest.mark.parametrize(
    ("counts", "cells", "log_betas"),
    [
        (COUNTS.tolist(), 11, np.arange(-6, 24, 0.4)),
        ([5], 2, np.arange(-24, 24, 0.6)),
        ([1, 1, 1], 10**6, np.arange(-22, 22, 0.6)),
        ([3, 2, 1, 1, 1], 10**40, np.arange(-98, -80, 0.4)),
        ([10**12, 10**9, 1], 1000, np.arange(-19, -5, 0.3)),
        ([1] * 20000 + [2] * 3000 + [50] * 100, 10**9, np.arange(-10.5, -9.5, 0.01)),
    ],
)
def test_nsb_matches_its_definition(counts, cells, log_betas):
    expected = nsb_by_definition(counts, cells, log_betas)
    assert CORRECTIONS["nsb"](np.array(counts), cells) == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize("cells", [2, 1000, 10**100])
def test_one_sample_leaves_nsb_at_its_flat_prior(cells):
    assert CORRECTIONS["nsb"](np.array([1]), cells) == pytest.approx(math.log(cells) / 2, rel=1e-9)


@pytest.mark.parametrize("cells", [10**30, 10**400, math.inf])
def test_nsb_reaches_its_limit_for_few_coincidences(cells):
    """Nemenman (2011): (γ − ln 2) + 2 ln N − ψ(coincidences), for a huge alphabet."""
    counts = np.repeat([1, 2], [99_960, 20])
    limit = np.euler_gamma - math.log(2) + 2 * math.log(100_000) - digamma(20)
    assert CORRECTIONS["nsb"](counts, cells) == pytest.approx(limit, abs=2e-3)


@pytest.mark.parametrize("name", CORRECTIONS)
@pytest.mark.parametrize("shares", [[5, 3, 2], [1, 1, 1]])
@pytest.mark.parametrize("scale", [10**9, 10**18])
def test_corrections_vanish_for_huge_counts(name, shares, scale):
    for cells in 3, 10**12:
        assert CORRECTIONS[name](np.array(shares) * scale, cells) == pytest.approx(entropy(shares), abs=1e-7)


@pytest.mark.parametrize("name", [name for name in CORRECTIONS if name != "plugin"])
def test_corrections_reduce_the_bias(name):
    random = np.random.default_rng(0)
    truth = random.dirichlet(np.ones(100))
    samples = [counts[counts > 0] for counts in random.multinomial(150, truth, 40)]
    bias, plain_bias = (
        np.mean([CORRECTIONS[key](counts, 100) for counts in samples]) - entropy(truth) for key in (name, "plugin")
    )
    assert abs(bias) < 0.7 * abs(plain_bias)


@pytest.mark.parametrize("name", CORRECTIONS)
def test_edges(name):
    estimate = CORRECTIONS[name]
    assert estimate(np.array([7]), 1) == 0
    assert type(estimate(np.array([1]), 2)) is float
    assert estimate(np.array([10**9]), 2) == pytest.approx(0, abs=1e-7)
    for counts, cells in ([], 3), ([1, -1], 3), ([1, np.nan], 3), ([1, 2, 3], 2):
        with pytest.raises(InputError):
            estimate(np.array(counts), cells)


@pytest.mark.parametrize("name", ["grassberger", "chao_shen"])
def test_fractional_counts_are_refused_where_they_mean_nothing(name):
    with pytest.raises(InputError, match="whole counts"):
        CORRECTIONS[name](np.array([1.5, 2]), 2)
