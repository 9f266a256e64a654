"""Neighbours in a plane: one number against another.

The rows are cut by x into strips about as wide as a neighbourhood, each sorted by y. They are
visited in order of y, so one cursor per strip always marks where to start looking in it.
"""

import numpy as np

from infometer.compiled import kernel
from infometer.estimators.knn.line import count_on_line
from infometer.estimators.knn.marginals import count_distinct
from infometer.estimators.knn.terms import GIVEN, INSIDE, JOINT, SHELL, WITH_X, WITH_Y, is_tied, tally_counts
from infometer.estimators.samples import Floats, Integers

# Ordinary data take a few steps per row and neighbour. Beyond this many, a tree is the faster way.
_STEPS_PER_NEIGHBOUR = 16

Strips = tuple[Floats, Floats, Integers, Integers, Floats, Floats]


@kernel
def _cut_strips(xs: Floats, ys: Floats, x_places: Integers, k: int) -> Strips:
    """The points strip by strip between infinite guards; each row's strip; each strip's start and x range."""
    n = len(xs)
    width = int(1.5 * np.sqrt(k * n))
    most = 2 * (n // width) + 2
    starts, lows, highs = np.empty(most + 1, np.int64), np.empty(most), np.empty(most)
    strip_at = np.empty(n, np.int64)
    strips = start = 0
    while start < n:
        stop = min(start + width, n)
        # Equal values stay together, so a point mass is one strip however heavy it is.
        while start < stop < n and xs[stop] == xs[stop - 1]:
            stop -= 1
        if stop == start:
            while stop < n and xs[stop] == xs[start]:
                stop += 1
        for place in range(start, stop):
            strip_at[place] = strips
        starts[strips], lows[strips], highs[strips] = start + 2 * strips + 1, xs[start], xs[stop - 1]
        strips += 1
        start = stop
    starts[strips] = n + 2 * strips + 1

    point_x, point_y = np.empty(n + 2 * strips), np.empty(n + 2 * strips)
    for slot in range(n + 2 * strips):
        point_x[slot] = point_y[slot] = np.inf
    cursors = starts.copy()
    strip_of = np.empty(n, np.int64)
    for row in range(n):
        strip = strip_at[x_places[row]]
        slot = cursors[strip]
        point_x[slot], point_y[slot], strip_of[row] = xs[x_places[row]], ys[row], strip
        cursors[strip] += 1
    return point_x, point_y, strip_of, starts[:strips], lows[:strips], highs[:strips]


@kernel
def _kth_distances(strips: Strips, k: int, radii: Floats) -> bool:
    """Fill in each row's distance to its k-th neighbour, or give up and return False."""
    point_x, point_y, strip_of, starts, lows, highs = strips
    cursors = starts.copy()
    best = np.empty(k)
    one = np.uint64(1)
    budget = _STEPS_PER_NEIGHBOUR * (k + 2) * len(radii)
    for row in range(len(radii)):
        home = strip_of[row]
        slot = np.uint64(cursors[home])
        x, y = point_x[slot], point_y[slot]
        for rank in range(k):
            best[rank] = np.inf
        radius, gap = np.inf, 0.0
        left, right = home - 1, home + 1
        down, up = slot - one, slot + one
        while gap < radius:
            budget -= 1
            while True:
                below, above = abs(y - point_y[down]), abs(point_y[up] - y)
                if max(gap, min(below, above)) >= radius:
                    break
                first, second = max(below, abs(point_x[down] - x)), max(above, abs(point_x[up] - x))
                first, second = min(first, second), max(first, second)
                for rank in range(k):  # Merge the pair into the sorted best, without branches.
                    held = best[rank]
                    radius = min(held, first)
                    best[rank] = radius
                    passed = max(held, first)
                    first, second = min(passed, second), max(passed, second)
                down -= np.uint64(below < np.inf)
                up += np.uint64(above < np.inf)
                budget -= 1
            left_gap = x - highs[np.uint64(left)] if left >= 0 else np.inf
            right_gap = lows[np.uint64(right)] - x if right < len(lows) else np.inf
            gap = min(left_gap, right_gap)
            leftward = left_gap <= right_gap
            up = np.uint64(cursors[np.uint64(max(left, 0) if leftward else right)])
            down = up - one
            left -= leftward
            right += not leftward
        radii[row] = radius
        cursors[home] += 1
        if budget < 0:
            return False
    return True


@kernel
def _count_tied(strips: Strips, k: int, radii: Floats, counts: Integers) -> bool:
    """Fill in the joint counts of the rows that need them, or give up and return False."""
    point_x, point_y, strip_of, starts, lows, highs = strips
    cursors = starts.copy()
    budget = _STEPS_PER_NEIGHBOUR * (k + 2) * len(radii)
    for row in range(len(radii)):
        home, radius = strip_of[row], radii[row]
        slot = cursors[home]
        cursors[home] += 1
        if not is_tied(radius, max(counts[WITH_X, SHELL, row], counts[WITH_Y, SHELL, row])):
            continue
        x, y = point_x[slot], point_y[slot]
        strip = home
        while strip > 0 and x - highs[strip - 1] <= radius:
            strip -= 1
        inside = closed = 0
        while strip < len(lows) and lows[strip] - x <= radius:
            for direction in range(-1, 2, 2):
                other = cursors[strip] + min(direction, 0)
                while abs(point_y[other] - y) <= radius:
                    distance = max(abs(point_y[other] - y), abs(point_x[other] - x))
                    inside += distance < radius
                    closed += distance <= radius
                    other += direction
                    budget -= 1
            strip += 1
            budget -= 1
        if radius == 0:
            inside = closed
        counts[JOINT, INSIDE, row], counts[JOINT, SHELL, row] = inside, closed - inside
        if budget < 0:
            return False
    return True


@kernel
def tally_plane(
    xs: Floats, x_order: Integers, ys: Floats, y_order: Integers, k: int, psi: Floats
) -> tuple[float, float]:
    """The KSG estimator for two sorted columns and the rows they came from; NaN if strips would be slow."""
    n = len(xs)
    if count_distinct(ys) < count_distinct(xs):  # Strips cope with ties across them, not along them.
        xs, x_order, ys, y_order = ys, y_order, xs, x_order
    y_places, x_places = np.empty(n, np.int64), np.empty(n, np.int64)
    for place in range(n):
        y_places[x_order[place]] = place
    for place in range(n):
        x_places[place] = y_places[y_order[place]]

    strips = _cut_strips(xs, ys, x_places, k)
    radii = np.empty(n)
    if not _kth_distances(strips, k, radii):
        return np.nan, np.nan
    counts = np.zeros((4, 2, n), np.int32)
    neighbours = np.empty(n, np.int64)
    for row in range(n):
        y_places[row], neighbours[row], counts[GIVEN, INSIDE, row] = row, k, n
    count_on_line(xs, x_places, radii, counts[WITH_X, INSIDE], counts[WITH_X, SHELL])
    count_on_line(ys, y_places, radii, counts[WITH_Y, INSIDE], counts[WITH_Y, SHELL])
    if not _count_tied(strips, k, radii, counts):
        return np.nan, np.nan
    return tally_counts(neighbours, counts, psi)
