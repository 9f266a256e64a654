"""Neighbours on a line: counts in one sorted column, and a class against one number."""

import numpy as np

from infometer.compiled import kernel
from infometer.estimators.knn.marginals import REACH
from infometer.estimators.knn.terms import GIVEN, INSIDE, JOINT, SHELL, WITH_X, WITH_Y, is_tied, tally_counts
from infometer.estimators.samples import Floats, Integers

_BLOCK = 128


@kernel
def _last_within(ordered: Floats, places: Integers, centres: Floats, radii: Floats, sign: int, found: Integers) -> None:
    """Going up (`sign` 1) or down (−1) from each place, the last one strictly within the radius.

    A block of rows bisects in step, which has no branches to mispredict and overlaps the loads.
    """
    end = len(ordered) - 1
    size = len(places)
    step = 2
    beyond = True
    while beyond and step <= end:
        step *= 4
        beyond = False
        for i in range(size):
            probe = places[i] + sign * step
            held = min(max(probe, 0), end)
            beyond |= (probe == held) & (abs(ordered[np.uint64(held)] - centres[i]) < radii[i])
    for i in range(size):
        found[i] = places[i]
    while step > 1:
        step //= 2
        for i in range(size):
            probe = min(max(found[i] + sign * step, 0), end)
            within = abs(ordered[np.uint64(probe)] - centres[i]) < radii[i]
            found[i] += within * (probe - found[i])


@kernel
def count_on_line(ordered: Floats, places: Integers, radii: Floats, inside: Integers, shell: Integers) -> None:
    """Fill in the counts of the balls around `ordered[places]`."""
    n = len(ordered)
    copies = np.empty(n, np.int64)
    start = 0
    for stop in range(1, n + 1):
        if stop == n or ordered[stop] != ordered[start]:
            for i in range(start, stop):
                copies[i] = stop - start
            start = stop
    centres = np.empty(_BLOCK)
    lowest, highest = np.empty(_BLOCK, np.int64), np.empty(_BLOCK, np.int64)
    for first in range(0, len(places), _BLOCK):
        block, block_radii = places[first : first + _BLOCK], radii[first : first + _BLOCK]
        for i in range(len(block)):
            centres[i] = ordered[np.uint64(block[i])]
        for sign in range(-1, 2, 2):
            _last_within(ordered, block, centres, block_radii, sign, lowest if sign < 0 else highest)
        for i in range(len(block)):
            row, radius = np.uint64(first + i), block_radii[i]
            if radius == 0:
                inside[row], shell[row] = copies[block[i]], 0
                continue
            below, above = np.uint64(max(lowest[i] - 1, 0)), np.uint64(min(highest[i] + 1, n - 1))
            inside[row] = highest[i] - lowest[i] + 1
            shell[row] = copies[below] * (centres[i] - ordered[below] == radius) + copies[above] * (
                ordered[above] - centres[i] == radius
            )


@kernel
def _kth_distances(ordered: Floats, k: int, radii: Floats) -> None:
    """The k nearest and the point itself are a run of k + 1 values: take the tightest such run."""
    for i in range(len(radii)):
        radii[i] = REACH
    if k <= 0:
        return
    lows, highs = ordered[: len(ordered) - k], ordered[k:]
    for offset in range(k + 1):
        centres, best = ordered[offset:], radii[offset:]
        for i in range(len(lows)):
            best[i] = min(best[i], max(centres[i] - lows[i], highs[i] - centres[i]))


@kernel
def tally_classes(ordered: Floats, classes: Integers, sizes: Integers, k: int, psi: Floats) -> tuple[float, float]:
    """Ross's estimator, for sorted values, the class of each, and the size of each class."""
    n = len(ordered)
    ends = np.empty(len(sizes), np.int64)
    filled = 0
    for label in range(len(sizes)):
        ends[label] = filled
        filled += sizes[label]
    places, grouped = np.empty(n, np.int64), np.empty(n)
    for place in range(n):
        own = np.uint64(classes[place])
        free = np.uint64(ends[own])
        places[free], grouped[free] = place, ordered[place]
        ends[own] += 1

    radii, neighbours = np.empty(n), np.empty(n, np.int64)
    counts = np.zeros((4, 2, n), np.int64)
    for label in range(len(sizes)):
        size, stop = sizes[label], ends[label]
        available = min(k, size - 1)
        _kth_distances(grouped[stop - size : stop], available, radii[stop - size : stop])
        for slot in range(np.uint64(stop - size), np.uint64(stop)):
            neighbours[slot], counts[WITH_Y, INSIDE, slot], counts[GIVEN, INSIDE, slot] = available, size, n
    count_on_line(ordered, places, radii, counts[WITH_X, INSIDE], counts[WITH_X, SHELL])

    tied = False
    for slot in range(n):
        tied |= is_tied(radii[slot], counts[WITH_X, SHELL, slot])
        places[slot] = slot
    if tied:
        for label in range(len(sizes)):
            start, stop = ends[label] - sizes[label], ends[label]
            inside, shell = counts[JOINT, INSIDE][start:stop], counts[JOINT, SHELL][start:stop]
            count_on_line(grouped[start:stop], places[: stop - start], radii[start:stop], inside, shell)
    return tally_counts(neighbours, counts, psi)
