"""A column's encoding, fixed from its summary, and then applied to any chunk."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from infometer.compiled import read_only
from infometer.estimators.encoding import axes_of, beyond_floats, distinct_floats, on_weighted_grid
from infometer.estimators.grid import PROFILE, assign_all_bins
from infometer.sources.chunks.chunk import Values, WideIntegers, as_floats, presence
from infometer.sources.chunks.summaries import LevelSummary, NumberSummary, Summary
from infometer.sources.source import Columns
from infometer.sources.values import Levels

POOLED = "(other)"


class RowsChanged(Exception):
    """A chunk holds what an earlier pass did not see."""


@dataclass(frozen=True)
class Coder:
    fine: Columns
    sizes: np.ndarray | None
    """The rows in each fine code but the missing one, if the summary knew them exactly."""
    wide_edges: np.ndarray | None = None
    """For integers beyond floats, which `fine` describes by their ranks."""
    pools: bool = False
    """Whether the last level stands for all the labels that are not listed."""
    groups: np.ndarray | None = None
    """What each fine code is counted as."""

    @property
    def span(self) -> int:
        """The number of codes, the missing one included."""
        return int(self.fine.axes["bins"][0] if self.groups is None else self.groups[-1]) + 1

    def coarsened(self, groups: np.ndarray) -> "Coder":
        groups = np.asarray(groups, np.uint32)
        return replace(self, groups=groups if self.groups is None else groups[self.groups])

    def described(self) -> Columns:
        fine = self.fine
        if self.groups is None:
            return fine
        axes, profiles, bins = fine.axes.copy(), fine.profiles.copy(), self.span - 1
        axes["bins"] = profiles["bins"] = bins
        firsts = np.zeros(bins + 1, np.int64)
        used, first_of_used = np.unique(self.groups[: fine.axes["bins"][0]], return_index=True)
        firsts[used] = first_of_used
        if fine.edges is not None:
            return replace(fine, axes=axes, profiles=profiles, edges=fine.edges[:, firsts])
        assert fine.labels is not None
        return replace(fine, axes=axes, profiles=profiles, labels=[(fine.labels[0][0], firsts[:bins])])

    def codes(self, column: Values) -> np.ndarray:
        codes = self._level_codes(column) if isinstance(column, Levels) else self._bin_codes(column)
        if self.groups is not None:
            codes = self.groups[codes]
        return codes.astype(np.uint16 if self.span <= 1 << 16 else np.uint32, copy=False)

    def _bin_codes(self, column: Values) -> np.ndarray:
        assert self.fine.edges is not None and not isinstance(column, Levels)
        if self.wide_edges is not None:
            assert isinstance(column, WideIntegers)
            bins = np.searchsorted(self.wide_edges[1:], column.values, "right")
            return np.where(presence(column), bins, len(self.wide_edges))
        values = as_floats(column)[np.newaxis]
        codes = np.empty(values.shape, np.uint16)
        assign_all_bins(read_only(values), self.fine.edges.astype(values.dtype), self.fine.profiles.copy(), codes)
        return codes[0]

    def _level_codes(self, column: Levels) -> np.ndarray:
        assert self.fine.labels is not None
        labels = self.fine.labels[0][0]
        listed, missing = labels.head(len(labels) - self.pools), len(labels)
        unlisted = missing - 1 if self.pools else missing + 1
        places = np.full(len(column.labels) + 1, missing, np.uint32)
        if len(listed) and len(column.labels):
            places[:-1] = (
                column.labels.cast(pl.Enum(listed), strict=False).to_physical().cast(pl.UInt32).fill_null(unlisted)
            )
        codes = places[column.codes]
        if codes.max() > missing:
            raise RowsChanged
        return codes


def _of_numbers(name: str, summary: NumberSummary) -> Coder:
    values, counts = summary.values, summary.counts
    is_wide = beyond_floats(values)
    points = distinct_floats(values) if is_wide else values
    points = np.append(points, np.nan).astype(np.float32 if values.dtype == np.float32 else np.float64)
    grid = on_weighted_grid(points[np.newaxis], np.append(counts, 0)[np.newaxis], int(counts.sum()))
    assert grid.edges is not None
    bins = int(grid.profiles["bins"][0])
    firsts = np.searchsorted(points, grid.edges[0, :bins])
    sizes = np.add.reduceat(counts, firsts) if summary.is_exact else None
    if not summary.is_exact:
        grid.profiles["distinct"] = max(summary.variety.distinct, len(values))
    columns = Columns([name], grid.axes, grid.profiles, grid.edges, time_type=summary.time_type)
    return Coder(columns, sizes, values[firsts] if is_wide else None)


def _of_levels(name: str, summary: LevelSummary) -> Coder:
    levels, pools = summary.levels.sort("label"), not summary.is_exact
    labels = levels["label"].extend_constant(POOLED, int(pools))
    profiles = np.zeros(1, PROFILE)
    profiles["present"], profiles["bins"] = summary.present, len(labels)
    profiles["distinct"] = max(summary.variety.distinct, len(labels)) if pools else len(labels)
    axes, positions = axes_of(profiles, ordered=False), np.arange(len(labels))
    columns = Columns([name], axes, profiles, labels=[(labels, positions)], problem=summary.problem)
    return Coder(columns, None if pools else levels["count"].to_numpy(), pools=pools)


def coder_of(name: str, summary: Summary) -> Coder:
    return _of_numbers(name, summary) if isinstance(summary, NumberSummary) else _of_levels(name, summary)
