"""Shannon, Rényi and Tsallis entropy of a known distribution, in nats."""

import math

import numpy as np

from infometer.measures.joint import Axes, Joint, one_per_group, union

# Beyond this rate an exponential mean equals the extreme value to the last digit.
_INFINITE_RATE = 1e20


def shannon_entropy(probabilities: np.ndarray) -> float:
    """−Σ p ln p of a vector that sums to 1, with 0 ln 0 = 0."""
    positive = probabilities[probabilities > 0]
    return 0.0 - float(positive @ np.log(positive))


def entropy(joint: Joint, x: Axes, given: Axes = ()) -> float:
    """H(X | Z) = −Σ p(x,z) ln p(x|z)."""
    return max(0.0, -float(joint.probabilities.dot(np.log(joint.conditional_at_cells(x, given)))))


def renyi_entropy(joint: Joint, x: Axes, given: Axes, order: float) -> float:
    """ln(Σ p^α) / (1−α). The conditional form is Arimoto's: α/(1−α) · ln Σ_z p(z) ‖p(·|z)‖_α."""
    if not given and (order <= 0.5 or 1.5 <= order <= 16):  # Here the plain sum neither cancels nor underflows.
        masses = joint.probabilities if len(x) == len(joint.shape) else joint.merged(x)[1]
        return max(0.0, math.log(np.add.reduce(masses**order)) / (1 - order)) if len(masses) > 1 else 0.0
    shares, entropies = _renyi_by_stratum(joint, x, given, order)
    if not given:
        return max(0.0, float(entropies[0]))
    rate = math.inf if order == 0 else 1 / order - 1
    return max(0.0, float(_exponential_means(entropies, shares, np.zeros(len(shares), np.intp), rate)[0]))


def tsallis_entropy(joint: Joint, x: Axes, given: Axes, order: float) -> float:
    """(1 − Σ p^α) / (α−1). The conditional form is Σ_z p(z)^α S(X | z), which is S(X,Z) − S(Z)."""
    if order == 1:
        return entropy(joint, x, given)
    if order == math.inf:
        return 0.0
    if order == 0:
        return float(len(one_per_group(joint.keys(x + given))) - len(one_per_group(joint.keys(given))))
    shares, entropies = _renyi_by_stratum(joint, x, given, order)
    return max(0.0, float(shares**order @ np.expm1((1 - order) * entropies)) / (1 - order))


def _renyi_by_stratum(joint: Joint, x: Axes, given: Axes, order: float) -> tuple[np.ndarray, np.ndarray]:
    """p(z) and the Rényi entropy of p(·|z), for each z that occurs."""
    cells, masses = joint.merged(union(given, x))
    strata = joint.keys(given)[cells]
    if given:
        strata = np.unique(strata, return_inverse=True)[1]
    shares = np.bincount(strata, masses)
    within = masses / shares[strata]
    return shares / shares.sum(), _exponential_means(-np.log(within), within, strata, 1 - order)


def _exponential_means(values: np.ndarray, weights: np.ndarray, groups: np.ndarray, rate: float) -> np.ndarray:
    """ln(Σ w·exp(rate·v)) / rate in each group, for values ≥ 0 and weights that sum to 1 there."""
    if rate == 0:
        return np.bincount(groups, weights * values)
    if abs(rate) > _INFINITE_RATE:
        sign = math.copysign(1, rate)
        return sign * _group_maxima(sign * values, groups)
    if abs(rate) * values.max() < 1:  # The sum is close to 1, so its logarithm would lose digits.
        return np.log1p(np.bincount(groups, weights * np.expm1(rate * values))) / rate
    exponents = rate * values + np.log(weights)
    largest = _group_maxima(exponents, groups)
    return (largest + np.log(np.bincount(groups, np.exp(exponents - largest[groups])))) / rate


def _group_maxima(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    maxima = np.full(groups.max() + 1, -math.inf)
    np.maximum.at(maxima, groups, values)
    return maxima
