"""Closed forms for Gaussians, in nats, from valid covariance matrices.

Singular matrices take their limits. Rank is judged on the correlation scale, so units never matter.
"""

import math

import numpy as np

from infometer.measures.joint import Axes, union

# For each variable, the share of variance that is no more than rounding.
_ROUNDING = 1e-15
_LOG_2_PI_E = math.log(2 * math.pi * math.e)


def standardized(covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The correlation matrix and the standard deviations. A constant keeps its zeros and has scale 1."""
    scales = np.sqrt(covariance.diagonal())
    scales[scales == 0] = 1
    return covariance / scales / scales[:, None], scales


def eigenvalues_exceed(matrix: np.ndarray, bound: float) -> bool:
    """Whether all do, which Cholesky's factorisation tells sooner than finding them."""
    shifted = matrix.copy()
    np.fill_diagonal(shifted, matrix.diagonal() - bound)
    try:
        np.linalg.cholesky(shifted)
    except np.linalg.LinAlgError:
        return False
    return True


def entropy(covariance: np.ndarray, x: Axes, given: Axes = ()) -> float:
    """h(X | Z) = ½ ln det(2πe·C), with C the covariance of X given Z; −∞ if C is singular."""
    correlation, size = standardized(covariance[np.ix_(given + x, given + x)])[0], len(given + x)
    # Rounding can leave every pivot of a singular matrix large, so the pivots alone do not show the rank.
    if eigenvalues_exceed(correlation, 10 * _ROUNDING * size**2):
        spreads = np.linalg.cholesky(correlation).diagonal()[len(given) :]
    else:
        ((_, spreads),) = _residual_spans(covariance, [x], given)
    if len(spreads) < len(x):
        return -math.inf
    log_variances = np.log(covariance.diagonal()[list(x)])
    return float(len(x) * _LOG_2_PI_E / 2 + np.log(spreads).sum() + log_variances.sum() / 2)


def canonical_correlations(covariance: np.ndarray, x: Axes, y: Axes, given: Axes = ()) -> np.ndarray:
    """The correlations of the independent pairs into which X and Y split, once Z is known."""
    (x_basis, _), (y_basis, _) = _residual_spans(covariance, [x, y], given)
    correlations = np.linalg.svd(x_basis @ y_basis.T, compute_uv=False)
    return np.where(correlations > 1 - _ROUNDING * len(x + y + given), 1.0, correlations)


def information_of_correlation(correlation: np.ndarray) -> np.ndarray:
    """−½ ln(1 − ρ²) for each correlation."""
    size = abs(correlation)
    with np.errstate(divide="ignore"):  # Each form keeps the digits at its own end.
        return -np.where(size < 0.5, np.log1p(-(size**2)), np.log((1 - size) * (1 + size))) / 2


def correlation_of_information(nats: np.ndarray) -> np.ndarray:
    """√(1 − exp(−2I)) for each mutual information."""
    return np.sqrt(abs(np.expm1(-2 * nats)))


def lautum_of_correlations(correlations: np.ndarray) -> float:
    """Σ ρ²/(1 − ρ²) + ½ ln(1 − ρ²) over canonical correlations."""
    if (correlations == 1).any():
        return math.inf
    odds = correlations**2 / ((1 - correlations) * (1 + correlations))
    return float((odds - information_of_correlation(correlations)).sum())


def kullback_leibler(p_covariance: np.ndarray, q_covariance: np.ndarray, shift: np.ndarray) -> float:
    """KL(P ‖ Q) = ½[tr(Q⁻¹P) − d + δᵀQ⁻¹δ − ln det(Q⁻¹P)], where δ = `shift` is the difference of means."""
    q_correlation, scales = standardized(q_covariance)
    variances, directions = _spectrum(q_correlation)
    if not _same_support(p_covariance, q_covariance, shift, len(variances)):
        return math.inf
    whitening = directions / np.sqrt(variances) / scales[:, None]
    changes = np.linalg.eigvalsh(whitening.T @ (p_covariance - q_covariance) @ whitening)
    if (abs(changes) < 0.5).all():  # A difference of determinants would cancel.
        log_ratio = np.log1p(changes).sum()
    elif len(variances) == len(scales):
        everything = tuple(range(len(scales)))
        log_ratio = 2 * (entropy(p_covariance, everything) - entropy(q_covariance, everything))
    else:
        log_ratio = np.linalg.slogdet(whitening.T @ p_covariance @ whitening)[1]
    return max(0.0, float(changes.sum() - log_ratio + np.square(shift @ whitening).sum()) / 2)


def _same_support(p_covariance: np.ndarray, q_covariance: np.ndarray, shift: np.ndarray, q_rank: int) -> bool:
    def rank(covariance: np.ndarray) -> int:
        return len(_spectrum(standardized(covariance)[0])[0])

    if rank(p_covariance) != q_rank:
        return False
    return q_rank == len(shift) or rank(p_covariance + q_covariance + np.outer(shift, shift)) <= q_rank


def _spectrum(correlation: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The eigenvalues that are more than rounding, and their eigenvectors as columns."""
    variances, directions = np.linalg.eigh(correlation)
    kept = variances > _ROUNDING * len(variances) * variances[-1]
    return variances[kept], directions[:, kept]


def _residual_spans(covariance: np.ndarray, groups: list[Axes], given: Axes) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each group, an orthonormal basis of what `given` leaves of it, and the spread along each vector.

    Each variable is a vector whose inner products are the correlations, so conditioning is projection.
    """
    axes = union(given, *groups)
    variances, directions = _spectrum(standardized(covariance[np.ix_(axes, axes)])[0])
    vectors = np.zeros((len(covariance), len(variances)))
    vectors[list(axes)] = directions * np.sqrt(variances)

    def span(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        _, spreads, basis = np.linalg.svd(rows, full_matrices=False)
        kept = spreads**2 > _ROUNDING
        return basis[kept], spreads[kept]

    known, _ = span(vectors[list(given)])
    residuals = vectors - vectors @ known.T @ known
    return [span(residuals[list(group)]) for group in groups]
