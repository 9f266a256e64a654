"""Spreadsheets. A sheet becomes a grid of text, which is then read as a CSV file's would be."""

import re
import zipfile
import zlib
from typing import IO

import fastexcel
import polars as pl

from infometer.errors import InputError, unknown_name
from infometer.limits import check_memory
from infometer.sources.files.content import CHUNK_BYTES, Content, check_unpacked_size, damaged
from infometer.sources.files.layout import SAMPLE_ROWS, Row, find_layout, no_rows
from infometer.sources.files.options import ReadOptions, option
from infometer.sources.files.raw import RawTable
from infometer.sources.files.wording import listed

# A sheet is held as a full rectangle, however few of its cells are filled.
MAX_SHEET_CELLS = 500_000_000
_CELL_BYTES = 32
# The address of a row or cell that is not empty.
_PLACE = re.compile(rb' r="([A-Za-z]{0,20})([0-9]{1,20})"[^<>]*(?<!/)>')
_LONGEST_TAG = 256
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
    return pl.when(is_time).then(cell.str.strip_prefix(_DAY_OF_BARE_TIMES)).otherwise(cell.str.strip_suffix(_MIDNIGHT))


def _check_archive(content: Content) -> None:
    with content.open() as stream, zipfile.ZipFile(stream) as archive:
        members = archive.infolist()
        if not any(member.filename.startswith(("xl/", "content.xml")) for member in members):
            raise InputError("This is a zip archive and not a workbook. Unpack it and name the file inside.")
        check_unpacked_size(sum(m.file_size for m in members), sum(m.compress_size for m in members))
        for member in members:
            if member.filename.startswith("xl/worksheets/"):
                with archive.open(member) as sheet:
                    _check_extent(*_extent(sheet, member.file_size))


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters.upper())))


def _extent(sheet: IO[bytes], size: int) -> tuple[int, int]:
    """The rows and columns that a sheet's cells reach. What it declares is believed where looking would take long."""
    text = sheet.read(CHUNK_BYTES)
    if len(text) < size and (corner := re.search(rb'<dimension ref="\w+:([A-Z]{1,3})([0-9]{1,9})"', text)):
        rows, columns = int(corner[2]), _column_number(corner[1])
        if size / 1000 <= rows * columns <= size:
            return rows, columns
    rows = columns = 0
    while text:
        if places := _PLACE.findall(text):
            letters, digits = map(set, zip(*places, strict=True))
            rows, columns = max(rows, *map(int, digits)), max(columns, *map(_column_number, letters))
        more = sheet.read(CHUNK_BYTES)
        text = more and text[-_LONGEST_TAG:] + more
    return rows, columns


def _check_extent(rows: int, columns: int) -> None:
    reach = f"{rows:,} rows and {columns:,} columns"
    remedy = "Delete the cells outside the table, or save it as CSV."
    if rows * columns > MAX_SHEET_CELLS:
        raise InputError(f"A sheet spans {reach}, past the limit of {MAX_SHEET_CELLS:,} cells. {remedy}")
    check_memory(rows * columns * _CELL_BYTES, f"A sheet of {reach}", remedy)


def _chosen_sheet(book: fastexcel.ExcelReader, options: ReadOptions, notes: list[str]) -> pl.DataFrame:
    names = book.sheet_names
    if options.sheet is not None and options.sheet not in names:
        raise unknown_name("sheet", options.sheet, names)
    candidates = names if options.sheet is None else [options.sheet]
    chosen = None
    for name in candidates:
        if len(candidates) > 1 and _is_hidden(book, name):
            continue
        text = _cells(book, name, "string")
        filled_columns = sum(column.count() > 0 for column in text)
        # A cover page has one column or one row, and is read only for want of a table.
        is_table = filled_columns > 1 and text.height > 1
        if is_table or (filled_columns and chosen is None):
            chosen = name, text
        if is_table:
            break
    if chosen is None:
        raise no_rows(options)
    name, text = chosen
    if options.sheet is None and len(names) > 1:
        others = listed(other for other in names if other != name)
        notes.append(f"Read the sheet {name!r}. For another ({others}), give {option('sheet')}.")
    text = _with_all_digits(text, _cells(book, name, "float"))
    if options.decimal == "," or any(text.select(pl.all().str.contains("[0-9],[0-9]").any()).row(0)):
        # Only numeric cells convert to booleans, which tells them from text that looks the same.
        text = _with_plain_fractions(text, _cells(book, name, "boolean"))
    return text


def _is_hidden(book: fastexcel.ExcelReader, name: str) -> bool:
    # Left to guess types, fastexcel logs a warning for each empty cell.
    return book.load_sheet(name, header_row=None, n_rows=1, dtypes="string").visible != "visible"


def _cells(book: fastexcel.ExcelReader, name: str, dtype: fastexcel.DType) -> pl.DataFrame:
    sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)
    return sheet.to_polars() if sheet.width and sheet.height else pl.DataFrame()


def _with_all_digits(text: pl.DataFrame, numbers: pl.DataFrame) -> pl.DataFrame:
    """As text, fastexcel rounds numbers to nine decimals. Put back those that lost digits."""
    return text.with_columns(
        pl.when(cell.cast(pl.Float64, strict=False) != exact).then(exact.cast(pl.String)).otherwise(cell)
        for cell, exact in zip(text, numbers, strict=True)
    )


def _with_plain_fractions(text: pl.DataFrame, numeric: pl.DataFrame) -> pl.DataFrame:
    """Write the number 1.234 as 1.2340, so that decimal commas in text cannot turn it into 1234."""
    return text.with_columns(
        (cell + "0").zip_with(is_number.is_not_null() & cell.str.contains(r"^-?[0-9]+\.[0-9]{3}$"), cell)
        for cell, is_number in zip(text, numeric, strict=True)
    )
