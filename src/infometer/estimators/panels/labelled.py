"""Coarse columns together with the target: all that a search asks of a table, wherever it lives."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from infometer.estimators.counting import AXIS, Tables, combinations, count_tables, tally_codes
from infometer.estimators.panels.coded import Coded, Key, RowCoded


def plain_axes(*widths: int) -> np.ndarray:
    """Axes with this many unordered codes. Tables keep their last code for missing; here it is an ordinary one."""
    axes = np.zeros(len(widths), AXIS)
    axes["bins"] = np.array(widths) - 1
    return axes


@dataclass(frozen=True)
class Cells:
    """The combinations of some columns that occur."""

    table: np.ndarray
    """The rows of each class in each."""
    membership: Any
    """Which rows are in which, in the form that the table needs."""


class Labelled(ABC):
    coded: Coded
    key: Key
    """The class alone."""

    @property
    def classes(self) -> int:
        return self.key.classes

    @abstractmethod
    def key_with(self, column: int, *, target: bool = True) -> Key:
        """One column as the state, with the class or without."""

    @abstractmethod
    def refined(self, cells: Cells | None, column: int) -> Cells: ...

    @abstractmethod
    def key_of_cells(self, cells: Cells, state_of_cell: np.ndarray, states: int) -> Key: ...

    @abstractmethod
    def tables(self, columns: tuple[int, ...], key: Key) -> Tables:
        """One table: the combinations of `columns` against the class, with the states as strata."""

    @abstractmethod
    def sample(self, rows: int) -> "LabelledRows":
        """At most about this many rows, in memory."""


class LabelledRows(Labelled):
    coded: RowCoded

    def __init__(self, coded: RowCoded, outcome: np.ndarray, classes: int, kept: np.ndarray | None = None) -> None:
        """`kept` has the positions of a sample's rows in the whole."""
        self.coded, self.outcome, self.kept, self._classes = coded, outcome, kept, classes

    @cached_property
    def key(self) -> Key:  # type: ignore[override]
        return Key.of(self.outcome, self._classes)

    def key_with(self, column: int, *, target: bool = True) -> Key:
        codes, width = self.coded.column(column), int(self.coded.widths[column])
        return (
            Key.of(self.outcome, self.classes, codes, width)
            if target
            else Key(codes, self.coded.sizes[column, :width], 1)
        )

    def refined(self, cells: Cells | None, column: int) -> Cells:
        codes, spans = [self.coded.column(column)], [int(self.coded.widths[column])]
        if cells is not None:
            codes, spans = [cells.membership, *codes], [len(cells.table), *spans]
        _, sizes, cell_of_row = combinations(codes, spans)
        return Cells(
            Key.of(self.outcome, self.classes, cell_of_row, len(sizes)).totals.reshape(len(sizes), -1), cell_of_row
        )

    def key_of_cells(self, cells: Cells, state_of_cell: np.ndarray, states: int) -> Key:
        return Key.of(self.outcome, self.classes, np.take(state_of_cell, cells.membership), states)

    def tables(self, columns: tuple[int, ...], key: Key) -> Tables:
        codes, width = self.coded.column(columns[0]), int(self.coded.widths[columns[0]])
        for other in columns[1:]:
            codes = codes.astype(np.uint32) * np.uint32(self.coded.widths[other]) + self.coded.column(other)
            width *= int(self.coded.widths[other])
        tables = count_tables(codes[np.newaxis], plain_axes(width), key.codes, plain_axes(key.classes), key.states)
        return tables.grouped() if len(tables.x) == len(codes) else tables

    def sample(self, rows: int) -> "LabelledRows":
        """Rows are chosen by what they hold, so their order cannot matter."""
        if self.coded.rows <= rows:
            return self
        hashes = (self.coded.fingerprints() + self.outcome * np.uint32(0x9E3779B1)) * np.uint32(0x85EBCA6B)
        buckets = tally_codes((hashes >> np.uint32(16))[np.newaxis], 0, 1 << 16, None)[0]
        if buckets.max() <= 50 + 3 * len(hashes) / (1 << 16):
            kept = np.flatnonzero(hashes < np.uint32((1 << 32) * rows // len(hashes)))
        else:  # Many rows are alike, and each kind must keep its share.
            kept = np.sort(np.argsort(hashes)[np.linspace(0, len(hashes) - 1, rows).astype(np.int64)])
        return LabelledRows(self.coded.taking(kept), self.outcome[kept], self.classes, kept)
