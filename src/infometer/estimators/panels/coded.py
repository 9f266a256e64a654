"""A table of coarse codes, and what its columns tell about one variable within the states of another."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from infometer.compiled import kernel
from infometer.estimators.counting import tally_codes
from infometer.estimators.panels import planes
from infometer.estimators.panels.sums import BY_STATE, CHANCE, FULL, dense_sums, sparse_sums
from infometer.parallel import Crew

_WORTH_A_THREAD = 1 << 20

Counter = Callable[..., None]


def count_log_count(counts: np.ndarray, axis: int | None = None) -> np.ndarray:
    return (counts * np.log(np.maximum(counts, 1))).sum(axis)


@dataclass(frozen=True)
class Key:
    """Each row's state times `classes` plus its class."""

    codes: np.ndarray
    totals: np.ndarray
    classes: int

    @classmethod
    def of(cls, outcome: np.ndarray, classes: int, state: np.ndarray | None = None, states: int = 1) -> "Key":
        dtype: Any = np.uint8 if states * classes < 256 else np.uint32
        codes = outcome.astype(dtype)
        if state is not None:
            codes += state.astype(dtype, copy=False) * dtype(classes)
        return cls(codes, tally_codes(codes[np.newaxis], 0, states * classes, None)[0], classes)

    @property
    def states(self) -> int:
        return len(self.totals) // self.classes

    @cached_property
    def planes(self) -> np.ndarray:
        packed = planes.room_for_planes(len(self.totals) - 1, len(self.codes))
        planes.pack(self.codes[np.newaxis], np.array([0, len(packed)]), packed.view(np.uint8))
        return packed

    @cached_property
    def sums(self) -> tuple[float, float]:
        """Over the keys, and over the states."""
        by_state = self.totals.reshape(-1, self.classes).sum(axis=1)
        return float(count_log_count(self.totals)), float(count_log_count(by_state))


@dataclass(frozen=True)
class Information:
    """For some columns X, with the class Y and the state S, as counted and in nats."""

    gain: np.ndarray
    """I(X; Y | S)"""
    chance: np.ndarray
    """What `gain` would be by chance, if that was asked for."""
    shared: np.ndarray
    """I(X; S)"""
    entropy: np.ndarray
    """H(X, S, Y)"""


@dataclass(frozen=True)
class Coded(ABC):
    rows: int
    sizes: np.ndarray
    """The rows in each group of each column."""
    crew: Crew

    @cached_property
    def widths(self) -> np.ndarray:
        return self.sizes.shape[1] - np.argmax(self.sizes[:, ::-1] > 0, axis=1)

    @cached_property
    def entropies(self) -> np.ndarray:
        return np.log(self.rows) - count_log_count(self.sizes, axis=1) / self.rows

    @abstractmethod
    def _sums(self, columns: np.ndarray, key: Key, chance: bool, alone: bool) -> np.ndarray: ...

    def information(self, columns: np.ndarray, key: Key, *, chance: bool = False, alone: bool = False) -> Information:
        """`alone` keeps to the calling thread."""
        sums = self._sums(columns, key, chance, alone) / self.rows
        full, by_state, expected = sums[:, FULL], sums[:, BY_STATE], sums[:, CHANCE]
        of_keys, of_states = (each / self.rows for each in key.sums)
        gain, shared = full - by_state - of_keys + of_states, by_state - of_states + self.entropies[columns]
        return Information(gain, expected, shared, math.log(self.rows) - full)


