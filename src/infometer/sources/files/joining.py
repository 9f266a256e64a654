"""The rows of one or several files as one frame."""

import polars as pl

from infometer.errors import InputError
from infometer.sources.files.options import ReadOptions
from infometer.sources.files.raw import RawTable
from infometer.sources.files.tidying import tidy, without_empty_margins
from infometer.sources.files.wording import first_line, listed


def join_files(tables: dict[str, RawTable], options: ReadOptions) -> pl.DataFrame:
    """A column that is text in one file becomes text in all, so that one decision types it."""
    if len(tables) == 1:
        return _rows_of_data(next(iter(tables.values())), set(), options)
    text = {column.name for table in tables.values() for column in table.frame if column.dtype == pl.String}
    try:
        frames = {label: _rows_of_data(table, text, options) for label, table in tables.items()}
        narrowest = min(frame.width for frame in frames.values())
        for label, frame in frames.items():
            if frame.width > narrowest:
                frames[label] = without_empty_margins(frame, tables[label].header)
        _check_same_columns(frames)
        return pl.concat(frames.values(), how="diagonal_relaxed")
    except pl.exceptions.PolarsError as error:
        raise InputError(
            f"The files {listed(tables)} give a column types that cannot be joined ({first_line(error)}). "
            "Read them one at a time."
        ) from None


def _rows_of_data(table: RawTable, text: set[str], options: ReadOptions) -> pl.DataFrame:
    frame = table.with_text(text)
    return frame if table.header is None else tidy(frame, table.header, options, table.notes)


def _check_same_columns(frames: dict[str, pl.DataFrame]) -> None:
    (first_label, first), *rest = frames.items()
    expected = set(first.columns)
    for label, frame in rest:
        lacks, adds = sorted(expected.difference(frame.columns)), sorted(set(frame.columns) - expected)
        if lacks or adds:
            differences = [f"{verb} {listed(names)}" for verb, names in (("lacks", lacks), ("adds", adds)) if names]
            raise InputError(
                f"{label} does not have the same columns as {first_label}: it {' and '.join(differences)}. "
                "Name only files that are parts of one table."
            )
