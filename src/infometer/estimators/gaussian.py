"""Entropy and mutual information of the Gaussian with the sample's covariance. SciPy loads on first use."""

from dataclasses import dataclass

import numpy as np

from infometer.errors import InputError
from infometer.estimators.samples import (
    AT_CEILING,
    CONSTANT,
    IDENTIFIER,
    Estimate,
    Floats,
    Integers,
    Sample,
    common_length,
    mixed_entropy,
)

# Below this share of its variance, what is left of a direction is rounding.
_RESOLUTION = 1e-12
_MOST_LEVELS = 100
_FEWEST_ROWS = 4
_Z_95 = 1.959963984540054


@dataclass(frozen=True)
class Gaussian:
    """Estimates from correlations alone, in nats: I = −½ Σ ln(1 − ρ²) over the canonical correlations.

    The exact small-sample bias for Gaussian data is subtracted, so a value can be slightly negative.
    Labels, missing values and infinities enter as indicator columns. With `copula=True` each column
    is first replaced by the normal scores of its ranks, so scale, skew and outliers have no effect.
    Dependence that leaves no trace in the correlations is not seen.
    """

    copula: bool = False

    def entropy(self, x: Sample) -> float:
        """Differential entropy of the numbers, plus the entropy of any labels.

        With `copula=True` the columns' own entropies come from nearest neighbours, and only their
        dependence is taken to be Gaussian.
        """
        common_length(x, None, None, needed=_FEWEST_ROWS, method="The Gaussian estimator")
        return mixed_entropy(x, _copula_entropy if self.copula else _gaussian_entropy)

    def mutual_information(
        self, x: Sample, y: Sample, given: Sample | None = None, threads: int | None = None
    ) -> float:
        """I(x; y | given). `threads` is unused: the work is a few matrix products."""
        return self.estimate(x, y, given).value

    def estimate(self, x: Sample, y: Sample, given: Sample | None = None, threads: int | None = None) -> Estimate:
        """I(x; y | given) with a 95% interval, and the p-value of Wilks's test."""
        method = "gaussian copula" if self.copula else "gaussian"
        n = common_length(x, y, given, needed=_FEWEST_ROWS, method="The Gaussian estimator")
        known = orthonormal_basis(design_matrix(given, self.copula)) if given else np.empty((n, 0))
        designs = [design_matrix(sample, self.copula) for sample in (x, y)]
        needed = known.shape[1] + designs[0].shape[1] + designs[1].shape[1] + 2
        common_length(x, y, given, needed=needed, method=f"The Gaussian estimator on {needed - 2} columns")
        x_basis, y_basis = (orthonormal_basis(design, known) for design in designs)
        p, q = x_basis.shape[1], y_basis.shape[1]
        if not p or not q:
            note = CONSTANT if _is_constant(x) or _is_constant(y) else IDENTIFIER * _has_identifier(x, y)
            return Estimate(0.0, 0.0, 0.0, 1.0, n, method, note)

        correlations = np.linalg.svd(x_basis.T @ y_basis, compute_uv=False)
        unexplained = np.maximum(1 - correlations**2, _RESOLUTION)
        raw = float(-np.log(unexplained).sum() / 2)
        freedom = n - 1 - known.shape[1]
        value = raw - (_log_det_bias(freedom, p) + _log_det_bias(freedom, q) - _log_det_bias(freedom, p + q)) / 2
        slope = float(np.sum(1 - unexplained)) / raw / freedom if raw > 0 else 2 / freedom
        low, high = _interval(value, p * q / (2 * freedom * (freedom - p - q + 1)), slope)
        # Indicators are not Gaussian, and the formula can pass what the labels have to give.
        limit = min(np.inf if sample.dimensions else mixed_entropy(sample, _gaussian_entropy) for sample in (x, y))
        note = AT_CEILING if unexplained.min() <= _RESOLUTION or value > limit else ""
        value, low, high = (min(each, limit) for each in (value, low, high))
        return Estimate.bounded(value, low, high, _wilks_p_value(raw, p, q, freedom), n, method, note)


def design_matrix(sample: Sample, copula: bool) -> Floats:
    """A variable as centred columns of unit length, without the constant ones."""
    from infometer.estimators.knn.marginals import FAR, marginals_of

    columns: list[Floats] = []
    if not copula and np.isfinite(ends := np.array([sample.numbers.min(0), sample.numbers.max(0)]) / 2).all():
        # These need no sorting. Halved and divided by their range, their squares neither overflow nor vanish.
        ranges = zip(sample.numbers.T, *ends, strict=True)
        columns += [(column / 2 - low) / (high - low) for column, low, high in ranges if low < high]
        sample = Sample(sample.numbers[:, :0], sample.labels)
    for axis in marginals_of(sample, "normal" if copula else "standard"):
        strata = np.rint(axis.values / FAR).astype(np.int64)
        if axis.categorical or not axis.finite:
            columns += _indicators(strata)
        numbers = axis.values - strata * FAR
        if numbers.any():
            columns.append(numbers)
    matrix = np.array(columns).reshape(len(columns), len(sample)).T
    matrix -= matrix.mean(axis=0)
    matrix /= np.sqrt(np.einsum("ij,ij->j", matrix, matrix))
    return matrix


