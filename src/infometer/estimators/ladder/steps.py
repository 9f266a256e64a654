"""The information that each halving adds, beyond chance, gathered by level."""

import math

import numpy as np

from infometer.compiled import inner
from infometer.estimators.ladder import chance
from infometer.estimators.ladder.chance import describe_cell, digamma, split_entropy
from infometer.estimators.ladder.sorting import stable_order
from infometer.estimators.ladder.tree import LEFT, MOST_LEVELS, PARENT, ROWS, grow_tree, leaves_of_bins

# Level 0 holds the categories, "missing" among them. Level l halves each ordered variable once more.
LEVELS = 13
_SMALLEST_SPLIT = 4
_ALWAYS_MEASURED = 6

# The columns of a ladder: sums over rows, so the ladders of strata add up. The first six describe a
# level's steps, and the rest the whole table at that level: its pointwise information, its cells,
# and the logarithm of the probability that chance gives this very table.
GAIN, VARIANCE, WEIGHT, SEEN_IF_WEAK, SEEN_IF_STRONG, SPLIT_ENTROPY = range(6)
SUM, SUM_OF_SQUARES, CELLS, LOG_CHANCE = range(6, 10)
LADDER_COLUMNS = 10
_FEW_CELLS = 12

MEMO_BITS = 12
_MIX_LEFT, _MIX_STRIP, _MIX_ROWS = 0x2545F4914F6CDD1D, 0x5851F42D4C957F2D, 0x61C8864680B583EB


@inner
def _merge(own: np.ndarray, parents: np.ndarray, other: np.ndarray, counts: np.ndarray, size: int) -> tuple[int, float]:
    """Move `own` to its parents and add up the neighbours that become one cell.

    Returns the number of cells, and the sum of count times digamma of count over them.
    """
    cell, last, total = np.uint64(0), np.uint64(parents[own[0]]) << np.uint64(32) | other[0], 0
    for index in range(size):
        parent, partner = parents[own[index]], other[index]
        this = np.uint64(parent) << np.uint64(32) | partner
        fresh = np.int64(this != last)
        cell += np.uint64(fresh)
        total = (total & (fresh - 1)) + counts[index]  # Without a branch, which would be unpredictable.
        own[cell], other[cell], counts[cell], last = parent, partner, total, this
    cells, cell_sum = int(np.int64(cell) + 1), 0.0
    for index in range(cells):
        cell_sum += counts[index] * digamma(counts[index])
    return cells, cell_sum


@inner
def _subtract_chance(
    nodes: np.ndarray, strips: np.ndarray, counts: np.ndarray, first: int, stop: int,
    sums: np.ndarray, tags: np.ndarray, memo: np.ndarray,
) -> None:  # fmt: skip
    """Take from one step's gain what the splits of strips `first:stop` give under chance."""
    slopes, seeds = np.zeros(stop - first), np.zeros(stop - first, np.int64)
    for strip in range(first, stop):
        if nodes[strip, LEFT] < nodes[strip, ROWS]:
            seeds[strip - first] = nodes[strip, LEFT] * _MIX_LEFT + nodes[strip, ROWS] * _MIX_STRIP
    bias = variance = weight = weak = strong = entropy = 0.0
    for cell in range(len(strips)):
        place = np.uint32(strips[cell] - first)
        if seeds[place] == 0:
            continue
        tag = seeds[place] + counts[cell] * _MIX_ROWS
        slot = np.uint64(tag) >> np.uint64(64 - MEMO_BITS)
        if tags[slot] != tag:
            tags[slot] = tag
            left = nodes[strips[cell], LEFT]
            record = describe_cell(left, nodes[strips[cell], ROWS] - left, counts[cell])
            for field in range(chance.RECORD_SIZE):
                memo[slot, field] = record[field]
        bias += memo[slot, chance.BIAS]
        variance += memo[slot, chance.VARIANCE]
        weight += memo[slot, chance.WEIGHT]
        weak += memo[slot, chance.SEEN_IF_WEAK]
        strong += memo[slot, chance.SEEN_IF_STRONG]
        slopes[place] += memo[slot, chance.SLOPE]
    for strip in range(first, stop):
        left, rows = nodes[strip, LEFT], nodes[strip, ROWS]
        if left < rows:
            entropy += split_entropy(left, rows - left)
            shared = slopes[strip - first] / rows
            variance -= shared * shared * left * (rows - left) / (rows - 1.0)
    sums[GAIN] += entropy - bias
    sums[VARIANCE] += max(variance, 0.0)
    sums[WEIGHT] += weight
    sums[SEEN_IF_WEAK] += weak
    sums[SEEN_IF_STRONG] += strong
    sums[SPLIT_ENTROPY] += entropy


