"""Conditioning: groups of rows within which the given columns no longer explain the target.

Categories are matched exactly. Numbers cannot be, and whatever they still explain within a group
would be credited to any column that resembles them. So the groups are cut finest along a fitted
prediction of the target, and each continuous variable has its own prediction subtracted, which
leaves the conditional information unchanged. Everything here works on counts.
"""

from dataclasses import replace

import numpy as np

from infometer.estimators.counting import AXIS, Tables, combinations
from infometer.estimators.encoding import encode, prepare_numbers
from infometer.estimators.interactions import Outcome, with_interactions
from infometer.estimators.regression import Regression, normal_scores

_ROWS_FOR_TEST, _FEWEST_MATCHED = 12, 3
_MOST_PREDICTED_CLASSES = 12
_MOST_STRATA = 1 << 20
_LEAST_RESIDUAL = 0.015  # In normal scores, beyond the width of a bin.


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


class Conditioning:
    """How to count columns against a target, given other columns.

    Count against `codes` (one for each combination of the target and the given), `axis` and `strata`,
    and pass the tables through `tables`. `matched` is the number of groups that are matched exactly.
    """

    def __init__(
        self, target: np.ndarray, axis: np.ndarray, given: np.ndarray, given_axes: np.ndarray, counts: np.ndarray
    ) -> None:
        self.rows, bins = float(counts.sum()), given_axes["bins"]
        given, given_counts, self.place = combinations(given, bins + 1, counts)
        self.place = self.place.astype(np.int64)
        self.layouts: list[np.ndarray] = []
        # Matching exactly is best, wherever it leaves rows enough to compare.
        rows_to_match = 0.0 if given_axes["unresolved"].any() else self.rows / len(given_counts)
        numeric = given_axes["ordered"] & (rows_to_match < _ROWS_FOR_TEST)
        if not numeric.any():
            self.matched = self.strata = len(given_counts)
            self.codes, self.axis = self.place * (int(axis["bins"][0]) + 1) + target, axis
            return

        labels = np.where(numeric[:, np.newaxis], given == bins[:, np.newaxis], given)
        groups = combinations(labels, bins + 1)[2].astype(np.int64)
        scores = [normal_scores(given[at], given_counts, bins[at]) for at in np.flatnonzero(numeric)]
        self.regression = Regression.on(scores, groups, given_counts)
        outcomes = [Outcome(values, self.place, counts) for values in _as_numbers(target, axis, counts)]
        if len(scores) > 1:
            self.regression = with_interactions(self.regression, np.array(scores), outcomes)
        predictions = self._predictions(outcomes, target, axis)
        target, self.target_axis = self._unexplained(target, axis, self.place, counts)
        # Large strata give the better estimate, and small ones the stricter test.
        for weight, size in ((1.0, 3 * np.sqrt(self.rows)), (0.15, _ROWS_FOR_TEST)):
            places = np.array([*predictions, *(weight * score for score in scores)])
            strata = _split(groups, places, given_counts, max(size, self.rows / _MOST_STRATA))
            if size == _ROWS_FOR_TEST and rows_to_match >= _FEWEST_MATCHED:  # The numbers may name shops or patients.
                strata = np.arange(len(given_counts))
            self.layouts.append((strata[self.place] * (self.target_axis["bins"][0] + 1) + target).astype(np.uint32))
        self.codes, self.axis, self.strata = np.arange(len(counts)), np.zeros(1, AXIS), 1
        self.axis["bins"], self.matched = len(counts), int(groups.max()) + 1

    def _predictions(self, outcomes: list[Outcome], target: np.ndarray, axis: np.ndarray) -> list[np.ndarray]:
        """Scaled so that a step of 1 in any of them changes the target's distribution about equally."""
        counts = outcomes[0].rows
        if axis["ordered"][0]:
            prediction = outcomes[0].fitted(self.regression)
            spread = np.sqrt(outcomes[0].error(self.regression) / self.rows)
            return [prediction * (1 if _is_continuous(target, axis, counts) else 2 / (spread + 0.05))]
        odds = [each.log_odds(self.regression) for each in outcomes]
        return [4 * np.arctan(np.exp(np.minimum(each / 2, 50))) for each in odds]

    def _unexplained(
        self, codes: np.ndarray, axis: np.ndarray, place: np.ndarray, counts: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The codes and axis of a continuous variable less its prediction; any other is left alone."""
        if not _is_continuous(codes, axis, counts):
            return codes, axis
        bins = int(axis["bins"][0])
        scores, missing = normal_scores(codes, counts, bins), codes == bins
        prediction = Outcome(scores, place, counts).fitted(self.regression)[place]
        for _ in range(3 if missing.any() else 0):  # Missing values must not pull the fit towards 0.
            prediction = Outcome(np.where(missing, prediction, scores), place, counts).fitted(self.regression)[place]
        residual, amounts = scores - prediction, np.where(missing, 0, counts)
        # What the fit misses of an exact relation, and what rounding adds to it, are functions of the given too.
        sizes = np.bincount(place, amounts)
        if (freedom := amounts.sum() - np.count_nonzero(sizes)) > amounts.sum() / 2:
            within = residual - (np.bincount(place, amounts * residual) / np.maximum(sizes, 1))[place]
            if amounts @ within**2 / freedom < 0.5 * (amounts @ residual**2) / amounts.sum():
                residual = within.round(7)
        step = np.bincount(codes, counts)[codes] / amounts.sum() * np.sqrt(2 * np.pi) * np.exp(scores**2 / 2)
        residual = np.where(np.abs(residual) < 1.5 * np.minimum(step, 0.3) + _LEAST_RESIDUAL, 0.0, residual)
        encoded = encode(prepare_numbers(np.where(missing, np.nan, residual)[np.newaxis], counts))
        encoded.axes["unresolved"] = 1.0
        return encoded.codes[0], encoded.axes

    def tables(self, counted: Tables) -> list[Tables]:
        """The tables for the estimate and then, if they differ, those for the test."""
        if not self.layouts:
            return [counted]
        x, axes = counted.x.copy(), counted.x_axes.copy()
        for table in np.flatnonzero(axes["ordered"] & (np.diff(counted.offsets) > 0)):
            cells, own = slice(*counted.offsets[table : table + 2]), slice(table, table + 1)
            place = self.place[counted.y[cells]]
            x[cells], axes[own] = self._unexplained(x[cells], axes[own], place, counted.counts[cells])
        adjusted = replace(counted, x=x, x_axes=axes, y_axes=np.repeat(self.target_axis, len(axes)))
        return [replace(adjusted, y=layout[counted.y]).grouped() for layout in self.layouts]


def _as_numbers(target: np.ndarray, axis: np.ndarray, counts: np.ndarray) -> list[np.ndarray]:
    """Normal scores, or an indicator for each common class."""
    bins = int(axis["bins"][0])
    if axis["ordered"][0]:
        return [normal_scores(target, counts, bins)]
    common = np.argsort(-np.bincount(target, counts), kind="stable")[: _MOST_PREDICTED_CLASSES if bins > 2 else 1]
    return [target == code for code in common]


def _is_continuous(codes: np.ndarray, axis: np.ndarray, counts: np.ndarray) -> bool:
    """Subtracting a prediction from a heavy value would spread it out along the given columns."""
    sizes = np.bincount(codes, counts)[: axis["bins"][0]]
    return bool(axis["ordered"][0] and len(sizes) and sizes.max() <= max(0.05 * sizes.sum(), 8))
