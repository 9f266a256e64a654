"""Sums of count × ln count over the tables of many coarse columns, counted and reduced in one pass.

Each row has a key, which is its state times the number of classes plus its class. A column's table
has a row for each key. From it come the sums over (state, class, column) and over (state, column),
and the information that chance alone would show between column and class within the states.
"""

import math

import numpy as np

from infometer.compiled import inner, kernel

FULL, BY_STATE, CHANCE = range(3)

_TABULATED = 4096
_COUNTS = np.arange(_TABULATED)
_COUNT_LOG_COUNT = _COUNTS * np.log(np.maximum(_COUNTS, 1))
_CHUNK = 1024
_MOST_SHARED_CELLS = 4096

# E[k ln(k / m)] for a Poisson count k of mean m, at even steps in the square root of m.
_STEPS_PER_ROOT, _LARGEST_ROOT = 64, 4
_MEANS = (np.arange(1, _STEPS_PER_ROOT * _LARGEST_ROOT + 2) / _STEPS_PER_ROOT) ** 2
_POISSON = np.exp(-_MEANS) * np.cumprod(_MEANS / np.arange(1, 70)[:, np.newaxis], axis=0)
_POISSON_BIAS = np.append(0.0, _COUNT_LOG_COUNT[1:70] @ _POISSON - _MEANS * np.log(_MEANS))


@inner
def _count_log_count(count: int) -> float:
    return _COUNT_LOG_COUNT[np.uint32(count)] if count < _TABULATED else count * math.log(count)


@inner
def _bias(mean: float) -> float:
    if mean >= _LARGEST_ROOT * _LARGEST_ROOT:
        return 0.5 + 1.0 / (12.0 * mean)
    place = math.sqrt(mean) * _STEPS_PER_ROOT
    below = np.uint32(place)
    return _POISSON_BIAS[below] + (place - below) * (_POISSON_BIAS[below + np.uint32(1)] - _POISSON_BIAS[below])


@inner
def reduce_table(
    table: np.ndarray, totals: np.ndarray, classes: int, width: int, chance: bool, sums: np.ndarray
) -> None:
    """Fill in `sums` from one flat table, whose keys occur `totals` times."""
    full = by_state = bias = 0.0
    for first in range(0, len(totals), classes):
        rows = 0
        for key in range(first, first + classes):
            rows += totals[key]
        for code in range(width if rows else 0):
            together = 0
            for key in range(first, first + classes):
                count = int(table[np.uint64(key * width + code)])
                together += count
                full += _count_log_count(count)
            by_state += _count_log_count(together)
            if chance and together:
                bias -= _bias(float(together))
                for key in range(first, first + classes):
                    bias += _bias(together * (totals[key] / rows))
        if chance and rows:
            bias += _bias(float(rows))
            for key in range(first, first + classes):
                bias -= _bias(float(totals[key]))
    sums[FULL], sums[BY_STATE], sums[CHANCE] = full, by_state, bias


@inner
def _tally(key: np.ndarray, first: np.ndarray, second: np.ndarray, width: int, depth: int, table: np.ndarray) -> None:
    """Add each row to the cell (key, first, second); a `depth` of 1 leaves `second` out."""
    cells = np.empty(_CHUNK, np.uint32)
    across, down, use_second = np.uint32(width * depth), np.uint32(depth), np.uint32(depth > 1)
    for start in range(0, len(key), _CHUNK):
        keys, ones, others = key[start : start + _CHUNK], first[start:], second[start:]
        for row in range(len(keys)):  # Apart from the additions, so that it vectorises.
            cells[row] = keys[row] * across + ones[row] * down + others[row] * use_second
        fours = len(keys) // 4 * 4
        for row in range(0, fours, 4):
            for step in range(4):
                table[cells[row + step]] += 1
        for row in range(fours, len(keys)):
            table[cells[row]] += 1


@kernel
def dense_sums(
    codes: np.ndarray, widths: np.ndarray, columns: np.ndarray, key: np.ndarray, totals: np.ndarray,
    classes: int, chance: bool, sums: np.ndarray,
) -> None:  # fmt: skip
    """The sums for the rows `columns` of `codes`."""
    keys, index = len(totals), 0
    while index < len(columns):
        first, second = columns[index], columns[min(index + 1, len(columns) - 1)]
        width, depth = widths[first], widths[second]
        # Adding to memory is the slow part, so two columns share each addition where their table is small.
        shared = index + 1 < len(columns) and keys * width * depth <= min(_MOST_SHARED_CELLS, len(key) // 2)
        table = np.zeros(keys * width * (depth if shared else 1), np.uint32)
        _tally(key, codes[first], codes[second], width, depth if shared else 1, table)
        if shared:
            both, table, other = table, np.empty(keys * width, np.uint32), np.zeros(keys * depth, np.uint32)
            for line in range(keys * width):
                cells, others, total = both[line * depth :], other[line // width * depth :], 0
                for code in range(depth):
                    total += cells[code]
                    others[code] += cells[code]
                table[line] = total
            reduce_table(other, totals, classes, depth, chance, sums[index + 1])
        reduce_table(table, totals, classes, width, chance, sums[index])
        index += 1 + shared


@kernel
def sparse_sums(
    codes: np.ndarray, rows: np.ndarray, spans: np.ndarray, fills: np.ndarray, widths: np.ndarray,
    columns: np.ndarray, key: np.ndarray, totals: np.ndarray, classes: int, chance: bool, sums: np.ndarray,
) -> None:  # fmt: skip
    """The same for columns that list `codes` and `rows` within their `spans`, and have their fill elsewhere."""
    for index in range(len(columns)):
        column = columns[index]
        width, own, listed = widths[column], codes[spans[column, 0] : spans[column, 1]], rows[spans[column, 0] :]
        table = np.zeros(len(totals) * width, np.uint32)
        for entry in range(len(own)):
            table[np.uint64(key[listed[entry]] * width + own[entry])] += 1
        for line in range(len(totals)):
            rest = totals[line]
            for code in range(width):
                rest -= table[line * width + code]
            if rest:  # A fill that no row has may lie beyond the table.
                table[line * width + fills[column]] += rest
        reduce_table(table, totals, classes, width, chance, sums[index])


@kernel
def table_sums(
    x: np.ndarray, key: np.ndarray, counts: np.ndarray, offsets: np.ndarray, widths: np.ndarray,
    totals: np.ndarray, classes: int, chance: bool, sums: np.ndarray,
) -> None:  # fmt: skip
    """The same for `Tables` that were counted elsewhere."""
    for index in range(len(widths)):
        table = np.zeros(len(totals) * widths[index], np.int64)
        for cell in range(offsets[index], offsets[index + 1]):
            table[key[cell] * widths[index] + x[cell]] += counts[cell]
        reduce_table(table, totals, classes, widths[index], chance, sums[index])
