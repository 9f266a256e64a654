"""One variable's bins, halved by rows level after level."""

import numpy as np

from infometer.compiled import inner

# The columns of a tree's node table. A node that is not split has one child, and LEFT equal to ROWS.
FIRST_BIN, STOP_BIN, ROWS, LEFT, PARENT, IS_RIGHT = range(6)
MOST_LEVELS = 64


@inner
def _middle(cumulative: np.ndarray, first: int, stop: int) -> int:
    """The boundary between bins that comes nearest to halving the rows of `first:stop`."""
    twice_half = cumulative[first] + cumulative[stop]
    cut = (first + stop) // 2
    while cut + 1 < stop and cumulative[cut] + cumulative[cut + 1] < twice_half:
        cut += 1
    while cut - 1 > first and cumulative[cut - 1] + cumulative[cut] >= twice_half:
        cut -= 1
    return cut


@inner
def grow_tree(
    cumulative: np.ndarray, roots: int, detach_last: bool, depth: int, smallest: int
) -> tuple[np.ndarray, np.ndarray, int]:
    """Split until `depth` is reached, or no node has several bins and `smallest` rows.

    `cumulative[b]` is the number of rows before bin `b`. The last `roots - 1` bins are roots by
    themselves, and with `detach_last` the first split takes off the last bin.
    Returns the nodes, the first node of each level, and the number of levels below the roots.
    """
    bins = len(cumulative) - 1
    nodes = np.empty((4 * bins, 6), np.int64)
    starts = np.empty(MOST_LEVELS + 2, np.int64)
    for root in range(roots):
        stop = bins - roots + root + 1
        first = stop - 1 if root else 0
        nodes[root, FIRST_BIN], nodes[root, STOP_BIN] = first, stop
        nodes[root, ROWS] = cumulative[stop] - cumulative[first]
    starts[0], starts[1] = 0, roots
    level = 0
    while level < depth and starts[level + 1] - starts[level] < bins:
        child = starts[level + 1]
        if child + bins > len(nodes):
            larger = np.empty((2 * len(nodes), 6), np.int64)
            for node in range(child):
                for field in range(6):
                    larger[node, field] = nodes[node, field]
            nodes = larger
        for node in range(starts[level], starts[level + 1]):
            first, stop = nodes[node, FIRST_BIN], nodes[node, STOP_BIN]
            cut = stop
            if detach_last and level == 0:
                cut = stop - 1
            elif stop - first > 1 and nodes[node, ROWS] >= smallest:
                cut = _middle(cumulative, first, stop)
            nodes[node, LEFT] = cumulative[cut] - cumulative[first]
            for side in range(2 if cut < stop else 1):
                low, high = (cut, stop) if side else (first, cut)
                nodes[child, FIRST_BIN], nodes[child, STOP_BIN] = low, high
                nodes[child, ROWS] = cumulative[high] - cumulative[low]
                nodes[child, PARENT], nodes[child, IS_RIGHT] = node, side
                child += 1
        if child - starts[level + 1] == starts[level + 1] - starts[level]:
            break
        level += 1
        starts[level + 1] = child
    return nodes, starts, level


@inner
def leaves_of_bins(
    nodes: np.ndarray, starts: np.ndarray, bit_of_level: np.ndarray, root_bit: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each bin's leaf, and its path: the root from `root_bit` up, each turn at its level's bit."""
    depth = len(bit_of_level)
    paths = np.empty(starts[depth + 1], np.int64)
    for root in range(starts[1]):
        paths[root] = root << root_bit
    for level in range(depth):
        for node in range(starts[level + 1], starts[level + 2]):
            paths[node] = paths[nodes[node, PARENT]] | nodes[node, IS_RIGHT] << bit_of_level[level]
    bins = nodes[starts[1] - 1, STOP_BIN]
    leaf_of_bin, path_of_bin = np.empty(bins, np.uint32), np.empty(bins, np.int64)
    for leaf in range(starts[depth], starts[depth + 1]):
        for index in range(nodes[leaf, FIRST_BIN], nodes[leaf, STOP_BIN]):
            leaf_of_bin[index], path_of_bin[index] = leaf, paths[leaf]
    return leaf_of_bin, path_of_bin
