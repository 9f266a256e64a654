"""Term totals for blocks of all pairs of sparse rows.

A cell that only one row has adds that row's own limit, so only the cells that two rows share are visited.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from infometer.compiled import kernel, read_only
from infometer.divergences.dense_pairs import add_parts, mend, separate_totals
from infometer.divergences.kernels import cell_values, segment_totals
from infometer.divergences.records import Part, Term, Total

_BUFFER = 1 << 16


class _Entries(NamedTuple):
    """The stored entries of a block of rows, in order of cell."""

    cells: np.ndarray
    rows: np.ndarray
    values: np.ndarray


@kernel
def _shared(p: tuple, q: tuple, entry: int, runs: np.ndarray, found: np.ndarray) -> tuple:
    """List the values of entries that share a cell, from p's `entry` on until `found` is full.

    `runs` gets, for each of p's entries, where those of q with its cell start and stop.
    """
    (p_cells, _, p_values), (q_cells, _, q_values) = p, q
    count, first = 0, runs[entry - 1, 0] if entry else 0
    last = runs[entry - 1, 1] if entry else 0
    while entry < len(p_cells):
        while first < len(q_cells) and q_cells[first] < p_cells[entry]:
            first += 1
        last = max(first, last)
        while last < len(q_cells) and q_cells[last] == p_cells[entry]:
            last += 1
        if count + last - first > found.shape[1]:
            break
        runs[entry, 0], runs[entry, 1] = first, last
        for other in range(np.uint64(first), np.uint64(last)):
            found[0, np.uint64(count)], found[1, np.uint64(count)] = p_values[entry], q_values[other]
            count += 1
        entry += 1
    return entry, count


@kernel
def _add_shared(
    p: tuple, q: tuple, runs: np.ndarray, values: np.ndarray, block: np.ndarray, shared: np.ndarray
) -> None:
    """Add what the listed cells give beyond their two entries alone, and count them if `shared` has room."""
    (p_rows, p_alone), (q_rows, q_alone), count = p, q, 0
    for entry in range(len(runs)):
        row = np.uint64(p_rows[entry])
        for other in range(np.uint64(runs[entry, 0]), np.uint64(runs[entry, 1])):
            block[row, np.uint64(q_rows[other])] += values[np.uint64(count)] - (p_alone[entry] + q_alone[other])
            if len(shared):
                shared[row, np.uint64(q_rows[other])] += 1
            count += 1


@kernel
def _side_by_side(p: tuple, q: tuple, rows: np.ndarray, columns: np.ndarray, out: np.ndarray) -> np.ndarray:
    """Write each pair's values on the cells that either row has. Returns where each pair starts, and the end."""
    (p_starts, p_cells, p_values), (q_starts, q_cells, q_values) = p, q
    starts, count = np.zeros(len(rows) + 1, np.int64), 0
    for pair in range(len(rows)):
        a, a_end = p_starts[rows[pair]], p_starts[rows[pair] + 1]
        b, b_end = q_starts[columns[pair]], q_starts[columns[pair] + 1]
        while a < a_end or b < b_end:
            in_p = b == b_end or (a < a_end and p_cells[a] <= q_cells[b])
            in_q = a == a_end or (b < b_end and q_cells[b] <= p_cells[a])
            out[0, count], out[1, count] = p_values[a] if in_p else 0.0, q_values[b] if in_q else 0.0
            a, b, count = a + in_p, b + in_q, count + 1
        starts[pair + 1] = count
    return starts


def _limits(limit: Part | float, values: np.ndarray, parameter: float) -> np.ndarray:
    """What each entry adds against a zero; infinite limits are found by counting instead."""
    if callable(limit):
        return limit(values, parameter)
    return np.full(len(values), 0.0 if limit == np.inf else limit)


class SparsePairs:
    """For CSR arrays with sorted indices, and no repeated entries or stored zeros."""

    def __init__(self, p: Any, q: Any) -> None:
        self._same = p is q
        self._arrays = [
            tuple(map(read_only, (rows.indptr.astype(np.int64), rows.indices.astype(np.int64), rows.data)))
            for rows in (p, q)
        ]
        self._sizes = np.diff(p.indptr), np.diff(q.indptr)
        self._blocks: dict[tuple[int, int, int], _Entries] = {}

    def _entries(self, side: int, rows: slice) -> _Entries:
        key = side * (not self._same), rows.start, rows.stop
        if key not in self._blocks:
            starts, cells, values = self._arrays[side]
            stored = slice(starts[rows.start], starts[rows.stop])
            # A row has each cell once, so the order among equals cannot change a sum.
            order = np.argsort(cells[stored])
            owners = np.repeat(np.arange(rows.stop - rows.start), self._sizes[side][rows])
            self._blocks[key] = _Entries(cells[stored][order], owners[order], values[stored][order])
        return self._blocks[key]

    def listed(self, terms: Sequence[Term], rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        room = self._sizes[0][rows].astype(np.int64) + self._sizes[1][columns]
        cuts = np.flatnonzero(np.diff(np.cumsum(room) // _BUFFER)) + 1
        totals = []
        for part in np.split(np.arange(len(rows)), cuts):
            cells = np.empty((2, room[part].sum()))
            starts = _side_by_side(*self._arrays, rows[part], columns[part], cells)
            totals.append(segment_totals(terms, cells[0], cells[1], starts[:-1], starts[:-1], np.diff(starts)))
        return np.concatenate(totals, axis=1)

    def block(self, term: Term, rows: slice, columns: slice) -> np.ndarray:
        height, width = rows.stop - rows.start, columns.stop - columns.start
        if term.total is not Total.SUM:
            p_rows, q_rows = np.mgrid[rows, columns]
            return self.listed([term], p_rows.ravel(), q_rows.ravel()).reshape(height, width)
        p, q = self._entries(0, rows), self._entries(1, columns)
        p_alone, q_alone = (
            _limits(term.q_zero, p.values, term.parameter),
            _limits(term.p_zero, q.values, term.parameter),
        )
        of_p, of_q = (
            np.bincount(p.rows, p_alone, height).astype(float),
            np.bincount(q.rows, q_alone, width).astype(float),
        )
        if term.split and term.split.is_separate:
            return separate_totals(term.split, of_p, of_q)
        block, shared = np.zeros((height, width)), np.zeros((height * term.infinite_at_zero, width), np.int64)
        runs, found, start = np.empty((len(p.cells), 2), np.int64), np.empty((2, max(_BUFFER, width))), 0
        while start < len(p.cells):
            stop, count = _shared(tuple(p), tuple(q), start, runs, found)
            values, some = cell_values(term, *found[:, :count]), slice(start, stop)
            _add_shared((p.rows[some], p_alone[some]), (q.rows, q_alone), runs[some], values, block, shared)
            start = stop
        lost = (of_p.any() or of_q.any()) and add_parts(block, of_p, of_q, abs(of_p), abs(of_q))
        if term.q_zero == np.inf:
            block[shared < self._sizes[0][rows, None]] = np.inf
        if term.p_zero == np.inf:
            block[shared < self._sizes[1][None, columns]] = np.inf
        if lost:
            mend(self, term, block, rows, columns)
        return block
