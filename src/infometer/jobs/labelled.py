"""A table's own rows, to write labels beside."""

import os
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from infometer.errors import InputError
from infometer.options import as_list
from infometer.sources.opening import is_path
from infometer.sources.sparse import SparseStorage
from infometer.sources.storage import ArrayStorage, PandasStorage, PolarsStorage, Storage
from infometer.sources.table import Table
from infometer.sources.values import Numbers


def _columns(storage: Storage) -> list[pl.Series]:
    if isinstance(storage, PolarsStorage):
        return storage.series
    found = []
    for position, name in enumerate(storage.names):
        column = storage.column(position)
        if not isinstance(column, Numbers):
            found.append(column.text().alias(name))
        elif isinstance(storage, PandasStorage) and column.time_type is not None:
            found.append(pl.Series(name, storage.frame.iloc[:, position].astype(str).tolist(), strict=False))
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
    return [column for storage in storages for column in _columns(storage)]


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
