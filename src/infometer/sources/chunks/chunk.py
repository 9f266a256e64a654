"""What a table in chunks must offer, and one chunk as the jobs see it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
import polars as pl

from infometer.sources import cleaning
from infometer.sources.checks import check_total_weight, weights_not_numbers, weights_not_whole
from infometer.sources.files.options import ReadOptions
from infometer.sources.storage import PolarsStorage, in_groups
from infometer.sources.table import Table
from infometer.sources.values import Column, Levels, Numbers, from_series

Partial = TypeVar("Partial")

_VALUES_READ_TOGETHER = 1 << 20


@dataclass(frozen=True)
class Chunk:
    place: tuple[int, int]
    """The number of its file or partition, and its own number there."""
    rows: int
    read: Callable[[list[str]], list[pl.Series]]


class Chunks(ABC):
    """Rows that can be visited any number of times."""

    names: list[str]
    rows: int | None = None
    """If that is known without a pass."""
    parse_text = False
    """Whether text may still be numbers."""
    most_cells = 5 << 20
    """How many counts one pass may gather."""
    if_changed: str
    """What to do about rows that differ from one pass to the next."""

    @abstractmethod
    def fold(
        self, names: list[str], work: Callable[[Chunk], Partial], merge: Callable[[Iterator[Partial]], Partial]
    ) -> Partial | None:
        """`work` on every chunk of these columns, merged in order; None without rows. Merged results merge again."""

    @abstractmethod
    def whole(self, purpose: str) -> pl.DataFrame:
        """All the rows in memory, or an error that says why `purpose` cannot have them."""


@dataclass(frozen=True)
class WideIntegers:
    """Integers that floats might not tell apart."""

    values: np.ndarray
    present: np.ndarray | None


Values = Column | WideIntegers


@dataclass(frozen=True)
class Selection:
    """Which rows count, how often, and how their cells are read. It travels to wherever the chunks are."""

    reading: ReadOptions
    parse_text: bool
    weights: str | None = None
    required: tuple[str, ...] = ()
    """Rows in which one of these is missing are set aside."""
    parsers: Mapping[str, Callable[[pl.Series], pl.Series]] = field(default_factory=dict)
    """For text that is really numbers or dates."""

    def needs(self, names: Sequence[str]) -> list[str]:
        return list(dict.fromkeys([*names, *self.required, *([] if self.weights is None else [self.weights])]))

    def parsed(self, series: pl.Series) -> pl.Series:
        return self.parsers[series.name](series).alias(series.name) if series.name in self.parsers else series

    def values(self, series: pl.Series) -> Values:
        """As the same cells would be read in memory."""
        name, series = series.name, self.parsed(series)
        if series.dtype in (pl.Int64, pl.UInt64):
            for code in cleaning.numeric_codes(self.reading.na_values):
                series = series.set((series.cast(pl.Float64) == code).fill_null(False), None)
            if name in self.reading.text_columns:
                return from_series(series.cast(pl.String))
            present = series.is_not_null().to_numpy() if series.has_nulls() else None
            return WideIntegers(series.fill_null(0).to_numpy(), present)
        column = Table((PolarsStorage(series.to_frame()),), self.reading, parse_text=False).column(name)
        if self.parse_text and isinstance(column, Levels) and column.is_text:
            return cleaning.without_labels(column, ())
        return column


def presence(values: Values) -> np.ndarray:
    if isinstance(values, WideIntegers):
        return np.ones(len(values.values), bool) if values.present is None else values.present
    return values.values == values.values if isinstance(values, Numbers) else values.codes >= 0


def as_floats(values: Numbers | WideIntegers) -> np.ndarray:
    """With NaN for missing."""
    if isinstance(values, WideIntegers) and values.present is not None:
        return np.where(values.present, values.values, np.nan)
    return values.values if values.values.dtype == np.float32 else values.values.astype(np.float64, copy=False)


def _weights(name: str, column: Values) -> np.ndarray:
    if isinstance(column, Levels) or (isinstance(column, Numbers) and column.time_type is not None):
        raise weights_not_numbers(name)
    values = as_floats(column).astype(np.float64, copy=False)
    if (bad := ~np.isfinite(values) | (values < 0) | (values != np.round(values))).any():
        raise weights_not_whole(name, f"one row has {values[bad.argmax()]:g}")
    check_total_weight(name, values.sum(), so_far=True)
    return values.astype(np.int64)


class ChunkRows:
    """The rows of one chunk that count."""

    def __init__(self, chunk: Chunk, selection: Selection) -> None:
        self.chunk, self.selection = chunk, selection
        self.kept: pl.Series | None = None
        self.weights: np.ndarray | None = None
        wanted = np.ones(chunk.rows, bool)
        for _, column in self.columns(selection.required):
            wanted &= presence(column)
        if selection.weights is not None:
            weights = _weights(*next(self.columns([selection.weights])))
            wanted &= weights > 0
            self.weights = weights[wanted]
        self.length = int(np.count_nonzero(wanted))
        self.total = self.length if self.weights is None else int(self.weights.sum())
        self.kept = None if self.length == chunk.rows else pl.Series(wanted)

    def series(self, names: Sequence[str]) -> Iterator[pl.Series]:
        """As stored. Only a few columns are held at a time."""
        for group in in_groups(list(names), max(1, _VALUES_READ_TOGETHER // self.chunk.rows)):
            for series in self.chunk.read(group):
                yield series if self.kept is None else series.filter(self.kept)

    def columns(self, names: Sequence[str]) -> Iterator[tuple[str, Values]]:
        return ((series.name, self.selection.values(series)) for series in self.series(names))
