"""Single passes over rows and their scores, which NumPy and SciPy make slowly when the centres are few."""

from typing import Any

import numpy as np

from infometer.compiled import kernel, read_only

_AT_ONCE = 4


def cells_of(values: Any) -> tuple:
    """Rows as kernels take them: values, columns, each row's start, and whether the columns differ between rows."""
    if isinstance(values, np.ndarray):
        rows, width = values.shape
        parts = values.reshape(-1), np.arange(width, dtype=np.uint32), np.arange(rows + 1) * width
    else:
        columns = values.indices.astype(np.int32, copy=False).view(np.uint32)
        parts = values.data, columns, values.indptr.astype(np.int64)
    return (*map(read_only, parts), not isinstance(values, np.ndarray))


@kernel(fastmath={"contract"})
def _sparse_scores(table: tuple, slopes: np.ndarray, offsets: np.ndarray, scores: np.ndarray) -> None:
    data, columns, pointers, _ = table
    for first in range(0, len(offsets), _AT_ONCE):
        block, left = slopes[first // _AT_ONCE], min(len(offsets) - first, _AT_ONCE)
        for row in range(scores.shape[1]):
            a = b = c = d = 0.0
            for at in range(np.uint64(pointers[row]), np.uint64(pointers[row + 1])):
                value, column = data[at], columns[at]
                a, b = a + value * block[column, 0], b + value * block[column, 1]
                c, d = c + value * block[column, 2], d + value * block[column, 3]
            for lane in range(left):
                scores[first + lane, row] = offsets[first + lane] - (a, b, c, d)[lane]


def sparse_scores(values: Any, slopes: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """For CSR rows, each offset less the products with its slopes: a line for each centre."""
    blocks = np.zeros((-(-len(slopes) // _AT_ONCE), slopes.shape[1], _AT_ONCE))
    for lane in range(_AT_ONCE):
        some = slopes[lane::_AT_ONCE]
        blocks[: len(some), :, lane] = some
    scores = np.empty((len(slopes), values.shape[0]))
    _sparse_scores(cells_of(values), blocks, read_only(offsets), scores)
    return scores


@kernel
def take_least(scores: np.ndarray, labels: np.ndarray, least: np.ndarray) -> None:
    """From a line for each centre, write each row's first least score and its centre, and leave infinity there."""
    for row in range(len(labels)):
        labels[row], least[row] = 0, scores[0, row]
    for centre in range(1, len(scores)):
        for row in range(len(labels)):
            lower = scores[centre, row] < least[row]
            labels[row], least[row] = centre if lower else labels[row], scores[centre, row] if lower else least[row]
    for row in range(len(labels)):
        scores[np.uint64(labels[row]), row] = np.inf


@kernel
def add_rows(table: tuple, masses: np.ndarray, labels: np.ndarray, sums: np.ndarray) -> None:
    data, columns, pointers, is_sparse = table
    for row in range(len(labels)):
        label, mass, start = np.uint64(labels[row]), masses[row], np.uint64(pointers[row])
        if is_sparse:
            for at in range(start, np.uint64(pointers[row + 1])):
                sums[label, columns[at]] += mass * data[at]
        else:
            for column in range(np.uint64(len(columns))):
                sums[label, column] += mass * data[start + column]


@kernel(fastmath={"reassoc", "nsz"})
def take_best_seed(scores: np.ndarray, phis: np.ndarray, masses: np.ndarray, closest: np.ndarray) -> int:
    """Which line of `scores` leaves the least total divergence as a further centre. Updates `closest` for it."""
    best, lowest = 0, np.inf
    for seed in range(len(scores)):
        total = 0.0
        for row in range(len(phis)):
            total += masses[row] * min(max(scores[seed, row] + phis[row], 0.0), closest[row])
        if total < lowest:
            best, lowest = seed, total
    for row in range(len(phis)):
        closest[row] = min(max(scores[best, row] + phis[row], 0.0), closest[row])
    return best
