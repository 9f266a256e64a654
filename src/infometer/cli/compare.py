"""The command that compares two tables."""

from typing import Annotated, Any

from cyclopts import Parameter

from infometer.cli.options import ColumnOptions, FileOptions, Names, OutputOptions, keywords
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
    columns: ColumnOptions | None = None,
    reading: FileOptions | None = None,
    output: OutputOptions | None = None,
) -> int:
    """Show how two tables, or the slices of one, differ column by column.

    Parameters
    ----------
    reference
        A CSV, TSV, Parquet, JSON Lines, xlsx or h5ad file, a quoted glob, or - for standard input.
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
    """
    from infometer.jobs import compare as job

    if fail_above is not None and not 0 <= fail_above <= 1:
        raise InputError(f"--fail-above takes bits from 0 to 1, such as 0.02, not {fail_above:g}.")
    named = [_measure(name) for each in measures for name in each.split(",")]
    settings: dict[str, Any] = {"by": by, "baseline": baseline, "measures": named, "bins": bins}
    inputs = [path for path in (reference, current) if path is not None]
    result = deliver(lambda: job.compare(reference, current, **settings, **keywords(columns, reading)), inputs, output)
    assert isinstance(result, job.Comparison)
    if fail_above is None or (failed := result.exceeding(fail_above)).is_empty():
        return 0
    names = failed["column"].unique(maintain_order=True).to_list()
    say(f"Changed by more than {fail_above:g} bits, or on one side only: {listed(names)}")
    return _CHANGED
