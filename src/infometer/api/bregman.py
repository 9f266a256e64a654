"""Bregman information, centroids and projection."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Literal

import numpy as np
from scipy import sparse

from infometer.bregman.profile import spans
from infometer.bregman.projection import Constraints, cyclic_projection
from infometer.bregman.rows import BLOCK_CELLS, Rows, Space, dense, paired, rows_to_fit
from infometer.divergences.generators import Generator, generator_for
from infometer.errors import InputError
from infometer.measures.checks import check_whole_number, real_array
from infometer.measures.frames import column_names, is_pandas
from infometer.sources.storage import ColumnStorage
from infometer.sources.values import Levels


@dataclass(frozen=True)
class BregmanInformation:
    """`total` = `within` + `between`, each per unit of weight. Without labels, all of it is within."""

    total: float
    within: float
    between: float
    centroid: np.ndarray

    def __float__(self) -> float:
        return self.total


def _rows(points: Any, generator: Generator, weights: Any) -> Rows:
    values = points if sparse.issparse(points) else real_array(points, "points")
    values = values.reshape(-1, 1) if values.ndim == 1 else values
    if values.ndim != 2 or 0 in values.shape:
        raise InputError(f"points must have rows and columns, but its shape is {values.shape}.")
    return rows_to_fit(Space(generator), values, weights, column_names(points))


def _mean(rows: Rows) -> np.ndarray:
    return np.clip(rows.profile.mean, rows.profile.low, rows.profile.high)[None]


def _codes(labels: Any) -> np.ndarray:
    """Missing labels form one group."""
    column = ColumnStorage({"labels": labels}).column(0)
    return np.unique(column.codes if isinstance(column, Levels) else column.values, return_inverse=True)[1]


def bregman_information(
    points: Any, divergence: Any = "squared_euclidean", *, weights: Any = None, labels: Any = None, **parameters: Any
) -> BregmanInformation:
    """The mean divergence of the rows from their mean, and how `labels` split it (Banerjee et al. 2005).

    It is the total variance for `squared_euclidean`. For `kullback_leibler` on a table of counts it is
    the mutual information of rows and columns in nats, since rows are weighted by their totals.
    """
    rows = _rows(points, generator_for(divergence, **parameters), weights)
    mean, held, mass = _mean(rows), rows.masses > 0, rows.masses.sum()
    if labels is not None and np.shape(labels) != (len(rows),):
        raise InputError(f"labels has shape {np.shape(labels)}, but there are {len(rows):,} rows. Give one for each.")
    codes = np.zeros(len(rows), int) if labels is None else _codes(labels)
    sums, masses = rows.sums(codes, codes.max() + 1)
    means = np.where(masses[:, None] > 0, sums / np.where(masses > 0, masses, 1)[:, None], mean)
    means = mean if labels is None else np.clip(means, rows.profile.low, rows.profile.high)
    within = float(rows.distances(means, codes)[held] @ rows.masses[held] / mass)
    between = float(paired(rows.generator, means, mean) @ masses / mass)
    return BregmanInformation(within + between, within, between, rows.space.leave(mean)[0])


def _inverse_gradient(generator: Generator, purpose: str) -> Any:
    if generator.inverse_gradient is None:
        raise InputError(f"{purpose} needs the generator's `inverse_gradient`. Give it to im.Bregman.")
    return generator.inverse_gradient


def centroid(
    points: Any,
    divergence: Any = "squared_euclidean",
    *,
    weights: Any = None,
    side: Literal["right", "left"] = "right",
    **parameters: Any,
) -> np.ndarray:
    """The c with the least mean d(row, c), which is the mean; or with `side="left"`, the least mean d(c, row)."""
    if side not in ("left", "right"):
        raise InputError(f'side must be "left" or "right", not {side!r}.')
    rows = _rows(points, generator_for(divergence, **parameters), weights)
    if side == "right":
        return rows.space.leave(_mean(rows))[0]
    rows, generator = rows if rows.masses.all() else rows.take(np.flatnonzero(rows.masses)), rows.generator
    inverse, shares = _inverse_gradient(generator, "A left centroid"), rows.masses / rows.masses.sum()
    with np.errstate(all="ignore"):
        parts = spans(len(rows), rows.width, BLOCK_CELLS)
        found = inverse(sum(shares[at] @ generator.gradient(dense(rows.values[at])) for at in parts))
        found = found / found.sum() if generator.sums_to_one else found
    if np.isnan(found).any():
        raise InputError("Every point is infinitely far from some row, so there is no left centroid. Smooth the rows.")
    return rows.space.leave(found[None])[0]


def _constraint(matrix: Any, targets: Any, cells: int, suffix: str) -> tuple[Any, np.ndarray]:
    if matrix is None or targets is None:
        raise InputError(f"Give both A_{suffix} and b_{suffix}.")
    if not sparse.issparse(matrix):
        matrix = np.atleast_2d(real_array(matrix, f"A_{suffix}"))
        matrix = matrix.reshape(len(matrix), -1)
    targets = real_array(targets, f"b_{suffix}").reshape(-1)
    if matrix.shape != (len(targets), cells):
        raise InputError(
            f"A_{suffix} has shape {matrix.shape}, but needs a row for each of the {len(targets):,} values of "
            f"b_{suffix} and a column for each of the {cells:,} cells of start."
        )
    return sparse.csr_array(matrix, dtype=np.float64), targets


def _margin(sums: Any, start: Any, axis: int, name: str) -> tuple[Any, np.ndarray]:
    if is_pandas(start, "DataFrame") and (isinstance(sums, Mapping) or is_pandas(sums, "Series")):
        labels, given = list(start.axes[axis]), list(sums.keys())
        if given != labels and (len(given) != len(labels) or not len(labels) == len(set(labels) & set(given))):
            raise InputError(f"{name} has other labels than start. Give the same ones, or a plain list in order.")
        sums = [each for _, each in sums.items()] if given == labels else [sums[label] for label in labels]
    targets, shape = real_array(sums, name), np.shape(start)
    if len(shape) != 2 or targets.shape != (shape[axis],):
        raise InputError(f"{name} has shape {targets.shape}, which does not fit a start of shape {shape}.")
    owner = np.indices(shape)[axis].ravel()
    return sparse.csr_array((np.ones(len(owner)), (owner, np.arange(len(owner))))), targets


def project(
    start: Any,
    divergence: Any = "squared_euclidean",
    *,
    A_eq: Any = None,
    b_eq: Any = None,
    A_ub: Any = None,
    b_ub: Any = None,
    row_sums: Any = None,
    column_sums: Any = None,
    tol: float = 1e-11,
    max_sweeps: int = 10_000,
    **parameters: Any,
) -> np.ndarray:
    """The x nearest to `start`, by d(x, start), with `A_eq @ x == b_eq` and `A_ub @ x <= b_ub` (Bregman 1967).

    The matrices, dense or sparse, apply to `start` flattened. `row_sums` and `column_sums` constrain a
    2-D start. `kullback_leibler` also makes x sum to 1. `tol` is relative.
    """
    generator, origin = generator_for(divergence, **parameters), real_array(start, "start")
    _inverse_gradient(generator, "Projection")
    if not origin.size:
        raise InputError("start needs at least one cell.")
    if not (isinstance(tol, Real) and tol > 0):
        raise InputError(f"tol must be a number above 0, not {tol!r}.")
    check_whole_number("max_sweeps", max_sweeps, 1)
    if (outside := generator.outside(np.atleast_1d(origin))).any():
        where = np.argwhere(outside)[0].tolist()
        value = origin.flat[outside.argmax()]
        raise InputError(f"start{where} is {value:g}, but {generator.name} needs {generator.domain.words}.")
    margins = (row_sums, "row_sums"), (column_sums, "column_sums")
    parts = [_margin(sums, start, axis, name) for axis, (sums, name) in enumerate(margins) if sums is not None]
    if generator.sums_to_one:
        parts.append(_constraint(np.ones(origin.size), 1.0, origin.size, "eq"))
    if A_eq is not None or b_eq is not None:
        parts.append(_constraint(A_eq, b_eq, origin.size, "eq"))
    equalities = sum(len(targets) for _, targets in parts)
    if A_ub is not None or b_ub is not None:
        parts.append(_constraint(A_ub, b_ub, origin.size, "ub"))
    if not sum(len(targets) for _, targets in parts):
        return origin.copy()
    matrix, targets = sparse.vstack([part[0] for part in parts], "csr"), np.concatenate([part[1] for part in parts])
    if not (np.isfinite(matrix.data).all() and np.isfinite(targets).all()):
        raise InputError("The constraints hold NaN or an infinity. Leave out any constraint that sets no limit.")
    mapped = generator.mapped(origin.reshape(1, -1))[0]
    if generator.linear_map is not None:
        matrix = np.linalg.solve(generator.linear_map, matrix.toarray().T).T
    matrix = sparse.csr_array(matrix, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    constraints = Constraints(matrix, targets, np.arange(len(targets)) >= equalities)
    found = cyclic_projection(replace(generator, linear_map=None), mapped, constraints, tol, max_sweeps)
    return Space(generator).leave(found[None])[0].reshape(origin.shape)
