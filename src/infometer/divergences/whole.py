"""Bregman divergences with no per-cell term: Mahalanobis, those of matrices, and a user's own."""

from math import inf, sqrt
from typing import Any

import numpy as np

from infometer.divergences.checks import is_true
from infometer.divergences.elementwise import maximum, namespace, where
from infometer.divergences.generators import Generator, generator_for
from infometer.divergences.records import Whole
from infometer.divergences.terms import I_DIVERGENCE, ITAKURA_SAITO, x_log_x
from infometer.errors import InputError

_MATRIX = (-2, -1)
_GAUSS_POINTS = (0.5 - 0.5 / sqrt(3), 0.5 + 0.5 / sqrt(3))


def _epsilon(array: Any) -> float:
    return float(namespace(array).finfo(array.dtype).eps)


def _flat(matrices: np.ndarray) -> np.ndarray:
    return matrices.reshape(len(matrices), -1)


def _squares_split(p: np.ndarray, q: np.ndarray) -> tuple[Any, Any, Any, Any]:
    return (p * p).sum(-1), (q * q).sum(-1), p, -2 * q


def mahalanobis(matrix: Any) -> dict[str, Any]:
    generator = generator_for(
        "mahalanobis_squared", matrix=matrix.detach().cpu() if hasattr(matrix, "detach") else matrix
    )

    def between(p: Any, q: Any) -> Any:
        gap, xp = p - q, namespace(p)
        if xp is np:
            return (generator.mapped(gap) ** 2).sum(-1)
        from array_api_compat import device

        own = (
            xp.astype(matrix, p.dtype)
            if hasattr(matrix, "detach")
            else xp.asarray(matrix, dtype=p.dtype, device=device(p))
        )
        return maximum(xp.sum((gap @ own) * gap, axis=-1), 0.0)

    def split(p: np.ndarray, q: np.ndarray) -> tuple[Any, Any, Any, Any]:
        middle = q.mean(0)
        return _squares_split(generator.mapped(p - middle), generator.mapped(q - middle))

    def check(rows: Any, _: str) -> None:
        generator.mapped(np.empty((0, rows.shape[-1])))

    return {"form": Whole(between, split, check=check)}


def own_bregman(generator: Generator) -> Whole:
    def between(p: Any, q: Any) -> Any:
        xp, gap = namespace(p), p - q

        def along_gap(slope: Any) -> Any:
            # On the domain's edge the slope may be infinite, which matters only if p leaves that edge.
            return xp.sum(where(gap == 0, 0.0, slope) * gap, axis=-1)

        slope = generator.gradient(q)
        at_p, at_q, tangent = generator.total(p), generator.total(q), along_gap(slope)
        direct = at_p - at_q - tangent
        # For close rows, integrating the change of slope keeps digits that the definition loses.
        integral = sum(along_gap(generator.gradient(q + point * gap) - slope) for point in _GAUSS_POINTS) / 2
        rounding = (
            16 * _epsilon(direct) * (abs(at_p) + abs(at_q) + xp.sum(abs(where(gap == 0, 0.0, slope * q)), axis=-1))
        )
        return maximum(where((abs(integral - direct) <= rounding) & (direct < inf), integral, direct), 0.0)

    def split(p: np.ndarray, q: np.ndarray) -> tuple[Any, Any, Any, Any]:
        slope = np.asarray(generator.gradient(q))
        return generator.total(p), (slope * q).sum(-1) - generator.total(q), p, -slope

    def check(rows: Any, what: str) -> None:
        slope = generator.gradient(rows)
        if tuple(np.shape(slope)) != tuple(rows.shape):
            raise InputError(
                f"gradient turned shape {tuple(rows.shape)} into {np.shape(slope)}. It must keep the shape."
            )
        if is_true(lambda: ~(abs(generator.total(rows)) < inf)) or is_true(lambda: slope != slope):
            raise InputError(
                f"phi is not finite, or gradient is NaN, for some values of {what}. "
                "Keep the data inside the generator's domain, or define phi by its limit on the edge."
            )

    return Whole(between, split, check=check)


