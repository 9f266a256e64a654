"""Lloyd's iteration, over anything that can assign rows to centres and add them up."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from infometer.bregman.planes import Planes, planes_of
from infometer.bregman.problem import Problem
from infometer.bregman.rows import paired


class Tally(NamedTuple):
    sums: np.ndarray
    masses: np.ndarray
    settled: bool
    """Whether every row is where the previous call put it."""


class Assigner(Protocol):
    def assign(self, planes: Planes) -> Tally:
        """Give each row to the centre with the least score, and add up each cluster."""

    def farthest(self, planes: Planes, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows farthest from the centres that they were just given: their values, masses and labels."""


@dataclass(frozen=True)
class Descent:
    """The assigner's last assignment was to `centres`."""

    centres: np.ndarray
    history: list[float]
    """The objective after each step."""
    steps: int
    converged: bool


def _refilled(problem: Problem, assigner: Assigner, planes: Planes, tally: Tally) -> tuple[np.ndarray, np.ndarray]:
    """Each empty cluster takes one of the worst-served rows, unless that would raise the objective."""
    sums, masses, empty = tally.sums.copy(), tally.masses.copy(), np.flatnonzero(tally.masses <= 0)
    for cluster, row, mass, label in zip(empty, *assigner.farthest(planes, len(empty)), strict=False):
        centre = problem.centres(mass * row[None], np.array([mass]))[0]
        now, then = paired(problem.generator, row[None], np.array([planes.centres[label], centre]))
        penalty = problem.prior * paired(problem.generator, problem.mean[None], centre[None])[0] if problem.prior else 0
        if mass > 0 and mass * (now - then) > penalty and masses[label] > mass * (1 + 1e-9):
            sums[cluster], masses[cluster] = mass * row, mass
            sums[label] -= mass * row
            masses[label] -= mass
    return sums, masses


def lloyd(problem: Problem, assigner: Assigner, centres: np.ndarray, max_iter: int, tol: float) -> Descent:
    """Stops when no row moves, or when the centres moved by `tol` of a column's average information."""
    generator, history = problem.generator, []
    enough = tol * problem.information / problem.mass / centres.shape[1]
    planes = planes_of(generator, centres)
    for step in range(1, max_iter + 1):
        tally = assigner.assign(planes)
        sums, masses = tally[:2] if tally.masses.min() > 0 else _refilled(problem, assigner, planes, tally)
        before, planes = planes, planes_of(generator, problem.centres(sums, masses, planes.centres))
        history.append(problem.objective(planes, sums, masses))
        if tally.settled and np.array_equal(planes.centres, before.centres):
            return Descent(planes.centres, history, step, True)
        # Half of d(new, old) + d(old, new), which for squares is the squared shift.
        shift = ((planes.slopes - before.slopes) * (planes.centres - before.centres)).sum() / 2 if enough else np.inf
        if converged := bool(shift <= enough and not before.walls_decide):
            break
    tally = assigner.assign(planes)
    history.append(problem.objective(planes, tally.sums, tally.masses))
    return Descent(planes.centres, history, step, converged or tally.settled)
