"""Columns as small whole numbers: a bin or a level for each row, and a last code for missing."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from infometer.compiled import kernel, read_only
from infometer.estimators.counting import AXIS, Tables, look_up, tally_codes
from infometer.estimators.grid import PROFILE, assign_all_bins, fit_grids, room_for_edges
from infometer.limits import EXACT_IN_FLOAT64

_WIDEST_TALLY = 1 << 16
KEY_RANGE = 1 << 32
"""Huge integers within this range of each other are keys, of which only the last digits mean anything."""
_TILE_ROWS = 512


@dataclass(frozen=True)
class Encoded:
    """Several columns over the same rows. Every array has one entry for each column."""

    codes: np.ndarray
    axes: np.ndarray
    profiles: np.ndarray
    edges: np.ndarray | None = None
    """Each bin's lowest value; None for categories."""
    levels: list[np.ndarray] | None = None
    """For categories, the library's own code for each level."""


@dataclass(frozen=True)
class Narrow:
    """Whole numbers in a short range. They can be counted as they are, and only the range encoded."""

    values: np.ndarray | list[np.ndarray]
    lowest: int
    span: int
    encode_range: Callable[[np.ndarray], Encoded]
    """From the tallies of the range, its encoding."""

    @property
    def axes(self) -> np.ndarray:
        axes = np.zeros(len(self.values), AXIS)
        axes["bins"] = self.span - 1
        return axes

    def encoded(self, weights: np.ndarray | None) -> Encoded:
        values = self.values[0][np.newaxis] if len(self.values) == 1 else np.asarray(self.values)
        whole_range = self.encode_range(tally_codes(values, self.lowest, self.span, weights))
        return replace(whole_range, codes=look_up(values, whole_range.codes, self.lowest))

    def recoded(self, counted: Tables) -> tuple[Encoded, Tables]:
        """The range's encoding, and tables that were counted on `axes` in its codes."""
        places = counted.table_of_cell * self.span + counted.x
        tallies = np.bincount(places, counted.counts, len(self.values) * self.span)
        whole_range = self.encode_range(tallies.astype(np.int64).reshape(-1, self.span))
        x = whole_range.codes.astype(np.uint32).ravel()[places]
        return whole_range, replace(counted, x=x, x_axes=whole_range.axes)


def _before(amounts: np.ndarray) -> np.ndarray:
    cumulative = np.zeros((len(amounts), amounts.shape[1] + 1), np.int64)
    np.cumsum(amounts, axis=1, out=cumulative[:, 1:])
    return cumulative


def axes_of(profiles: np.ndarray, *, ordered: bool) -> np.ndarray:
    """Two values have no order worth using, and score alike as numbers, booleans or text."""
    axes = np.zeros(len(profiles), AXIS)
    axes["bins"], axes["unresolved"] = profiles["bins"], profiles["unresolved"]
    axes["ordered"] = ordered & (profiles["distinct"] > 2)
    return axes


def _on_grid(values: np.ndarray, ordered: np.ndarray, cumulative: np.ndarray, rows: int) -> Encoded:
    columns = len(values)
    edges = np.empty((columns, room_for_edges(rows)), values.dtype)
    profiles = np.zeros(columns, PROFILE)
    fit_grids(ordered, cumulative, edges, profiles)
    codes = np.empty(values.shape, np.uint16)
    assign_all_bins(read_only(values), edges, profiles, codes)
    return Encoded(codes, axes_of(profiles, ordered=True), profiles, edges)


@kernel
def _transpose(table: np.ndarray, columns: np.ndarray) -> None:
    """A tile at a time, so that each row is fetched from memory once."""
    for start in range(0, len(table), _TILE_ROWS):
        tile = table[start : start + _TILE_ROWS]
        for column in range(len(columns)):
            part = columns[column, start:]
            for row in range(len(tile)):
                part[row] = tile[row, column]


@kernel
def _narrow(table: np.ndarray, columns: np.ndarray) -> bool:
    """Transpose wide integers into bytes. Returns whether they all fitted."""
    changed = False
    for row in range(len(table)):
        for column in range(len(columns)):
            columns[column, row] = table[row, column]
            changed |= np.int8(table[row, column]) != table[row, column]
    return not changed


def _contiguous(values: np.ndarray) -> np.ndarray:
    """Each column in one piece. NumPy's own copy is slow on a long table that is stored by rows."""
    if values.flags.c_contiguous or values.size < 1 << 19 or len(values) == 1 or values.dtype == np.float16:
        return np.ascontiguousarray(values)
    table, head = values.T.view(), values[:, :_TILE_ROWS]
    table.flags.writeable = False
    look_small = values.dtype.kind in "iu" and values.itemsize > 1 and (head == head.astype(np.int8)).all()
    if look_small and _narrow(table, columns := np.empty(values.shape, np.int8)):
        return columns
    _transpose(table, columns := np.empty(values.shape, values.dtype))
    return columns


