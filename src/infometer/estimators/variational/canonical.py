"""Canonical correlations that hold up on other rows: where the built-in critic starts."""

from dataclasses import dataclass

import numpy as np

from infometer.estimators.samples import Floats, Integers

_ROWS_PER_COMPONENT = 4
_AMPLE_ROWS_PER_COMPONENT = 100
_MOST_PAIRS = 128
_STANDARD_ERRORS = 2.5
_RESOLUTION = 1e-9


@dataclass(frozen=True)
class Canonical:
    """Directions, as columns, along which x and y have unit variance, and their correlations; 0 if in doubt."""

    x: Floats
    y: Floats
    correlations: Floats

    @property
    def information(self) -> float:
        return float(-np.log1p(-(self.correlations**2)).sum() / 2)


def canonical_start(x: Floats, y: Floats, training: Integers, stopping: Integers) -> Canonical:
    """Where columns are many for the rows, fewer principal components are tried as well."""
    x_fitted, y_fitted, x_checked, y_checked = x[training], y[training], x[stopping], y[stopping]
    x_axes, y_axes = _whitening(x_fitted), _whitening(y_fitted)
    cross = x_axes.T @ (x_fitted.T @ y_fitted / len(training)) @ y_axes

    def within(components: int) -> Canonical:
        left, fitted, right = np.linalg.svd(cross[:components, :components], full_matrices=False)
        of_x, of_y = x_axes[:, :components] @ left[:, :_MOST_PAIRS], y_axes[:, :components] @ right[:_MOST_PAIRS].T
        u, v = x_checked @ of_x, y_checked @ of_y
        checked = (u * v).sum(axis=0) / np.sqrt((u * u).sum(axis=0) * (v * v).sum(axis=0) + _RESOLUTION)
        fitted, error = fitted[:_MOST_PAIRS], 1 / np.sqrt(len(stopping))
        # The fitted value is the more precise, and the checked one has no upward bias.
        correlations = np.minimum(fitted, checked + error * (1 - checked**2) / 2)
        correlations = np.where(checked > _STANDARD_ERRORS * error, np.minimum(correlations, 0.9999), 0.0)
        order = np.argsort(-correlations, kind="stable")
        return Canonical(of_x[:, order], of_y[:, order], correlations[order])

    sizes = [min(max(cross.shape), len(training) // _ROWS_PER_COMPONENT)]
    while sizes[-1] > max(len(training) / _AMPLE_ROWS_PER_COMPONENT, 8):
        sizes.append(sizes[-1] // 3)
    return max(map(within, sizes), key=lambda start: start.information)


def _whitening(columns: Floats) -> Floats:
    """Principal axes, the widest first, scaled to unit variance."""
    if columns.shape[1] > len(columns):
        _, lengths, directions = np.linalg.svd(columns, full_matrices=False)
        variances, axes = lengths**2 / len(columns), directions.T
    else:
        variances, axes = np.linalg.eigh(columns.T @ columns / len(columns))
        variances, axes = variances[::-1], axes[:, ::-1]
    kept = variances > _RESOLUTION
    return axes[:, kept] / np.sqrt(variances[kept])
