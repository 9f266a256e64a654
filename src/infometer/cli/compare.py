"""The command that compares two tables."""

from typing import Annotated, Any

from cyclopts import Parameter

from infometer.cli.catalogue import measure_names
from infometer.cli.options import (
    ColumnOptions,
    DatabaseOptions,
    FileOptions,
    Names,
    OutputOptions,
    files_read,
    is_database_url,
    keywords,
    table_at,
)
from infometer.cli.output import deliver, say
from infometer.errors import InputError
from infometer.render.view import listed

_CHANGED = 3

File = Annotated[str | None, Parameter(allow_leading_hyphen=False)]


def _measure(spelled: str) -> dict[str, dict[str, float]]:
    name, *settings = spelled.split(":")
    try:
        return {name: {key: float(value) for key, value in (setting.split("=") for setting in settings)}}
    except ValueError:
        raise InputError(f"Write a measure's parameters as in renyi_divergence:order=2, not {spelled!r}.") from None


def _sides(reference: str, current: str | None, first: DatabaseOptions | None, second: DatabaseOptions) -> list[Any]:
    """With two URLs, or a file and a URL, --table names the table at each unless --current-table is given."""
    if keywords(second):
        sides = [(reference, first), (current or reference, second)]
    else:
        sides = [(each, first) for each in (reference, current) if each is not None]
        if any(is_database_url(each) for each, _ in sides):
            sides = [(each, first if is_database_url(each) else None) for each, _ in sides]
    return [table_at([each], chosen) if keywords(chosen) or is_database_url(each) else each for each, chosen in sides]


def compare(
    reference: str,
    current: File = None,
    /,
    *,
    by: str | None = None,
    baseline: str | None = None,
    measures: Names = (),
    bins: int | None = None,
    fail_above: float | None = None,
    current_table: str | None = None,
    current_query: str | None = None,
    columns: ColumnOptions | None = None,
    reading: FileOptions | None = None,
    database: DatabaseOptions | None = None,
    output: OutputOptions | None = None,
) -> int:
    """Show how two tables, or the slices of one, differ column by column.

    Parameters
    ----------
    reference
        A CSV, TSV, Parquet, JSON Lines, xlsx or h5ad file, a quoted glob, - for standard input, or a database's URL.
    current
        The table to compare with it.
    by
        In place of a second table: the column that cuts the first into slices.
    baseline
        The slice that the others are compared with. By default, the rest.
    measures
        Further measures to add, such as psi, hellinger or renyi_divergence:order=2.
    bins
        How many quantile bins those measures use. By default, 10.
    fail_above
        Exit with 3 if a column clearly changed by more than this many bits, or is on one side only.
    current_table
        The table to compare with --table: in the same database, or at a second URL.
    current_query
        In place of --current-table: one SELECT statement.
    """
    from infometer.jobs import compare as job

    if fail_above is not None and not 0 <= fail_above <= 1:
        raise InputError(f"--fail-above takes bits from 0 to 1, such as 0.02, not {fail_above:g}.")
    named = [_measure(name) for name in measure_names(measures)]
    settings: dict[str, Any] = {"by": by, "baseline": baseline, "measures": named, "bins": bins}
    inputs = files_read([path for path in (reference, current) if path is not None], reading)
    second = DatabaseOptions(table=current_table, query=current_query)
    sides = _sides(reference, current, database, second)
    result = deliver(
        lambda: job.compare(sides[0], sides[1] if len(sides) > 1 else None, **settings, **keywords(columns, reading)),
        inputs,
        output,
    )
    assert isinstance(result, job.Comparison)
    if fail_above is None or (failed := result.exceeding(fail_above)).is_empty():
        return 0
    names = failed["column"].unique(maintain_order=True).to_list()
    say(f"Changed by more than {fail_above:g} bits, or on one side only: {listed(names)}")
    return _CHANGED
