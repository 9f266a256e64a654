"""What `infometer divergence` shows: measures between two columns of a file or of a database."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from infometer.api.operands import named_units, operands
from infometer.divergences.catalogue import axis_count, select
from infometer.divergences.evaluate import evaluate_checked
from infometer.divergences.records import Measure
from infometer.errors import InputError, unknown_name
from infometer.jobs.result import ROWS_SHOWN, Result
from infometer.render import catalogue as render
from infometer.render.view import View

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from infometer.sources.databases.connection import Database

_USUAL_MEASURES = ("kullback_leibler", "jensen_shannon", "hellinger", "total_variation", "psi")
_SCHEMA = {"measure": str, "value": float, "unit": str, "is_infinite": bool, "kind": str, "formula": str}


@dataclass(frozen=True, repr=False, eq=False)
class Values(Result):
    """`table` has a row for each measure. `top` limits only the plot."""

    heading: str

    def view(self, top: int = ROWS_SHOWN) -> View:
        return render.values_view(self.table, self.heading)

    def plot(self, ax: Axes | None = None, top: int = ROWS_SHOWN) -> Figure:
        return render.plot_values(self.table.head(top), ax)


@dataclass(frozen=True)
class Question:
    """The command's options. `names` are the two columns, which hold raw values if `are_samples`."""

    names: Sequence[str | None]
    are_samples: bool
    measures: Sequence[str]
    parameters: Mapping[str, Any]
    bins: int | None
    normalize: bool
    base: float

    def chosen(self) -> tuple[dict[str, Measure], float | None]:
        """The measures, and the base if it applies to any: the command has one even when none is asked for."""
        measures = select(self.measures or _USUAL_MEASURES, self.parameters)
        return measures, self.base if any(each.logarithmic for each in measures.values()) else None


def _table(measures: Mapping[str, Measure], values: Mapping[str, float], base: float | None) -> pl.DataFrame:
    units = named_units(measures, base)
    rows = [
        (name, values[name], units[name].name, math.isinf(values[name]), str(each.kind), each.formula)
        for name, each in measures.items()
    ]
    return pl.DataFrame(rows, _SCHEMA, orient="row")


def _two_columns(frame: pl.DataFrame, names: Sequence[str | None]) -> list[pl.Series]:
    if None in names:
        numeric = [column.name for column in frame if column.dtype.is_numeric()]
        if len(numeric) != 2 or any(names):
            raise InputError("Name two columns of probabilities with --p and --q, or of raw values with --samples A B.")
        names = numeric
    for name in names:
        if name not in frame.columns:
            raise unknown_name("column", name, frame.columns)
    return [frame[str(name)] for name in names]


def _probabilities(column: pl.Series) -> np.ndarray:
    if not column.dtype.is_numeric():
        raise InputError(f"Column {column.name!r} does not hold numbers. For raw values, use --samples A B.")
    if column.null_count():
        row = column.is_null().arg_true()[0] + 1
        raise InputError(
            f"Column {column.name!r} has no value in row {row:,}. Write 0 for an outcome that never occurs."
        )
    return column.to_numpy() if column.dtype.is_float() else column.cast(pl.Float64).to_numpy()


def _on_shared_bins(columns: Sequence[pl.Series], bins: int | None, notes: list[str]) -> tuple[np.ndarray, np.ndarray]:
    from infometer.jobs.shared_bins import shared_probabilities

    # Samples of different sizes can share a file only if the shorter ends in empty cells.
    sizes = [int(column.alias("").is_not_null().arg_true().max() or 0) + 1 for column in columns]  # type: ignore[arg-type]
    for column, size in zip(columns, sizes, strict=True):
        if column.null_count() == len(column):
            raise InputError(f"Column {column.name!r} is empty. A sample needs at least one value.")
        if size < max(sizes):
            notes.append(f"Column {column.name!r} is read as a shorter sample that ends at row {size:,}.")
    p, q, note = shared_probabilities(columns[0][: sizes[0]], columns[1][: sizes[1]], bins)
    notes.append(note)
    return p, q


def of_frame(frame: pl.DataFrame, question: Question, reading_notes: Sequence[str]) -> Values:
    (measures, base), notes = question.chosen(), list(reading_notes)
    if axis_count(next(iter(measures.values()))) == 2:
        raise InputError("Measures of matrices do not apply to two columns. Use im.divergence from Python.")
    first, second = _two_columns(frame, question.names)
    if question.are_samples:
        p, q = _on_shared_bins((first, second), question.bins, notes)
    else:
        p, q = _probabilities(first), _probabilities(second)
    sides = operands(p, q, (f"Column {first.name!r}", f"Column {second.name!r}"), measures.values(), question.normalize)
    units, nats = named_units(measures, base), evaluate_checked(sides.p, sides.q, measures)
    table = _table(measures, {name: float(nats[name]) / units[name].nats for name in measures}, base)
    if table["is_infinite"].any() and (lonely := np.count_nonzero((p == 0) != (q == 0))):
        notes.append(f"Cells that are zero on one side only ({lonely:,}) make some measures infinite.")
    cells = "shared bins" if question.are_samples else "cells"
    return Values(table, notes, f"p = {first.name}, q = {second.name}, over {len(p):,} {cells}")


def of_database(database: Database, question: Question) -> Values:
    from infometer.api.in_database import in_database
    from infometer.jobs.shared_bins import checked_bins, smoothing_note

    measures, base = question.chosen()
    columns, samples = (None, question.names) if question.are_samples else (question.names, None)
    (first, second), values = in_database(
        database, columns, measures, samples=samples, bins=question.bins, normalize=question.normalize, base=base
    )
    notes = [smoothing_note(checked_bins(question.bins))] if question.are_samples else []
    return Values(_table(measures, values, base), notes, f"p = {first}, q = {second}")