def _indicators(codes: Integers) -> list[Floats]:
    """A column for each common level. Levels of one row, and those past the limit, are pooled."""
    levels, sizes = np.unique(codes, return_counts=True)
    common = np.argsort(-sizes, kind="stable")[: min(_MOST_LEVELS, np.count_nonzero(sizes > 1), len(levels) - 1)]
    return [(codes == level).astype(np.float64) for level in levels[common]]


def orthonormal_basis(matrix: Floats, known: Floats | None = None) -> Floats:
    """A basis for what the columns hold beyond the orthonormal columns `known`."""
    if known is not None and known.size:
        matrix = matrix - known @ (known.T @ matrix)
    if matrix.shape[1] == 1 and (variance := np.einsum("ij,ij->", matrix, matrix)) > _RESOLUTION:
        return matrix / np.sqrt(variance)
    for _ in range(2):  # The second pass mends the rounding of the first.
        variances, directions = np.linalg.eigh(matrix.T @ matrix)
        kept = variances > _RESOLUTION
        matrix = matrix @ (directions[:, kept] / np.sqrt(variances[kept]))
    return matrix


def _is_constant(sample: Sample) -> bool:
    from infometer.estimators.knn.marginals import marginals_of

    return not marginals_of(sample, "standard")


def _has_identifier(*samples: Sample) -> bool:
    return any(each.labels is not None and len(np.unique(each.labels)) == len(each) for each in samples)


def _log_det_bias(freedom: int, dimensions: int) -> float:
    """E ln det(scatter matrix) − ln det(covariance), from the Wishart distribution."""
    from scipy.special import digamma

    return float(np.sum(digamma((freedom - np.arange(dimensions)) / 2) + np.log(2)))


def _interval(value: float, null_variance: float, slope: float) -> tuple[float, float]:
    """Every I within 1.96 standard errors of `value`, the variance being null_variance + slope·I."""
    shift = _Z_95**2 * slope / 2
    margin = float(np.sqrt(shift**2 + _Z_95**2 * (null_variance + slope * max(value, 0.0))))
    return value + shift - margin, value + shift + margin


def _wilks_p_value(information: float, p: int, q: int, freedom: int) -> float:
    """Rao's F for Wilks's Λ = exp(−2·information), which is exact when p or q is 1 or 2."""
    from scipy.special import fdtrc

    power = np.sqrt((p * p * q * q - 4) / (p * p + q * q - 5)) if p * q > 2 else 1.0
    residual = (freedom - (p + q + 1) / 2) * power - p * q / 2 + 1
    return float(fdtrc(p * q, residual, np.expm1(max(2 * information / power, 0.0)) * residual / (p * q)))


def _log_det_correlation(sample: Sample, copula: bool) -> float:
    """ln det of the correlation matrix; minus infinity if a column is constant or follows from the others."""
    n, dimensions = sample.numbers.shape
    if n < dimensions + 2:
        raise InputError(f"The entropy of {dimensions} columns needs {dimensions + 2} rows, and there are {n}.")
    matrix = design_matrix(sample, copula)
    variances = np.linalg.eigvalsh(matrix.T @ matrix)
    if len(variances) < dimensions or variances[0] <= _RESOLUTION:
        return -np.inf
    bias = _log_det_bias(n - 1, dimensions) - dimensions * _log_det_bias(n - 1, 1)
    return float(np.log(variances).sum()) - bias


def _gaussian_entropy(numbers: Floats) -> float:
    n, dimensions = numbers.shape
    dependence = _log_det_correlation(Sample(numbers), copula=False)
    if dependence == -np.inf:
        return dependence
    magnitudes = np.abs(numbers).max(axis=0)  # Squares of the raw values could overflow.
    log_scatters = np.log(n * (numbers / magnitudes).var(axis=0)) + 2 * np.log(magnitudes)
    log_det = dependence + log_scatters.sum() - dimensions * _log_det_bias(n - 1, 1)
    return float(log_det + dimensions * np.log(2 * np.pi * np.e)) / 2


def _copula_entropy(numbers: Floats) -> float:
    from infometer.estimators.knn import KNN

    marginals = sum(KNN().entropy(Sample(column[:, None])) for column in numbers.T)
    return marginals + _log_det_correlation(Sample(numbers), copula=True) / 2
