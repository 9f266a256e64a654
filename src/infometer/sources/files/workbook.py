"""Spreadsheets. A sheet becomes a grid of text, which is then read as a CSV file's would be."""

import re
import zipfile
import zlib

import fastexcel
import polars as pl

from infometer.errors import InputError, unknown_name
from infometer.sources.files.content import Content, check_unpacked_size, damaged
from infometer.sources.files.layout import SAMPLE_ROWS, Row, find_layout, no_rows
from infometer.sources.files.options import ReadOptions, option
from infometer.sources.files.raw import RawTable
from infometer.sources.files.wording import listed

# A sheet is held as a full rectangle, however few of its cells are filled.
MAX_SHEET_CELLS = 500_000_000
_MIDNIGHT = " 00:00:00"
_DAY_OF_BARE_TIMES = "1899-12-31 "


def read_workbook(content: Content, options: ReadOptions, notes: list[str]) -> RawTable:
    try:
        if content.read(2) == b"PK":
            _check_archive(content)
        grid = _chosen_sheet(fastexcel.read_excel(content.read()), options, notes)
    except InputError:
        raise
    except (
        fastexcel.FastExcelError,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        RuntimeError,
        ValueError,
        OSError,
    ) as error:
        raise damaged("spreadsheet", error) from None
    skipped = min(options.skip_rows or 0, grid.height)
    sample = [
        Row(line, line, [(cell or "").strip() for cell in cells])
        for line, cells in enumerate(grid.slice(skipped, SAMPLE_ROWS).rows(), skipped + 1)
    ]
    layout = find_layout(sample, options, notes)
    body = grid.slice(layout.lines_above)
    body.columns = layout.names
    return RawTable(body.with_columns(_without_idle_parts(pl.all())), layout.header)


def _without_idle_parts(cell: pl.Expr) -> pl.Expr:
    """A sheet stores every date with a time, and every time with a date."""
    is_time = cell.str.starts_with(_DAY_OF_BARE_TIMES)
    return (
        pl.when(is_time)
        .then(cell.str.strip_prefix(_DAY_OF_BARE_TIMES))
        .otherwise(cell.str.strip_suffix(_MIDNIGHT))
    )


def _check_archive(content: Content) -> None:
    with content.open() as stream, zipfile.ZipFile(stream) as archive:
        members = archive.infolist()
        if not any(member.filename.startswith(("xl/", "content.xml")) for member in members):
            raise InputError("This is a zip archive and not a workbook. Unpack it and name the file inside.")
        check_unpacked_size(sum(m.file_size for m in members), sum(m.compress_size for m in members))
        for member in members:
            if member.filename.startswith("xl/worksheets/"):
                with archive.open(member) as sheet:
                    _check_extent(sheet.read(4096))


def _check_extent(head: bytes) -> None:
    if corner := re.search(rb'<dimension ref="\w+:([A-Z]{1,3})([0-9]{1,9})"', head):
        columns = sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(corner[1])))
        if columns * int(corner[2]) > MAX_SHEET_CELLS:
            raise InputError(
                f"A sheet reaches to cell {(corner[1] + corner[2]).decode()}, past the limit of {MAX_SHEET_CELLS:,} "
                "cells. Delete the cells outside the table, or save it as CSV."
            )


def _chosen_sheet(book: fastexcel.ExcelReader, options: ReadOptions, notes: list[str]) -> pl.DataFrame:
    names = book.sheet_names
    if options.sheet is not None and options.sheet not in names:
        raise unknown_name("sheet", options.sheet, names)
    fallback = None
    for name in names if options.sheet is None else [options.sheet]:
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        if not sheet.width or not sheet.height:
            continue
        fallback = fallback or sheet
        # A cover page has one column or one row.
        if (
            sheet.visible == "visible"
            and sheet.height > 1
            and sheet.to_polars().count().row(0).count(0) < sheet.width - 1
        ):
            break
    else:
        if fallback is None:
            raise no_rows(options)
        sheet = fallback
    if options.sheet is None and len(names) > 1:
        others = listed(name for name in names if name != sheet.name)
        notes.append(f"Read the sheet {sheet.name!r}. For another ({others}), give {option('sheet')}.")
    numbers = book.load_sheet(sheet.name, header_row=None, skip_rows=0, dtypes="float").to_polars()
    return _with_all_digits(sheet.to_polars(), numbers)


def _with_all_digits(text: pl.DataFrame, numbers: pl.DataFrame) -> pl.DataFrame:
    """As text, fastexcel rounds numbers to nine decimals. Put back those that lost digits."""
    return text.select(
        pl.when(pl.nth(index).cast(pl.Float64, strict=False) != exact)
        .then(exact.cast(pl.String))
        .otherwise(pl.nth(index))
        .alias(exact.name)
        for index, exact in enumerate(numbers)
    )
