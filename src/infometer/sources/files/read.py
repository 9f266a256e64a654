"""Read one file, or several with the same columns, into a typed table."""

import math
from dataclasses import dataclass, replace

import polars as pl

from infometer.errors import InputError
from infometer.sources.files.column_types import assign_types
from infometer.sources.files.content import Source, find_paths, load
from infometer.sources.files.formats import is_parquet, read_parquet, read_untyped
from infometer.sources.files.layout import no_rows
from infometer.sources.files.options import ReadOptions
from infometer.sources.files.raw import RawTable, positions
from infometer.sources.files.tidying import tidy
from infometer.sources.files.wording import first_line, listed


@dataclass(frozen=True)
class FileTable:
    frame: pl.DataFrame
    notes: list[str]
    """What was set aside or assumed, in plain words. Empty for a clean file."""


def read_file(source: Source, options: ReadOptions = ReadOptions()) -> FileTable:  # noqa: B008
    """Read a path, a glob, several paths, or "-" for standard input."""
    tables: dict[str, RawTable] = {}
    all_parquet = True
    for path in find_paths(source):
        label = "Standard input" if path == "-" else path
        try:
            content = load(path)
            parquet = is_parquet(content)
            all_parquet &= parquet
            found: list[str] = []
            table = read_parquet(content) if parquet else read_untyped(content, options, found)
            tables[label] = replace(table, notes=found)
        except InputError as error:
            raise InputError(f"{label}: {error}") from None
        except OSError as error:
            raise InputError(f"{label}: It cannot be opened ({error.strerror or error}).") from None
    frame = _stacked(tables, options)
    notes = [
        note if len(tables) == 1 else f"{label}: {note}" for label in tables for note in tables[label].notes
    ]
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
    return FileTable(_without_nan(_without_empty_margins(frame, first.header)), notes)


def _stacked(tables: dict[str, RawTable], options: ReadOptions) -> pl.DataFrame:
    """All the rows. A column that is text in one file is text in all, so that one decision types it."""
    text: set[str] = set()
    if len(tables) > 1:
        text = {
            column.name for table in tables.values() for column in table.frame if column.dtype == pl.String
        }
    frames = {}
    try:
        for label, table in tables.items():
            frame = table.with_text(
                [c.name for c in table.frame if c.name in text and c.dtype != pl.String] if text else []
            )
            frames[label] = frame if table.header is None else tidy(frame, table.header, options, table.notes)
        if len(frames) == 1:
            return frames[label]
        frames = {
            label: _without_extra_margins(frame, tables[label], frames) for label, frame in frames.items()
        }
        _check_same_columns(frames)
        return pl.concat(frames.values(), how="diagonal_relaxed")
    except pl.exceptions.PolarsError as error:
        raise InputError(
            f"The files {listed(tables)} give a column types that cannot be joined ({first_line(error)}). "
            "Read them one at a time."
        ) from None


def _without_extra_margins(
    frame: pl.DataFrame, table: RawTable, frames: dict[str, pl.DataFrame]
) -> pl.DataFrame:
    is_wider = frame.width > min(other.width for other in frames.values())
    return _without_empty_margins(frame, table.header) if is_wider else frame


def _check_same_columns(frames: dict[str, pl.DataFrame]) -> None:
    (first_label, first), *rest = frames.items()
    expected = set(first.columns)
    for label, frame in rest:
        lacks, adds = sorted(expected.difference(frame.columns)), sorted(set(frame.columns) - expected)
        if lacks or adds:
            differences = [
                f"{verb} {listed(names)}" for verb, names in (("lacks", lacks), ("adds", adds)) if names
            ]
            raise InputError(
                f"{label} does not have the same columns as {first_label}: it {' and '.join(differences)}. "
                "Name only files that are parts of one table."
            )


def _without_empty_margins(frame: pl.DataFrame, header: list[str] | None) -> pl.DataFrame:
    """Drop columns with neither a name nor a value, as spare separators leave."""
    if header is None or all(header):
        return frame
    empty = {
        column.name for column, cell in zip(frame, header, strict=False) if not cell and not column.count()
    }
    return (
        pl.DataFrame([column for column in frame if column.name not in empty])
        if 0 < len(empty) < frame.width
        else frame
    )


def _without_nan(frame: pl.DataFrame) -> pl.DataFrame:
    # A sum finds NaN without building a mask for every column.
    names = [column.name for column in frame if column.dtype == pl.Float64 and math.isnan(column.sum())]
    return frame.with_columns(positions(frame.columns, names).fill_nan(None)) if names else frame
