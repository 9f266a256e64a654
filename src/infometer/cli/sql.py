"""The command that prints SQL."""

import sys
from typing import Annotated, Literal

from cyclopts import Parameter

from infometer.cli.catalogue import BASES, Base, measure_names
from infometer.cli.options import Names
from infometer.cli.tables import Flag


def sql(
    measures: Annotated[list[str], Parameter(allow_leading_hyphen=False)],
    /,
    *,
    dialect: str,
    table: str | None = None,
    query: str | None = None,
    p: str | None = None,
    q: str | None = None,
    normalize: Flag = False,
    samples: tuple[str, str] | None = None,
    bins: int | None = None,
    categorical: Flag = False,
    smooth: bool = True,
    x: Names = (),
    y: Names = (),
    given: Names = (),
    missing: Literal["keep", "drop"] = "keep",
    order: float | None = None,
    trials: float | None = None,
    base: Base = "e",
) -> None:
    """Print a stand-alone SQL query for divergences, entropy or mutual information.

    Parameters
    ----------
    measures
        Measures or families from `infometer measures`, or entropy, or mutual_information.
    dialect
        duckdb, sqlite, postgres, mysql (also MariaDB), tsql or spark.
    table
        The table to read, as table or schema.table.
    query
        In place of --table: one SELECT statement.
    p
        The first column of probabilities.
    q
        The second column of probabilities.
    normalize
        Divide each column by its sum first, as counts need.
    samples
        Instead, two columns of raw values, which are counted on shared bins.
    bins
        With --samples, about how many bins to use. By default 10.
    categorical
        With --samples, the values are labels.
    smooth
        With --samples, add half a row to each count.
    x
        For entropy and mutual_information: one categorical column, or several taken together.
    y
        For mutual_information: the other column or columns.
    given
        The columns to condition on.
    missing
        For entropy and mutual_information: keep NULL as a label, or drop those rows.
    order
        The order of the Minkowski, Rényi, Tsallis, alpha or beta family.
    trials
        The number of trials of the binomial divergence.
    base
        The base of logarithms: e for nats, 2 for bits. PSI is always in nats.
    """
    from infometer.api import sql as api

    statement = api.sql(
        measure_names(measures),
        dialect=dialect,
        table=table,
        query=query,
        p=p,
        q=q,
        normalize=normalize,
        samples=samples,
        bins=bins,
        categorical=categorical,
        smooth=smooth,
        x=x or None,
        y=y or None,
        given=given or None,
        missing=missing,
        order=order,
        trials=trials,
        base=BASES[base],
    )
    # Whatever the terminal's encoding, a name must arrive as it is.
    sys.stdout.buffer.write(f"{statement};\n".encode())
