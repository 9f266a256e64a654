"""The options that the table commands share."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter, validators

from infometer.errors import InputError

_COLUMNS, _READING, _DATABASE, _OUTPUT = map(
    Group.create_ordered, ("Columns", "Reading the file", "Database", "Output")
)
_DATABASE_URL = re.compile(r"(?i)(duckdb|sqlite3?|postgres(ql)?|mysql|mariadb|mssql|sqlserver)(\+\w+)?://")

Names = Annotated[tuple[str, ...], Parameter(consume_multiple=True, show_default=False)]
Files = Annotated[list[str], Parameter(allow_leading_hyphen=False)]


@Parameter(name="*", group=_COLUMNS)
@dataclass(frozen=True, kw_only=True)
class ColumnOptions:
    """
    Parameters
    ----------
    columns
        Use only these columns.
    exclude
        Leave these columns out.
    categorical
        Columns whose numbers or dates are really labels.
    missing
        Keep missing as a value of its own, or drop those rows column by column.
    na_values
        Further values to read as missing, such as -200 or unknown.
    threads
        How many threads to use. By default, one for each core.
    """

    columns: Names = ()
    exclude: Names = ()
    categorical: Names = ()
    missing: Literal["keep", "drop"] = "keep"
    na_values: Names = ()
    threads: int | None = None


@Parameter(name="*", group=_READING)
@dataclass(frozen=True, kw_only=True)
class FileOptions:
    """
    Parameters
    ----------
    separator
        The character between fields, or tab or space.
    decimal
        The decimal mark, for numbers such as 1,234 that can be read both ways.
    date_order
        The order in dates such as 01/02/03.
    encoding
        The text encoding, such as cp1251.
    header
        Whether the first row holds the column names.
    skip_rows
        The number of lines above the table.
    totals
        Whether the last row holds totals.
    sheet
        The sheet to read from a workbook.
    not_missing
        Spellings, such as N/A, that are real values.
    layer
        The layer of an .h5ad file to use, or raw. By default, X.
    labels
        A second file that holds the target, joined to the table by name.
    transpose
        Whether the file has genes in rows and cells in columns. With --labels, the names tell.
    """

    separator: str | None = None
    decimal: str | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    encoding: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    totals: bool | None = None
    sheet: str | None = None
    not_missing: Names = ()
    layer: str | None = None
    labels: str | None = None
    transpose: bool | None = None


@Parameter(name="*", group=_DATABASE)
@dataclass(frozen=True, kw_only=True)
class DatabaseOptions:
    """
    Parameters
    ----------
    table
        With a URL such as postgresql://user@host/name in place of a file: the table to read.
    query
        In place of --table: one SELECT statement.
    """

    table: str | None = None
    query: str | None = None


def is_database_url(location: str) -> bool:
    return bool(_DATABASE_URL.match(location))


def table_at(locations: Sequence[str], options: DatabaseOptions | None) -> Any:
    """A job's `data`: the files that were named, or the table at a database's URL."""
    chosen = keywords(options)
    if not any(map(is_database_url, locations)):
        if chosen:
            raise InputError("--table and --query go with a database's URL, such as sqlite:///file.db.")
        return locations
    if len(locations) > 1 or len(chosen) != 1:
        raise InputError("Give one database URL, and either --table or --query.")
    from infometer.sources.databases.connection import database

    return database(locations[0], **chosen)


@Parameter(name="*", group=_OUTPUT)
@dataclass(frozen=True, kw_only=True)
class OutputOptions:
    """
    Parameters
    ----------
    format
        What to print.
    output
        Also save to this .csv, .tsv, .json or .parquet file.
    plot
        Also draw to this .png, .svg or .pdf file.
    top
        How many rows the plot and a table job's printed table show. CSV and JSON hold them all.
    """

    format: Literal["table", "csv", "json"] = "table"
    output: Annotated[str | None, Parameter(alias="-o")] = None
    plot: str | None = None
    top: Annotated[int, Parameter(validator=validators.Number(gte=1, lte=10**9))] = 30


def keywords(*groups: Any) -> dict[str, Any]:
    """The options that were set, as keywords for the library."""
    given = {each.name: getattr(group, each.name) for group in groups if group for each in fields(group)}
    return {name: value for name, value in given.items() if value is not None and value != ()}


def files_read(data: Sequence[str], reading: FileOptions | None) -> list[str]:
    """What no output may overwrite."""
    return [*data, *([reading.labels] if reading and reading.labels else [])]
