"""The commands that serve the catalogue of divergences."""

import math
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from infometer.cli.options import DatabaseOptions, FileOptions, Files, Names, OutputOptions, keywords, table_at
from infometer.cli.output import deliver
from infometer.cli.tables import Flag
from infometer.errors import InputError

if TYPE_CHECKING:
    from infometer.jobs.result import Result

_BASES = {"2": 2.0, "e": math.e, "10": 10.0}


def measures(*names: str, output: OutputOptions | None = None) -> None:
    """List the divergences, distances and similarities, with their formulas and properties.

    Parameters
    ----------
    names
        Only these measures or families.
    """
    from infometer.api.catalogue import list_measures

    deliver(lambda: list_measures(names), (), output)


def divergence(
    data: Files,
    /,
    *,
    p: str | None = None,
    q: str | None = None,
    samples: tuple[str, str] | None = None,
    measure: Annotated[Names, Parameter(alias=("-m", "--measures"))] = (),
    order: float | None = None,
    trials: float | None = None,
    bins: int | None = None,
    normalize: Flag = False,
    base: Literal["2", "e", "10"] = "2",
    na_values: Names = (),
    reading: FileOptions | None = None,
    database: DatabaseOptions | None = None,
    output: OutputOptions | None = None,
) -> None:
    """Measure how far apart two columns are, as probabilities or as samples.

    Parameters
    ----------
    data
        A CSV, TSV, Parquet, JSON Lines or xlsx file, several, a glob, - for standard input, or a database's URL.
    p
        The first column of probabilities. Not needed if the file has just two columns of numbers.
    q
        The second column of probabilities.
    samples
        Instead, two columns of raw values, which are counted on shared bins.
    measure
        Measures or families, from `infometer measures`. By default KL, Jensen-Shannon, Hellinger,
        total variation and PSI.
    order
        The order of the Minkowski, Rényi, Tsallis, alpha or beta family.
    trials
        The number of trials of the binomial divergence.
    bins
        With --samples, about how many bins to use for numbers. By default 10.
    normalize
        Divide each column by its sum first, as counts need.
    base
        The base of logarithms: 2 for bits, e for nats. PSI is always in nats.
    na_values
        Further values to read as missing, such as -200 or unknown.
    """
    if samples and (p or q):
        raise InputError("Give --p and --q for probabilities, or --samples for raw values, but not both.")
    if bins is not None and not samples:
        raise InputError("--bins applies to raw values. Name their columns with --samples A B.")

    asked = [name for names in measure for name in names.split(",")]

    def job() -> "Result":
        if (source := table_at(data, database)) is not data:
            from infometer.api.sql import table_of_values

            if na_values or keywords(reading):
                raise InputError("The options for reading a file do not apply to a database. Use --query instead.")
            how = {"samples": samples, "bins": bins, "normalize": normalize, "base": _BASES[base]}
            return table_of_values(source, (p, q), asked, {"order": order, "trials": trials}, **how)
        from infometer.api.catalogue import between_columns
        from infometer.sources.files.options import ReadOptions
        from infometer.sources.files.read import read_file

        read = read_file(data, ReadOptions(na_values=na_values, **keywords(reading)))
        return between_columns(
            read.frame,
            samples or (p, q),
            asked,
            samples=bool(samples),
            bins=bins,
            normalize=normalize,
            base=_BASES[base],
            notes=read.notes,
            order=order,
            trials=trials,
        )

    deliver(job, data, output)
