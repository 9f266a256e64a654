"""Hartigan's method: move one row at a time, counting what the move does to both centres.

Lloyd's iteration compares a row with a centre that the row itself has pulled closer, so with many
columns it stops early. The objective is a constant less Σ mass · φ(centre), each term a cluster's
*potential*, and a move is made when it raises the two potentials that it touches.
"""

from typing import Any

import numpy as np
from numba.extending import overload

from infometer.bregman.passes import take_least
from infometer.bregman.planes import planes_of
from infometer.bregman.problem import Problem
from infometer.bregman.rows import Rows
from infometer.compiled import kernel, read_only
from infometer.divergences.generator_cells import phi_of
from infometer.divergences.generators import CUSTOM, ENTROPY, SQUARE

# Up to this many cells, a row is tried in every cluster, and beyond that in its nearest few.
_CELLS_TRIED = 1 << 20
# Rows are tried closest calls first, until this many cells have passed without a move.
_IDLE_CELLS = 1 << 15
_FEWEST_TRIED = 300
_FEWEST_RIVALS = 2
_ROUNDING = 1e-13


def _potential_after(form: Any, cells: Any, columns: Any, change: float, cluster: Any, bounds: Any, work: Any) -> Any:
    """A cluster's potential once it has `change` more of a row. This version runs a user's generator."""
    sums, mass, _, _ = cluster
    work[:] = sums
    work[columns] += change * cells
    return (mass + change) * form.total(np.clip(work / (mass + change), *bounds)[None])[0]


@overload(_potential_after, jit_options={"error_model": "numpy", "_nrt": False, "fastmath": {"reassoc"}})
def _compiled_potential_after(form, cells, columns, change, cluster, bounds, work):  # type: ignore[no-untyped-def]
    def potential(form, cells, columns, change, cluster, bounds, work):  # type: ignore[no-untyped-def]
        (kind, parameter), (sums, mass, before, total) = form, cluster
        after, found = mass + change, 0.0
        if kind == SQUARE:  # This and the next scale simply with the mass, so only a row's own cells matter.
            for at in range(len(cells)):
                found += change * cells[at] * (2 * sums[columns[at]] + change * cells[at])
            return (before * mass + found) / after
        if kind == ENTROPY:
            for at in range(len(cells)):
                if cells[at] != 0:
                    held, step = sums[columns[at]], change * cells[at]
                    found += phi_of(kind, max(held + step, 0.0) / after, parameter)
                    found -= phi_of(kind, max(held, 0.0) / after, parameter)
            return before + after * found - total * np.log1p(change / mass)
        for column in range(len(sums)):
            work[column] = sums[column]
        for at in range(len(cells)):
            work[columns[at]] += change * cells[at]
        for column in range(len(sums)):
            found += phi_of(kind, min(max(work[column] / after, bounds[0][column]), bounds[1][column]), parameter)
        return after * found

    return potential


@kernel(_nrt=False)  # Counting references to each row's views would take most of the time.
def _sweep(form: Any, table: tuple, queue: tuple, clusters: tuple, bounds: tuple, prior: float, patience: int) -> float:
    """Try the rows of `queue` in turn. Returns how far the objective fell."""
    data, indices, pointers, is_sparse, row_masses = table
    order, rivals, labels = queue
    sums, masses, potentials, totals, work = clusters
    fall, idle = 0.0, 0
    for row in order:
        own, mass = labels[row], row_masses[row]
        if mass == 0 or masses[own] - prior <= mass * (1 + 1e-9):
            continue
        cells = data[pointers[row] : pointers[row + 1]]
        columns = indices[pointers[row] : pointers[row + 1]] if is_sparse else indices
        home = sums[own], masses[own], potentials[own], totals[own]
        left = _potential_after(form, cells, columns, -mass, home, bounds, work)
        best, gain, joined = own, 0.0, 0.0
        for rival in rivals[row]:
            if masses[rival] > 0:
                away = sums[rival], masses[rival], potentials[rival], totals[rival]
                after = _potential_after(form, cells, columns, mass, away, bounds, work)
                rise = (left - potentials[own]) + (after - potentials[rival])
                if rise > max(gain, _ROUNDING * (abs(left) + abs(after))):
                    best, gain, joined = rival, rise, after
        idle = idle + 1 if best == own else 0
        if idle > patience:
            break
        if best != own:
            for cluster, change, potential in ((own, -mass, left), (best, mass, joined)):
                for at in range(len(cells)):
                    sums[cluster, columns[at]] += change * cells[at]
                    totals[cluster] += change * cells[at]
                masses[cluster] += change
                potentials[cluster] = potential
            labels[row] = best
            fall += gain
    return fall


def _closest_calls(rows: Rows, centres: np.ndarray, labels: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows, those nearest to a border first, and for each the `count` nearest other clusters."""
    planes = planes_of(rows.generator, centres)
    rivals, closeness = np.empty((count, len(rows)), np.int32), np.empty(len(rows))
    for span in rows.spans(len(centres)):
        scores = planes.scores(rows.block(span))
        each = np.arange(len(scores))
        own = scores[each, labels[span]]
        scores[each, labels[span]] = np.inf
        least = np.empty((count, len(scores)))
        for rank in range(count):
            take_least(scores.T, rivals[rank, span], least[rank])
        with np.errstate(over="ignore"):
            closeness[span] = (least[0] - own) / np.maximum(own + rows.phis[span], 1e-100)
    return np.argsort(closeness), rivals.T


def hartigan(
    rows: Rows, problem: Problem, labels: np.ndarray, centres: np.ndarray, max_iter: int, tol: float
) -> tuple[np.ndarray, list[float]]:
    """Improve a partition. Returns its centres, and the objective after each sweep that moved a row."""
    generator, labels, history = rows.generator, labels.copy(), list[float]()
    table = *rows.cells, read_only(rows.masses)
    cells_per_row = max(len(table[0]) / len(rows), 1)
    count = int(min(len(centres) - 1, max(_CELLS_TRIED / cells_per_row / len(rows), _FEWEST_RIVALS)))
    patience = int(max(_IDLE_CELLS / cells_per_row / count, _FEWEST_TRIED))
    custom = generator.kind == CUSTOM
    sweep, form = (_sweep.py_func, generator) if custom else (_sweep, (generator.kind, float(generator.parameter)))
    bounds, finished = (problem.low, problem.high), False
    for step in range(max_iter + 1):
        plain = rows.sums(labels, len(centres))
        centres = problem.centres(*plain, centres)
        objective = problem.objective(planes_of(generator, centres), *plain)
        history += [objective] * bool(step)
        if finished or step == max_iter:
            break
        sums, masses = problem.with_prior(*plain)
        clusters = sums, masses, masses * generator.total(centres), sums.sum(1), np.empty(rows.width)
        queue = *_closest_calls(rows, centres, labels, count), labels
        if not (fall := sweep(form, table, queue, clusters, bounds, float(problem.prior), patience)):
            break
        finished = fall <= tol * (problem.information - objective)
    return centres, history