def beyond_floats(values: np.ndarray) -> bool:
    """Whether these are integers, some of which floats might not tell apart."""
    is_whole = values.dtype.kind in "iu" and values.size > 0
    return is_whole and max(-int(values.min()), int(values.max())) > EXACT_IN_FLOAT64


def distinct_floats(integers: np.ndarray) -> np.ndarray:
    """Integers as floats with the same order and ties. Past 2^53, those that would merge are nudged apart."""
    if not beyond_floats(integers):
        return integers.astype(np.float64)
    if int(integers.max()) - int(integers.min()) < KEY_RANGE:
        return np.unique(integers, return_inverse=True)[1].astype(np.float64)
    ordered = np.sort(integers)  # Hashes seldom merge, and sorting is several times quicker than ranking.
    if np.count_nonzero(np.diff(ordered.astype(np.float64))) == np.count_nonzero(np.diff(ordered)):
        return integers.astype(np.float64)
    distinct, ranks = np.unique(integers, return_inverse=True)
    # Read as integers, the bits of floats of one sign count them off in order.
    floats, steps = distinct.astype(np.float64), np.arange(len(distinct))
    places = np.maximum.accumulate(abs(floats).view(np.int64) * np.sign(floats).astype(np.int64) - steps) + steps
    return (abs(places).view(np.float64) * np.sign(places))[ranks]


def prepare_numbers(values: np.ndarray, weights: np.ndarray | None = None) -> Encoded | Narrow:
    """Put each row of `values`, which is one column of a table, on its own quantile grid."""
    values = _contiguous(values.astype(np.float64) if values.dtype.itemsize > 8 else values)
    if values.dtype.kind in "iu":
        lowest, highest = int(values.min()), int(values.max())
        if max(-lowest, highest) > EXACT_IN_FLOAT64:
            values = np.array(list(map(distinct_floats, values)))
        elif highest - lowest < min(_WIDEST_TALLY, values.shape[1] // 8):
            return Narrow(values, lowest, highest - lowest + 1, lambda tallies: _range_on_grid(tallies, lowest))
    values = values.astype(np.float32 if values.dtype in (np.float16, np.float32) else np.float64, copy=False)
    if weights is None:
        return _on_grid(values, np.sort(values, axis=1), np.empty((len(values), 0), np.int64), values.shape[1])
    return on_weighted_grid(values, np.broadcast_to(weights, values.shape), int(weights.sum()))


def on_weighted_grid(values: np.ndarray, amounts: np.ndarray, rows: int) -> Encoded:
    """Each value stands for its amount of the `rows`, which is at least 1 unless the value is NaN."""
    # NumPy's argsort leaves its fast path at the first NaN, so infinity stands in for it where it can.
    order = np.argsort(values if (values == np.inf).any() else np.fmin(values, np.inf), axis=1)
    order += np.arange(0, values.size, values.shape[1])[:, np.newaxis]
    return _on_grid(values, np.take(values, order), _before(np.take(amounts, order)), rows)


def _range_on_grid(tallies: np.ndarray, lowest: int) -> Encoded:
    order = np.argsort(tallies == 0, axis=1, kind="stable")
    amounts = np.take_along_axis(tallies, order, axis=1)
    every_value = np.tile(np.arange(tallies.shape[1], dtype=np.float64) + lowest, (len(tallies), 1))
    return _on_grid(every_value, np.where(amounts > 0, order + lowest, np.nan), _before(amounts), int(tallies[0].sum()))


def prepare_levels(raw: list[np.ndarray], orders: list[np.ndarray]) -> Narrow:
    """Categorical columns, from a library's own codes, in which -1 is missing.

    `orders` lists each column's raw codes in the order of their labels, so that neither the order of
    the rows nor the way a column is stored can change a digit of a result.
    """

    def encode_range(tallies: np.ndarray) -> Encoded:
        codes = np.empty(tallies.shape, np.uint16 if tallies.shape[1] < _WIDEST_TALLY else np.uint32)
        levels = [order[tally[1:][order] > 0] for order, tally in zip(orders, tallies, strict=True)]
        for own, used in zip(codes, levels, strict=True):
            own[:] = len(used)
            own[1:][used] = np.arange(len(used))
        profiles = np.zeros(len(raw), PROFILE)
        profiles["present"] = tallies[:, 1:].sum(axis=1)
        profiles["distinct"] = profiles["bins"] = list(map(len, levels))
        return Encoded(codes, axes_of(profiles, ordered=False), profiles, levels=levels)

    return Narrow(raw, -1, max(map(len, orders)) + 1, encode_range)


def encode(prepared: Encoded | Narrow, weights: np.ndarray | None = None) -> Encoded:
    """With a code for every row."""
    return prepared.encoded(weights) if isinstance(prepared, Narrow) else prepared
