"""A table's own rows, to write labels beside."""

import os
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from infometer.errors import InputError
from infometer.options import as_list, unused
from infometer.sources.opening import is_path
from infometer.sources.sparse import SparseStorage
from infometer.sources.storage import ArrayStorage, PandasStorage, PolarsStorage, Storage
from infometer.sources.table import Table
from infometer.sources.values import Numbers


def _from_pandas(values: Any, name: str) -> pl.Series:
    """In its own type if Polars has one for it, and otherwise as text."""

    def cells() -> list[Any]:
        return values.astype(object).where(values.notna(), None).tolist()

    for convert in (lambda: pl.Series(name, values), lambda: pl.Series(name, cells())):
        with suppress(
            ImportError, TypeError, ValueError, OverflowError, NotImplementedError, pl.exceptions.PolarsError
        ):
            if (found := convert()).dtype != pl.Object and not isinstance(found.dtype, pl.BaseExtension):
                return found
    return pl.Series(name, [None if cell is None else str(cell) for cell in cells()], pl.String)


def _row_names(storage: Storage, taken: list[str]) -> list[pl.Series]:
    """The levels of a pandas index, unless it only counts the rows."""
    if not isinstance(storage, PandasStorage):
        return []
    index, found = storage.frame.index, dict[str, pl.Series]()
    if index.names == [None] and np.array_equal(index, np.arange(len(index))):
        return []
    for level, given in enumerate(index.names):
        if given is None or str(given) not in taken:
            name = unused("index" if given is None else str(given), [*taken, *found])
            found[name] = _from_pandas(index.get_level_values(level).to_series(), name)
    return list(found.values())


def _columns(storage: Storage) -> list[pl.Series]:
    if isinstance(storage, PolarsStorage):
        return storage.series
    found = []
    for position, name in enumerate(storage.names):
        if isinstance(storage, PandasStorage):
            found.append(_from_pandas(storage.frame.iloc[:, position], name))
        elif not isinstance(column := storage.column(position), Numbers):
            found.append(column.text().alias(name))
        else:
            values = column.values if column.time_type is None else column.values.astype(column.time_type)
            found.append(pl.Series(name, values, nan_to_null=True))
    return found


def input_columns(table: Table, joined_weights: bool) -> list[pl.Series]:
    """Every column, except that a sparse matrix, or one whose rows have names, is left to its row's name or number."""
    storages = table.storages[: len(table.storages) - joined_weights]
    if isinstance(storages[0], SparseStorage | ArrayStorage) and len(storages) > 1:
        storages = storages[1:]
    elif isinstance(storages[0], SparseStorage):
        return [pl.Series("row", np.arange(storages[0].rows))]
    columns = [column for storage in storages for column in _columns(storage)]
    return [*_row_names(storages[0], [column.name for column in columns]), *columns]


def as_written(frame: pl.DataFrame, table: Table, data: Any) -> pl.DataFrame:
    """`frame` with the cells of a text file spelled as they were there, if it can be read again."""
    from infometer.sources.files.read import read_file

    first = table.storages[0]
    if not (is_path(data) and isinstance(first, PolarsStorage)):
        return frame
    if any(not os.path.isfile(path) or os.fspath(path).endswith(".parquet") for path in as_list(data)):
        return frame
    try:
        text = read_file(data, replace(table.reading, text_columns=tuple(first.names), na_values=())).frame
    except InputError:
        return frame
    return frame.with_columns(text) if (text.columns, text.height) == (first.names, first.rows) else frame
