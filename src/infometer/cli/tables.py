"""The commands that measure a table."""

from typing import Annotated, Any, Literal

from cyclopts import Parameter

import infometer
from infometer.cli.options import ColumnOptions, FileOptions, Files, Names, OutputOptions, keywords
from infometer.cli.output import deliver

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
    output: OutputOptions | None = None,
) -> None:
    """Rank a table's columns by what each tells about a target.

    Parameters
    ----------
    data
        A CSV, TSV, Parquet, JSON Lines or xlsx file, several, a glob, or - for standard input.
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
    deliver(lambda: infometer.rank(data, target, **settings, **keywords(columns, reading)), data, output)
