"""A k-d tree under the largest-difference distance.

A split never separates equal values, so copies of a row share one node and cost one step.
"""

from typing import NamedTuple

import numpy as np

from infometer.compiled import kernel
from infometer.estimators.knn.marginals import REACH
from infometer.estimators.samples import Floats, Integers

START, STOP, CHILD = 0, 1, 2


class Tree(NamedTuple):
    """`points[axis, slot]` is row `rows[slot]`. A node's children are CHILD and CHILD + 1; 0 marks a leaf."""

    points: Floats
    rows: Integers
    nodes: Integers
    lows: Floats
    highs: Floats
    leaf_size: int


def build_tree(columns: list[Floats], leaf_size: int | None = None) -> Tree:
    """A tree over some coordinates. Leaves grow with the dimension, as scanning overtakes pruning."""
    leaf_size = leaf_size or min(32 * max(len(columns) - 1, 2), 512)
    points = np.array(columns)
    rows, nodes, lows, highs = _build(points, leaf_size)
    return Tree(points, rows, nodes, lows, highs, leaf_size)


@kernel
def _split(keys: Floats, source: Integers) -> int:
    """Fill `source` so that it lists the lower keys first, and return how many those are."""
    size = len(keys)
    samples = min(size, 15)
    pivot = keys[0]
    for i in range(samples):  # The median of a few spaced keys.
        candidate = keys[i * size // samples]
        lower = at_most = 0
        for j in range(samples):
            other = keys[j * size // samples]
            lower += other < candidate
            at_most += other <= candidate
        if lower <= samples // 2 < at_most:
            pivot = candidate
            break
    lower = higher = 0
    for i in range(size):
        lower += keys[i] < pivot
        higher += keys[i] > pivot
    equal_go_low = lower < higher
    front, back = 0, size - 1
    for i in range(size):
        low = (keys[i] < pivot) | (equal_go_low & (keys[i] == pivot))
        source[np.uint64(front)] = source[np.uint64(back)] = i
        front += low
        back -= not low
    return front


@kernel
def _build(points: Floats, leaf_size: int) -> tuple[Integers, Integers, Floats, Floats]:
    dimensions, n = points.shape
    rows = np.empty(n, np.int64)
    for row in range(n):
        rows[row] = row
    nodes = np.empty((2 * n, 3), np.int64)
    lows, highs = np.empty((2 * n, dimensions)), np.empty((2 * n, dimensions))
    source, moved = np.empty(n, np.int64), np.empty(n)
    nodes[0, START], nodes[0, STOP] = 0, n
    node, made = 0, 1
    while node < made:
        start, stop = nodes[node, START], nodes[node, STOP]
        size = stop - start
        widest, width = 0, 0.0
        for axis in range(dimensions):
            keys = points[axis][start:stop]
            low = high = keys[0]
            for i in range(size):
                low, high = min(low, keys[i]), max(high, keys[i])
            lows[node, axis], highs[node, axis] = low, high
            if high - low > width:
                widest, width = axis, high - low
        nodes[node, CHILD] = 0
        if size > leaf_size and width > 0:
            middle = start + _split(points[widest][start:stop], source)
            for axis in range(dimensions):
                keys = points[axis][start:stop]
                for i in range(size):
                    moved[i] = keys[np.uint64(source[i])]
                for i in range(size):
                    keys[i] = moved[i]
            members = rows[start:stop]
            for i in range(size):
                source[i] = members[np.uint64(source[i])]
            for i in range(size):
                members[i] = source[i]
            nodes[node, CHILD] = made
            nodes[made, START], nodes[made, STOP] = start, middle
            nodes[made + 1, START], nodes[made + 1, STOP] = middle, stop
            made += 2
        node += 1
    return rows, nodes[:made], lows[:made], highs[:made]


@kernel(inline="always")
def _box_distances(points: Floats, slot: int, lows: Floats, highs: Floats, node: int) -> tuple[float, float]:
    """The least and the greatest distance from a point to a node's box."""
    nearest = farthest = 0.0
    for axis in range(points.shape[0]):
        centre = points[axis, np.uint64(slot)]
        below, above = centre - lows[np.uint64(node), axis], highs[np.uint64(node), axis] - centre
        nearest = max(nearest, -min(below, above))
        farthest = max(farthest, max(below, above))
    return nearest, farthest


@kernel(inline="always")
def _leaf_distances(points: Floats, slot: int, start: int, size: int, distances: Floats) -> None:
    for i in range(size):
        distances[i] = 0.0
    for axis in range(points.shape[0]):
        centre = points[axis, np.uint64(slot)]
        for i in range(size):
            distances[i] = max(distances[i], abs(points[axis, np.uint64(start + i)] - centre))


@kernel
def kth_distances(tree: Tree, slots: Integers, k: int, radii: Floats, neighbours: Integers) -> None:
    """By row, the distance to the k-th neighbour, or to the last of the `neighbours` within REACH."""
    points, rows, nodes, lows, highs, leaf_size = tree
    pending, bounds = np.empty(len(nodes) + 1, np.int64), np.empty(len(nodes) + 1)
    distances, best = np.empty(max(leaf_size, k + 1)), np.empty(k + 1)
    for slot in slots:
        for rank in range(k + 1):
            best[rank] = REACH
        radius = REACH
        pending[0], bounds[0], depth = 0, 0.0, 1
        while depth:
            depth -= 1
            if bounds[depth] >= radius:
                continue
            node = pending[depth]
            child = nodes[node, CHILD]
            if child:
                first = _box_distances(points, slot, lows, highs, child)[0]
                second = _box_distances(points, slot, lows, highs, child + 1)[0]
                second_nearer = second < first
                pending[depth], bounds[depth] = child + 1 - second_nearer, max(first, second)
                pending[depth + 1], bounds[depth + 1] = child + second_nearer, min(first, second)
                depth += 2
                continue
            start = nodes[node, START]
            size = min(nodes[node, STOP] - start, len(distances))  # A larger leaf is all copies.
            _leaf_distances(points, slot, start, size, distances)
            for i in range(size):
                distance = distances[i]
                if distance < radius:
                    for rank in range(k + 1):
                        held = best[rank]
                        radius = min(held, distance)
                        best[rank], distance = radius, max(held, distance)
        found = k
        while found and best[found] == REACH:
            found -= 1
        radii[rows[slot]], neighbours[rows[slot]] = best[found] if found else REACH, found


@kernel
def count_in_tree(tree: Tree, slots: Integers, radii: Floats, inside: Integers, shell: Integers) -> None:
    """By row, fill in the counts of the balls around the points in `slots`."""
    points, rows, nodes, lows, highs, leaf_size = tree
    pending, distances = np.empty(len(nodes) + 1, np.int64), np.empty(leaf_size)
    for slot in slots:
        radius = radii[rows[slot]]
        strict = closed = 0
        pending[0], depth = 0, 1
        while depth:
            depth -= 1
            node = pending[depth]
            nearest, farthest = _box_distances(points, slot, lows, highs, node)
            if nearest > radius:
                continue
            start, child = nodes[node, START], nodes[node, CHILD]
            size = nodes[node, STOP] - start
            if farthest < radius or nearest == farthest:
                strict += size * (farthest < radius)
                closed += size
            elif child:
                pending[depth], pending[depth + 1] = child, child + 1
                depth += 2
            else:
                _leaf_distances(points, slot, start, size, distances)
                for i in range(size):
                    strict += distances[i] < radius
                    closed += distances[i] <= radius
        if radius == 0:
            strict = closed
        inside[rows[slot]], shell[rows[slot]] = strict, closed - strict
