"""Columns as small whole numbers: a bin or a level for each row, and a last code for missing."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from infometer.compiled import kernel
from infometer.estimators.counting import AXIS, tally_codes
from infometer.estimators.grid import PROFILE, assign_all_bins, fit_grids, room_for_edges

_WIDEST_TALLY = 1 << 16
_EXACT_IN_FLOAT64 = 1 << 53


@dataclass(frozen=True)
class Encoded:
    """Several columns over the same rows. Every array has one entry for each column."""

    codes: np.ndarray
    axes: np.ndarray
    profiles: np.ndarray
    edges: np.ndarray | None
    """Each bin's lowest value; None for categories."""


@kernel
def _look_up(values: np.ndarray, lowest: int, tables: np.ndarray, codes: np.ndarray) -> None:
    for column in range(len(values)):
        own, table, coded = values[column], tables[column], codes[column]
        for row in range(len(own)):
            coded[row] = table[np.uint64(np.int64(own[row]) - lowest)]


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


def _on_grid(values: np.ndarray, ordered: np.ndarray, cumulative: np.ndarray) -> Encoded:
    columns, rows = values.shape
    edges = np.empty((columns, room_for_edges(int(cumulative.max(initial=rows)))), values.dtype)
    profiles = np.zeros(columns, PROFILE)
    fit_grids(ordered, cumulative, edges, profiles)
    codes = np.empty(values.shape, np.uint16)
    assign_all_bins(values, edges, profiles, codes)
    return Encoded(codes, axes_of(profiles, ordered=True), profiles, edges)


def _encode_floats(values: np.ndarray, weights: np.ndarray | None) -> Encoded:
    if weights is None:
        return _on_grid(values, np.sort(values, axis=1), np.empty((len(values), 0), np.int64))
    order = np.argsort(values, axis=1)
    return _on_grid(values, np.take_along_axis(values, order, axis=1), _before(weights[order]))


def _encode_integers(values: np.ndarray, weights: np.ndarray | None) -> Encoded:
    lowest, highest = int(values.min()), int(values.max())
    span = highest - lowest + 1
    if max(-lowest, highest) > _EXACT_IN_FLOAT64:  # Only their order survives as floats.
        ranks = [np.unique(column, return_inverse=True)[1] for column in values]
        return _encode_floats(np.array(ranks, np.float64), weights)
    if span > min(_WIDEST_TALLY, values.shape[1] // 8):
        return _encode_floats(values.astype(np.float64), weights)
    # A narrow range is tallied, which is quicker than sorting, and only the range goes on the grid.
    tallies = tally_codes(values, lowest, span, weights)
    order = np.argsort(tallies == 0, axis=1, kind="stable")
    amounts = np.take_along_axis(tallies, order, axis=1)
    every_value = np.tile(np.arange(lowest, highest + 1.0), (len(values), 1))
    grid = _on_grid(every_value, np.where(amounts > 0, order + lowest, np.nan), _before(amounts))
    codes = np.empty(values.shape, np.uint16)
    _look_up(values, lowest, grid.codes, codes)
    return Encoded(codes, grid.axes, grid.profiles, grid.edges)


def encode_numbers(values: np.ndarray, weights: np.ndarray | None = None) -> Encoded:
    """Put each row of `values`, which is one column of a table, on its own quantile grid."""
    if values.dtype.kind in "iu":
        return _encode_integers(np.ascontiguousarray(values), weights)
    exact = np.float32 if values.dtype.itemsize <= 4 else np.float64
    return _encode_floats(np.ascontiguousarray(values, exact), weights)


def encode_levels(
    raw: np.ndarray,
    span: int,
    by_label: Callable[[np.ndarray], np.ndarray],
    weights: np.ndarray | None = None,
) -> tuple[Encoded, np.ndarray]:
    """Encode one categorical column from a library's own codes, which are below `span`; -1 is missing.

    `by_label` sorts raw codes by their labels, so that neither the order of the rows nor the way the
    column is stored can change a digit of a result. Also returns the raw code of each level.
    """
    values = np.ascontiguousarray(raw)[np.newaxis]
    tally = tally_codes(values, -1, span + 1, weights)[0]
    used = by_label(np.flatnonzero(tally[1:]))
    table = np.full((1, span + 1), len(used), np.uint16 if len(used) < _WIDEST_TALLY else np.uint32)
    table[0, used + 1] = np.arange(len(used))
    codes = np.empty(values.shape, table.dtype)
    _look_up(values, -1, table, codes)
    profiles = np.zeros(1, PROFILE)
    profiles["present"] = tally[1:].sum()
    profiles["distinct"] = profiles["bins"] = len(used)
    return Encoded(codes, axes_of(profiles, ordered=False), profiles, None), used
