"""How much of an ordered variable's normal scores the other variable explains.

This is the sharpest view of a plain rise, fall or shift, and it bounds the information from below,
since no distribution of a given variance has more entropy than the Gaussian.
"""

import math
from statistics import NormalDist

import numpy as np

from infometer.compiled import inner

_KNOTS = 4096
_NORMAL = NormalDist()
_HALF = [0.0, *(_NORMAL.pdf(_NORMAL.inv_cdf(knot / _KNOTS)) for knot in range(1, _KNOTS // 2 + 1))]
_DENSITY_AT_QUANTILE = np.array([*_HALF, *_HALF[-2::-1], 0.0])

# The columns of the sums, which have one row for each class, or just one for two ordered variables.
PRODUCT, SQUARES, ROWS, SCORE_SQUARES, ROUNDING = range(5)
TREND_COLUMNS = 5

# Scores that keep this much of a normal's variance are continuous but for the grid's rounding.
_FINE = 0.985
_FEWEST_ROWS_PER_CLASS = 8


@inner
def _normal_scores(rows_in_bin: np.ndarray, rows: int) -> tuple[np.ndarray, float]:
    """The mean of a standard normal over each bin's quantiles, and the variance of those means."""
    scores = np.zeros(len(rows_in_bin))
    passed, below, squares = 0, 0.0, 0.0
    for index in range(len(rows_in_bin)):
        if rows_in_bin[index]:
            passed += rows_in_bin[index]
            place = passed / rows * _KNOTS
            knot = np.uint32(place)
            density = _DENSITY_AT_QUANTILE[knot]
            density += (place - knot) * (_DENSITY_AT_QUANTILE[knot + np.uint32(1)] - density)
            # Sums of these round numbers are exact, and so the same in any order of the cells.
            scores[index] = np.rint((below - density) * rows / rows_in_bin[index] * 65536.0) / 65536.0
            squares += (below - density) * scores[index]
            below = density
    return scores, squares


@inner
def add_trend(
    x: np.ndarray, y: np.ndarray, counts: np.ndarray, x_bins: int, y_bins: int,
    classes: np.ndarray, sums: np.ndarray,
) -> None:  # fmt: skip
    """Add one table to `sums`, leaving out codes from `x_bins` and `y_bins` up, which are missing.

    x is ordered. So is y, unless `classes` gives the row of `sums` for each of its codes.
    """
    x_rows, y_rows = np.zeros(x_bins, np.int64), np.zeros(y_bins, np.int64)
    rows = 0
    for cell in range(len(counts)):
        if x[cell] < x_bins and y[cell] < y_bins:
            x_rows[x[cell]] += counts[cell]
            y_rows[y[cell]] += counts[cell]
            rows += counts[cell]
    if rows < 2:
        return
    x_scores, x_variance = _normal_scores(x_rows, rows)
    totals = np.zeros(y_bins)
    for cell in range(len(counts)):
        if x[cell] < x_bins and y[cell] < y_bins:
            totals[y[cell]] += counts[cell] * x_scores[x[cell]]
    # Ties lower the scores' variance. Taking it as 1 all the same, as if ties were broken at random,
    # keeps both the bound and the test's far tail valid.
    unbiased = rows / (rows - 1.0)
    if len(classes):
        if x_variance == 0.0 or y_bins < 2:
            return
        scale = 1.0 / math.sqrt(max(1.0, x_variance * unbiased))
        for code in range(y_bins):
            sums[classes[code], PRODUCT] += totals[code] * scale
            sums[classes[code], SQUARES] += y_rows[code]
        sums[0, ROWS] += rows
        sums[0, SCORE_SQUARES] += rows
        return
    y_scores, y_variance = _normal_scores(y_rows, rows)
    finer, coarser = max(x_variance, y_variance), min(x_variance, y_variance)
    if coarser == 0.0:
        return
    for code in range(y_bins):
        sums[0, PRODUCT] += totals[code] * y_scores[code]
    sums[0, SQUARES] += rows * coarser
    sums[0, ROWS] += rows
    sums[0, SCORE_SQUARES] += rows * (finer if coarser > _FINE else max(1.0, finer * unbiased))
    sums[0, ROUNDING] += rows * (1.0 - coarser if coarser > _FINE else 0.0)


@inner
def explained(sums: np.ndarray) -> tuple[float, float, float, float]:
    """The explained share of the scores' variance, its degrees of freedom, its rows, and the
    share that is lost to rounding."""
    between, groups = 0.0, 0
    for group in range(len(sums)):
        if sums[group, SQUARES] > 0.0:
            between += sums[group, PRODUCT] * sums[group, PRODUCT] / sums[group, SQUARES]
            groups += 1
    rows = sums[0, ROWS]
    if groups == 0 or groups * _FEWEST_ROWS_PER_CLASS > rows:
        return 0.0, 0.0, 0.0, 0.0
    return between / sums[0, SCORE_SQUARES], max(groups - 1.0, 1.0), rows, sums[0, ROUNDING] / rows
