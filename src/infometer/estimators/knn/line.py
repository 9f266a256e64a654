"""Neighbours on a line: counts in one sorted column, and a class against one number."""

import numpy as np

from infometer.compiled import inner, kernel
from infometer.estimators.grid import slot_of
from infometer.estimators.knn.marginals import REACH
from infometer.estimators.knn.terms import GIVEN, INSIDE, JOINT, SHELL, WITH_X, WITH_Y, is_tied, tally_counts
from infometer.estimators.samples import Floats, Integers

_SLOTS_PER_VALUE = 3


@inner
def _first_past(values: Floats, start: int, centre: float, offset: float, inclusive: bool) -> int:
    """From `start`, find the first value that is over `offset` past `centre`, or just that far if `inclusive`."""
    low, high, step = start - 1, start, 1
    while low > 0 and (values[low] - centre >= offset if inclusive else values[low] - centre > offset):
        low, high, step = max(low - step, 0), low, 2 * step
    while not (values[high] - centre >= offset if inclusive else values[high] - centre > offset):
        low, high, step = high, min(high + step, len(values) - 1), 2 * step
    while high - low > 1:
        middle = (low + high) // 2
        past = values[middle] - centre >= offset if inclusive else values[middle] - centre > offset
        low, high = (low, middle) if past else (middle, high)
    return high


@kernel
def count_on_line(ordered: Floats, places: Integers, radii: Floats, inside: Integers, shell: Integers) -> None:
    """Fill in the counts of the balls around `ordered[places]`.

    Evenly spaced slots point to within a value or two of each end of a ball, so it takes no search.
    """
    n, one = len(ordered), np.uint64(1)
    # The distinct values between infinite guards, and the number of rows before each.
    values, before = np.empty(n + 4), np.empty(n + 4, np.uint32)
    values[0], before[0], end = -np.inf, 0, one
    for place in range(n):
        values[end], before[end] = ordered[place], place
        end += np.uint64(ordered[place] != values[end - one])
    distinct = np.int64(end) - 1
    for guard in range(distinct + 1, distinct + 4):
        values[guard], before[guard] = np.inf, n
    values = values[: distinct + 4]

    slots, origin = _SLOTS_PER_VALUE * distinct, values[1 + distinct // 256]
    scale, last = slots / (values[distinct - distinct // 256] - origin), slots - 1.0
    scale = scale if scale < np.inf else 0.0
    first_in = np.zeros(slots + 1, np.uint32)
    for place in range(1, distinct + 1):
        first_in[slot_of(values[place], origin, scale, last) + one] = place + 1
    reached = np.uint32(1)
    for slot in range(slots + 1):
        reached = first_in[slot] = max(reached, first_in[slot])

    for row in range(len(places)):
        centre, radius = ordered[np.uint64(places[row])], radii[row]
        low = np.uint64(first_in[slot_of(centre - radius, origin, scale, last)])
        low += np.uint64(values[low] - centre <= -radius) + np.uint64(values[low + one] - centre <= -radius)
        high = np.uint64(first_in[slot_of(centre + radius, origin, scale, last)])
        high += np.uint64(values[high] - centre < radius) + np.uint64(values[high + one] - centre < radius)
        if (values[low - one] - centre > -radius) | (values[low] - centre <= -radius):
            low = np.uint64(_first_past(values, np.int64(low), centre, -radius, np.bool_(False)))
        if (values[high - one] - centre >= radius) | (values[high] - centre < radius):
            high = np.uint64(_first_past(values, np.int64(high), centre, radius, np.bool_(True)))
        lowest, highest = np.int64(before[low]), np.int64(before[high])
        below = (lowest - before[low - one]) * (centre - values[low - one] == radius)
        above = (before[high + one] - highest) * (values[high] - centre == radius)
        inside[row], shell[row] = abs(highest - lowest), (below + above) * (radius > 0)


@kernel
def kth_on_line(ordered: Floats, k: int, radii: Floats) -> None:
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
    counts = np.zeros((4, 2, n), np.int32)
    for label in range(len(sizes)):
        size, stop = sizes[label], ends[label]
        available = min(k, size - 1)
        kth_on_line(grouped[stop - size : stop], available, radii[stop - size : stop])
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
