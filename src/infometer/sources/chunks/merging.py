"""Adding up what the chunks found, in memory that does not grow with their number."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any, Protocol, Self

import numpy as np

from infometer.errors import InputError
from infometer.estimators.counting import combinations

DENSE_CELLS = 1 << 22
MOST_LISTED_CELLS = 1 << 25


class Mergeable(Protocol):
    @property
    def bulk(self) -> int:
        """A rough size, by which parts are paired for merging."""

    def merged(self, later: Self) -> Self: ...


class _Pile:
    """Merges like with like, so that each part goes through few merges, and few losses of detail."""

    def __init__(self) -> None:
        self.parts: list[Mergeable] = []

    def add(self, part: Mergeable) -> None:
        while self.parts and 2 * part.bulk >= self.parts[-1].bulk + 1:
            part = self.parts.pop().merged(part)
        self.parts.append(part)

    def total(self) -> Mergeable:
        return reduce(lambda later, earlier: earlier.merged(later), reversed(self.parts))


def merge_each(partials: Iterator[dict[Any, Any]]) -> dict[Any, Any]:
    """Merge the values that have the same key."""
    piles: dict[Any, _Pile] = {}
    for partial in partials:
        for key in list(partial):
            piles.setdefault(key, _Pile()).add(partial.pop(key))
    return {key: piles.pop(key).total() for key in list(piles)}


@dataclass(frozen=True)
class Sum:
    value: Any
    bulk = 1

    def merged(self, later: "Sum") -> "Sum":
        return Sum(self.value + later.value)


def _check_listed(cells: int) -> None:
    if cells > MOST_LISTED_CELLS:
        raise InputError(
            f"More than {MOST_LISTED_CELLS:,} combinations of values occur, the limit for a table that is not in "
            "memory. Count fewer columns together, or leave out those with very many levels."
        )


@dataclass(frozen=True)
class Cells:
    """The counts in a table of `size` cells: of every cell, or of those that `places` lists, perhaps many times."""

    size: int
    counts: np.ndarray
    places: np.ndarray | None

    @property
    def bulk(self) -> int:
        return 1 if self.size <= DENSE_CELLS else len(self.counts)

    def merged(self, later: "Cells") -> "Cells":
        if self.size > DENSE_CELLS:
            assert self.places is not None and later.places is not None
            both = np.concatenate([self.counts, later.counts]), np.concatenate([self.places, later.places])
            places, counts = Cells(self.size, *both).occupied()
            _check_listed(len(places))
            return Cells(self.size, counts, places)
        table = self._table()
        if later.places is None:
            table += later.counts
        else:
            np.add.at(table, later.places, later.counts)
        return Cells(self.size, table, None)

    def _table(self) -> np.ndarray:
        if self.places is None:
            return self.counts
        table = np.zeros(self.size, np.int64)
        np.add.at(table, self.places, self.counts)
        return table

    def occupied(self) -> tuple[np.ndarray, np.ndarray]:
        """The cells that are not empty, rising, and their counts."""
        if self.places is not None and self.size > 4 * len(self.places):
            return summed(self.places, self.counts)
        table = self._table()
        places = np.flatnonzero(table)
        return places, table[places]


@dataclass(frozen=True)
class Combinations:
    """Rising combinations of codes, with one row for each column."""

    codes: np.ndarray
    counts: np.ndarray

    @property
    def bulk(self) -> int:
        return len(self.counts)

    def merged(self, later: "Combinations") -> "Combinations":
        codes = np.hstack([self.codes, later.codes])
        cells, counts, _ = combinations(codes, codes.max(axis=1) + 1, np.concatenate([self.counts, later.counts]))
        _check_listed(cells.size)
        return Combinations(cells, counts)


def run_starts(ordered: np.ndarray) -> np.ndarray:
    """Where each run of equal values starts."""
    return np.flatnonzero(np.concatenate([np.ones(min(len(ordered), 1), bool), ordered[1:] != ordered[:-1]]))


def summed(keys: np.ndarray, amounts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct keys, rising, and the total amount of each."""
    order = np.argsort(keys)
    keys = keys[order]
    starts = run_starts(keys)
    return keys[starts], np.add.reduceat(amounts[order], starts)
