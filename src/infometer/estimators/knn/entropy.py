"""Differential entropy: Kozachenko-Leonenko, and spacings for a column that was rounded."""

import numpy as np
from scipy.special import digamma

from infometer.errors import InputError
from infometer.estimators.knn.line import kth_on_line
from infometer.estimators.knn.marginals import FAR, row_codes
from infometer.estimators.knn.space import neighbour_distances
from infometer.estimators.knn.tree import build_tree
from infometer.estimators.samples import Floats, Sample, mixed_entropy

_FEWEST_LEVELS = 5
_ROWS_PER_SPACING = 8
_REMEDY = "Treat the values as categories, or use the binned estimator."


def entropy(x: Sample, k: int) -> float:
    """The entropy of the labels and missing values, plus that of the numbers given them."""
    return mixed_entropy(x, lambda numbers: _differential_entropy(numbers, k))


def _differential_entropy(numbers: Floats, k: int) -> float:
    n, dimensions = numbers.shape
    columns = [np.unique(column, return_counts=True) for column in numbers.T]
    for levels, copies in columns:
        _refuse_point_masses(levels, copies)
    if dimensions == 1:
        return _spacing_entropy(*columns[0]) if len(columns[0][0]) < n else _line_entropy(columns[0][0], k)

    # One radius serves every coordinate, so they need one scale. Quartiles ignore outliers.
    scales = np.array([np.subtract(*np.quantile(levels, [0.75, 0.25])) for levels, _ in columns])
    points = (numbers - np.median(numbers, axis=0)) / scales
    shrink = max(float(np.abs(points).max()) * 8 / FAR, 1.0)  # Keeps every row within reach.
    points, scales = points / shrink, scales * shrink
    distinct = np.unique(row_codes(list(points.T), n), return_index=True)[1]
    radii, neighbours = neighbour_distances(build_tree(list(points[distinct].T)), k, threads=None)
    for (levels, _), scale in zip(columns, scales, strict=True):
        if len(levels) < len(distinct) and np.median(radii) < 1.5 * np.median(np.diff(levels)) / scale:
            raise InputError(
                f"A column has so many ties ({len(levels):,} distinct values in {n:,} rows) that "
                f"neighbours are no farther apart than its rounding, which hides the density. {_REMEDY}"
            )
    log_volumes = dimensions * np.log(2 * radii) + np.log(scales).sum()
    return float(digamma(len(distinct)) + np.mean(log_volumes - digamma(neighbours)))


def _line_entropy(ordered: Floats, k: int) -> float:
    n, unit = len(ordered), int(np.frexp(max(-ordered[0], ordered[-1]))[1])
    radii, neighbours = np.empty(n), min(k, n - 1)
    kth_on_line(np.ldexp(ordered, -unit), neighbours, radii)  # Keeps every row within reach, and every digit.
    return float(digamma(n) - digamma(neighbours) + np.log(radii).mean() + (unit + 1) * np.log(2))


def _refuse_point_masses(levels: Floats, copies: np.ndarray) -> None:
    """Rounding gives neighbouring values similar counts. A point mass towers over those around it."""
    n, peak = int(copies.sum()), int(copies.argmax())
    around = np.delete(copies[max(peak - 3, 0) : peak + 4], min(peak, 3))
    few_levels = len(levels) < _FEWEST_LEVELS and len(levels) < n
    if few_levels or copies[peak] > max(n / 100, 5 * (around.max() + 2)):
        raise InputError(
            f"A column is {levels[peak]:g} in {copies[peak]:,} of {n:,} rows. Such ties are a point mass, "
            f"whose differential entropy is minus infinity. {_REMEDY}"
        )


def _spacing_entropy(levels: Floats, copies: np.ndarray) -> float:
    """Each tied value stands for the stretch halfway to its neighbours. Thin stretches are pooled."""
    n = int(copies.sum())
    edges = np.concatenate([levels[:1], levels[:-1] / 2 + levels[1:] / 2, levels[-1:]])
    edges[0] -= edges[1] - levels[0]
    edges[-1] += levels[-1] - edges[-2]
    before = np.concatenate([[0], np.cumsum(copies)])
    cuts = np.union1d(np.searchsorted(before, np.arange(0, n, _ROWS_PER_SPACING)), [len(levels)])
    counts, widths = np.diff(before[cuts]), np.diff(edges[cuts])
    return float(digamma(n) + counts @ (np.log(widths) - digamma(counts)) / n)
