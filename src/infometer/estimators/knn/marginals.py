"""Put a variable into coordinates in which the largest difference is a fair distance."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import ndtri

from infometer.compiled import kernel
from infometer.estimators.samples import Floats, Integers, Sample, dense_codes

# Rescaled numbers lie within a few times √n of 0. Labels, missing values and infinities are put
# at multiples of FAR, so rows that differ in one of them are always more than REACH apart.
FAR = 2.0**24
REACH = FAR / 2


@dataclass(frozen=True, eq=False)
class Axis:
    """One coordinate of every row. `order` sorts `values`."""

    values: Floats
    order: Integers
    categorical: bool
    finite: bool

    def select(self, rows: Integers) -> "Axis":
        """The same coordinate for some distinct rows, in a new order."""
        position = np.full(len(self.values), -1)
        position[rows] = np.arange(len(rows))
        order = position[self.order]
        if len(rows) < len(order):
            order = order[order >= 0]
        return Axis(self.values[rows], order, self.categorical, self.finite)


def marginals_of(sample: Sample | None, marginals: str) -> list[Axis]:
    """The coordinates of a variable, without those that are constant."""
    if sample is None:
        return []
    axes = [numeric_axis(column, marginals) for column in sample.numbers.T]
    if sample.labels is not None:
        codes = dense_codes(sample.labels)
        axes.append(Axis(codes.astype(np.float64) * FAR, np.argsort(codes), categorical=True, finite=True))
    return [axis for axis in axes if axis.values[axis.order[0]] != axis.values[axis.order[-1]]]


def numeric_axis(column: Floats, marginals: str) -> Axis:
    """One numeric column, rescaled."""
    column = np.ascontiguousarray(column, dtype=np.float64)
    order = np.argsort(column)
    ordered = column[order]
    finite = bool(np.isfinite(ordered[0]) and np.isfinite(ordered[-1]))
    start, stop = 0, len(ordered)
    if not finite:
        start, stop = int(np.searchsorted(ordered, -np.inf, "right")), int(np.searchsorted(ordered, np.inf))
        ordered[:start] = -FAR
        ordered[stop:] = np.where(np.isnan(ordered[stop:]), 2 * FAR, FAR)
    if stop > start:
        rescale(ordered[start:stop], score_table(stop - start, marginals))
    values = np.empty_like(ordered)
    values[order] = ordered
    return Axis(values, order, categorical=False, finite=finite)


@lru_cache(maxsize=4)
def score_table(rows: int, marginals: str) -> Floats:
    """Normal scores of the ranks 1, 1.5, 2, …, `rows`; empty for "standard" marginals."""
    if marginals == "standard":
        return np.empty(0)
    lower_half = ndtri(np.arange(2, rows + 2) / (2 * rows + 2))
    return np.concatenate([lower_half, -lower_half[-2::-1]])


@kernel
def rescale(ordered: Floats, scores: Floats) -> None:
    """Replace sorted finite values by their scores or, given no scores, standardise them."""
    n = len(ordered)
    if len(scores):
        start = 0
        for stop in range(1, n + 1):
            if stop == n or ordered[stop] != ordered[start]:
                for i in range(start, stop):
                    ordered[i] = scores[start + stop - 1]
                start = stop
        return
    # Halving and dividing by the range first keeps the squares from overflowing or vanishing.
    centre = ordered[n // 2] / 2
    span = ordered[n - 1] / 2 - ordered[0] / 2
    if span == 0:
        span = 1.0
    for i in range(n):
        ordered[i] = (ordered[i] / 2 - centre) / span
    total = squares = 0.0
    for i in range(n):
        total += ordered[i]
        squares += ordered[i] * ordered[i]
    if squares > 0:
        factor = 1 / np.sqrt(squares / n - (total / n) ** 2)
        for i in range(n):
            ordered[i] *= factor


@kernel
def count_distinct(ordered: Floats) -> int:
    """The number of different values in a sorted column."""
    count = 1
    for i in range(len(ordered) - 1):
        count += ordered[i] != ordered[i + 1]
    return count


def row_codes(columns: list[Floats], rows: int) -> Integers:
    """Number the distinct rows 0, 1, 2, … in dictionary order."""
    codes = np.zeros(rows, np.int64)
    for column in columns:
        levels, ranks = np.unique(column, return_inverse=True)
        codes = dense_codes(codes * len(levels) + ranks)
        if codes.max() == rows - 1:
            break
    return codes


def stratum_codes(axes: list[Axis], rows: int) -> Integers:
    """Number the groups of rows that share their labels, missing values and infinities."""
    return row_codes([np.rint(axis.values / FAR) for axis in axes if axis.categorical or not axis.finite], rows)
