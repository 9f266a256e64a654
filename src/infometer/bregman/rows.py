"""Weighted rows, dense or sparse, checked and put in the coordinates of a generator."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from infometer.bregman.passes import add_rows, cells_of
from infometer.bregman.profile import Profile, profile_of, spans
from infometer.compiled import read_only
from infometer.divergences.generators import CUSTOM, SQUARE, Generator
from infometer.errors import InputError
from infometer.parallel import thread_map

BLOCK_CELLS = 1 << 17
_FAR_FROM_ZERO = 16
_SAFE_IN_SINGLE = 1e12

Names = Sequence[str] | None


def as_matrix(values: Any) -> Any:
    """A C-ordered array of floats, or a canonical CSR array of doubles. Copies only if it must."""
    if not sparse.issparse(values):
        return np.ascontiguousarray(values, np.float32 if values.dtype == np.float32 else np.float64)
    matrix = sparse.csr_array(values, dtype=np.float64)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    if matrix.indices.dtype != np.int32 and max(matrix.nnz, *matrix.shape) < 2**31:
        matrix.indices, matrix.indptr = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    return matrix


def dense(values: Any) -> np.ndarray:
    return values.toarray() if sparse.issparse(values) else np.asarray(values, np.float64)


def scaled(values: Any, factors: np.ndarray) -> Any:
    """`values * factors`, for a row or a column of factors."""
    return as_matrix(values.multiply(factors)) if sparse.issparse(values) else values * factors.astype(values.dtype)


def shifted(values: Any, origin: np.ndarray) -> Any:
    """`values - origin`. Sparse rows stay sparse if most of the origin is 0."""
    if not sparse.issparse(values):
        return values - origin.astype(values.dtype)
    if 2 * np.count_nonzero(origin) > len(origin):
        return values.toarray() - origin
    return as_matrix(values - sparse.csr_array(np.ones((values.shape[0], 1))) @ sparse.csr_array(origin[None]))


def checked_weights(weights: Any, rows: int) -> np.ndarray:
    if weights is None:
        return np.ones(rows)
    found = np.array(weights, np.float64)
    found = found if found.ndim else np.full(rows, found)
    if found.shape != (rows,):
        raise InputError(f"The weights have shape {found.shape}, but there are {rows:,} rows. Give one for each row.")
    if (bad := ~(np.isfinite(found) & (found >= 0))).any():
        raise InputError(f"Weights must be finite and 0 or more, but row {bad.argmax() + 1:,} has {found[bad][0]:g}.")
    if not found.any():
        raise InputError("All weights are zero. Give at least one row a positive weight.")
    return found


def check_domain(profile: Profile, generator: Generator, names: Names) -> None:
    ends = np.array([profile.low, profile.high])
    unusable, outside = ~np.isfinite(profile.mean_square), generator.outside(ends)
    if not (bad := unusable | outside.any(0)).any():
        return
    at = int(bad.argmax())
    column = f"Column {f'x{at}' if names is None else str(names[at])!r}"
    if unusable[at]:
        raise InputError(f"{column} holds NaN, inf or a number too large to square. Fill in or drop those rows.")
    value = ends[:, at][outside[:, at]][0]
    raise InputError(
        f"{'Negative values in data. ' * bool(value < 0 <= generator.domain.low)}{column} holds {value:g}, but "
        f"{generator.name} needs {generator.domain.words}. Leave the column out, or choose another divergence."
    )


def paired(generator: Generator, points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """d(point, centre) along the last axis, cell by cell, so that equal cells add exactly nothing."""
    gap = points - centres
    if generator.kind == SQUARE:
        return np.einsum("...j,...j->...", gap, gap)
    with np.errstate(all="ignore"):
        tangent = np.where(gap == 0, 0.0, generator.gradient(centres) * gap)
        if generator.kind == CUSTOM:
            return np.maximum(generator.total(points) - generator.total(centres) - tangent.sum(-1), 0.0)
        return np.maximum((generator.phi(points) - generator.phi(centres) - tangent).sum(-1), 0.0)


@dataclass(frozen=True, eq=False)
class Space:
    """A generator, and the way from the user's coordinates to its own."""

    generator: Generator
    scales: np.ndarray | None = None
    """What each column is divided by."""
    origin: np.ndarray | None = None
    """Taken from every row last of all, so that squares keep their digits."""

    def enter(self, values: Any) -> tuple[Any, np.ndarray | None]:
        """The rows in the generator's coordinates and, if they were made to sum to 1, their totals."""
        sizes = None
        if self.generator.sums_to_one:
            sizes = np.asarray(values.sum(axis=1, dtype=np.float64))
            values = scaled(values, 1 / np.where(sizes > 0, sizes, 1)[:, None])
        if self.scales is not None:
            values = scaled(values, 1 / self.scales)
        values = self.generator.mapped(values)
        if self.origin is not None:
            values = shifted(values, self.origin)
        return values, sizes

    def leave(self, centres: np.ndarray) -> np.ndarray:
        if self.origin is not None:
            centres = centres + self.origin
        if self.generator.linear_map is not None:
            centres = np.linalg.solve(self.generator.linear_map.T, centres.T).T
        return centres if self.scales is None else centres * self.scales

    def rows(self, values: Any, weights: Any = None, names: Names = None, threads: int | None = None) -> "Rows":
        """Check the user's rows against the domain, and bring them in."""
        given = Rows(self, as_matrix(values), checked_weights(weights, values.shape[0]), None, threads)
        check_domain(given.profile, self.generator, names)
        entered, sizes = self.enter(given.values)
        return given if entered is given.values else replace(given, values=as_matrix(entered), sizes=sizes)


