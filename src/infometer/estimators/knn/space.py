"""Neighbours in any number of coordinates: vectors, mixed types and conditioning."""

from collections.abc import Callable

import numpy as np

from infometer.estimators.knn.line import count_on_line
from infometer.estimators.knn.marginals import Axis
from infometer.estimators.knn.terms import (
    GIVEN,
    INSIDE,
    JOINT,
    SHELL,
    WITH_X,
    WITH_Y,
    Tally,
    digamma_table,
    is_tied,
    tally_counts,
)
from infometer.estimators.knn.tree import Tree, build_tree, count_in_tree, kth_distances
from infometer.estimators.samples import Floats, Integers
from infometer.parallel import thread_map

# Enough work to repay a thread, and little enough that Ctrl-C is answered soon.
_ROWS_PER_TASK = 1024


def in_tasks(work: Callable[[Integers], None], slots: Integers, threads: int | None) -> None:
    tasks = [slots[start : start + _ROWS_PER_TASK] for start in range(0, len(slots), _ROWS_PER_TASK)]
    list(thread_map(work, tasks, threads))


def neighbour_distances(tree: Tree, k: int, threads: int | None) -> tuple[Floats, Integers]:
    """Each row's radius, and how many neighbours that holds: k unless its stratum is small."""
    n = len(tree.rows)
    radii, neighbours = np.empty(n), np.empty(n, np.int64)
    in_tasks(lambda slots: kth_distances(tree, slots, k, radii, neighbours), np.arange(n), threads)
    return radii, neighbours


def count_within(tree: Tree, slots: Integers, radii: Floats, counts: Integers, threads: int | None) -> None:
    in_tasks(lambda task: count_in_tree(tree, task, radii, counts[INSIDE], counts[SHELL]), slots, threads)


def tally_space(x: list[Axis], y: list[Axis], given: list[Axis], k: int, threads: int | None) -> Tally:
    """The terms of I(x; y | given), for any coordinates."""
    n = len(x[0].values)
    spaces = {JOINT: x + y + given, WITH_X: x + given, WITH_Y: y + given, GIVEN: given}
    wide = {space: [axis.values for axis in axes] for space, axes in spaces.items() if len(axes) > 1}
    built = thread_map(build_tree, list(wide.values()), threads if n > _ROWS_PER_TASK else 1)
    trees = dict(zip(wide, built, strict=True))
    radii, neighbours = neighbour_distances(trees[JOINT], k, threads)

    counts = np.zeros((4, 2, n), np.int64)
    everyone = np.arange(n)
    for space in (WITH_X, WITH_Y, GIVEN):
        if space in trees:
            count_within(trees[space], everyone, radii, counts[space], threads)
        elif spaces[space]:
            axis = spaces[space][0]
            inside, shell = np.empty((2, n), np.int64)
            count_on_line(axis.values[axis.order], everyone, radii[axis.order], inside, shell)
            counts[space, INSIDE][axis.order], counts[space, SHELL][axis.order] = inside, shell
        else:
            counts[space, INSIDE] = n
    tied = is_tied.py_func(radii, counts[:, SHELL].max(axis=0))
    count_within(trees[JOINT], np.flatnonzero(tied[trees[JOINT].rows]), radii, counts[JOINT], threads)
    return Tally(*tally_counts(neighbours, counts, digamma_table(n)))
