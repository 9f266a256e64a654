"""Which files are streamed, and not loaded. Importing this loads nothing heavy."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from infometer.sources.files.content import Content, Source, find_paths
from infometer.sources.files.options import ReadOptions

if TYPE_CHECKING:
    from infometer.sources.files.parts import Parts

STREAMED_VALUES = 1 << 26
STREAMED_TEXT_BYTES = 1 << 29
# No smaller file is opened to see how much it holds.
SMALL_BYTES = 1 << 20
# Streaming costs a little for each column, so wide tables are loaded until they are this much larger.
_WIDE_COLUMNS, _WIDE_ALLOWANCE = 5000, 8


def _is_large(size: int, least: int, columns: int) -> bool:
    return size >= least * (_WIDE_ALLOWANCE if columns > _WIDE_COLUMNS else 1)


def large_table(source: Source, options: ReadOptions, notes: list[str]) -> Parts | None:
    """None for files that are to be loaded."""
    labels = find_paths(source)
    paths = [os.path.realpath(label) for label in labels]
    if "-" in labels or not all(path.isprintable() and os.path.isfile(path) for path in paths):
        return None
    if (size := sum(map(os.path.getsize, paths))) < SMALL_BYTES:
        return None
    from infometer.sources.files.body import POLARS_FAILURES
    from infometer.sources.files.formats import is_parquet

    try:
        if all(is_parquet(Content(path)) for path in paths):
            return _parquet(paths, options)
    except POLARS_FAILURES:  # The reader will say what is wrong.
        return None
    if size < STREAMED_TEXT_BYTES:
        return None
    from infometer.sources.files.spooling import plan_text, spool

    plans = plan_text(dict(zip(labels, map(Content, paths), strict=True)), options)
    is_large = plans and _is_large(size, STREAMED_TEXT_BYTES, plans[labels[0]].body.width)
    return spool(plans, options, notes) if is_large else None


def _parquet(paths: list[str], options: ReadOptions) -> Parts | None:
    import polars as pl

    from infometer.sources.files.joining import join_files
    from infometer.sources.files.parts import Part, Parts
    from infometer.sources.files.raw import RawTable

    parts = list(map(Part, paths))
    columns = len(parts[0].schema)
    if not _is_large(columns * sum(part.rows for part in parts), STREAMED_VALUES, columns):
        return None
    schema = join_files({part.path: RawTable(pl.DataFrame(schema=part.schema)) for part in parts}, options).schema
    return Parts(parts, dict(schema), {name: list(options.na_values) for name in schema if schema[name] == pl.String})
