"""Tell repeated rows, which a k-NN estimate would mistake for dependence, from rounding and point masses."""

import numpy as np

from infometer.compiled import kernel
from infometer.estimators.knn.marginals import Axis, row_codes
from infometer.estimators.samples import Floats, Integers

# A value that occurs more often than this is a point mass.
_MOST_COPIES = 10
_FEWEST_VALUES = 20


@kernel
def ties_are_repeats(ordered: Floats, order: Integers, partners: Floats, disagreement: float) -> bool:
    """Whether the rows that tie in a sorted column nearly always agree in `partners` as well.

    `disagreement` is the chance that two unrelated rows differ in `partners`.
    """
    n = len(ordered)
    values = ties = differing = start = 0
    for stop in range(1, n + 1):
        if stop < n and ordered[stop] == ordered[start]:
            continue
        if stop - start <= _MOST_COPIES:
            values += 1
            for place in range(start + 1, stop):
                new = True
                for earlier in range(start, place):
                    new &= partners[order[place]] != partners[order[earlier]]
                ties += 1
                differing += new
        start = stop
    # With few ties, agreement may be chance; and below 1% of the rows, repeats do no harm.
    enough = values >= _FEWEST_VALUES and ties * disagreement >= 5 and ties >= n / 100
    return enough and differing <= 0.1 * ties * disagreement


def disagreement(codes: Integers) -> float:
    """The chance that two rows drawn at random have different codes."""
    return 1 - float(np.square(np.bincount(codes)).sum()) / len(codes) ** 2


def rows_without_repeats(x: list[Axis], y: list[Axis], given: list[Axis]) -> Integers | None:
    """The rows to use so that each repeated row counts once, or None if rows are not repeated."""
    for own, other in ((x, y), (y, x)):
        for axis in own:
            if axis.categorical:
                continue
            ordered = axis.values[axis.order]
            n = len(ordered)
            if not _FEWEST_VALUES <= np.count_nonzero(ordered[1:] != ordered[:-1]) + 1 <= 0.99 * n:
                continue
            codes = row_codes([each.values for each in x + y + given], n)
            chance = disagreement(row_codes([each.values for each in other], n))
            if ties_are_repeats(ordered, axis.order, codes.astype(np.float64), chance):
                return _thinned(codes, row_codes([axis.values], n))
    return None


def _thinned(codes: Integers, value_codes: Integers) -> Integers:
    """One copy of each repeated row. Point masses shrink in proportion, which keeps their share."""
    _, first, copies = np.unique(codes, return_index=True, return_counts=True)
    repeated = np.bincount(value_codes)[value_codes[first]] <= _MOST_COPIES
    shrunk = np.maximum(np.rint(copies / copies[repeated].mean()), 1).astype(np.int64)
    return np.repeat(first, np.where(repeated, 1, shrunk))
