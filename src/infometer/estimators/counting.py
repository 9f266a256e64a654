"""Tables of counts: where the sources and the estimators meet."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from infometer.compiled import inner, kernel, read_only

# One side of a table. Codes run from 0 to `bins`, and the last of them means missing.
AXIS = np.dtype([("bins", "i8"), ("ordered", "?"), ("unresolved", "f8")], align=True)

_CHUNK = 1024
_MOST_PAIRED_CELLS = 64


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

    @classmethod
    def with_room(cls, cells: int, x_axes: np.ndarray, y_axis: np.ndarray) -> "Tables":
        """For a kernel to fill in, and then to be `trimmed`."""
        x, y, counts = (np.empty(cells + 1, dtype) for dtype in (np.uint32, np.uint32, np.int64))
        return cls(x, y, counts, np.zeros(len(x_axes) + 1, np.int64), x_axes, np.repeat(y_axis, len(x_axes)))

    def _taking(self, cells: slice | np.ndarray) -> "Tables":
        return replace(self, x=self.x[cells], y=self.y[cells], counts=self.counts[cells])

    def trimmed(self) -> "Tables":
        return self._taking(slice(self.offsets[-1]))

    def grouped(self) -> "Tables":
        """With each table's cells put in the order of their strata."""
        return self._taking(np.argsort(self.table_of_cell << 32 | self.y))

    @property
    def table_of_cell(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.x_axes)), np.diff(self.offsets))

    def without_missing(self) -> "Tables":
        kept = self.x != self.x_axes["bins"][self.table_of_cell]
        offsets = np.concatenate([[0], np.cumsum(kept)])[self.offsets]
        return replace(self._taking(kept), offsets=offsets)


@inner
def tally_pairs(x: np.ndarray, lowest: int, width: int, y: np.ndarray, weights: np.ndarray, table: np.ndarray) -> None:
    """Add each row to the cell `y * width + x - lowest` of `table`."""
    cells, done = len(table), 0
    if len(weights) == 0 and cells <= _MOST_PAIRED_CELLS and len(x) >= 8 * cells * cells:
        # Adding to memory is the slow part. Tallying pairs of rows halves it, and the rest vectorises.
        paired, keys = np.zeros(cells * cells, np.int64), np.empty(_CHUNK, np.uint16)
        stride, base, scale = np.uint16(width), np.uint16(lowest * (cells + 1)), np.uint16(cells)
        while done + 2 * _CHUNK <= len(x):
            x_first, y_first, x_second, y_second = x[done:], y[done:], x[done + _CHUNK :], y[done + _CHUNK :]
            for row in range(_CHUNK):
                first = np.uint16(np.uint16(y_first[row]) * stride + np.uint16(x_first[row]))
                second = np.uint16(np.uint16(y_second[row]) * stride + np.uint16(x_second[row]))
                keys[row] = first * scale + second - base
            for row in range(0, _CHUNK, 4):
                for step in range(4):
                    paired[keys[row + step]] += 1
            done += 2 * _CHUNK
        for first_cell in range(cells):
            for second_cell in range(cells):
                table[first_cell] += paired[first_cell * cells + second_cell]
                table[second_cell] += paired[first_cell * cells + second_cell]
    x, y = x[done:], y[done:]
    for row in range(len(x)):
        table[np.uint64(np.int64(y[row]) * width + np.int64(x[row]) - lowest)] += weights[row] if len(weights) else 1


