"""Read one file, or several with the same columns, into a typed table."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import polars as pl

from infometer.errors import InputError
from infometer.sources.files.column_types import assign_types
from infometer.sources.files.content import Source, find_paths, load
from infometer.sources.files.formats import is_parquet, read_parquet, read_untyped
from infometer.sources.files.joining import join_files
from infometer.sources.files.layout import no_rows
from infometer.sources.files.options import ReadOptions
from infometer.sources.files.raw import RawTable, positions
from infometer.sources.files.tidying import without_empty_margins
from infometer.sources.files.wording import first_line


@dataclass(frozen=True)
class FileTable:
    frame: pl.DataFrame
    notes: list[str]
    """What was set aside or assumed, in plain words. Empty for a clean file."""


@contextmanager
def blamed_on(label: str) -> Iterator[None]:
    """Name the file in any error from reading it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{label}: {error}") from None
    except OSError as error:
        raise InputError(f"{label}: It cannot be opened ({error.strerror or error}).") from None
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"{label}: It cannot be read as a table ({first_line(error)}).") from None


def read_file(source: Source, options: ReadOptions = ReadOptions()) -> FileTable:  # noqa: B008
    """Read a path, a glob, several paths, or "-" for standard input."""
    tables: dict[str, RawTable] = {}
    all_parquet = True
    for path in find_paths(source):
        label = "Standard input" if path == "-" else path
        with blamed_on(label):
            content = load(path)
            parquet = is_parquet(content)
            all_parquet &= parquet
            found: list[str] = []
            table = read_parquet(content) if parquet else read_untyped(content, options, found)
            tables[label] = replace(table, notes=found)
    frame = join_files(tables, options)
    notes = [note if len(tables) == 1 else f"{label}: {note}" for label in tables for note in tables[label].notes]
    if frame.is_empty():
        raise InputError(f"{next(iter(tables))}: {no_rows(options)}")
    if all_parquet:
        if options.na_values:
            text = pl.col(pl.String)
            frame = frame.with_columns(pl.when(~text.is_in(options.na_values)).then(text))
        return FileTable(frame, notes)
    first = next(iter(tables.values()))
    decimals = {table.decimal for table in tables.values() if table.decimal}
    frame = assign_types(frame, options, first.separator, decimals, notes)
    return FileTable(without_nan(without_empty_margins(frame, first.header)), notes)


def without_nan(frame: pl.DataFrame) -> pl.DataFrame:
    # A sum finds NaN without building a mask for every column.
    names = [column.name for column in frame if column.dtype == pl.Float64 and math.isnan(column.sum())]
    return frame.with_columns(positions(frame.columns, names).fill_nan(None)) if names else frame