@dataclass(frozen=True, eq=False)
class Rows:
    space: Space
    values: Any
    weights: np.ndarray
    sizes: np.ndarray | None = None
    """Each row's total before it was made to sum to 1."""
    threads: int | None = None

    def __len__(self) -> int:
        return self.values.shape[0]

    @property
    def generator(self) -> Generator:
        return self.space.generator

    @property
    def width(self) -> int:
        return self.values.shape[1]

    @property
    def is_sparse(self) -> bool:
        return not isinstance(self.values, np.ndarray)

    @cached_property
    def masses(self) -> np.ndarray:
        """What each row counts for in a mean."""
        return self.weights if self.sizes is None else self.weights * self.sizes

    @cached_property
    def cells(self) -> tuple:
        return cells_of(self.values)

    @cached_property
    def profile(self) -> Profile:
        return profile_of(self.values, self.masses, self.threads)

    @cached_property
    def phis(self) -> np.ndarray:
        """φ of each row."""
        generator = self.generator
        if self.is_sparse and generator.kind != CUSTOM and not generator.domain.open:
            at_zero, cells = generator.phi(np.float64(0)), self.values.copy()
            cells.data = generator.phi(cells.data) - at_zero
            return cells.sum(axis=1) + self.width * at_zero

        def total(span: slice) -> np.ndarray:
            with np.errstate(all="ignore"):
                return generator.total(dense(self.values[span]))

        found = np.concatenate(list(thread_map(total, spans(len(self), self.width, BLOCK_CELLS), self.threads)))
        if not (finite := np.isfinite(found)).all():
            raise InputError(
                f"The generator of {generator.name} is not finite on row {finite.argmin() + 1:,}. "
                "Rescale the data, or give the generator its `domain`."
            )
        return found

    @cached_property
    def phi_sum(self) -> float:
        if self.generator.kind == SQUARE:
            return float(self.profile.mean_square.sum() * self.masses.sum())
        return float((self.masses * self.phis).sum())

    def spans(self, clusters: int) -> list[slice]:
        """Runs of rows whose scores against that many centres stay small."""
        return spans(len(self), clusters if self.is_sparse else max(clusters, self.width / 4), BLOCK_CELLS)

    def block(self, span: slice) -> Any:
        """These rows, not copied."""
        if span.stop - span.start == len(self) or not self.is_sparse:
            return self.values if self.is_sparse else self.values[span]
        block, pointers = sparse.csr_array((span.stop - span.start, self.width)), self.values.indptr
        stored = slice(pointers[span.start], pointers[span.stop])
        block.data, block.indices = self.values.data[stored], self.values.indices[stored]
        block.indptr = pointers[span.start : span.stop + 1] - stored.start
        return block

    def take(self, chosen: np.ndarray) -> "Rows":
        sizes = None if self.sizes is None else self.sizes[chosen]
        return replace(self, values=self.values[chosen], weights=self.weights[chosen], sizes=sizes)

    def sample(self, most: int, random: np.random.Generator) -> "Rows":
        usable = np.flatnonzero(self.masses)
        return self if len(usable) <= most else self.take(np.sort(random.choice(usable, most, replace=False)))

    def sums(self, labels: np.ndarray, clusters: int) -> tuple[np.ndarray, np.ndarray]:
        """Each cluster's weighted sum of rows, and its mass."""
        sums = np.zeros((clusters, self.width))
        add_rows(self.cells, read_only(self.masses), read_only(labels.astype(np.int32, copy=False)), sums)
        return sums, np.bincount(labels, self.masses, clusters)

    def distances(self, centres: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """From each row to its own centre, computed directly."""
        parts = spans(len(self), self.width, BLOCK_CELLS)
        return np.concatenate([paired(self.generator, dense(self.values[at]), centres[labels[at]]) for at in parts])


def rows_to_fit(
    space: Space, values: Any, weights: Any = None, names: Names = None, threads: int | None = None
) -> Rows:
    """Like `Space.rows`, but free to choose an origin and a precision that suit these rows."""
    rows = space.rows(values, weights, names, threads)
    if not rows.masses.any():
        raise InputError(f"Every row sums to 0, so {space.generator.name} has nothing to compare.")
    profile = rows.profile
    if space.generator.kind == SQUARE:
        variance = (profile.mean_square - profile.mean**2).sum()
        # Of sparse rows, only a column without zeros can move at no cost.
        mean = profile.mean * ((profile.low > 0) | (profile.high < 0) | (not rows.is_sparse))
        if (mean**2).sum() > _FAR_FROM_ZERO**2 * variance and mean.any():
            origin = mean.astype(rows.values.dtype).astype(np.float64)
            rows = replace(rows, space=replace(space, origin=origin), values=shifted(rows.values, origin))
    if rows.values.dtype == np.float32:
        reach = max(-rows.profile.low.min(), rows.profile.high.max())
        if not 1 / _SAFE_IN_SINGLE < reach < _SAFE_IN_SINGLE:
            rows = replace(rows, values=rows.values.astype(np.float64))
    return rows
