"""Hard clustering of rows in memory: starts, descents, and the best of them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from infometer.bregman.assigners import assigner_for
from infometer.bregman.hartigan import hartigan
from infometer.bregman.lloyd import lloyd
from infometer.bregman.planes import nearest, planes_of
from infometer.bregman.problem import Problem, problem_of
from infometer.bregman.rows import Rows, as_matrix, dense, paired
from infometer.bregman.seeding import plus_plus
from infometer.parallel import thread_map

Seeding = Callable[[Rows, Problem, int, np.random.Generator], np.ndarray]

RESTARTS = 10
_FEWEST_CELLS_FOR_THREADS = 50_000
_MOST_CELLS_MERGED = 20_000
_DIGITS_LOST = 1e-7
_FEWEST_COLUMNS_SHAKEN = 50
_FAILED_SHAKES = 4
_ROWS_PER_CENTRE_CELL = 20


@dataclass(frozen=True)
class Settings:
    starts: int = RESTARTS
    seeding: Seeding = plus_plus
    moves: bool = True
    """Whether Hartigan's moves follow Lloyd's iteration."""
    max_iter: int = 300
    tol: float = 1e-4


@dataclass(frozen=True)
class Partition:
    labels: np.ndarray
    centres: np.ndarray
    history: list[float]
    steps: int
    converged: bool

    @property
    def objective(self) -> float:
        return self.history[-1]


def descend(
    rows: Rows, problem: Problem, centres: np.ndarray, moves: bool = True, max_iter: int = 300, tol: float = 1e-4
) -> Partition:
    """Lloyd's iteration and then, with `moves`, Hartigan's. Every row ends with its nearest centre."""
    assigner = assigner_for(rows, problem, planes_of(rows.generator, centres))
    descent = lloyd(problem, assigner, centres, max_iter, tol)
    history, steps = descent.history, descent.steps
    if moves and len(centres) > 1 and steps < max_iter:
        centres, swept = hartigan(rows, problem, assigner.labels, descent.centres, max_iter - steps, tol)
        if swept:
            steps += len(swept)
            descent = lloyd(problem, assigner, centres, max(max_iter - steps, 1), tol)
            history = [*history, *swept, *descent.history]
    return Partition(assigner.labels, descent.centres, history, steps, descent.converged)


def restarts(rows: Rows, problem: Problem, clusters: int, seed: int, settings: Settings) -> Iterator[Partition]:
    def one(random: np.random.Generator) -> Partition:
        start = settings.seeding(each, problem, clusters, random)
        return descend(each, problem, start, settings.moves, settings.max_iter, settings.tol)

    # Whole descents share out better than the steps of one.
    threads = rows.threads if rows.values.size > _FEWEST_CELLS_FOR_THREADS else 1
    each = replace(rows, threads=1) if settings.starts > 1 and threads != 1 else rows
    return thread_map(one, np.random.default_rng(seed).spawn(settings.starts), threads)


def best_of(partitions: Iterable[Partition]) -> Partition:
    """The first with the least objective, to within rounding."""
    return reduce(lambda best, other: other if other.objective < best.objective * (1 - 1e-10) else best, partitions)


def _shaken(rows: Rows, problem: Problem, best: Partition, seed: int, settings: Settings) -> Partition:
    """Give half of the rows a cluster at random and descend again, for as long as that helps.

    With many columns there are countless local optima around each good one, and this finds their floor.
    """
    random, clusters, failures = np.random.default_rng([seed, 1]), len(best.centres), 0
    for _ in range(settings.starts):
        labels = np.where(random.random(len(rows)) < 0.5, random.integers(clusters, size=len(rows)), best.labels)
        start = problem.centres(*rows.sums(labels, clusters))
        found = descend(rows, problem, start, True, settings.max_iter, settings.tol)
        best = best_of([best, found])
        failures = 0 if best is found else failures + 1
        if failures == _FAILED_SHAKES:
            break
    return best


def _continued(rows: Rows, problem: Problem, start: Partition, settings: Settings) -> Partition:
    if start.steps == settings.max_iter:
        return start
    found = descend(rows, problem, start.centres, True, settings.max_iter - start.steps, settings.tol)
    return replace(found, history=start.history + found.history, steps=start.steps + found.steps)


def search(
    rows: Rows,
    clusters: int,
    seed: int,
    smoothing: float | str = "auto",
    settings: Settings = Settings(),
    watch: Callable[[Iterator[Partition]], Iterable[Partition]] = iter,
) -> tuple[Problem, Partition, list[Partition]]:
    """The best partition that can be found, and those of the separate starts."""
    distinct = merged(rows)
    problem = problem_of(distinct, smoothing)
    # A row hardly pulls the centre of a large cluster, so there moves would not change which start is best.
    moves_wait = settings.moves and len(distinct) >= _ROWS_PER_CENTRE_CELL * clusters * rows.width
    each = replace(settings, moves=False) if moves_wait else settings
    starts = list(watch(restarts(distinct, problem, clusters, seed, each)))
    if moves_wait:
        leader = best_of(starts)
        starts = [_continued(distinct, problem, start, settings) if start is leader else start for start in starts]
    if distinct is not rows:
        starts = [replace(start, labels=labels_for(rows, start.centres, 0)) for start in starts]
    best = best_of(starts)
    alike = sum(start.objective <= best.objective * (1 + 1e-10) for start in starts)
    if settings.moves and alike == 1 < len(starts) and distinct is rows and rows.width >= _FEWEST_COLUMNS_SHAKEN:
        best = _shaken(rows, problem, best, seed, settings)
    return problem, best, starts


def merged(rows: Rows) -> Rows:
    """A small table's distinct rows, sorted, so that neither order nor repeats in place of weights matter."""
    if len(rows) * rows.width > _MOST_CELLS_MERGED:
        return rows
    held = rows.masses > 0
    values, places = np.unique(dense(rows.values)[held], axis=0, return_inverse=True)
    weights, masses = (np.bincount(places, each[held]) for each in (rows.weights, rows.masses))
    sizes = None if rows.sizes is None else masses / weights
    return replace(rows, values=as_matrix(values), weights=weights, sizes=sizes)


def labels_for(rows: Rows, centres: np.ndarray, fallback: int) -> np.ndarray:
    """The nearest centres. A row with a total of 0 has no shares to compare, and gets `fallback`."""
    labels = nearest(rows, planes_of(rows.generator, centres))[0]
    if rows.sizes is not None:
        labels[rows.sizes == 0] = fallback
    return labels


def inertia(rows: Rows, problem: Problem, partition: Partition) -> float:
    """The objective without the prior."""
    if partition.objective < _DIGITS_LOST * abs(problem.phi_sum):
        held = rows.masses > 0
        return float(rows.distances(partition.centres, partition.labels)[held] @ rows.masses[held])
    penalty = paired(rows.generator, problem.mean[None], partition.centres).sum() if problem.prior else 0.0
    return max(partition.objective - problem.prior * float(penalty), 0.0)
