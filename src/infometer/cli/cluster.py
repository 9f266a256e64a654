"""The command that groups a table's rows."""

import os
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from infometer.cli.options import (
    ColumnOptions,
    DatabaseOptions,
    FileOptions,
    Files,
    OutputOptions,
    files_read,
    keywords,
    table_at,
)
from infometer.cli.output import check_destination, deliver
from infometer.cli.tables import Flag
from infometer.errors import InputError

if TYPE_CHECKING:
    from infometer.jobs.result import Result


def cluster(
    data: Files,
    /,
    *,
    k: Annotated[int | None, Parameter(name=("--k", "-k"))] = None,
    divergence: str = "auto",
    soft: Flag = False,
    labels_output: str | None = None,
    trials: int | None = None,
    order: float | None = None,
    scale: bool | None = None,
    weights: str | None = None,
    restarts: int = 10,
    seed: int = 0,
    columns: ColumnOptions | None = None,
    reading: FileOptions | None = None,
    database: DatabaseOptions | None = None,
    output: OutputOptions | None = None,
) -> None:
    """Group a table's rows, under the divergence that suits its values.

    Parameters
    ----------
    data
        A CSV, TSV, Parquet, JSON Lines, xlsx or h5ad file, several, a glob, - for standard input, or a database's URL.
    k
        The number of clusters. By default an information criterion chooses it.
    divergence
        auto, squared_euclidean, kullback_leibler, generalized_i, itakura_saito, logistic, binomial or beta.
    soft
        Fit a mixture, which gives each row a probability.
    labels_output
        Write the input's rows, each with its cluster, to this .csv, .tsv or .parquet file.
        For a database, write the expression that labels a row to this .sql file.
    trials
        The number of trials, for binomial.
    order
        The order, for beta.
    scale
        Whether to divide columns by their standard deviations. By default, auto does if that fits better.
    weights
        A column that says how many times each row was seen.
    restarts
        How many starts to make.
    seed
        The seed of the starts.
    """
    from infometer.jobs import cluster as job

    options = keywords(columns, reading)
    inputs = files_read(data, reading)
    if labels_output is not None:
        check_destination(labels_output, (*job.LABEL_SUFFIXES, ".sql"), inputs)
        if output and output.output and os.path.realpath(output.output) == os.path.realpath(labels_output):
            raise InputError("--output and --labels-output name the same file. Give each its own.")
    parameters = {name: value for name, value in (("trials", trials), ("order", order)) if value is not None}
    settings: dict[str, Any] = {"scale": scale, "weights": weights, "restarts": restarts, "seed": seed}

    def run() -> "Result":
        source = table_at(data, database)
        result = job.cluster(source, k, divergence, soft, divergence_params=parameters, **settings, **options)
        if labels_output is None:
            wanted = "each row with its cluster" if result.label_sql is None else "the SQL that labels a row"
            result.notes.append(f"To save {wanted}, give --labels-output FILE{'.sql' * bool(result.label_sql)}.")
            return result
        result.save_labels(labels_output)
        if any("Set aside" in note for note in result.notes):
            result.notes.append(f"The lines that were set aside are not in {labels_output}.")
        return result

    deliver(run, inputs, output)