@dataclass(frozen=True)
class RowCoded(Coded):
    """In memory."""

    @abstractmethod
    def column(self, index: int) -> np.ndarray:
        """One column's code in each row."""

    @abstractmethod
    def fingerprints(self) -> np.ndarray:
        """A hash of each row, which no order of the rows can change."""

    @abstractmethod
    def taking(self, rows: np.ndarray) -> "RowCoded":
        """Only these rows, which rise."""

    @abstractmethod
    def _counter(self, columns: np.ndarray, key: Key) -> Counter:
        """The kernel for these columns, which then takes some of them and its last four arguments."""

    def _parts(self, columns: int, most: int) -> list[slice]:
        parts = max(min(self.crew.size, most, columns, columns * self.rows // _WORTH_A_THREAD), 1)
        return [slice(columns * part // parts, columns * (part + 1) // parts) for part in range(parts)]

    def _sums(self, columns: np.ndarray, key: Key, chance: bool, alone: bool) -> np.ndarray:
        sums, count = np.empty((len(columns), 3)), self._counter(columns, key)
        self.crew.run(
            lambda part: count(columns[part], key.totals, key.classes, chance, sums[part]),
            self._parts(len(columns), 1 if alone else self.crew.size),
        )
        return sums


def _multipliers(sizes: np.ndarray) -> np.ndarray:
    return np.random.default_rng(0).integers(1 << 32, size=len(sizes), dtype=np.uint32) | np.uint32(1)


@kernel
def _hash_rows(codes: np.ndarray, multipliers: np.ndarray, hashes: np.ndarray) -> None:
    for start in range(0, len(hashes), 4096):
        part = hashes[start : start + 4096]
        for column in range(len(codes)):
            own, multiplier = codes[column, start:], multipliers[column]
            for row in range(len(part)):
                part[row] += own[row] * multiplier


@dataclass(frozen=True)
class DenseCoded(RowCoded):
    codes: np.ndarray

    def column(self, index: int) -> np.ndarray:
        return self.codes[index]

    def fingerprints(self) -> np.ndarray:
        _hash_rows(self.codes, _multipliers(self.sizes), hashes := np.zeros(self.rows, np.uint32))
        return hashes

    def taking(self, rows: np.ndarray) -> "DenseCoded":
        codes = np.take(self.codes, rows, axis=1)
        return DenseCoded(len(rows), tally_codes(codes, 0, self.sizes.shape[1], None), self.crew, codes)

    @cached_property
    def _planes(self) -> tuple[np.ndarray, np.ndarray]:
        """Those of every column that has few codes, and where each column's start."""
        starts = np.cumsum([0, *np.where(self.widths <= planes.MOST_CODES, self.widths - 1, 0)])
        packed = planes.room_for_planes(starts[-1], self.rows)

        def pack(part: slice) -> None:
            planes.pack(self.codes[part], starts[part.start :], packed.view(np.uint8))

        self.crew.run(pack, self._parts(len(self.codes), self.crew.size))
        return packed, starts

    def _counter(self, columns: np.ndarray, key: Key) -> Counter:
        widest = int(self.widths[columns].max(initial=0))
        # Packing the key costs about as much as counting two columns without it.
        few = len(columns) < 3 and "planes" not in vars(key)
        if few or widest > planes.MOST_CODES or widest * len(key.totals) > planes.MOST_CELLS:
            return lambda some, *more: dense_sums(self.codes, self.widths, some, key.codes, *more)
        packed, packed_key = self._planes, key.planes
        return lambda some, *more: planes.plane_sums(*packed, self.sizes, some, packed_key, *more)


@dataclass(frozen=True)
class SparseCoded(RowCoded):
    codes: np.ndarray
    listed: np.ndarray
    """The row of each entry of `codes`."""
    spans: np.ndarray
    """Where each column's entries start and stop."""
    fills: np.ndarray
    """Each column's code in the rows that it does not list."""

    def column(self, index: int) -> np.ndarray:
        codes, entries = np.full(self.rows, self.fills[index]), slice(*self.spans[index])
        codes[self.listed[entries]] = self.codes[entries]
        return codes

    def fingerprints(self) -> np.ndarray:
        multipliers = _multipliers(self.sizes)
        hashes = np.full(self.rows, (self.fills * multipliers).sum(dtype=np.uint32))
        for (start, stop), fill, multiplier in zip(self.spans, self.fills, multipliers, strict=True):
            hashes[self.listed[start:stop]] += (self.codes[start:stop].astype(np.uint32) - fill) * multiplier
        return hashes

    def taking(self, rows: np.ndarray) -> "SparseCoded":
        place, sizes = np.full(self.rows, -1, np.int32), np.zeros_like(self.sizes)
        place[rows] = np.arange(len(rows))
        codes, listed = [], []
        for (start, stop), fill, size in zip(self.spans, self.fills, sizes, strict=True):
            moved = place[self.listed[start:stop]]
            codes.append(self.codes[start:stop][moved >= 0])
            listed.append(moved[moved >= 0].astype(np.uint32))
            size += np.bincount(codes[-1], minlength=len(size))
            size[fill] += len(rows) - len(codes[-1])
        stops = np.cumsum([0, *map(len, codes)])
        entries: dict[str, Any] = {"codes": np.concatenate(codes), "listed": np.concatenate(listed)}
        return replace(self, rows=len(rows), sizes=sizes, spans=np.column_stack([stops[:-1], stops[1:]]), **entries)

    def _counter(self, columns: np.ndarray, key: Key) -> Counter:
        entries = self.codes, self.listed, self.spans, self.fills
        return lambda some, *more: sparse_sums(*entries, self.widths, some, key.codes, *more)
