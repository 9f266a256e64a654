"""Closed forms for Gaussians, from covariance matrices. Results are in nats unless `base` is given.

A variable is a row number of the matrix, and a list is a group. Singular matrices take their limits.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from infometer.errors import InputError
from infometer.measures import gaussian as _exact
from infometer.measures.checks import real_array, refuse_entries
from infometer.measures.joint import Axes
from infometer.measures.units import in_base, nats_per_unit
from infometer.measures.variables import default_names, measured_or_rest, measured_pair, named_axes

__all__ = [
    "correlation_from_mutual_information",
    "entropy",
    "kullback_leibler",
    "lautum_information",
    "mutual_information",
    "mutual_information_from_correlation",
]

Rows = int | Sequence[int]

# On the correlation scale, asymmetry and negative variance up to this size are rounding.
_TOLERANCE = 1e-7


def entropy(
    covariance: ArrayLike, x: Rows | None = None, *, given: Rows | None = None, base: float | None = None
) -> float:
    """Differential entropy h(X | Z) = ½ ln det(2πe·C), with C the covariance of X given Z.

    `covariance` may be one variance. X defaults to all that is not given. −∞ if C is singular.
    """
    matrix = _covariance(covariance)
    known = _given(given, matrix)
    rows = measured_or_rest(x, known, default_names(len(matrix)))
    return in_base(_exact.entropy(matrix, rows, known), base)


def mutual_information(
    covariance: ArrayLike,
    x: Rows | None = None,
    y: Rows | None = None,
    *,
    given: Rows | None = None,
    base: float | None = None,
) -> float:
    """I(X;Y | Z) = ½ ln(det C_X · det C_Y / det C), with every covariance taken given Z.

    `x` and `y` may be left out if only two variables are not given. ∞ if they share a direction exactly.
    """
    correlations = _canonical_correlations(covariance, x, y, given)
    return in_base(float(_exact.information_of_correlation(correlations).sum()), base)


def lautum_information(
    covariance: ArrayLike,
    x: Rows | None = None,
    y: Rows | None = None,
    *,
    given: Rows | None = None,
    base: float | None = None,
) -> float:
    """KL(p_X p_Y ‖ p_XY) = Σ ρ²/(1−ρ²) − I(X;Y), over the canonical correlations ρ given Z."""
    return in_base(_exact.lautum_of_correlations(_canonical_correlations(covariance, x, y, given)), base)


def kullback_leibler(
    p_covariance: ArrayLike,
    q_covariance: ArrayLike,
    *,
    p_mean: ArrayLike = 0.0,
    q_mean: ArrayLike = 0.0,
    base: float | None = None,
) -> float:
    """KL(P ‖ Q) = ½[tr(Q⁻¹P) − d + δᵀQ⁻¹δ − ln det(Q⁻¹P)], with δ the difference of the means.

    ∞ unless the two lie in the same subspace, as they do when neither covariance is singular.
    """
    p, q = _covariance(p_covariance, "p_covariance"), _covariance(q_covariance, "q_covariance")
    if p.shape != q.shape:
        raise InputError(f"p_covariance has {len(p)} variables and q_covariance {len(q)}. They must match.")
    shift = _mean(p_mean, len(p), "p_mean") - _mean(q_mean, len(p), "q_mean")
    return in_base(_exact.kullback_leibler(p, q, shift), base)


def mutual_information_from_correlation(correlation: ArrayLike, *, base: float | None = None) -> Any:
    """−½ ln(1 − ρ²) for a correlation in [−1, 1], or for an array of them."""
    values = real_array(correlation, "correlation")
    refuse_entries(values, ~(abs(values) <= 1), "correlation", "A correlation lies between -1 and 1.")
    return _like_input(in_base(_exact.information_of_correlation(values), base))


def correlation_from_mutual_information(information: ArrayLike, *, base: float | None = None) -> Any:
    """√(1 − exp(−2I)): the size of the correlation at which a Gaussian pair shares I ≥ 0, in `base`."""
    values = real_array(information, "information")
    refuse_entries(values, ~(values >= 0), "information", "Mutual information is 0 or more.")
    return _like_input(_exact.correlation_of_information(values * nats_per_unit(base)))


def _like_input(values: np.ndarray) -> Any:
    return values if values.ndim else float(values)


def _finite(values: ArrayLike, what: str) -> np.ndarray:
    array = real_array(values, what)
    refuse_entries(array, ~np.isfinite(array), what, "Every entry must be a finite number.")
    return array


def _mean(values: ArrayLike, size: int, what: str) -> np.ndarray:
    mean = _finite(values, what)
    if mean.shape not in ((), (size,)):
        raise InputError(f"{what} has shape {mean.shape}. Give one number, or one for each of {size} variables.")
    return np.broadcast_to(mean, size)


def _covariance(values: ArrayLike, what: str = "The covariance") -> np.ndarray:
    given = _finite(values, what)
    matrix = np.atleast_2d(given)
    if matrix.size == 0 or matrix.shape != (len(matrix), len(matrix)):
        raise InputError(
            f"{what} has shape {given.shape}. Give a variance or a square matrix; "
            "for samples, that is numpy.cov(samples, rowvar=False)."
        )
    refuse_entries(matrix, np.diag(matrix.diagonal() < 0), what, "A variance cannot be negative.")
    constant = (matrix.diagonal() == 0)[:, None]
    refuse_entries(matrix, constant & (matrix != 0), what, "A variable of variance 0 has covariances of 0.")
    correlation, _ = _exact.standardized(matrix)
    refuse_entries(matrix, abs(correlation - correlation.T) > _TOLERANCE, what, "It must be symmetric.")
    if not _exact.eigenvalues_exceed(correlation, -_TOLERANCE * len(matrix)):
        raise InputError(
            f"{what} is not positive semi-definite, so no distribution has it. "
            "Check for correlations beyond ±1, or entries computed from different rows."
        )
    return matrix / 2 + matrix.T / 2


def _given(given: Rows | None, matrix: np.ndarray) -> Axes:
    return () if given is None else named_axes(given, default_names(len(matrix)))


def _canonical_correlations(covariance: ArrayLike, x: Rows | None, y: Rows | None, given: Rows | None) -> np.ndarray:
    matrix = _covariance(covariance)
    known = _given(given, matrix)
    return _exact.canonical_correlations(matrix, *measured_pair(x, y, known, default_names(len(matrix))), known)
