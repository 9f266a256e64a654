"""From whatever the user passed as `data` to a source."""

import os
from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

import numpy as np
import polars as pl

from infometer.errors import InputError, unknown_name
from infometer.limits import check_columns
from infometer.measures.frames import is_pandas
from infometer.options import Options, as_list, as_names, unused
from infometer.parallel import polars_threads, thread_count
from infometer.sources import single_cell
from infometer.sources.checks import check_distinct_names, check_total_weight, weights_not_numbers, weights_not_whole
from infometer.sources.engines import in_engine
from infometer.sources.files.options import ReadOptions
from infometer.sources.source import Request, Source
from infometer.sources.sparse import SparseStorage, is_sparse
from infometer.sources.storage import ArrayStorage, ColumnStorage, PandasStorage, PolarsStorage, Storage
from infometer.sources.table import Table
from infometer.sources.values import Levels, Numbers, aligned, as_series


def _reading(options: Options) -> ReadOptions:
    for name in options:
        if name not in Options.__annotations__:
            raise unknown_name("option", name, Options.__annotations__)
    given: dict[str, Any] = {each.name: options.get(each.name) for each in fields(ReadOptions)}
    given["text_columns"] = options.get("categorical")
    if isinstance(given["na_values"], Mapping):
        raise InputError("na_values takes a list of values, which apply to every column.")
    for name in ("na_values", "text_columns", "not_missing"):
        given[name] = tuple(as_names(given[name]))
    return ReadOptions(**given)


def is_path(data: object) -> bool:
    paths = data if isinstance(data, list | tuple) and data else [data]
    return all(isinstance(path, str | os.PathLike) for path in paths)


def storage_of(data: Any) -> Storage:
    """A table that is already in memory."""
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    if isinstance(data, pl.DataFrame):
        return PolarsStorage(data)
    if is_pandas(data, "DataFrame"):
        return PandasStorage(data)
    if is_sparse(data):
        return SparseStorage(data)
    if isinstance(data, Mapping):
        return ColumnStorage(data)
    if hasattr(data, "__arrow_c_stream__") and hasattr(data, "schema"):
        return PolarsStorage(pl.DataFrame(data))
    if isinstance(data, list | tuple):
        if data and isinstance(data[0], Mapping):
            return PolarsStorage(pl.DataFrame(data, infer_schema_length=None, strict=False))
        data = np.array(data, object)
    if hasattr(data, "__array__"):
        array = np.asanyarray(data)
        if array.dtype.names:
            return ColumnStorage({name: array[name] for name in array.dtype.names})
        if array.ndim == 2:
            check_columns(array.shape[1])
            return ArrayStorage(array)
        raise InputError(f"data must have rows and columns, but its shape is {array.shape}.")
    raise InputError(
        f"data must be a path, a Polars, pandas or Arrow table, a 2-D array, a sparse matrix "
        f"or an AnnData, not {type(data).__name__}."
    )


def _is_h5ad(data: object) -> bool:
    return is_path(data) and any(os.fspath(path).lower().endswith(".h5ad") for path in as_list(data))


def _frame(data: Any, reading: ReadOptions, notes: list[str]) -> pl.DataFrame:
    if is_path(data):
        from infometer.sources.files.read import read_file

        read = read_file(data, reading)
        notes += read.notes
        return read.frame
    data = data.to_frame() if is_pandas(data, "Series") else data
    if is_pandas(data, "DataFrame"):
        named = data if is_pandas(data.index, "RangeIndex") else data.reset_index(names=single_cell.ROW_NAME)
        return pl.DataFrame([as_series(str(name), column) for name, column in named.items()])
    if isinstance(data, pl.DataFrame):
        return data
    raise InputError(f"`labels` and `transpose` work on files and data frames, not on {type(data).__name__}.")


def _load(data: Any, options: Options, reading: ReadOptions, notes: list[str]) -> tuple[list[Storage], list[str]]:
    """The measurements, then any labels that go with them. Also returns the columns that only name rows."""
    labels, transpose = options.get("labels"), options.get("transpose")
    if _is_h5ad(data):
        if len(paths := as_list(data)) > 1:
            raise InputError("Name one .h5ad file. To use several, join them with anndata.concat.")
        data = single_cell.read_h5ad(paths[0])
    if single_cell.is_anndata(data) and labels is None and not transpose:
        return single_cell.from_anndata(data, options.get("layer"), notes), []
    if options.get("layer") is not None:
        raise InputError("`layer` applies to AnnData and .h5ad files, with their own labels.")
    if labels is not None:
        # The options that describe the layout of the table need not fit the labels.
        plain = ReadOptions(na_values=reading.na_values, text_columns=reading.text_columns)
        found: list[str] = []
        joined = single_cell.with_labels(_frame(data, reading, notes), _frame(labels, plain, found), transpose, notes)
        notes += [f"In the labels: {note}" for note in found if note not in notes]
        return joined
    if transpose:
        return single_cell.transposed(_frame(data, reading, notes), notes), []
    return [PolarsStorage(_frame(data, reading, notes)) if is_path(data) else storage_of(data)], []


