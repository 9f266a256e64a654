"""Columns counted against the slices of a table, as pairs of samples in shared cells."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from infometer.estimators.counting import Tables
from infometer.estimators.two_samples import PairedCounts, cell_offsets
from infometer.sources.source import Against, Columns, Joint

_FEWEST_IDENTIFIERS = 8
_MOST_REPEATS = 4
_FEWEST_ROW_NUMBERS = 20
_NAMED_AS_KEY = re.compile(r"(?i:(^|[\W_])(id|key|index))$|[a-z](Id|ID)$")
# Values this close, for their size, and this much closer than their neighbours, are one value rounded two ways.
_ROUNDING, _ISOLATION = 1e-6, 1e-3
_LAST_BITS = 1e-14


@dataclass(frozen=True)
class Contrast:
    """One column in two samples."""

    counts: np.ndarray
    """A row for each sample, and a cell for each bin or level, then one for missing."""
    columns: Columns
    index: int
    unique_cell: int
    """In an identifier, the cell that holds all the values that do not repeat; otherwise -1."""

    @property
    def is_identifier(self) -> bool:
        return self.unique_cell >= 0

    @property
    def edges(self) -> np.ndarray | None:
        """Each bin's lowest value; None for labels."""
        if self.columns.edges is None or self.is_identifier:
            return None
        return self.columns.edges[self.index, : self.counts.shape[1] - 1].astype(np.float64)

    @property
    def is_exact(self) -> bool:
        """Whether each cell holds one value."""
        return bool(self.columns.axes["unresolved"][self.index] == 0)

    def cell_name(self, cell: int, spell: Callable[[str], str] = repr) -> str:
        if cell == self.counts.shape[1] - 1:
            return "missing"
        if cell == self.unique_cell:
            return "unique values"
        if self.columns.edges is not None:
            return self.value_name(float(self.columns.edges[self.index, cell]))
        assert self.columns.labels is not None
        labels, positions = self.columns.labels[self.index]
        return spell(labels[int(positions[cell])])

    def value_name(self, value: float, digits: int = 6) -> str:
        time_type = self.columns.time_type
        if time_type is None or abs(value) >= 2.0**63:
            return f"{value:.0f}" if 10.0 ** (digits - 1) <= abs(value) < 1e15 else f"{value:.{digits}g}"
        moment = np.int64(value).astype(time_type)
        if time_type.kind == "m":
            return str(moment.astype("m8[us]").item())
        return str(moment.astype("M8[s]")).removesuffix("T00:00:00").replace("T", " ")


@dataclass(frozen=True)
class Contrasts:
    """A batch of columns in two samples."""

    columns: Columns
    pairs: PairedCounts
    unique_cells: np.ndarray

    @cached_property
    def _offsets(self) -> np.ndarray:
        return self.pairs.offsets

    def __getitem__(self, index: int) -> Contrast:
        counts = self.pairs.counts[:, self._offsets[index] : self._offsets[index + 1]]
        return Contrast(counts, self.columns, index, int(self.unique_cells[index]))


def against_slices(joint: Joint) -> Against:
    axis = joint.columns[0].axes.copy()
    axis["ordered"] = False
    return Against(joint, joint.codes[0], axis)


def contrasts(columns: Columns, tables: Tables, sides: list[tuple[int | None, int]]) -> Iterator[Contrasts]:
    """For each pair of slices, where None stands for all the others, the columns in those two."""
    offsets = cell_offsets(tables.x_axes)
    places = offsets[tables.table_of_cell] + tables.x

    def tally(chosen: np.ndarray | slice) -> np.ndarray:
        return np.bincount(places[chosen], tables.counts[chosen], offsets[-1]).astype(np.int64)

    whole = tally(slice(None))
    for reference, current in sides:
        own = tally(tables.y == current)
        counts = np.array([whole - own if reference is None else tally(tables.y == reference), own])
        axes = tables.x_axes.copy()
        if columns.edges is None:
            unique_cells = _pool_unique_labels(counts, offsets)
        else:
            _merge_rounded(counts, offsets, columns)
            unique_cells = _pool_row_numbers(counts, offsets, columns)
            axes["ordered"] &= unique_cells < 0
        yield Contrasts(columns, PairedCounts(counts, axes), unique_cells)


