"""Conditioning: groups of rows within which the given columns no longer explain the target.

Categories are matched exactly. Numbers cannot be, and whatever they still explain within a group
would be credited to any column that resembles them. So the groups are cut finest along a fitted
prediction of the target, and a continuous target has that prediction subtracted, which leaves the
conditional information unchanged. Everything here works on combinations of codes with their counts.
"""

from dataclasses import dataclass
from itertools import combinations as pairs
from statistics import NormalDist

import numpy as np

from infometer.estimators.counting import combinations
from infometer.estimators.encoding import encode, prepare_numbers

_ROWS_FOR_TEST = 12
_MOST_FITTED = 20_000
_MOST_PREDICTED_CLASSES = 12
_MOST_INDICATORS = 30
_MOST_STRATA = 1 << 20


@dataclass(frozen=True)
class Stratified:
    """For each combination, its stratum times the number of the axis's codes, plus its target code."""

    codes: np.ndarray
    axis: np.ndarray
    strata: int


def normal_scores(codes: np.ndarray, counts: np.ndarray, bins: int) -> np.ndarray:
    """The normal quantile of each code's middle rank; 0 for the missing code, `bins`."""
    sizes = np.bincount(codes, counts, bins + 1)[:bins]
    middles = (np.cumsum(sizes) - sizes / 2) / max(sizes.sum(), 1)
    quantile = NormalDist().inv_cdf
    return np.array([*(quantile(middle) if 0 < middle < 1 else 0.0 for middle in middles), 0.0])[codes]


def _basis(scores: list[np.ndarray], groups: np.ndarray, rows: float) -> np.ndarray:
    """Bent lines in each number, products of pairs, and a level and slopes for each common group."""
    knots = np.linspace(-2, 2, int(np.clip(np.sqrt(rows) / (2 * len(scores)), 2, 15)))
    terms = [np.ones(len(groups)), *scores]
    terms += [np.maximum(score - knot, 0) for score in scores for knot in knots]
    if rows > 20 * len(scores) ** 2:
        terms += [first * second for first, second in pairs(scores[:8], 2)]
    for group in np.argsort(-np.bincount(groups), kind="stable")[1:_MOST_INDICATORS]:
        terms += [(groups == group) * term for term in (1.0, *scores[:3])]
    return np.column_stack(terms)


def _predict(basis: np.ndarray, outcome: np.ndarray, counts: np.ndarray, *, is_class: bool) -> np.ndarray:
    """A ridge fit: the mean of a number, or the log odds of a class."""
    sample = slice(None, None, 1 + len(counts) // _MOST_FITTED)
    terms, seen, amounts = basis[sample], outcome[sample], counts[sample]
    ridge = np.eye(terms.shape[1]) * (3.0 if is_class else 0.01)
    ridge[0, 0] = 1e-9
    fit = np.zeros(terms.shape[1])
    for _ in range(8 if is_class else 1):
        mean = 0.5 + 0.5 * np.tanh(terms @ fit / 2) if is_class else terms @ fit
        curvature = amounts * np.maximum(mean * (1 - mean), 1e-3) if is_class else amounts
        slope = terms.T @ (amounts * (seen - mean)) - ridge @ fit
        fit += np.linalg.solve((terms.T * curvature) @ terms + ridge, slope)
    # Rounding keeps equal predictions equal, whatever order the products were summed in.
    return np.round(basis @ fit, 9)


def _split(groups: np.ndarray, places: np.ndarray, counts: np.ndarray, rows: float) -> np.ndarray:
    """Halve each group along its widest coordinate until the parts have about `rows` rows."""
    while True:
        sizes = np.bincount(groups, counts)
        means = np.array([np.bincount(groups, counts * place) for place in places]) / sizes
        spreads = [
            np.bincount(groups, counts * (place - mean[groups]) ** 2) for place, mean in zip(places, means, strict=True)
        ]
        place = places[np.argmax(spreads, axis=0)[groups], np.arange(len(groups))]
        order = np.lexsort((place, groups))
        group, value = groups[order], place[order]
        starts = np.flatnonzero(np.r_[True, (group[1:] != group[:-1]) | (value[1:] != value[:-1])])
        run_rows, run_group = np.add.reduceat(counts[order], starts), group[starts]
        middle = np.cumsum(run_rows) - run_rows / 2 - (np.cumsum(sizes) - sizes)[run_group]
        upper = (2 * middle > sizes[run_group]) & (sizes[run_group] >= 1.5 * rows)
        halves = 2 * groups
        halves[order] += np.repeat(upper, np.diff(starts, append=len(order)))
        groups = (np.cumsum(np.bincount(halves) > 0) - 1)[halves]
        if groups.max() + 1 == len(sizes):
            return groups


def stratify(
    target: np.ndarray, axis: np.ndarray, given: np.ndarray, given_axes: np.ndarray, counts: np.ndarray
) -> list[Stratified]:
    """The strata for the estimate and then, if they differ, the finer ones for the test.

    `target` and each row of `given` hold a code for each combination.
    """
    rows, bins = float(counts.sum()), given_axes["bins"]
    # Matching exactly is best, wherever it leaves rows enough to compare.
    exact = combinations(given, bins + 1)[2].astype(np.int64)
    numeric = given_axes["ordered"].copy()
    if not given_axes["unresolved"].any() and (exact.max() + 1) * _ROWS_FOR_TEST <= rows:
        numeric[:] = False
    if not numeric.any():
        return [_stratified(target, axis, exact)]

    labels = np.where(numeric[:, np.newaxis], given == bins[:, np.newaxis], given)
    groups = combinations(labels, bins + 1)[2].astype(np.int64)
    scores = [normal_scores(given[at], counts, bins[at]) for at in np.flatnonzero(numeric)]
    basis, target_bins = _basis(scores, groups, rows), int(axis["bins"][0])
    sizes = np.bincount(target, counts)
    if axis["ordered"][0]:
        outcome = normal_scores(target, counts, target_bins)
        prediction = _predict(basis, outcome, counts, is_class=False)
        residual = outcome - prediction
        # Subtracting from a heavy value would spread it out along the given columns.
        if sizes.max() <= max(0.03 * rows, 8):
            encoded = encode(prepare_numbers(residual[np.newaxis], counts))
            target, axis, predictions = encoded.codes[0], encoded.axes, [prediction]
            axis["unresolved"] = 1.0
        else:
            predictions = [2 * prediction / (np.sqrt(counts @ residual**2 / rows) + 0.05)]
    else:
        common = np.argsort(-sizes, kind="stable")[: _MOST_PREDICTED_CLASSES if target_bins > 2 else 1]
        odds = [_predict(basis, (target == code) * 1.0, counts, is_class=True) for code in common]
        predictions = [4 * np.arctan(np.exp(np.minimum(each / 2, 50))) for each in odds]

    def strata(weight_of_given: float, size: float) -> Stratified:
        places = np.array([*predictions, *(weight_of_given * score for score in scores)])
        return _stratified(target, axis, _split(groups, places, counts, max(size, rows / _MOST_STRATA)))

    return [strata(1.0, 2 * np.sqrt(rows)), strata(0.15, _ROWS_FOR_TEST)]


def _stratified(target: np.ndarray, axis: np.ndarray, groups: np.ndarray) -> Stratified:
    return Stratified(groups * (int(axis["bins"][0]) + 1) + target, axis, int(groups.max()) + 1)