def _with_distinct_names(storages: list[Storage], notes: list[str]) -> tuple[Storage, ...]:
    taken = set(storages[0].names)
    for storage in storages[1:]:
        for position, name in enumerate(storage.names):
            if name in taken:
                storage.names[position] = f"labels.{name}"
                notes.append(f"The table has a column {name!r} too, so that of the labels is 'labels.{name}'.")
        taken.update(storage.names)
    return tuple(storages)


def _row_labels(table: Table, data: Any) -> Any:
    """What a pandas column's index is matched with."""
    if single_cell.ROW_NAME in table.names and single_cell.ROW_NAME not in table.storages[0].names:
        column = table.column(single_cell.ROW_NAME)
        return column.text().to_list() if isinstance(column, Levels) else None
    return data.index if is_pandas(data, "DataFrame") else None


def _with_column(table: Source, role: str, given: Any, data: Any) -> tuple[Source, str]:
    """`given` names a column of the table, or holds a value for each row and joins it."""
    if _is_name(given):
        if str(given) not in table.names:
            raise unknown_name("column", str(given), table.names)
        return table, str(given)
    assert isinstance(table, Table)
    name = unused(role, table.names)
    extra = ColumnStorage({name: aligned(given, _row_labels(table, data)) if hasattr(given, "reindex") else given})
    if extra.rows != table.length:
        raise InputError(f"{role} has {extra.rows:,} values but the table has {table.length:,} rows.")
    return replace(table, storages=(*table.storages, extra)), name


def weighted(table: Table, name: str) -> Table:
    column = table.column(name)
    if not isinstance(column, Numbers) or column.time_type is not None:
        raise weights_not_numbers(name)
    values = column.values.astype(np.float64)
    if (bad := ~np.isfinite(values) | (values < 0) | (values != np.round(values))).any():
        raise weights_not_whole(name, f"row {bad.argmax() + 1:,} has {values[bad.argmax()]:g}")
    check_total_weight(name, values.sum())
    return replace(table, weights=values.astype(np.int64)).where(values > 0)


def _is_name(member: object) -> bool:
    return isinstance(member, str | int | np.integer)


def _is_single_cell(data: object, options: Options) -> bool:
    return _is_h5ad(data) or options.get("labels") is not None or bool(options.get("transpose"))


def _checked(storages: list[Storage], notes: list[str]) -> tuple[Storage, ...]:
    storage = storages[0]
    if not storage.rows or not storage.names:
        raise InputError(f"The table has no {'rows' if storage.names else 'columns'}.")
    check_distinct_names(storage.names)
    return _with_distinct_names(storages, notes)


def open_source(data: Any, options: Options, **roles: Any) -> tuple[Source, dict[str, list[str]]]:
    """Open `data`. Returns the source, and the names of the columns in each role and in "columns".

    A role, such as `target`, is a list of column names and of arrays with a value for each row.
    The role `weights` is applied to the source.
    """
    polars_threads.needed()
    reading, notes = _reading(options), list[str]()
    if options.get("missing", "keep") not in ("keep", "drop"):
        raise InputError(f'missing must be "keep" or "drop", not {options["missing"]!r}.')
    weights = next(iter(roles.get("weights", [])), None)
    threads, drop = thread_count(options.get("threads")), options.get("missing") == "drop"
    request = Request(reading, drop, threads, str(weights) if _is_name(weights) else None, notes)
    arrays = [role for role, members in roles.items() if not all(map(_is_name, members))]
    source = in_engine(data, request, may_stream=is_path(data) and not arrays and not _is_single_cell(data, options))
    if source is None:
        storages, row_names = _load(data, options, reading, notes)
        source = Table(_checked(storages, notes), reading, drop, threads, _is_h5ad(data) or not is_path(data), notes)
        measured = [name for name in storages[0].names if name not in row_names]
    elif arrays:
        raise InputError(f"In a database or on Spark, {arrays[0]} must be the name of a column.")
    else:
        measured = source.names

    names: dict[str, list[str]] = {role: [] for role in roles}
    for role, members in roles.items():
        for member in members:
            source, name = _with_column(source, role, member, data)
            names[role].append(name)
    known, chosen, excluded = set(source.names), options.get("columns"), as_names(options.get("exclude"))
    for name in [*as_names(chosen), *excluded, *reading.text_columns]:
        if name not in known:
            raise unknown_name("column", name, source.names)
    taken = {*excluded, *(name for members in names.values() for name in members)}
    names["columns"] = [name for name in (measured if chosen is None else as_names(chosen)) if name not in taken]
    if not names["columns"]:
        raise InputError("No columns are left to measure. Check the table, `columns` and `exclude`.")
    if weights is not None and isinstance(source, Table):
        source = weighted(source, names["weights"][0])
    return source, names


def members(given: Any) -> list[Any]:
    """A role's columns: none, a name, an array, or a list of names and arrays."""
    given = list(given.values()) if isinstance(given, Mapping) else list(given) if is_pandas(given, "Index") else given
    # Too few to be a column's values, whole numbers are names.
    if isinstance(given, list | tuple) and len(given) > 3 and not all(isinstance(e, str) or np.ndim(e) for e in given):
        return [given]
    if isinstance(given, pl.DataFrame) or is_pandas(given, "DataFrame"):
        return [given[name] for name in given.columns]
    if isinstance(given, np.ndarray) and given.ndim == 2:
        return list(given.T)
    return as_list(given) if given is None or isinstance(given, list | tuple) else [given]