def _require(definite: bool) -> Any:
    def check(matrices: Any, what: str) -> None:
        xp, size = namespace(matrices), matrices.shape[-1]
        if matrices.shape[-2] != size:
            raise InputError(f"{what} is {matrices.shape[-2]} × {size}. This measure needs square matrices.")
        scale = xp.max(abs(matrices), axis=_MATRIX, keepdims=True)
        if is_true(lambda: abs(matrices - matrices.mT) > max(1e-6, 100 * _epsilon(matrices)) * scale):
            raise InputError(f"{what} is not symmetric. Use (X + Xᵀ)/2 if the difference is only rounding.")
        if definite:
            # Scaling to a unit diagonal keeps the test independent of each variable's unit.
            spread = xp.sqrt(abs(xp.linalg.diagonal(matrices)))
            spread = where(spread == 0, 1.0, spread)
            values = xp.linalg.eigvalsh(matrices / spread[..., None] / spread[..., None, :])
            if is_true(lambda: values <= _noise(values)):
                raise InputError(f"{what} is not positive definite. Add a little to its diagonal, or use von_neumann.")
        else:
            values = xp.linalg.eigvalsh(matrices)
            if is_true(lambda: values < -_noise(values)):
                raise InputError(
                    f"{what} has a negative eigenvalue. This measure needs positive semidefinite matrices."
                )

    return check


def _noise(eigenvalues: Any) -> Any:
    largest = namespace(eigenvalues).max(abs(eigenvalues), axis=-1, keepdims=True)
    return 4 * eigenvalues.shape[-1] * _epsilon(eigenvalues) * largest


def _spectrum(matrices: Any) -> tuple[Any, Any]:
    values, vectors = namespace(matrices).linalg.eigh(matrices)
    return where(values <= _noise(values), 0.0, values), vectors


def _zero_if_equal(x: Any, y: Any, value: Any) -> Any:
    return where(namespace(x).all(x == y, axis=_MATRIX), 0.0, value)


def _von_neumann(x: Any, y: Any) -> Any:
    (x_values, x_vectors), (y_values, y_vectors) = _spectrum(x), _spectrum(y)
    weights = (x_vectors.mT @ y_vectors) ** 2
    cells = I_DIVERGENCE.at(x_values[..., None], y_values[..., None, :], 0.0)
    rounding = (cells == inf) & (weights * x_values[..., None] <= _noise(x_values)[..., None])
    return _zero_if_equal(x, y, namespace(x).sum(weights * where(rounding, 0.0, cells), axis=_MATRIX))


def _von_neumann_split(x: np.ndarray, y: np.ndarray) -> tuple[Any, Any, Any, Any]:
    (x_values, _), (y_values, y_vectors) = _spectrum(x), _spectrum(y)
    log_y = (y_vectors * np.log(y_values)[..., None, :]) @ y_vectors.mT
    return (x_log_x(x_values) - x_values).sum(-1), y_values.sum(-1), _flat(x), -_flat(log_y)


def _logdet(x: Any, y: Any) -> Any:
    xp = namespace(x)
    x_root, y_root = xp.linalg.cholesky(x), xp.linalg.cholesky(y)
    below = xp.tril(xp.linalg.inv(y_root) @ (x_root - y_root), k=-1)
    diagonal = ITAKURA_SAITO.cell(xp.linalg.diagonal(x_root) ** 2, xp.linalg.diagonal(y_root) ** 2, 0.0)
    return _zero_if_equal(x, y, xp.sum(below**2, axis=_MATRIX) + xp.sum(diagonal, axis=-1))


def _logdet_split(x: np.ndarray, y: np.ndarray) -> tuple[Any, Any, Any, Any]:
    return -np.linalg.slogdet(x)[1] - x.shape[-1], np.linalg.slogdet(y)[1], _flat(x), _flat(np.linalg.inv(y))


FROBENIUS = Whole(
    lambda x, y: namespace(x).sum((x - y) ** 2, axis=_MATRIX), lambda x, y: _squares_split(_flat(x), _flat(y)), axes=2
)
VON_NEUMANN = Whole(_von_neumann, _von_neumann_split, axes=2, check=_require(definite=False))
LOGDET = Whole(_logdet, _logdet_split, axes=2, check=_require(definite=True))
