"""Tables of counts: where the sources and the estimators meet."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from infometer.compiled import kernel

# One side of a table. Codes run from 0 to `bins`, and the last of them means missing.
AXIS = np.dtype([("bins", "i8"), ("ordered", "?"), ("unresolved", "f8")], align=True)

_NO_WEIGHTS = np.empty(0, np.int64)


@dataclass(frozen=True)
class Tables:
    """One table for each of several columns, as lists of cells. A cell may be listed many times.

    Table `t` has the cells `offsets[t]:offsets[t + 1]`, grouped by stratum. A cell's `y` is its
    stratum times the number of y codes, plus its y code.
    """

    x: np.ndarray
    y: np.ndarray
    counts: np.ndarray
    offsets: np.ndarray
    x_axes: np.ndarray
    y_axes: np.ndarray


@kernel
def _tally(values: np.ndarray, lowest: int, weights: np.ndarray, tallies: np.ndarray) -> None:
    for column in range(len(values)):
        own, tally = values[column], tallies[column]
        for row in range(len(own)):
            tally[np.uint64(np.int64(own[row]) - lowest)] += weights[row] if len(weights) else 1


def tally_codes(values: np.ndarray, lowest: int, span: int, weights: np.ndarray | None) -> np.ndarray:
    """How often each of `span` whole numbers, from `lowest` up, occurs in each row of `values`."""
    tallies = np.zeros((len(values), span), np.int64)
    _tally(values, lowest, _NO_WEIGHTS if weights is None else weights, tallies)
    return tallies


@kernel
def _count(
    codes: np.ndarray, axes: np.ndarray, target: np.ndarray, target_codes: int, weights: np.ndarray,
    drop_missing: bool, x: np.ndarray, y: np.ndarray, counts: np.ndarray, offsets: np.ndarray,
) -> None:  # fmt: skip
    rows = len(target)
    cells = 0
    for column in range(len(codes)):
        own = codes[column]
        width = axes[column]["bins"] + 1
        kept = width - drop_missing
        if width * target_codes > 2 * rows:  # Mostly empty cells: the rows are the shorter list.
            for row in range(rows):
                x[cells], y[cells] = own[row], target[row]
                counts[cells] = weights[row] if len(weights) else 1
                cells += own[row] < kept
        else:
            table = np.zeros(width * target_codes, np.int64)
            stride = np.uint64(width)
            if len(weights):
                for row in range(rows):
                    table[target[row] * stride + own[row]] += weights[row]
            else:
                for row in range(rows):
                    table[target[row] * stride + own[row]] += 1
            for target_code in range(target_codes):
                for code in range(kept):
                    x[cells], y[cells], counts[cells] = code, target_code, table[target_code * width + code]
                    cells += counts[cells] > 0
        offsets[column + 1] = cells


def count_tables(
    codes: np.ndarray,
    axes: np.ndarray,
    target: np.ndarray,
    target_axis: np.ndarray,
    strata: int = 1,
    weights: np.ndarray | None = None,
    drop_missing: bool = False,
) -> Tables:
    """Count each row of `codes` against `target`, whose rows are grouped by stratum."""
    target_codes = strata * (int(target_axis["bins"][0]) + 1)
    room = int(np.minimum((axes["bins"] + 1) * target_codes, len(target)).sum()) + 1
    x, y, counts = np.empty(room, np.uint32), np.empty(room, np.uint32), np.empty(room, np.int64)
    offsets = np.zeros(len(codes) + 1, np.int64)
    row_weights = _NO_WEIGHTS if weights is None else weights
    _count(codes, axes, target, target_codes, row_weights, drop_missing, x, y, counts, offsets)
    return Tables(x, y, counts, offsets, axes, np.repeat(target_axis, len(codes)))


def combinations(
    codes: Sequence[np.ndarray], spans: Sequence[int], weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The combinations of several columns' codes that occur, their counts, and each row's combination.

    The combinations rise, and have one row for each column. `spans` are the numbers of codes.
    """
    cells, cell_of_row = np.zeros((0, 1), np.int64), None
    for column, span in zip(codes, spans, strict=True):
        keys = column if cell_of_row is None else cell_of_row.astype(np.int64) * span + column
        if cells.shape[1] * span <= 4 * len(keys):
            tally = tally_codes(keys[np.newaxis], 0, cells.shape[1] * span, weights)[0]
            seen = np.flatnonzero(tally)
            counts = tally[seen]
            place = np.cumsum(tally > 0, dtype=np.uint32) - np.uint32(1)
            cell_of_row = keys if seen[-1] + 1 == len(seen) else np.take(place, keys)
        else:
            seen, cell_of_row = np.unique(keys, return_inverse=True)
            counts = tally_codes(cell_of_row[np.newaxis], 0, len(seen), weights)[0]
        seen = seen.astype(np.int64)
        cells = np.vstack([cells[:, seen // span], seen % span])
    assert cell_of_row is not None
    return cells, counts, cell_of_row
