"""Clusters described: their sizes, and the columns that set each apart."""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import polars as pl

from infometer.errors import InputError
from infometer.estimators.significance import LEVEL
from infometer.jobs.notes import warning_of_codes
from infometer.jobs.prepared import Prepared
from infometer.jobs.rank import rank_columns
from infometer.jobs.target import prepare_target
from infometer.options import unused
from infometer.sources.storage import ColumnStorage
from infometer.sources.table import Table
from infometer.sources.values import Levels

_DEFINING = 5


def markers_of(prepared: Prepared, labels: np.ndarray, count: int, notes: list[str]) -> pl.DataFrame | None:
    """`labels` has one entry for each row that the storages hold."""
    table, name = prepared.table, unused("cluster", prepared.table.names)
    column = Levels(labels, pl.Series([str(each) for each in range(count)]))
    table = replace(table, storages=(*table.storages, ColumnStorage({name: column})))
    try:
        target = prepare_target(table, name)
        found = rank_columns(target, prepared.features.described, [], per_class=True)
    except InputError as error:
        notes += [f"The clusters have no defining columns. {error}"] * (count > 1)
        return None
    notes += warning_of_codes(found.encodings)
    return found.table.with_columns(pl.col("class").cast(pl.Int64)).rename({"class": "cluster"})


def summary(sizes: np.ndarray, stability: list) -> pl.DataFrame:
    columns = {"cluster": np.arange(len(sizes)), "size": sizes, "share": sizes / sizes.sum()}
    return pl.DataFrame({**columns, "stability": pl.Series(stability, dtype=pl.Float64)})


def _typical_level(column: Any, members: np.ndarray, weights: np.ndarray | None) -> str:
    """The level whose share among the members is farthest above its share of all rows."""
    if not isinstance(column, Levels):
        return "differs"
    codes, span = column.codes.astype(np.int64) + 1, len(column.labels) + 1
    own, every = (
        np.bincount(codes, members * (1 if weights is None else weights), span),
        np.bincount(codes, weights, span),
    )
    order = np.append(0, column.order().astype(np.int64) + 1)  # So that ties never depend on the rows' order.
    code = int(order[(own / own.sum() - every / every.sum())[order].argmax()])
    return f"more {column.labels[code - 1]!r}" if code else "more missing"


def defining(table: Table, labels: np.ndarray, count: int, markers: pl.DataFrame | None, counts: bool) -> pl.DataFrame:
    """Each cluster's leading columns, and how it differs in each. `labels` is as for `markers_of`."""
    names: list[list[str]] = [[] for _ in range(count)]
    ways: list[list[str]] = [[] for _ in range(count)]
    if markers is not None:
        # Among counts, what a cluster has says more than what it lacks.
        lacks = (pl.col("direction") == "down").fill_null(False) & counts
        real = markers.filter(pl.col("q_value") < LEVEL).sort(lacks, maintain_order=True)
        labels, column = labels if table.kept is None else labels[table.kept], cache(table.column)
        for cluster, name, direction in real.select("cluster", "column", "direction").iter_rows():
            if len(names[cluster]) < _DEFINING:
                names[cluster].append(name)
                ways[cluster].append(direction or _typical_level(column(name), labels == cluster, table.weights))
    schema = dict.fromkeys(("defining_columns", "directions"), pl.List(pl.String))
    return pl.DataFrame([names, ways], schema, orient="col")
