"""Entropy in nats from counts, with the classic corrections for the bias of small samples.

Each estimator takes the counts of the occupied cells, in any order, and the number of possible cells.
Below, n is a count, N their sum, p = n/N, and K the number of possible cells.
"""

import math
from collections.abc import Callable
from functools import wraps

import numpy as np

from infometer.errors import InputError
from infometer.measures.checks import check_weights
from infometer.measures.entropy import shannon_entropy

Correction = Callable[[np.ndarray, float], float]

# Larger alphabets are taken to have this size, which keeps NSB's integral within floating point.
_MOST_CELLS = 1e250
# NSB ignores concentrations whose log posterior is this far below the peak.
_NEGLIGIBLE_LOG = 36.0
_SEARCH_POINTS = 65
_QUADRATURE_STEP = 0.1
_ASYMPTOTIC_FROM = 100.0


def _on_clean_counts(estimator: Correction) -> Correction:
    @wraps(estimator)
    def checked(counts: np.ndarray, cells: float) -> float:
        counts = np.asarray(counts, float).ravel()
        check_weights(counts, "The vector of counts")
        counts = counts[counts > 0]
        if not cells >= len(counts):
            raise InputError(f"{len(counts):,} cells are occupied, so there cannot be only {cells} in all.")
        return 0.0 if cells == 1 else float(estimator(counts, float(min(cells, _MOST_CELLS))))

    return checked


def _require_whole(counts: np.ndarray, name: str) -> None:
    if (counts != np.rint(counts)).any():
        raise InputError(f"The {name} correction needs whole counts. Use whole weights or another correction.")


@_on_clean_counts
def plugin(counts: np.ndarray, cells: float) -> float:
    """−Σ p ln p, which is too low by about (K−1)/(2N)."""
    return shannon_entropy(counts / counts.sum())


@_on_clean_counts
def miller_madow(counts: np.ndarray, cells: float) -> float:
    """The plug-in value plus (occupied cells − 1)/(2N) (Miller 1955)."""
    return shannon_entropy(counts / counts.sum()) + (len(counts) - 1) / (2 * counts.sum())


