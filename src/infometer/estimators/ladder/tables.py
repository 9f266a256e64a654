"""From the cells of a table of counts to its ladder, one stratum at a time."""

import numpy as np

from infometer.compiled import inner
from infometer.estimators.ladder.chance import digamma
from infometer.estimators.ladder.sorting import stable_order
from infometer.estimators.ladder.steps import add_steps
from infometer.estimators.ladder.trend import TREND_COLUMNS, add_trend, explained


@inner
def _renumber(
    codes: np.ndarray, counts: np.ndarray, offset: int, axis: np.void, scratch: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, int, float]:
    """Number the bins that occur from 0: ordered ones in order, categories by size.

    Returns the cells' new codes, the old code of each, the rows before each, the number of roots,
    and the entropy times the rows. `scratch` is all zero before and after.
    """
    seen = np.empty(min(len(codes), axis["bins"] + 1), np.int64)
    bins = 0
    for cell in range(len(codes)):
        code = np.uint32(codes[cell] - offset)
        if scratch[code] == 0:
            seen[bins] = code
            bins += 1
        scratch[code] += counts[cell]
    sort_keys = np.empty(bins, np.int64)
    for index in range(bins):
        code = seen[index]
        sort_keys[index] = code if axis["ordered"] else min(scratch[code], 1 << 30) * (axis["bins"] + 1) + code
    order = stable_order(sort_keys)
    old_codes, cumulative = np.empty(bins, np.int64), np.zeros(bins + 1, np.int64)
    entropy = 0.0
    for index in range(bins):
        code = old_codes[index] = seen[order[index]]
        cumulative[index + 1] = cumulative[index] + scratch[code]
        entropy -= scratch[code] * digamma(scratch[code])
        scratch[code] = index
    new_codes = np.empty(len(codes), np.uint32)
    for cell in range(len(codes)):
        new_codes[cell] = scratch[np.uint32(codes[cell] - offset)]
    for index in range(bins):
        scratch[old_codes[index]] = 0
    roots = bins
    if axis["ordered"]:
        roots = 2 if bins > 1 and old_codes[bins - 1] == axis["bins"] else 1
    return new_codes, old_codes, cumulative, roots, entropy + cumulative[bins] * digamma(cumulative[bins])


@inner
def _leans(x: np.ndarray, y: np.ndarray, counts: np.ndarray) -> bool:
    """A verdict that flips with the table, so that x against y gives the digits of y against x."""
    lean = 0
    for cell in range(len(counts)):
        a, b = np.int64(x[cell]), np.int64(y[cell])
        lean += (a - b) * counts[cell] * (((a + 1) * (b + 1) * 40503 + a + b) & 0xFFF)
    return lean > 0


@inner
def climb(
    x_codes: np.ndarray, y_codes: np.ndarray, counts: np.ndarray, x_axis: np.void, y_axis: np.void,
    ladder: np.ndarray, scratch: np.ndarray, tags: np.ndarray, memo: np.ndarray,
) -> tuple[float, float, float, tuple[float, float, float, float]]:  # fmt: skip
    """Fill `ladder` from cells that are grouped by stratum; a y code counts on through the strata.

    Returns the rows, the entropies of x and y within the strata, and the trend's `explained`.
    """
    span = y_axis["bins"] + 1
    x_ordered, y_ordered = x_axis["ordered"], y_axis["ordered"]
    groups = 1 if x_ordered == y_ordered else (span if x_ordered else x_axis["bins"] + 1)
    trend = np.zeros((groups, TREND_COLUMNS))
    rows = x_entropy = y_entropy = 0.0
    stop = 0
    while stop < len(counts):
        start, offset = stop, y_codes[stop] // span * span
        while stop < len(counts) and y_codes[stop] < offset + span:
            stop += 1
        cell_rows = counts[start:stop]
        x, x_old, x_cumulative, x_roots, entropy = _renumber(
            x_codes[start:stop], cell_rows, np.int64(0), x_axis, scratch
        )
        x_entropy += entropy
        y, y_old, y_cumulative, y_roots, entropy = _renumber(y_codes[start:stop], cell_rows, offset, y_axis, scratch)
        y_entropy += entropy
        rows += y_cumulative[-1]
        if len(x_old) < 2 or len(y_old) < 2:
            continue
        x_bins = len(x_old) - (x_ordered and x_roots == 2)
        y_bins = len(y_old) - (y_ordered and y_roots == 2)
        if x_ordered:
            add_trend(x, y, cell_rows, x_bins, y_bins, y_old[: 0 if y_ordered else y_bins], trend)
        elif y_ordered:
            add_trend(y, x, cell_rows, y_bins, x_bins, x_old, trend)
        if y_roots > x_roots or (y_roots == x_roots and _leans(x, y, cell_rows)):
            x, x_cumulative, x_roots, y, y_cumulative, y_roots = (
                y,
                y_cumulative,
                y_roots,
                x,
                x_cumulative,
                x_roots,
            )
        add_steps(x, y, cell_rows, x_cumulative, y_cumulative, x_roots, y_roots, ladder, tags, memo)
    return rows, x_entropy / rows, y_entropy / rows, explained(trend)
