"""The catalogue as a table, and its measures between two columns of a file."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from infometer.api.operands import operands, units_of
from infometer.divergences.catalogue import MEASURES, SHORT_NAMES, axes_of, family_named, lookup, select
from infometer.divergences.evaluate import evaluate_checked
from infometer.divergences.records import Measure
from infometer.errors import InputError, unknown_name
from infometer.jobs.result import ROWS_SHOWN, Result
from infometer.measures.units import unit_name
from infometer.options import as_names
from infometer.render import catalogue as render
from infometer.render.view import View

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

USUAL_MEASURES = ("kullback_leibler", "jensen_shannon", "hellinger", "total_variation", "psi")
_LISTED = (
    "name", "family", "formula", "symmetric", "needs_probabilities", "infinite_at_zero", "logarithmic",
    "f_divergence", "bregman", "exponential_family", "note",
)  # fmt: skip


@dataclass(frozen=True, repr=False, eq=False)
class Catalogue(Result):
    def view(self, top: int = ROWS_SHOWN) -> View:
        return render.catalogue_view(self.table)

    def plot(self, ax: Axes | None = None, top: int = ROWS_SHOWN) -> Figure:
        raise InputError("The list of measures has no plot. Save it as .csv, .tsv, .json or .parquet.")


@dataclass(frozen=True, repr=False, eq=False)
class Values(Result):
    heading: str

    def view(self, top: int = ROWS_SHOWN) -> View:
        return render.values_view(self.table, self.heading)

    def plot(self, ax: Axes | None = None, top: int = ROWS_SHOWN) -> Figure:
        return render.plot_values(self.table.head(top), ax)


def _described(measure: Measure) -> dict[str, Any]:
    return {field: getattr(measure, field) for field in _LISTED} | {
        "kind": str(measure.kind),
        "domain": "numbers from 0 to trials" if measure.parameter_name == "trials" else measure.domain.words,
        "parameter": measure.parameter_name,
        "short_names": ", ".join(short for short, name in SHORT_NAMES.items() if name == measure.name),
    }


def list_measures(names: str | Sequence[str] | None = None) -> Catalogue:
    """Every measure, or those of some names and families, with its formula and properties."""
    wanted = {measure.name for name in as_names(names) for measure in family_named(name) or [lookup(name)]}
    rows = [_described(measure) for name, measure in MEASURES.items() if name in wanted or not wanted]
    return Catalogue(pl.DataFrame(rows, schema_overrides={"parameter": pl.String, "exponential_family": pl.String}), [])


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


def between_columns(
    frame: pl.DataFrame,
    names: Sequence[str | None],
    measures: Sequence[str],
    *,
    samples: bool,
    bins: int | None,
    normalize: bool,
    base: float,
    notes: Sequence[str],
    **parameters: Any,
) -> Values:
    """Measures between two columns of probabilities, or of raw values if `samples`."""
    chosen, notes = select(measures or USUAL_MEASURES, parameters), list(notes)
    if axes_of(next(iter(chosen.values()))) == 2:
        raise InputError("Measures of matrices do not apply to two columns. Use im.divergence from Python.")
    first, second = _two_columns(frame, names)
    if samples:
        from infometer.jobs.shared_bins import shared_probabilities

        # Samples of different sizes can share a file only if the shorter ends in empty cells.
        sizes = [int(column.is_not_null().arg_true().max() or 0) + 1 for column in (first, second)]  # type: ignore[arg-type]
        for column, size in zip((first, second), sizes, strict=True):
            if column.null_count() == len(column):
                raise InputError(f"Column {column.name!r} is empty. A sample needs at least one value.")
            if size < max(sizes):
                notes.append(f"Column {column.name!r} is read as a shorter sample that ends at row {size:,}.")
        p, q, note = shared_probabilities(first[: sizes[0]], second[: sizes[1]], bins)
        notes.append(note)
    else:
        p, q = _probabilities(first), _probabilities(second)
    sides = operands(p, q, (f"Column {first.name!r}", f"Column {second.name!r}"), chosen.values(), normalize)
    rows = []
    for name, nats in evaluate_checked(sides.p, sides.q, chosen).items():
        measure = chosen[name]
        unit = unit_name(None if measure.customary_scale else base) if measure.logarithmic else None
        value = float(nats) / units_of({name: measure}, base if unit else None)[name]
        rows.append((name, value, unit, math.isinf(value), str(measure.kind), measure.formula))
    if any(row[3] for row in rows) and (lonely := np.count_nonzero((p == 0) != (q == 0))):
        notes.append(f"Cells that are zero on one side only ({lonely:,}) make some measures infinite.")
    schema = {"measure": str, "value": float, "unit": str, "is_infinite": bool, "kind": str, "formula": str}
    heading = f"p = {first.name}, q = {second.name}, over {len(p):,} {'shared bins' if samples else 'cells'}"
    return Values(pl.DataFrame(rows, schema, orient="row"), notes, heading)
