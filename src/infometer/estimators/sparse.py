"""Encoding and counting for columns that are mostly one value, without writing that value out."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from infometer.compiled import kernel
from infometer.estimators.counting import Tables, list_cells, row_weights
from infometer.estimators.encoding import Encoded, on_weighted_grid


@dataclass(frozen=True)
class Scattered:
    """Column `c` has the codes `encoded.codes[c, 1:]` in its listed rows, and `codes[c, 0]` in all others."""

    encoded: Encoded
    rows: np.ndarray
    starts: np.ndarray
    """Column `c` lists `rows[starts[c]:starts[c + 1]]`."""

    def column(self, index: int, length: int) -> np.ndarray:
        """One column's code in every row."""
        own, listed = self.encoded.codes[index], self.rows[self.starts[index] : self.starts[index + 1]]
        codes = np.full(length, own[0])
        codes[listed] = own[1 : len(listed) + 1]
        return codes


@kernel
def _pad(
    data: np.ndarray, rows: np.ndarray, starts: np.ndarray, weights: np.ndarray, fill: float, total: int,
    values: np.ndarray, amounts: np.ndarray,
) -> None:  # fmt: skip
    for column in range(len(values)):
        rest = total
        for entry in range(starts[column], starts[column + 1]):
            place, amount = entry - starts[column] + 1, weights[rows[entry]] if len(weights) else 1
            values[column, place], amounts[column, place] = data[entry], amount
            rest -= amount
        values[column, 0], amounts[column, 0] = fill if rest else np.nan, rest


def prepare_sparse(block: Any, fill: float, weights: np.ndarray | None) -> Scattered:
    """Put each column of a CSC matrix on the grid that it would have if it were dense, with `fill` unlisted."""
    starts, rows = block.indptr.astype(np.int64), block.indices.astype(np.uint32)
    data = block.data.astype(np.float32 if block.dtype == np.float32 else np.float64)
    shape = block.shape[1], int(np.diff(starts).max()) + 1
    values, amounts = np.full(shape, np.nan, data.dtype), np.zeros(shape, np.int64)
    total = block.shape[0] if weights is None else int(weights.sum())
    _pad(data, rows, starts, row_weights(weights), fill, total, values, amounts)
    return Scattered(on_weighted_grid(values, amounts, total), rows, starts)


@kernel
def _count(
    codes: np.ndarray, rows: np.ndarray, starts: np.ndarray, widths: np.ndarray, target: np.ndarray,
    totals: np.ndarray, weights: np.ndarray, x: np.ndarray, y: np.ndarray, counts: np.ndarray, offsets: np.ndarray,
) -> None:  # fmt: skip
    for column in range(len(codes)):
        own, listed, width = codes[column, 1:], rows[starts[column] : starts[column + 1]], widths[column]
        cell, rest = offsets[column], totals.copy()
        tabled = width * len(totals) <= 2 * len(listed)
        table = np.zeros(width * len(totals) if tabled else 0, np.int64)
        for entry in range(len(listed)):
            target_code, amount = target[listed[entry]], weights[listed[entry]] if len(weights) else 1
            rest[target_code] -= amount
            if tabled:
                table[np.uint64(target_code * width + own[entry])] += amount
            else:
                x[cell], y[cell], counts[cell] = own[entry], target_code, amount
                cell += 1
        cell += list_cells(table, width, x[cell:], y[cell:], counts[cell:])
        for target_code in range(len(totals)):
            x[cell], y[cell], counts[cell] = codes[column, 0], target_code, rest[target_code]
            cell += rest[target_code] > 0
        offsets[column + 1] = cell


def count_scattered(
    columns: Scattered, target: np.ndarray, totals: np.ndarray, axis: np.ndarray, weights: np.ndarray | None
) -> Tables:
    """Count against `target`, whose codes occur `totals` times."""
    axes = columns.encoded.axes
    tables = Tables.with_room(len(columns.rows) + len(axes) * len(totals), axes, axis)
    _count(
        columns.encoded.codes, columns.rows, columns.starts, axes["bins"] + 1, target, totals, row_weights(weights),
        tables.x, tables.y, tables.counts, tables.offsets,
    )  # fmt: skip
    return tables.trimmed().grouped() if len(totals) > axis["bins"][0] + 1 else tables.trimmed()
