"""The fine quantile grid on which numbers are counted.

Equal values stay in one bin, and a value that would fill a bin by itself gets its own. The grid
depends on the order of the values alone, so no increasing transform can change it.
"""

import numpy as np

from infometer.compiled import inner, kernel

_MOST_QUANTILES = 1024
_FEWEST_QUANTILES = 16
_ROWS_PER_BIN = 4
_SLOTS_PER_BIN = 16

# What `fit_grids` learns about each column on the way.
PROFILE = np.dtype(
    [
        ("present", "i8"),
        ("distinct", "i8"),
        ("bins", "i8"),
        ("unresolved", "f8"),  # Share of the rows whose bin holds several values.
        ("lowest", "f8"),
        ("second_lowest", "f8"),
        ("rows_at_lowest", "i8"),
        ("highest", "f8"),
        ("second_highest", "f8"),
        ("rows_at_highest", "i8"),
    ]
)


@inner
def quantile_count(rows: int) -> int:
    """A power of two, so that a column without ties halves evenly down to single bins."""
    quantiles = _FEWEST_QUANTILES
    while quantiles < _MOST_QUANTILES and 2 * quantiles * _ROWS_PER_BIN <= rows:
        quantiles *= 2
    return quantiles


def room_for_edges(rows: int) -> int:
    """Each quantile can cut twice, at both ends of a heavy value, and the search needs an end mark."""
    return 2 * quantile_count.py_func(rows) + 2


@inner
def _run_end(ordered: np.ndarray, position: int, step: int, size: int) -> int:
    """The last position, going in the direction of `step`, that holds the same value."""
    value = ordered[position]
    while 0 <= position + step < size and ordered[position + step] == value:
        position += step
        step *= 2
    while abs(step) > 1:
        step //= 2
        if 0 <= position + step < size and ordered[position + step] == value:
            position += step
    return position


@inner
def _rows_before(cumulative: np.ndarray, position: int) -> int:
    return cumulative[position] if len(cumulative) else position


@inner
def _cut(ordered: np.ndarray, cumulative: np.ndarray, size: int, distinct: int, starts: np.ndarray) -> int:
    """Write the position at which each bin starts, and return the number of bins."""
    rows = _rows_before(cumulative, size)
    quantiles = quantile_count(rows)
    bins = 0
    if distinct <= 2 * quantiles:
        position = 0
        while position < size:
            starts[bins] = position
            bins += 1
            position = _run_end(ordered, position, np.int64(1), size) + 1
        return bins
    starts[0] = position = 0
    for quantile in range(quantiles):
        rank = quantile * rows // quantiles
        if len(cumulative) == 0:
            position = rank
        while _rows_before(cumulative, position + 1) <= rank:
            position += 1
        first = _run_end(ordered, position, np.int64(-1), size)
        stop = _run_end(ordered, position, np.int64(1), size) + 1
        below, above = _rows_before(cumulative, first), _rows_before(cumulative, stop)
        heavy = (above - below) * quantiles >= rows
        nearer_first = rank - below <= above - rank
        if (heavy or nearer_first) and first > starts[bins]:
            bins += 1
            starts[bins] = first
        if (heavy or not nearer_first) and starts[bins] < stop < size:
            bins += 1
            starts[bins] = stop
    return bins + 1


@inner
def fit_grid(ordered: np.ndarray, cumulative: np.ndarray, edges: np.ndarray, profile: np.void) -> None:
    """Write each bin's lowest value to `edges`, and fill in `profile`.

    `ordered` is sorted, NaN last. `cumulative[i]` is the number of rows before `ordered[i]`;
    it is empty when every entry is one row.
    """
    size = len(ordered)
    while size and np.isnan(ordered[size - 1]):
        size -= 1
    if size == 0:
        return
    distinct = 1
    for position in range(size - 1):
        distinct += ordered[position] != ordered[position + 1]
    starts = np.empty(2 * _MOST_QUANTILES + 2, np.int64)
    bins = _cut(ordered, cumulative, size, distinct, starts)
    starts[bins] = size
    mixed = 0
    for index in range(bins):
        start, stop = starts[index], starts[index + 1]
        edges[index] = ordered[start]
        if ordered[start] != ordered[stop - 1]:
            mixed += _rows_before(cumulative, stop) - _rows_before(cumulative, start)
    rows = _rows_before(cumulative, size)
    past_lowest = _run_end(ordered, np.int64(0), np.int64(1), size) + 1
    first_highest = _run_end(ordered, size - 1, np.int64(-1), size)
    profile["present"] = rows
    profile["distinct"] = distinct
    profile["bins"] = bins
    profile["unresolved"] = mixed / rows
    profile["lowest"] = ordered[0]
    profile["second_lowest"] = ordered[min(past_lowest, size - 1)]
    profile["rows_at_lowest"] = _rows_before(cumulative, past_lowest)
    profile["highest"] = ordered[size - 1]
    profile["second_highest"] = ordered[max(first_highest - 1, 0)]
    profile["rows_at_highest"] = rows - _rows_before(cumulative, first_highest)


@inner
def slot_of(value: float, origin: float, scale: float, last: float) -> np.uint32:
    place = (value - origin) * scale
    place = place if place > 0.0 else 0.0
    return np.uint32(place if place < last else last)


@inner
def assign_bins(values: np.ndarray, edges: np.ndarray, bins: int, codes: np.ndarray) -> None:
    """Write each value's bin to `codes`; a missing value gets the code `bins`.

    Evenly spaced slots narrow the search to one comparison for nearly every value.
    """
    slots = max(min(_SLOTS_PER_BIN * bins, 2 * len(values)), 1)
    origin = scale = 0.0
    if bins > 1:
        # Leave the tails out of the span, or one outlier would put everything in one slot.
        low, high = np.float64(edges[bins // 64]), np.float64(edges[bins - 1 - bins // 64])
        if 0.0 < slots / (high - low) < np.inf:
            origin, scale = low, slots / (high - low)
    last = slots - 1.0
    first_bin = np.zeros(slots + 1, np.uint16)
    for index in range(1, bins):
        first_bin[slot_of(edges[index], origin, scale, last) + 1] += 1
    passed = 0
    for index in range(slots + 1):
        passed += first_bin[index]
        first_bin[index] = passed
    edges[bins] = np.nan  # Compares false, so the last bin has no upper end.
    one = np.uint64(1)
    for row in range(len(values)):
        value = values[row]
        slot = slot_of(value, origin, scale, last)
        code, top = np.uint64(first_bin[slot]), np.uint64(first_bin[slot + one])
        while top > code + one:
            middle = (code + top) >> one
            above = value >= edges[middle]
            code, top = (middle, top) if above else (code, middle)
        code += np.uint64(value >= edges[code + one])
        codes[row] = code if value == value else np.uint64(bins)


@kernel
def fit_grids(ordered: np.ndarray, cumulative: np.ndarray, edges: np.ndarray, profiles: np.ndarray) -> None:
    """`fit_grid` for each row of `ordered`."""
    for column in range(len(ordered)):
        fit_grid(ordered[column], cumulative[column], edges[column], profiles[column])


@kernel
def assign_all_bins(values: np.ndarray, edges: np.ndarray, profiles: np.ndarray, codes: np.ndarray) -> None:
    """`assign_bins` for each row of `values`."""
    for column in range(len(values)):
        assign_bins(values[column], edges[column], profiles[column]["bins"], codes[column])
