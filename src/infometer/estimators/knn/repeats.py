"""Tell repeated rows, which a k-NN estimate would mistake for dependence, from rounding and point masses."""

import numpy as np

from infometer.compiled import kernel
from infometer.estimators.knn.marginals import Axis, count_distinct, row_codes
from infometer.estimators.samples import Floats, Integers

# A value that occurs more often than this is a point mass.
_MOST_COPIES = 10
# With less evidence than these, agreement may be chance.
_FEWEST_VALUES = 20
_FEWEST_EXPECTED = 10


@kernel
def ties_are_repeats(ordered: Floats, order: Integers, partners: Floats) -> bool:
    """Whether rows that tie in a sorted column agree in `partners` far more often than adjacent values do.

    Dependence makes near values agree as well as equal ones. Only repetition favours the equal ones.
    """
    n = len(ordered)
    fewest_ties = n / 100  # Fewer do no harm.
    if n - count_distinct(ordered) < fewest_ties:
        return False
    values = changes = ties = differing = start = 0
    previous = np.nan
    for stop in range(1, n + 1):
        if stop < n and ordered[stop] == ordered[start]:
            continue
        if stop - start <= _MOST_COPIES:
            least = partners[order[start]]  # Stands for the group, whatever order its rows are in.
            for place in range(start + 1, stop):
                partner, new = partners[order[place]], True
                for earlier in range(start, place):
                    new &= partner != partners[order[earlier]]
                least = min(least, partner)
                ties += 1
                differing += new
            values += 1
            changes += least != previous
            previous = least
        start = stop
    if values < _FEWEST_VALUES or ties < fewest_ties:
        return False
    expected = ties * (changes - 1) / values
    return expected >= _FEWEST_EXPECTED and differing <= expected / 10


def rows_without_repeats(x: list[Axis], y: list[Axis], given: list[Axis]) -> Integers | None:
    """The rows to use so that each repeated row counts once, or None if rows are not repeated."""
    for own, other in ((x, y), (y, x)):
        for axis in own:
            if axis.categorical:
                continue
            ordered = axis.values[axis.order]
            n = len(ordered)
            if not _FEWEST_VALUES <= count_distinct(ordered) < n:
                continue
            partners = other[0].values if len(other) == 1 else row_codes([each.values for each in other], n)
            if ties_are_repeats(ordered, axis.order, np.asarray(partners, np.float64)):
                codes = row_codes([each.values for each in x + y + given], n)
                return _thinned(codes, row_codes([axis.values], n))
    return None


def _thinned(codes: Integers, value_codes: Integers) -> Integers:
    """One copy of each repeated row. Point masses shrink in proportion, which keeps their share."""
    _, first, copies = np.unique(codes, return_index=True, return_counts=True)
    repeated = np.bincount(value_codes)[value_codes[first]] <= _MOST_COPIES
    shrunk = np.maximum(np.rint(copies / copies[repeated].mean()), 1).astype(np.int64)
    return np.repeat(first, np.where(repeated, 1, shrunk))
