"""Estimates under the null: one variable shuffled among rows that are alike in what is given."""

from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist

from infometer.estimators.knn.marginals import REACH, Axis, row_codes, stratum_codes
from infometer.estimators.knn.problem import Problem
from infometer.estimators.knn.tree import CHILD, START, build_tree
from infometer.estimators.samples import Floats, Integers
from infometer.parallel import thread_map

_SHUFFLES = 40
_CELL_ROWS = 6
_KNOTS_ON_A_LINE = 12
_MOST_KNOTS = 100
_ROWS_PER_FIT = 5000


def shuffled_values(problem: Problem, seed: int, threads: int | None) -> Floats:
    """Estimates for data that keep how x and y each depend on what is given, and nothing more."""
    cells = _cells(problem.given, problem.rows)
    by_cell = np.argsort(cells, kind="stable")
    trends = [_trend(axis, problem.given) for axis in problem.x]

    def shuffled(repeat: int) -> float:
        generator = np.random.default_rng([seed, 0, repeat])
        if problem.given:
            donors = np.empty_like(by_cell)
            donors[by_cell] = np.argsort(cells + generator.random(problem.rows))
        else:
            donors = generator.permutation(problem.rows)
        x = [_donated(axis, donors, trend) for axis, trend in zip(problem.x, trends, strict=True)]
        return replace(problem, x=x).tally(threads=1).mean

    return np.array(list(thread_map(shuffled, range(_SHUFFLES), threads)))


def _trend(axis: Axis, given: list[Axis]) -> Floats | None:
    """A smooth fit of a numeric axis to the given numbers, if there are any and rows enough."""
    numbers = [np.where(np.abs(each.values) < REACH, each.values, 0.0) for each in given if not each.categorical]
    present = np.abs(axis.values) < REACH
    if axis.categorical or not numbers or present.sum() < 20 * len(numbers):
        return None
    # A cubic radial basis needs no bandwidth. Rows are sorted by what is given, so the knots spread out.
    points, usable = np.column_stack(numbers), np.flatnonzero(present)
    count = min(len(usable) // 10, _KNOTS_ON_A_LINE * len(numbers) ** 2, _MOST_KNOTS)
    knots = points[usable[np.linspace(0, len(usable) - 1, count).astype(np.int64)]]

    def terms(rows: Integers) -> Floats:
        return np.column_stack([np.ones(len(rows)), points[rows], cdist(points[rows], knots) ** 3])

    fitted = usable[:: -(-len(usable) // _ROWS_PER_FIT)]
    weights = np.linalg.lstsq(terms(fitted), axis.values[fitted])[0]
    pieces = np.array_split(np.arange(len(points)), -(-len(points) // _ROWS_PER_FIT))
    # Rounding keeps the last bits of the matrix product from reordering tied values.
    return np.concatenate([terms(rows) @ weights for rows in pieces]).round(8)


def _donated(axis: Axis, donors: Integers, trend: Floats | None) -> Axis:
    """Each row takes its donor's value, moved along the trend to where the row itself lies.

    Without the move, a variable that follows the given ones closely would be blurred, and its
    shuffles would have another bias than the data. Only the order changes: the values stay the same.
    """
    if trend is None:
        return axis.select(donors)
    order = np.argsort(axis.values[donors] + (trend - trend[donors]), kind="stable")
    values = np.empty_like(axis.values)
    values[order] = axis.values[axis.order]
    return replace(axis, values=values, order=order)


def _cells(given: list[Axis], rows: int) -> Integers:
    """Number small groups of rows with nearly the same given values. Equal rows share a group."""
    if not given:
        return np.zeros(rows, np.int64)
    tree = build_tree([axis.values for axis in given], _CELL_ROWS)
    starts_leaf = np.zeros(rows)
    starts_leaf[tree.nodes[tree.nodes[:, CHILD] == 0, START]] = 1
    leaves = np.empty(rows)
    leaves[tree.rows] = np.cumsum(starts_leaf)
    return row_codes([leaves, stratum_codes(given, rows).astype(np.float64)], rows)
