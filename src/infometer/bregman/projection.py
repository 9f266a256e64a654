"""Bregman's cyclic projection onto linear constraints, with Censor and Lent's correction for inequalities."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import optimize, sparse

from infometer.divergences.generators import CUSTOM, ENTROPY, Generator
from infometer.errors import InputError

_SEARCH_STEPS = 400
_SWEEPS_BEFORE_DOUBT = 30
_MOST_JOINED = 500
_MOST_LEAPS = 100
_MOST_RELEASED = 8


@dataclass(frozen=True)
class Constraints:
    """matrix @ x = targets, or ≤ where `at_most`."""

    matrix: Any
    targets: np.ndarray
    at_most: np.ndarray

    def misses(self, point: np.ndarray) -> np.ndarray:
        excess = self.matrix @ point - self.targets
        return np.where(self.at_most, np.maximum(excess, 0), abs(excess))


class _Group:
    """Constraints that share no cell, so that projecting onto them in turn can be done at once."""

    def __init__(self, constraints: Constraints, members: slice, separable: bool) -> None:
        block = constraints.matrix[members]
        self.members, self.targets, self.at_most = members, constraints.targets[members], constraints.at_most[members]
        if separable:
            self.cells, self.factors = block.indices, block.data
            self.owner = np.repeat(np.arange(block.shape[0]), np.diff(block.indptr))
        else:
            self.cells, self.factors = np.arange(block.shape[1]), block.toarray()[0]
            self.owner = np.zeros(block.shape[1], int)
        self.multipliers, self.last_steps = np.zeros((2, len(self.targets)))
        self.reach = self.total(abs(self.factors))

    def total(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.owner, values, len(self.targets))

    def project(self, generator: Generator, point: np.ndarray, slopes: np.ndarray, tol: float, floor: float) -> None:
        """Find each θ at which ∇φ(x) + θa meets its constraint: by secants, kept inside a bracket."""
        assert generator.inverse_gradient is not None
        inverse, start = generator.inverse_gradient, slopes[self.cells]

        def moved(steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            values = inverse(start + steps[self.owner] * self.factors)
            lost = self.total(~np.isfinite(values) | generator.outside(values)) > 0
            excess = self.total(self.factors * values) - self.targets
            return values, np.where(lost, np.copysign(np.inf, steps), excess)

        values, steps = point[self.cells], np.zeros(len(self.targets))
        excess = self.total(self.factors * values) - self.targets
        enough = max(tol / 100, 4e-16) * (
            self.total(abs(self.factors * values)) + abs(self.targets) + floor * self.reach
        )
        ceiling = np.where(self.at_most, self.multipliers, np.inf)
        low, high = np.where(excess < 0, 0, -np.inf), np.where(excess > 0, 0, np.inf)
        trial = -np.sign(excess) * np.where(self.last_steps != 0, abs(self.last_steps), 1 / self.reach)
        if generator.kind == ENTROPY:  # Exact when the factors are all 1, as in matrix scaling.
            trial = np.where(np.isfinite(scaling := -np.log1p(excess / self.targets)), scaling, trial)
        for _ in range(_SEARCH_STEPS):
            open_ = (abs(excess) > enough) & ~((excess < 0) & (steps >= ceiling)) & (np.nextafter(low, high) < high)
            if not open_.any():
                break
            trial = np.minimum(trial, ceiling)
            wider = np.where(np.isinf(high), 4 * low + 1 / self.reach, 4 * high - 1 / self.reach)
            safe = np.minimum(np.where(np.isfinite(low + high), (low + high) / 2, wider), ceiling)
            trial = np.where(open_, np.where((low < trial) & (trial < high), trial, safe), steps)
            values, found = moved(trial)
            low, high = np.where(found < 0, trial, low), np.where(found > 0, trial, high)
            secant = trial - found * (trial - steps) / (found - excess)
            steps, excess, trial = trial, found, np.where(abs(found) < 0.9 * abs(excess), secant, np.nan)
        if np.isfinite(excess).all():
            point[self.cells], slopes[self.cells] = values, start + steps[self.owner] * self.factors
            self.multipliers, self.last_steps = self.multipliers - steps, steps


def _groups(constraints: Constraints, separable: bool) -> list[_Group]:
    matrix, starts = constraints.matrix, [0]
    taken_by = np.full(matrix.shape[1], -1)
    for row in range(matrix.shape[0]):
        cells = matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]]
        if row and (not separable or (taken_by[cells] == starts[-1]).any()):
            starts.append(row)
        taken_by[cells] = starts[-1]
    stops = [*starts[1:], matrix.shape[0]]
    return [_Group(constraints, slice(*ends), separable) for ends in zip(starts, stops, strict=True)]


def _newton_shares(generator: Generator, matrix: Any, misses: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """How far to move along each constraint to meet all at once, were x linear in its slopes."""
    assert generator.inverse_gradient is not None
    inverse, nudge = generator.inverse_gradient, 1e-6 * abs(slopes) + 1e-12
    give = np.nan_to_num((inverse(slopes + nudge) - inverse(slopes - nudge)) / (2 * nudge), posinf=0, neginf=0).clip(0)
    curvature = (matrix.multiply(give[None]) @ matrix.T).toarray()
    if not (np.isfinite(curvature).all() and np.isfinite(misses).all()):
        return np.zeros(len(misses))
    size = np.sqrt(np.where(curvature.diagonal() > 0, curvature.diagonal(), 1))
    # With the ridge, constraints that cannot all bind at once get a long step that releases one of them.
    return np.linalg.solve(curvature / np.outer(size, size) + 1e-12 * np.eye(len(size)), misses / size) / size


def _leap(
    generator: Generator,
    constraints: Constraints,
    groups: list[_Group],
    point: np.ndarray,
    slopes: np.ndarray,
    tol: float,
    floor: float,
) -> bool:
    """Project onto the sum of the binding constraints that Newton's method picks, which cuts across a slow zigzag.

    It is one more step of ascent on the same dual, so a poor choice costs time but cannot change the answer.
    Returns whether it was cut short by an inequality that ceased to bind.
    """
    multipliers = np.concatenate([group.multipliers for group in groups])
    binding = ~constraints.at_most | (multipliers > 0)
    if not 1 < binding.sum() <= _MOST_JOINED:
        return False
    matrix, shares = constraints.matrix[binding], np.zeros(len(binding))
    shares[binding] = _newton_shares(generator, matrix, constraints.targets[binding] - matrix @ point, slopes)
    row = sparse.csr_array((constraints.matrix.T @ shares)[None])
    if not (row.nnz and np.isfinite(row.data).all()):
        return False
    joined = Constraints(row, np.array([constraints.targets @ shares]), np.array([True]))
    together, loosened = _Group(joined, slice(0, 1), generator.kind != CUSTOM), constraints.at_most & (shares > 0)
    together.multipliers[0] = (multipliers / shares)[loosened].min(initial=np.inf)
    if (row @ point)[0] < joined.targets[0]:
        together.project(generator, point, slopes, tol, floor)
        for group in groups:
            left = group.multipliers - together.last_steps[0] * shares[group.members]
            group.multipliers = np.where(group.at_most, left * (left > 1e-12 * group.multipliers), left)
    return bool(together.multipliers[0] <= 0 and together.last_steps[0])


def _require_feasible(generator: Generator, constraints: Constraints, start: np.ndarray, pinned: np.ndarray) -> None:
    domain, at_most, matrix = generator.domain, constraints.at_most, sparse.csr_array(constraints.matrix)
    bounds = np.column_stack([np.where(pinned, start, domain.low), np.where(pinned, start, domain.high)])
    parts = matrix[at_most], constraints.targets[at_most], matrix[~at_most], constraints.targets[~at_most]
    if optimize.linprog(np.zeros(len(start)), *parts, bounds=bounds).status == 2:
        kept = ", and with the cells that start on the domain's edge staying there" * bool(pinned.any())
        raise InputError(
            f"The constraints cannot all be met with {domain.words}, as {generator.name} requires{kept}. "
            "Check that they agree with each other, such as row and column sums with the same total."
        )


def cyclic_projection(
    generator: Generator, start: np.ndarray, constraints: Constraints, tol: float, max_sweeps: int
) -> np.ndarray:
    """The x that meets the constraints with the least d(x, start)."""
    point, matrix = start.copy(), constraints.matrix
    with np.errstate(all="ignore"):
        slopes = np.array(generator.gradient(start), np.float64)
        pinned, sizes = np.isinf(slopes), abs(matrix)
        groups, reach = _groups(constraints, generator.kind != CUSTOM), sizes.sum(axis=1)
        for sweep in range(1, max_sweeps + 1):
            # A constraint whose terms all vanish is judged against a small part of the largest cell.
            floor, change = 1e-4 * (abs(point).max() if constraints.targets.any() else abs(start).max()), 0.0
            for group in groups:
                before = point[group.cells]
                group.project(generator, point, slopes, tol, floor)
                after = point[group.cells]
                change = max(change, (abs(after - before) / (abs(after) + floor + 1e-300)).max(initial=0))
            misses = constraints.misses(point)
            met = (misses <= tol * (sizes @ abs(point) + abs(constraints.targets) + floor * reach)).all()
            if met and change <= tol:
                return point
            if not met and sweep == min(_SWEEPS_BEFORE_DOUBT, max_sweeps):
                _require_feasible(generator, constraints, start, pinned)
            if 0 < sweep - _SWEEPS_BEFORE_DOUBT <= _MOST_LEAPS:
                for _ in range(_MOST_RELEASED):
                    if not _leap(generator, constraints, groups, point, slopes, tol, floor):
                        break
    raise InputError(
        f"The projection had not settled after {max_sweeps:,} sweeps; a constraint is still off by {misses.max():.3g}. "
        "The constraints may be nearly parallel, or met only on the domain's edge. Raise `max_sweeps` or `tol`."
    )
