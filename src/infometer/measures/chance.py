"""The mutual information that chance produces, and the adjustment for it (Vinh, Epps and Bailey 2010)."""

import math

import numpy as np

from infometer.errors import InputError, unknown_name
from infometer.measures.dependence import MEANS, mutual_information
from infometer.measures.entropy import entropy, shannon_entropy
from infometer.measures.joint import Axes, Joint, one_per_group, union

# From this expected count on, a series in this many moments is good to about eleven digits.
_SERIES_FROM = 100
_MOMENTS = 20
_PAIRS_PER_BLOCK = 4096
_MOST_ROWS = 1e100


def expected_mutual_information(row_totals: np.ndarray, column_totals: np.ndarray) -> float:
    """The mean plug-in MI, in nats, over all shuffles of a table of whole counts with these totals.

    The time taken grows with the number of distinct totals, and not with their size.
    """
    rows, columns = (np.asarray(totals, float) for totals in (row_totals, column_totals))
    rows, columns = rows[rows > 0], columns[columns > 0]
    total = float(rows.sum())
    if _shuffling_changes_nothing(rows, columns):
        return min(shannon_entropy(rows / total), shannon_entropy(columns / total))
    rows, row_repeats = np.unique(rows, return_counts=True)
    columns, column_repeats = np.unique(columns, return_counts=True)
    expected = 0.0
    pairs = len(rows) * len(columns)
    for start in range(0, pairs, _PAIRS_PER_BLOCK):
        row, column = np.divmod(np.arange(start, min(start + _PAIRS_PER_BLOCK, pairs)), len(columns))
        a, b, repeats = rows[row], columns[column], row_repeats[row] * column_repeats[column]
        large = a * b >= _SERIES_FROM * total
        for chosen, method in ((large, _excess_by_moments), (~large, _excess_by_sum)):
            if chosen.any():
                expected += float(repeats[chosen] @ method(a[chosen], b[chosen], total))
    return expected / total


def adjusted_mutual_information(joint: Joint, x: Axes, y: Axes, given: Axes, normalizer: str) -> float:
    """(I − E) / (U − E), with E the mean of I under shuffles within each value of Z; 0 where that is 0/0."""
    if normalizer not in tuple(MEANS):
        raise unknown_name("normalizer of adjusted mutual information", normalizer, MEANS)
    strata = list(zip(_totals_by_stratum(joint, x, given), _totals_by_stratum(joint, y, given), strict=True))
    if all(_shuffling_changes_nothing(*totals) for totals in strata):
        return 0.0
    expected = sum(rows.sum() * expected_mutual_information(rows, columns) for rows, columns in strata)
    expected /= joint.weights.sum()
    ceiling = MEANS[normalizer](entropy(joint, x, given), entropy(joint, y, given))
    return min(1.0, float((mutual_information(joint, x, y, given) - expected) / (ceiling - expected)))


def _totals_by_stratum(joint: Joint, x: Axes, given: Axes) -> list[np.ndarray]:
    counts = np.rint(joint.weights)
    if (abs(joint.weights - counts) > 1e-12 * counts).any() or counts.max() > _MOST_ROWS:
        raise InputError(
            "Adjusting for chance needs the number of observations, but this distribution was not made "
            "from whole counts. Build it from counts or samples, or use normalized_mutual_information."
        )
    keys = joint.keys(union(given, x))
    cells = one_per_group(keys)
    boundaries = np.flatnonzero(np.diff(joint.keys(given)[cells])) + 1
    return np.split(np.bincount(keys, counts)[keys[cells]], boundaries)


def _shuffling_changes_nothing(rows: np.ndarray, columns: np.ndarray) -> bool:
    """True if either variable is constant or never repeats a value."""
    return any(len(totals) == 1 or totals.max() == 1 for totals in (rows, columns))


def _excess_by_sum(a: np.ndarray, b: np.ndarray, total: float) -> np.ndarray:
    """E[k ln(k/μ)] for the hypergeometric count k, of mean μ, in a cell with totals a and b."""
    a, b = a[:, None], b[:, None]
    mean = a * b / total
    # The tail beyond this width holds less than 1e-17.
    width = min(np.minimum(a, b).max(), mean.max() + 9 * math.sqrt(mean.max()) + 15)
    rest = total - np.maximum(a, b) - np.minimum(a, b)
    steps = np.arange(int(width) + 1)
    k = np.maximum(0, -rest) + steps
    deviations = steps - np.where(rest < 0, (total - a) * (total - b) / total, mean)  # k − μ, uncancelled.
    # Ratios of successive probabilities keep their digits where factorials of large counts would not.
    ratios = np.maximum(np.minimum(a, b) - k, 0) * abs(np.maximum(a, b) - k) / ((k + 1) * (rest + k + 1))
    logs = np.zeros_like(k)
    with np.errstate(divide="ignore"):
        np.cumsum(np.log(ratios[:, :-1]), axis=1, out=logs[:, 1:])
    chances = np.exp(logs - logs.max(axis=1, keepdims=True))
    # k − μ has mean 0, and taking it off leaves no negative terms to cancel.
    terms = k * np.log1p(np.where(k > 0, deviations / mean, 0)) - deviations
    return (chances * terms).sum(axis=1) / chances.sum(axis=1)


def _excess_by_moments(a: np.ndarray, b: np.ndarray, total: float) -> np.ndarray:
    """The same mean for large μ: μ Σ_r (−1)^r E[u^r] / (r(r−1)), where u = d/μ and d = k − μ.

    The moments follow from N·E[d·g(d)] = E[(a−k)(b−k)(g(d+1) − g(d))] with g(d) = d^r.
    """
    mean = a * b / total
    a_spare, b_spare = (total - b) / b, (total - a) / a  # (a − μ)/μ and (b − μ)/μ.
    moments = [np.ones_like(mean), np.zeros_like(mean)]
    mixed: list[np.ndarray] = []  # E[(a−k)(b−k) u^j] / μ², for j = 0, 1, ...
    for r in range(1, _MOMENTS):
        earlier = np.zeros_like(mean)
        for j, term in enumerate(mixed):
            earlier = (earlier + math.comb(r, j) * term) / mean
        known = a_spare * b_spare * moments[r - 1] - (a_spare + b_spare) * moments[r]
        moments.append((earlier + r * known) / (total - r))
        mixed.append(known + moments[r + 1])
    return mean * sum((-1) ** r * moments[r] / (r * (r - 1)) for r in range(2, _MOMENTS + 1))
