"""What a job may ask of a table, wherever it lives: describe columns, and count them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import polars as pl

from infometer.errors import InputError
from infometer.estimators.counting import Tables
from infometer.sources.files.options import ReadOptions

Outcome = TypeVar("Outcome")

RARE = 4
"""Where an engine meets too many labels, those in this many rows or fewer are pooled."""


@dataclass(frozen=True)
class Columns:
    """How some columns are encoded. Every array has one entry for each name."""

    names: list[str]
    axes: np.ndarray
    profiles: np.ndarray
    edges: np.ndarray | None = None
    """Each bin's lowest value, for numbers and dates; None for categories."""
    labels: list[tuple[pl.Series, np.ndarray]] | None = None
    """For categories, some labels and the position among them of each code's own."""
    time_type: np.dtype | None = None
    """What the edges count, for dates, times or durations."""
    problem: str = ""
    """Why one column cannot be scored."""

    @property
    def kind(self) -> str:
        return "categorical" if self.edges is None else "numeric"

    @property
    def identifiers(self) -> np.ndarray:
        """Which columns have labels that hardly repeat, and so say nothing about a new row."""
        present, distinct = self.profiles["present"], self.profiles["distinct"]
        hardly_repeat = ((distinct >= 0.95 * present) & (present >= 20)) | ((distinct == present) & (present >= 8))
        return hardly_repeat & (self.edges is None)

    def value_names(self, index: int = 0) -> list[str]:
        """One column's label for each level, or lowest value for each bin, as text."""
        if self.edges is None:
            assert self.labels is not None
            labels, positions = self.labels[index]
            return labels.gather(positions).to_list()
        edges = self.edges[index, : self.axes["bins"][index]]
        if self.time_type is not None:
            return list(map(str, edges.astype(np.int64).astype(self.time_type)))
        return [str(edge).removesuffix(".0") for edge in edges]


@dataclass(frozen=True)
class Joint:
    """The combinations of some columns' codes that occur, in rising order."""

    columns: list[Columns]
    codes: np.ndarray
    """One row for each column, and one entry for each combination."""
    counts: np.ndarray


@dataclass(frozen=True)
class Against:
    """What each column is counted against: any function of a joint's combinations."""

    joint: Joint
    codes: np.ndarray
    """For each combination, its stratum times the number of the axis's codes, plus its code."""
    axis: np.ndarray
    strata: int = 1


@dataclass(frozen=True)
class Request:
    """How the user asked for a table to be read."""

    reading: ReadOptions
    """`text_columns` are to be categorical, and `na_values` missing, whatever the source."""
    drop_missing: bool
    threads: int
    weights: str | None
    notes: list[str]


class Source(ABC):
    """A table. Rows that were set aside, and frequency weights, are already accounted for."""

    names: list[str]
    notes: list[str]
    rows: int
    drop_missing: bool = False

    @abstractmethod
    def joint(self, names: Sequence[str]) -> Joint:
        """Count these columns together."""

    @abstractmethod
    def scan(
        self,
        names: Sequence[str],
        against: Against,
        work: Callable[[Columns, Tables], Outcome],
    ) -> Iterator[tuple[Columns, Outcome]]:
        """Count every column against `against`, and give batches to `work`, on any thread."""

    @abstractmethod
    def where_present(self, name: str) -> "Source":
        """The same table without the rows in which this column is missing."""

    def coarsened(self, groups: Mapping[str, np.ndarray]) -> "Source":
        """The same table, in which the code `c` of each named column is counted as `groups[name][c]`.

        The groups of a numeric column rise with its bins. The last group is that of the missing code,
        so the axis of a column that `joint` or `scan` describes has `bins = groups[name][-1]`.
        """
        raise InputError("This table cannot be counted on coarse bins.")

    def sample(self, names: Sequence[str], rows: int) -> pl.DataFrame:
        """About `rows` rows spread over the table, the same ones each time, with missing values as nulls."""
        raise InputError("This table gives no sample of its rows.")

    def loaded(self, purpose: str) -> "Source":
        """The table in memory, for a `purpose` that needs its rows."""
        raise InputError(f"{purpose} needs the rows themselves. Load the table, or a sample of it, into memory.")

    def repeated_share(self, names: Sequence[str]) -> float:
        """Roughly, the share of rows that repeat another in these columns, the most varied first."""
        return 0.0
