"""Two tables as one, with a column that says which of them each row came from.

Dense columns are joined a batch at a time, as they are counted, and sparse ones stay sparse.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from infometer.estimators.encoding import distinct_floats
from infometer.sources import cleaning
from infometer.sources.files.options import ReadOptions
from infometer.sources.precision import joined_numbers
from infometer.sources.source import Source
from infometer.sources.sparse import SparseStorage
from infometer.sources.storage import ColumnStorage, Storage
from infometer.sources.table import Table
from infometer.sources.values import Column, Levels, Numbers, with_gaps

_TRUTH = {"false": "0", "true": "1"}


@dataclass(frozen=True)
class Stacked:
    source: Source
    side: str
    """The column that is 0 in the first table's rows and 1 in the second's."""
    type_changes: dict[str, str]
    """In words, by column. It is complete once the columns have been scanned."""


def _present(column: Column) -> np.ndarray:
    return column.values == column.values if isinstance(column, Numbers) else column.codes >= 0


def _type_name(column: Column) -> str:
    if isinstance(column, Levels):
        return "true/false" if len(column.labels) == 2 and set(column.labels) == set(_TRUTH) else "text"
    return "numbers" if column.time_type is None else "dates" if column.time_type.kind == "M" else "durations"


def _joined_levels(first: Levels, second: Levels) -> Levels:
    if first.labels.equals(second.labels):
        return Levels(
            np.concatenate([first.codes, second.codes]), first.labels, problem=first.problem or second.problem
        )
    every = pl.concat([first.labels, second.labels])
    places = every.rank("dense").to_numpy().astype(np.int32) - 1
    codes, cut = np.empty(len(first.codes) + len(second.codes), np.int32), len(first.codes)
    codes[:cut] = np.append(places[: len(first.labels)], -1)[first.codes]
    codes[cut:] = np.append(places[len(first.labels) :], -1)[second.codes]
    return Levels(codes, every.unique().sort(), problem=first.problem or second.problem)


def _joined_values(first: Numbers, second: Numbers) -> Numbers:
    blocks, time_type = [first.values, second.values], first.time_type
    if time_type is not None and second.time_type is not None and time_type != second.time_type:
        time_type = np.dtype(f"{time_type.kind}8[us]")
        for at, own in enumerate((first.time_type, second.time_type)):
            assert own is not None
            blocks[at] = blocks[at] * (np.timedelta64(1, np.datetime_data(own)[0]) / np.timedelta64(1, "us"))  # type: ignore[call-overload]
    if time_type is not None:
        return Numbers(np.concatenate(blocks), time_type)
    joined = joined_numbers(first.exact[np.newaxis], second.exact[np.newaxis])[0]
    if first.integers is None and second.integers is None:
        return Numbers(joined)
    return with_gaps(joined, ~np.concatenate([_present(first), _present(second)]))


def _as_plain_numbers(column: Column) -> Numbers | None:
    """Labels that mostly spell numbers, as those numbers. The others become missing."""
    if isinstance(column, Numbers):
        return column if column.time_type is None else None
    spelled = column.labels.str.strip_chars().str.to_lowercase().replace(_TRUTH).cast(pl.Float64, strict=False)
    values = np.append(spelled.to_numpy(), np.nan)[column.codes]
    return Numbers(values) if 2 * np.count_nonzero(values == values) > np.count_nonzero(column.codes >= 0) else None


def _as_presence(column: Column) -> Levels:
    return Levels(_present(column).astype(np.int8) - 1, pl.Series([_type_name(column)]))


def _blank_like(model: Column, rows: int) -> Column:
    if isinstance(model, Numbers):
        return Numbers(np.full(rows, np.nan), model.time_type)
    return Levels(np.full(rows, -1, np.int8), model.labels)


def _number_type(storage: Storage, position: int) -> object:
    """Columns are read together only from one storage, and from one type in it."""
    number_type = storage.number_types[position]
    return None if number_type is None else (id(storage), number_type)


class StackedStorage(Storage):
    def __init__(self, first: Table, second: Table, names: list[str]) -> None:
        self.tables, self.names, self.rows = (first, second), names, first.length + second.length
        self.type_changes: dict[str, str] = {}
        self.places: list[list[tuple[Any, int]]] = []
        types = []
        for table in self.tables:
            places = {name: (storage, at) for storage in table.storages for at, name in enumerate(storage.names)}
            declared = set(table.reading.text_columns)
            self.places.append([places[name] for name in names])
            types.append([None if name in declared else _number_type(*places[name]) for name in names])
        self.number_types = [None if a is None or b is None else (a, b) for a, b in zip(*types, strict=True)]

    def numbers(self, positions: list[int]) -> np.ndarray:
        blocks = []
        for table, places in zip(self.tables, self.places, strict=True):
            block = places[positions[0]][0].numbers([places[at][1] for at in positions])
            if table.codes_would_merge(block):
                return np.array([distinct_floats(self.column(at).values) for at in positions])  # type: ignore[union-attr]
            blocks.append(cleaning.without_codes(block, cleaning.numeric_codes(table.reading.na_values)))
        return joined_numbers(*blocks)

    def column(self, position: int) -> Column:
        name = self.names[position]
        first, second = (table.column(name) for table in self.tables)
        if (old := _type_name(first)) != (new := _type_name(second)):
            if not _present(first).any():
                first = _blank_like(second, self.tables[0].length)
            elif not _present(second).any():
                second = _blank_like(first, self.tables[1].length)
            elif isinstance(first, Numbers) or isinstance(second, Numbers):
                self.type_changes[name] = f"type changed from {old} to {new}"
                one, other = _as_plain_numbers(first), _as_plain_numbers(second)
                first, second = (one, other) if one and other else (_as_presence(first), _as_presence(second))
        if isinstance(first, Numbers) and isinstance(second, Numbers):
            return _joined_values(first, second)
        assert isinstance(first, Levels) and isinstance(second, Levels)
        return _joined_levels(first, second)


def _sparse_part(storage: StackedStorage) -> list[Storage]:
    """The columns that are sparse in both tables as one sparse matrix, which then serves their names."""
    chosen = [
        at
        for at, number_type in enumerate(storage.number_types)
        if number_type is not None and all(isinstance(places[at][0], SparseStorage) for places in storage.places)
    ]
    if not chosen or storage.tables[0].reading.na_values:
        return []
    from scipy.sparse import vstack

    blocks = [places[chosen[0]][0].block([places[at][1] for at in chosen]) for places in storage.places]
    values = joined_numbers(*(block.data[np.newaxis] for block in blocks))[0]
    parts = zip(np.split(values, [len(blocks[0].data)]), blocks, strict=True)
    matrix = vstack([type(block)((own, block.indices, block.indptr), block.shape) for own, block in parts], "csc")
    return [SparseStorage(matrix, [storage.names[at] for at in chosen])]


def stacked(first: Source, second: Source, names: list[str]) -> Stacked:
    """The columns `names`, which both freshly opened sources have, with the rows of both."""
    side = "side"
    while side in names:
        side += "_"
    if not isinstance(first, Table) or not isinstance(second, Table):
        from infometer.sources.pairing import Paired

        paired = Paired(first, second, names, side)
        return Stacked(paired, side, paired.type_changes)
    storage = StackedStorage(first, second, names)
    storages = (storage, *_sparse_part(storage))
    codes = np.repeat(np.array([0, 1], np.int8), [first.length, second.length])
    labels = ColumnStorage({side: Levels(codes, pl.Series(["0", "1"]))})
    table = Table((*storages, labels), ReadOptions(), first.drop_missing, first.threads, parse_text=False)
    return Stacked(table, side, storage.type_changes)