def _pool_unique_labels(counts: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """In a column whose labels hardly repeat in the larger sample, count those that do not as one.

    A placeholder that takes the place of identifiers keeps its own cell, and so still shows. Returns the cells.
    """
    starts, ends = offsets[:-1], offsets[1:] - 1
    present = np.add.reduceat(counts, starts, axis=1) - counts[:, ends]
    distinct = np.add.reduceat(counts > 0, starts, axis=1, dtype=np.int64) - (counts[:, ends] > 0)
    largest = present >= np.maximum(present.max(axis=0) / 2, _FEWEST_IDENTIFIERS)
    identifiers = (largest & (distinct >= 0.95 * present)).any(axis=0)
    unique_cells = np.full(len(starts), -1)
    for column in np.flatnonzero(identifiers):
        own = counts[:, starts[column] : ends[column]]
        rare = own.sum(axis=0) <= _MOST_REPEATS
        pooled = own[:, rare].sum(axis=1)
        own[:, rare] = 0
        unique_cells[column] = rare.argmax()
        own[:, unique_cells[column]] += pooled
    return unique_cells


def _pool_row_numbers(counts: np.ndarray, offsets: np.ndarray, columns: Columns) -> np.ndarray:
    """Whole numbers that never repeat in a sample, and run on or are named as a key, count as one value.

    That value is the column's first cell. Returns the cells, with -1 for the other columns.
    """
    assert columns.edges is not None
    profiles = columns.profiles
    present = np.add.reduceat(counts, offsets[:-1], axis=1) - counts[:, offsets[1:] - 1]
    larger = present.max(axis=0)
    with np.errstate(invalid="ignore"):
        whole = sum(profiles[end] % 1 for end in ("lowest", "second_lowest", "second_highest", "highest")) == 0
    found = whole & (profiles["distinct"] >= larger) & (larger >= _FEWEST_ROW_NUMBERS) & (columns.time_type is None)
    for column in np.flatnonzero(found):
        own, profile = counts[:, offsets[column] : offsets[column + 1] - 1], profiles[column]
        with np.errstate(over="ignore"):
            widths = np.diff(columns.edges[column, : own.shape[1]].astype(float), append=profile["highest"] + 1)
        filled = own.sum(axis=0) if profile["distinct"] == profile["present"] else own.max(axis=0)
        runs_on = filled[widths <= filled].sum() >= 0.9 * filled.sum() or (
            profile["distinct"] == profile["present"] > (profile["highest"] - profile["lowest"]) / 1.5
        )
        found[column] = (own <= widths).all() and (runs_on or bool(_NAMED_AS_KEY.search(columns.names[column])))
        if found[column]:
            own[:] = 0
            own[:, 0] = present[:, column]
    return np.where(found, 0, -1)


def _merge_rounded(counts: np.ndarray, offsets: np.ndarray, columns: Columns) -> None:
    """Move each bin's rows to the bin before, where that starts at the same value but for rounding."""
    assert columns.edges is not None
    bins = columns.axes["bins"]
    if columns.time_type is not None or bins.max() < 2:
        return
    edges = columns.edges[:, : bins.max()]
    with np.errstate(invalid="ignore", over="ignore"):
        edges = np.where(np.arange(edges.shape[1]) < bins[:, np.newaxis], edges, np.nan).astype(np.float64)
        gaps, size = np.diff(edges), np.abs(edges[:, 1:])
        padded = np.pad(gaps, ((0, 0), (1, 1)), constant_values=np.nan)
        isolated = ~(gaps > _ISOLATION * np.fmin(padded[:, :-2], padded[:, 2:]))
        fractional = (edges[:, 1:] != np.rint(edges[:, 1:])) | (edges[:, :-1] != np.rint(edges[:, :-1]))
        span = np.nansum(gaps, axis=1, keepdims=True)
        last_bits = (gaps <= _LAST_BITS * size) & ((gaps <= _ROUNDING * span) | (span <= _LAST_BITS * size))
        twins = fractional & (gaps < np.inf) & (last_bits | (isolated & (gaps <= _ROUNDING * size)))
    column, before = np.nonzero(twins)
    cells = offsets[column] + before + 1
    run_starts = np.maximum.accumulate(np.where(np.diff(cells, prepend=-1) > 1, cells - 1, 0))
    for side in counts:
        np.add.at(side, run_starts, side[cells])
        side[cells] = 0
