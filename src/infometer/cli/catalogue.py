"""The commands that serve the catalogue of divergences."""

import math
from collections.abc import Iterable
from dataclasses import fields
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from infometer.cli.options import DatabaseOptions, FileOptions, Files, Names, OutputOptions, keywords, table_at
from infometer.cli.output import deliver
from infometer.cli.tables import Flag
from infometer.errors import InputError

if TYPE_CHECKING:
    from infometer.jobs.result import Result

Base = Literal["2", "e", "10"]
BASES = {"2": 2.0, "e": math.e, "10": 10.0}


def measure_names(arguments: Iterable[str]) -> list[str]:
    """Measures may be separated by commas as well as by spaces."""
    return [name for argument in arguments for name in argument.split(",")]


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
    base: Base = "2",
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

    def job() -> "Result":
        from infometer.api.two_columns import Question, of_database, of_frame

        parameters = {"order": order, "trials": trials}
        question = Question(
            samples or (p, q), bool(samples), measure_names(measure), parameters, bins, normalize, BASES[base]
        )
        settings = keywords(reading)
        if (source := table_at(data, database)) is not data:
            if na_values or settings:
                raise InputError("The options for reading a file do not apply to a database. Use --query instead.")
            return of_database(source, question)
        from infometer.sources.files.options import ReadOptions
        from infometer.sources.files.read import read_file

        if foreign := sorted(settings.keys() - {each.name for each in fields(ReadOptions)}):
            raise InputError(f"--{foreign[0]} does not apply to divergence, which reads two columns. Leave it out.")
        read = read_file(data, ReadOptions(na_values=na_values, **settings))
        return of_frame(read.frame, question, read.notes)

    deliver(job, data, output)