@_on_clean_counts
def grassberger(counts: np.ndarray, cells: float) -> float:
    """ln N − Σ p·G(n), with G(n) = ψ(⌊n/2⌋ + ½) + ln 2 (Grassberger 2003). Needs whole counts."""
    from scipy.special import digamma

    _require_whole(counts, "Grassberger")
    total = counts.sum()
    return counts / total @ (math.log(total / 2) - digamma(counts // 2 + 0.5))


@_on_clean_counts
def chao_shen(counts: np.ndarray, cells: float) -> float:
    """−Σ q ln q / (1 − (1−q)^N), with q = p·(1 − singletons/N) (Chao and Shen 2003). Needs whole counts."""
    _require_whole(counts, "Chao-Shen")
    if len(counts) == 1:
        return 0.0
    total = counts.sum()
    singletons = min(np.count_nonzero(counts == 1), total - 1)  # Coverage must stay above 0.
    shares = counts / total * (1 - singletons / total)
    with np.errstate(divide="ignore"):  # A share can round to 1.
        seen = -np.expm1(total * np.log1p(-shares))
    return -(shares / seen) @ np.log(shares)


@_on_clean_counts
def shrinkage(counts: np.ndarray, cells: float) -> float:
    """The entropy of λ/K + (1−λ)p, with λ = (1 − Σp²) / ((N−1) Σ(1/K − p)²) at most 1.

    The James-Stein estimator of Hausser and Strimmer (2009). Its sums include the empty cells.
    """
    total, empty = counts.sum(), cells - len(counts)
    shares = counts / total
    spread = shares @ (1 - shares)
    distance = (total - 1) * (np.square(shares - 1 / cells).sum() + empty / cells / cells)
    if distance <= spread:
        return math.log(cells)
    pull = spread / distance
    floor = pull / cells
    unseen = -empty * floor * math.log(floor) if floor else 0.0
    return shannon_entropy(floor + (1 - pull) * shares) + unseen


@_on_clean_counts
def nsb(counts: np.ndarray, cells: float) -> float:
    """The posterior mean entropy under a mixture of Dirichlet priors that is nearly flat in entropy.

    Nemenman, Shafee and Bialek (2002). The integral runs over the logarithm of the total concentration
    A = Kβ, and its cost depends only on the number of distinct counts.
    """
    sizes, repeats = np.unique(counts, return_counts=True)
    low, high = -_NEGLIGIBLE_LOG, math.log(cells) + math.log1p(counts.sum()) + _NEGLIGIBLE_LOG
    while high - low > 1e-6:  # The peak can be any width, so close in on it first.
        grid = np.linspace(low, high, _SEARCH_POINTS)
        log_posterior = _log_posterior(np.exp(grid), sizes, repeats, cells)
        inside = np.flatnonzero(log_posterior >= log_posterior.max() - _NEGLIGIBLE_LOG)
        low, high = grid[max(inside[0] - 1, 0)], grid[min(inside[-1] + 1, _SEARCH_POINTS - 1)]
        if inside[-1] - inside[0] > _SEARCH_POINTS // 2:
            break
    # On a smooth integrand that vanishes at both ends, an even grid converges exponentially.
    points = max(2 * _SEARCH_POINTS, int((high - low) / _QUADRATURE_STEP))
    concentrations = np.exp(np.linspace(low, high, points))
    log_posterior = _log_posterior(concentrations, sizes, repeats, cells)
    posterior = np.exp(log_posterior - log_posterior.max())
    return posterior @ _dirichlet_entropy(concentrations, sizes, repeats, cells) / posterior.sum()


def _log_posterior(total: np.ndarray, sizes: np.ndarray, repeats: np.ndarray, cells: float) -> np.ndarray:
    """The log density of ln A, up to a constant, at each total concentration A."""
    each = total / cells
    evidence = _log_beta(total, sizes @ repeats) - _log_beta(each[:, None], sizes) @ repeats
    return evidence + np.log(_prior_density(total, each))


def _prior_density(total: np.ndarray, each: np.ndarray) -> np.ndarray:
    """The slope of the prior mean entropy against ln A: A·ψ′(A+1) − β·ψ′(β+1)."""
    from scipy.special import zeta

    def shortfall(x: np.ndarray) -> np.ndarray:
        """1 − x·ψ′(x+1) for large x, where both terms of the slope round to 1."""
        inverse = 1 / np.maximum(x, _ASYMPTOTIC_FROM)
        return inverse / 2 - inverse**2 / 6 + inverse**4 / 30 - inverse**6 / 42

    direct = total * zeta(2, total + 1) - each * zeta(2, each + 1)
    return np.where(each < _ASYMPTOTIC_FROM, direct, shortfall(each) - shortfall(total))


def _log_beta(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """ln B(a, b), which keeps its digits when one argument dwarfs the other."""
    from scipy.special import gammaln

    def stirling_remainder(x: np.ndarray) -> np.ndarray:
        inverse = 1 / x
        return inverse * (1 / 12 - inverse * inverse * (1 / 360 - inverse * inverse / 1260))

    small, large = np.minimum(first, second), np.maximum(first, second)
    both = small + large
    rising = (large - 0.5) * np.log1p(small / large) + small * (np.log(both) - 1)
    moderate = large < _ASYMPTOTIC_FROM
    rising[~moderate] += stirling_remainder(both[~moderate]) - stirling_remainder(large[~moderate])
    rising[moderate] = gammaln(both[moderate]) - gammaln(large[moderate])
    return gammaln(small) - rising


def _dirichlet_entropy(total: np.ndarray, sizes: np.ndarray, repeats: np.ndarray, cells: float) -> np.ndarray:
    """The posterior mean entropy at each A: ψ(N+A+1) − Σ (n+β)/(N+A) · ψ(n+β+1) over all K cells."""
    from scipy.special import digamma

    mass = (sizes @ repeats + total)[:, None]
    filled = np.append(sizes, 0) + (total / cells)[:, None]
    terms = filled / mass * (digamma(mass + 1) - digamma(filled + 1))
    return terms @ np.append(repeats, cells - repeats.sum())


CORRECTIONS: dict[str, Correction] = {
    "plugin": plugin,
    "miller_madow": miller_madow,
    "grassberger": grassberger,
    "chao_shen": chao_shen,
    "shrinkage": shrinkage,
    "nsb": nsb,
}
