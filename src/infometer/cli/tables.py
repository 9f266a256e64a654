"""The commands that measure a table."""

from typing import Annotated, Any, Literal

from cyclopts import Parameter

import infometer
from infometer.cli.options import (
    ColumnOptions,
    DatabaseOptions,
    FileOptions,
    Files,
    Names,
    OutputOptions,
    files_read,
    keywords,
    table_at,
)
from infometer.cli.output import check_destination, deliver, say

Target = Annotated[str, Parameter(alias="-t")]
Flag = Annotated[bool, Parameter(negative=(), show_default=False)]


def rank(
    data: Files,
    /,
    *,
    target: Target,
    given: Names = (),
    per_class: Flag = False,
    weights: str | None = None,
    estimator: Literal["binned", "knn", "gaussian", "copula"] = "binned",
    columns: ColumnOptions | None = None,
    reading: FileOptions | None = None,
    database: DatabaseOptions | None = None,
    output: OutputOptions | None = None,
) -> None:
    """Rank a table's columns by what each tells about a target.

    Parameters
    ----------
    data
        A CSV, TSV, Parquet, JSON Lines, xlsx or h5ad file, several, a glob, - for standard input, or a database's URL.
    target
        The column to explain.
    given
        Columns that are already known: score the others by what they add.
    per_class
        Find markers for each class against the rest.
    weights
        A column that says how many times each row was seen.
    estimator
        How information is estimated.
    """
    settings: dict[str, Any] = {"given": given, "per_class": per_class, "weights": weights, "estimator": estimator}
    deliver(
        lambda: infometer.rank(table_at(data, database), target, **settings, **keywords(columns, reading)),
        files_read(data, reading),
        output,
    )


def select(
    data: Files,
    /,
    *,
    target: Target,
    k: Annotated[int | None, Parameter(alias="-k")] = None,
    criterion: Literal["auto", "cmi", "jmi", "jmim", "cmim", "mrmr", "mrmr_quotient", "disr", "cife"] = "auto",
    force: Names = (),
    columns: ColumnOptions | None = None,
    reading: FileOptions | None = None,
    database: DatabaseOptions | None = None,
    output: OutputOptions | None = None,
) -> None:
    """Choose a small panel of columns that together say the most about a target.

    Parameters
    ----------
    data
        A CSV, TSV, Parquet, JSON Lines, xlsx or h5ad file, several, a glob, - for standard input, or a database's URL.
    target
        The column to explain.
    k
        The size of the panel. By default it grows until only noise is left.
    criterion
        The rule that picks each next column.
    force
        Columns that come first, whatever they add.
    """
    settings = keywords(columns, reading)
    deliver(
        lambda: infometer.select(table_at(data, database), target, k, criterion, force=force, **settings),
        files_read(data, reading),
        output,
    )


def associations(
    data: Files,
    /,
    *,
    columns: ColumnOptions | None = None,
    reading: FileOptions | None = None,
    database: DatabaseOptions | None = None,
    output: OutputOptions | None = None,
) -> None:
    """Measure what every pair of columns shares.

    Parameters
    ----------
    data
        A CSV, TSV, Parquet, JSON Lines, xlsx or h5ad file, several, a glob, - for standard input, or a database's URL.
    """
    deliver(
        lambda: infometer.associations(table_at(data, database), **keywords(columns, reading)),
        files_read(data, reading),
        output,
    )


def report(
    data: Files,
    /,
    *,
    target: Target,
    output: Annotated[str, Parameter(alias="-o")] = "report.html",
    columns: ColumnOptions | None = None,
    reading: FileOptions | None = None,
    database: DatabaseOptions | None = None,
) -> None:
    """Write one self-contained page on what tells about a target.

    Parameters
    ----------
    data
        A CSV, TSV, Parquet, JSON Lines, xlsx or h5ad file, several, a glob, - for standard input, or a database's URL.
    target
        The column to explain.
    output
        The .html file to write.
    """
    from infometer.render.report import PAGE_SUFFIXES

    def job() -> Any:
        result = infometer.report(table_at(data, database), target, **keywords(columns, reading))
        result.save(output)
        return result

    check_destination(output, PAGE_SUFFIXES, files_read(data, reading))
    deliver(job, (), None)
    say(f"Wrote {output}.")