@inner
def list_cells(table: np.ndarray, width: int, x: np.ndarray, y: np.ndarray, counts: np.ndarray) -> int:
    """Write out the cells that are not empty, and return their number. One more place may be written to."""
    cell = np.uint64(0)
    for target_code in range(len(table) // width):
        line = table[target_code * width :]
        for code in range(width):
            x[cell], y[cell], counts[cell] = code, target_code, line[code]
            cell += np.uint64(line[code] > 0)
    return int(np.int64(cell))


@kernel
def _count(
    codes: np.ndarray, lowest: int, widths: np.ndarray, target: np.ndarray, target_codes: int, weights: np.ndarray,
    x: np.ndarray, y: np.ndarray, counts: np.ndarray, offsets: np.ndarray,
) -> None:  # fmt: skip
    rows = len(target)
    for column in range(len(codes)):
        own, width, start = codes[column], widths[column], offsets[column]
        own_x, own_y, own_counts = x[start:], y[start:], counts[start:]
        if width * target_codes > 2 * rows:  # Mostly empty cells: the rows are the shorter list.
            for row in range(rows):
                own_x[row], own_y[row] = np.int64(own[row]) - lowest, target[row]
                own_counts[row] = weights[row] if len(weights) else 1
            offsets[column + 1] = start + rows
            continue
        table = np.zeros(width * target_codes, np.int64)
        tally_pairs(own, lowest, width, target, weights, table)
        offsets[column + 1] = start + list_cells(table, width, own_x, own_y, own_counts)


def code_type(codes: int) -> type[np.unsignedinteger]:
    """The type in which a target with this many codes is held."""
    return np.uint8 if codes <= 256 else np.uint32


def count_tables(
    codes: Iterable[np.ndarray],
    axes: np.ndarray,
    target: np.ndarray,
    target_axis: np.ndarray,
    strata: int = 1,
    weights: np.ndarray | None = None,
    lowest: int = 0,
) -> Tables:
    """Count each column of `codes`, less `lowest`, against `target`, whose rows are grouped by stratum."""
    target_codes, widths = strata * (int(target_axis["bins"][0]) + 1), axes["bins"] + 1
    tables = Tables.with_room(int(np.minimum(widths * target_codes, len(target)).sum()), axes, target_axis)
    cells = tables.x, tables.y, tables.counts
    for first, block in enumerate(as_blocks(codes)):
        _count(
            block, lowest, widths[first:], target, target_codes, row_weights(weights), *cells, tables.offsets[first:]
        )
    return tables.trimmed()


def row_weights(weights: np.ndarray | None) -> np.ndarray:
    """Kernels take an empty array for no weights."""
    return np.empty(0, np.int64) if weights is None else weights


def as_blocks(columns: Iterable[np.ndarray]) -> list[np.ndarray]:
    """One block for the rows of an array, or a block for each of several arrays, which are not copied."""
    if isinstance(columns, np.ndarray):
        return [read_only(columns)]
    return [read_only(column[np.newaxis]) for column in columns]


@kernel
def _tally(values: np.ndarray, lowest: int, weights: np.ndarray, tallies: np.ndarray) -> None:
    for column in range(len(values)):
        own, tally = values[column], tallies[column]
        # With few values, each addition would wait for the one before; so they take turns at copies.
        copies = 8 if 64 * len(tally) < len(own) else 1
        spread = np.zeros(len(tally) * copies, np.int64)
        for row in range(len(own)):
            place = (np.int64(own[row]) - lowest) * copies + (row & (copies - 1))
            spread[np.uint64(place)] += weights[row] if len(weights) else 1
        for index in range(len(spread)):
            tally[index // copies] += spread[index]


def tally_codes(values: np.ndarray, lowest: int, span: int, weights: np.ndarray | None) -> np.ndarray:
    """How often each of `span` whole numbers, from `lowest` up, occurs in each row of `values`."""
    tallies = np.zeros((len(values), span), np.int64)
    _tally(read_only(values), lowest, row_weights(weights), tallies)
    return tallies


@kernel
def _look_up(values: np.ndarray, lowest: int, tables: np.ndarray, codes: np.ndarray) -> None:
    for column in range(len(values)):
        own, table, coded = values[column], tables[column], codes[column]
        for row in range(len(own)):
            coded[row] = table[np.uint64(np.int64(own[row]) - lowest)]


def look_up(values: np.ndarray, tables: np.ndarray, lowest: int = 0, out: np.ndarray | None = None) -> np.ndarray:
    """Each row of `values`, less `lowest`, through its own row of `tables`."""
    codes = np.empty(values.shape, tables.dtype) if out is None else out
    if values.itemsize == codes.itemsize and (tables[:, 1:] - tables[:, :-1] == 1).all():  # A mere shift.
        return np.add(values.view(codes.dtype), (tables[:, :1] - np.int64(lowest)).astype(codes.dtype), codes)
    _look_up(read_only(values), lowest, np.ascontiguousarray(tables), codes)
    return codes


def combinations(
    codes: Iterable[np.ndarray], spans: Iterable[int], weights: np.ndarray | None = None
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