@inner
def _add_pointwise(
    x: np.ndarray, y: np.ndarray, counts: np.ndarray, x_margins: np.ndarray, y_margins: np.ndarray,
    levels: np.ndarray,
) -> None:  # fmt: skip
    whole, total, squares = y_margins[0], 0.0, 0.0
    for cell in range(len(counts)):
        pointwise = digamma(counts[cell]) + whole - x_margins[x[cell]] - y_margins[y[cell]]
        total += counts[cell] * pointwise
        squares += counts[cell] * pointwise * pointwise
    for level in range(len(levels)):
        levels[level, SUM] += total
        levels[level, SUM_OF_SQUARES] += squares
        levels[level, CELLS] += len(counts)


@inner
def _parents_and_margins(nodes: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """What is looked up for every cell, packed close."""
    parents, margins = np.empty(size, np.uint32), np.empty(size)
    for node in range(size):
        parents[node], margins[node] = nodes[node, PARENT], digamma(nodes[node, ROWS])
    return parents, margins


@inner
def _hidden_steps(keys: np.ndarray, order: np.ndarray, x_bits: np.ndarray, y_bits: np.ndarray, rows: int) -> int:
    """The number of steps in the finest levels, where cells have so few rows that a split shows little.

    These are the costliest steps, and `summary` would replace their gains by its expectation anyway.
    """
    hidden = 0
    for level in range(min(len(x_bits), len(y_bits)) - 1, _ALWAYS_MEASURED - 1, -1):
        steps, cells = max(x_bits[level], y_bits[level]) + 1, 1
        for cell in range(1, len(order)):
            cells += (keys[order[cell]] ^ keys[order[cell - 1]]) >> steps != 0
        if cells < 0.45 * rows:
            break
        hidden = steps
    return hidden


@inner
def _log_chance(counts: np.ndarray, x_leaves: np.ndarray, y_leaves: np.ndarray) -> float:
    total, rows = 0.0, 0
    for cell in range(len(counts)):
        total -= math.lgamma(counts[cell] + 1.0)
        rows += counts[cell]
    for leaves in (x_leaves, y_leaves):
        for leaf in range(len(leaves)):
            total += math.lgamma(leaves[leaf, ROWS] + 1.0)
    return total - math.lgamma(rows + 1.0)


@inner
def add_steps(
    x_bins: np.ndarray, y_bins: np.ndarray, bin_counts: np.ndarray,
    x_cumulative: np.ndarray, y_cumulative: np.ndarray, x_roots: int, y_roots: int,
    ladder: np.ndarray, tags: np.ndarray, memo: np.ndarray,
) -> None:  # fmt: skip
    """Add one table's steps to `ladder`.

    A variable's roots are its categories; x has at least as many as y. Those of x are given from the
    start, and those of y are told apart by the steps of level 0.
    """
    y_categorical = y_roots == len(y_cumulative) - 1
    detach_missing = y_roots == 2 and not y_categorical
    x_nodes, x_starts, x_depth = grow_tree(
        x_cumulative, x_roots, np.bool_(False), np.int64(LEVELS - 1), np.int64(_SMALLEST_SPLIT)
    )
    y_limit, y_smallest = (MOST_LEVELS, 0) if y_categorical else (LEVELS - 1 + detach_missing, _SMALLEST_SPLIT)
    y_nodes, y_starts, y_depth = grow_tree(y_cumulative, np.int64(1), detach_missing, y_limit, y_smallest)
    root_steps = y_depth if y_categorical else y_roots - 1

    # Number the steps from the finest. Cells sorted by their paths, with each turn at its step's
    # bit, have their siblings beside them at every step.
    steps = x_depth + y_depth
    x_bits, y_bits = np.empty(x_depth, np.int64), np.empty(y_depth, np.int64)
    x_left, y_left = x_depth, y_depth
    for step in range(steps):
        if x_left and x_left > y_left - root_steps:
            x_left -= 1
            x_bits[x_left] = step
        else:
            y_left -= 1
            y_bits[y_left] = step
    x_leaves, x_paths = leaves_of_bins(x_nodes, x_starts, x_bits, steps)
    y_leaves, y_paths = leaves_of_bins(y_nodes, y_starts, y_bits, steps)
    size = len(bin_counts)
    keys = np.empty(size, np.int64)
    for cell in range(size):
        keys[cell] = x_paths[x_bins[cell]] | y_paths[y_bins[cell]]
    order = stable_order(keys)
    hidden = _hidden_steps(keys, order, x_bits, y_bits[root_steps:], y_cumulative[-1])
    for step in range(hidden):
        on_x = x_depth > 0 and x_bits[x_depth - 1] == step
        ladder[x_depth if on_x else y_depth - root_steps, WEIGHT] += 0.6 * y_cumulative[-1]
        nodes, leaves = (x_nodes, x_leaves) if on_x else (y_nodes, y_leaves)
        for index in range(len(leaves)):
            leaves[index] = nodes[leaves[index], PARENT]
        x_depth, y_depth = x_depth - on_x, y_depth - (not on_x)
    x, y, counts = np.empty(size, np.uint32), np.empty(size, np.uint32), keys
    for cell in range(size):
        source = order[cell]
        x[cell], y[cell], counts[cell] = x_bins[source], y_leaves[y_bins[source]], bin_counts[source]
    size, finer_sum = _merge(x, x_leaves, y, counts, size)
    x_parents, x_margins = _parents_and_margins(x_nodes, x_starts[x_depth + 1])
    y_parents, y_margins = _parents_and_margins(y_nodes, y_starts[y_depth + 1])

    if size > _FEW_CELLS:
        ladder[0, LOG_CHANCE] = -math.inf
    else:
        x_finest = x_nodes[x_starts[x_depth] : x_starts[x_depth + 1]]
        ladder[0, LOG_CHANCE] += _log_chance(
            counts[:size], x_finest, y_nodes[y_starts[y_depth] : y_starts[y_depth + 1]]
        )
    described_from = LEVELS
    for step in range(hidden, steps):
        level = max(x_depth, y_depth - root_steps, 0)
        if level < described_from:
            _add_pointwise(x, y, counts[:size], x_margins, y_margins, ladder[level:described_from])
            described_from = level
        if x_depth and x_bits[x_depth - 1] == step:
            x_depth -= 1
            own, nodes, first, stop = x, x_nodes, x_starts[x_depth], x_starts[x_depth + 1]
            size, coarser_sum = _merge(x, x_parents, y, counts, size)
        else:
            y_depth -= 1
            own, nodes, first, stop = y, y_nodes, y_starts[y_depth], y_starts[y_depth + 1]
            size, coarser_sum = _merge(y, y_parents, x, counts, size)
        ladder[level, GAIN] += finer_sum - coarser_sum
        finer_sum = coarser_sum
        _subtract_chance(nodes, own[:size], counts, first, stop, ladder[level], tags, memo)
