"""What is done to each chunk in a pass. Each returns things that merge, by key."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from infometer.estimators.counting import AXIS, code_type, combinations, count_tables
from infometer.sources.chunks.chunk import Chunk, ChunkRows, Selection, presence
from infometer.sources.chunks.coding import Coder, RowsChanged
from infometer.sources.chunks.merging import DENSE_CELLS, Cells, Combinations, Sum, summed
from infometer.sources.chunks.summaries import summary_of
from infometer.sources.values import Levels

# Keys that no column can have, since names are text.
TOTAL, RESULT = 0, 1
Found = dict[Any, Any]

_ROWS_COMPARED = 4000


def on_rows(selection: Selection, work: Callable[[ChunkRows], Found], chunk: Chunk) -> Found:
    rows = ChunkRows(chunk, selection)
    return {TOTAL: Sum(rows.total), **(work(rows) if rows.length else {})}


def summarise(names: list[str], rows: ChunkRows) -> Found:
    return {name: summary_of(column, rows.weights) for name, column in rows.columns(names)}


def _codes(coders: list[Coder], rows: ChunkRows) -> list[np.ndarray]:
    names = [coder.fine.names[0] for coder in coders]
    columns = dict(rows.columns(list(dict.fromkeys(names))))
    return [coder.codes(columns[name]) for name, coder in zip(names, coders, strict=True)]


def count_together(coders: list[Coder], rows: ChunkRows) -> Found:
    cells, counts, _ = combinations(_codes(coders, rows), [coder.span for coder in coders], rows.weights)
    return {RESULT: Combinations(cells, counts)}


@dataclass(frozen=True)
class TargetLookup:
    """From a row's codes in some columns to the code that their combination was given."""

    coders: list[Coder]
    prefixes: list[np.ndarray]
    """For each column, the keys that occur: the place among the keys before it times its span, plus its code."""
    codes: np.ndarray
    span: int

    @classmethod
    def of(cls, coders: list[Coder], combined: np.ndarray, codes: np.ndarray, span: int) -> "TargetLookup":
        prefixes, places = [], np.zeros(combined.shape[1], np.int64)
        for coder, own in zip(coders, combined, strict=True):
            keys, places = np.unique(places * coder.span + own, return_inverse=True)
            prefixes.append(keys)
        ordered = np.empty(len(codes), code_type(span))
        ordered[places] = codes
        return cls(coders, prefixes, ordered, span)

    def codes_of(self, rows: ChunkRows) -> np.ndarray:
        places, known = None, 1
        for coder, prefixes, own in zip(self.coders, self.prefixes, _codes(self.coders, rows), strict=True):
            keys = own if places is None else places * coder.span + own
            if known * coder.span <= DENSE_CELLS:
                table = np.zeros(known * coder.span, np.int64)
                table[prefixes] = np.arange(len(prefixes))
                places = table[keys]
            else:
                places = np.searchsorted(prefixes[:-1], keys)
            if (prefixes[places] != keys).any():
                raise RowsChanged
            known = len(prefixes)
        return self.codes[places]


def count_against(coders: Mapping[str, Coder], lookup: TargetLookup, rows: ChunkRows) -> Found:
    target, found = lookup.codes_of(rows), {}
    axis, target_axis = np.zeros(1, AXIS), np.zeros(1, AXIS)
    target_axis["bins"] = lookup.span - 1
    for name, column in rows.columns(list(coders)):
        span = coders[name].span
        axis["bins"] = span - 1
        table = count_tables([coders[name].codes(column)], axis, target, target_axis, weights=rows.weights)
        found[name] = Cells(span * lookup.span, table.counts, table.y.astype(np.int64) * span + table.x)
    return found


@dataclass(frozen=True)
class Drawn:
    """The rows with the lowest lots."""

    frame: pl.DataFrame
    lots: np.ndarray
    size: int
    bulk = 1

    def merged(self, later: "Drawn") -> "Drawn":
        lots = np.concatenate([self.lots, later.lots])
        kept = _lowest(lots, self.size)
        return Drawn(pl.concat([self.frame, later.frame])[kept], lots[kept], self.size)


def _lowest(lots: np.ndarray, size: int) -> np.ndarray:
    return np.arange(len(lots)) if len(lots) <= size else np.sort(np.argpartition(lots, size)[:size])


def draw(names: list[str], size: int, rows: ChunkRows) -> Found:
    lots = np.random.default_rng(rows.chunk.place).random(rows.length)
    kept, columns = _lowest(lots, size), []
    for stored in rows.series(names):
        series = stored.gather(kept)
        values = rows.selection.values(series)
        if isinstance(values, Levels) and series.dtype != pl.Boolean:
            columns.append(values.text().alias(series.name))
        else:
            parsed = rows.selection.parsed(series)
            columns.append(pl.select(pl.when(pl.Series(presence(values))).then(parsed)).to_series().alias(series.name))
    return {RESULT: Drawn(pl.DataFrame(columns), lots[kept], size)}


@dataclass(frozen=True)
class Copies:
    """The lowest hashes of whole rows, and how many rows have each."""

    hashes: np.ndarray
    counts: np.ndarray
    bulk = 1

    def merged(self, later: "Copies") -> "Copies":
        hashes, counts = summed(*map(np.concatenate, ((self.hashes, later.hashes), (self.counts, later.counts))))
        return Copies(hashes[:_ROWS_COMPARED], counts[:_ROWS_COMPARED])


def find_copies(names: list[str], rows: ChunkRows) -> Found:
    hashes = np.zeros(rows.length, np.uint64)
    for series in rows.series(names):
        plain = series.cast(pl.String) if isinstance(series.dtype, pl.Categorical) else series
        hashes = hashes * np.uint64(31) + plain.hash().to_numpy()
    distinct, counts = np.unique(hashes, return_counts=True)
    return {RESULT: Copies(distinct[:_ROWS_COMPARED].copy(), counts[:_ROWS_COMPARED].copy())}
