"""Tell a file's format from its first bytes, since pipes have no extension and extensions can lie."""

import polars as pl

from infometer.errors import InputError
from infometer.limits import check_columns, check_memory
from infometer.sources.files.content import Content, damaged
from infometer.sources.files.decoding import as_utf8, is_plain
from infometer.sources.files.delimited import read_delimited
from infometer.sources.files.options import ReadOptions
from infometer.sources.files.raw import RawTable, scan_parquet
from infometer.sources.files.spellings import COMMENT_MARKS

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_VALUE_BYTES: dict[object, float] = {
    **dict.fromkeys((pl.Null, pl.Boolean), 1 / 8),
    **dict.fromkeys((pl.Int8, pl.UInt8, pl.Enum, pl.Categorical), 1),
    **dict.fromkeys((pl.Int16, pl.UInt16, pl.Float16), 2),
    **dict.fromkeys((pl.Int64, pl.UInt64, pl.Float64, pl.Datetime, pl.Duration, pl.Time, pl.List), 8),
    **dict.fromkeys((pl.String, pl.Binary, pl.Decimal), 16),
}
_NOT_READ = {
    b"%PDF-": "a PDF document",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
    b"\x89HDF": "an HDF5 file",
    b"MATLAB 5.0": "a MATLAB file",
    b"\x93NUMPY": "a NumPy file",
    b"ARROW1\0": "an Arrow file",
    b"SQLite format 3": "an SQLite database",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
    b"\xfd7zXZ": "compressed with xz",
    b"BZh91AY": "compressed with bzip2",
    b"\x1f\x8b": "compressed twice",
    b"<!DOCTYPE": "a web page",
    b"<!doctype": "a web page",
    b"<html": "a web page",
    b"<?xml": "an XML document",
}


def is_parquet(content: Content) -> bool:
    # A CSV file can start with the gene PAR1, but no control byte follows it there.
    head = content.read(5)
    return head.startswith(b"PAR1") and head[4:] < b" " and head[4:] not in (b"\t", b"\r", b"\n")


def read_parquet(content: Content) -> RawTable:
    try:
        scan = scan_parquet(content.source)
        types, rows = scan.collect_schema().dtypes(), scan.select(pl.len()).collect().item()
        check_columns(len(types), in_file=True)
        # Runs of one value pack into nothing, so the file's size says little.
        check_memory(
            rows * sum(_VALUE_BYTES.get(dtype.base_type(), 4) for dtype in types),
            f"Its {rows:,} rows and {len(types):,} columns",
            "Save fewer rows or columns.",
        )
        return RawTable(scan.collect())
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise damaged("Parquet", error) from None


def read_untyped(content: Content, options: ReadOptions, notes: list[str]) -> RawTable:
    """Read a workbook, JSON or delimited text."""
    head = content.read(64)
    if head.startswith(_WORKBOOKS):
        from infometer.sources.files.workbook import read_workbook

        return read_workbook(content, options, notes)
    for signature, what in _NOT_READ.items():
        if head.startswith(signature):
            raise InputError(f"This is {what}. Give a CSV, TSV, JSON Lines, Parquet or xlsx file, plain or gzipped.")
    content = as_utf8(content, options.encoding, notes)
    if options.separator is None and _is_json(content):
        from infometer.sources.files.json_lines import read_json

        return read_json(content, options)
    return read_delimited(content, options, notes)


def is_plain_delimited(content: Content, options: ReadOptions) -> bool:
    """Whether `read_untyped` would give these very bytes to the reader of delimited text."""
    if content.read(64).startswith((*_WORKBOOKS, *_NOT_READ)) or is_parquet(content):
        return False
    return (options.separator is not None or not _is_json(content)) and is_plain(content, options.encoding)


def _is_json(content: Content) -> bool:
    head = content.read(4096).decode("utf-8-sig", errors="ignore")
    lines = (line for line in head.splitlines() if not line.startswith(COMMENT_MARKS))
    start = "".join("".join(lines).split())
    return start == "[]" or start.startswith(('{"', "{}", '[{"', "[{}"))
