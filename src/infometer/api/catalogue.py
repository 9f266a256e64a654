"""The catalogue of measures, as a table."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import polars as pl

from infometer.divergences.catalogue import MEASURES, SHORT_NAMES, family_named, lookup
from infometer.divergences.records import Measure
from infometer.errors import InputError
from infometer.jobs.result import ROWS_SHOWN, Result
from infometer.options import as_names
from infometer.render import catalogue as render
from infometer.render.view import View

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_LISTED = (
    "name", "family", "formula", "symmetric", "needs_probabilities", "infinite_at_zero", "logarithmic",
    "f_divergence", "bregman", "exponential_family", "note",
)  # fmt: skip


@dataclass(frozen=True, repr=False, eq=False)
class Catalogue(Result):
    """`table` has a row for each measure. All are shown, whatever `top` is."""

    def view(self, top: int = ROWS_SHOWN) -> View:
        return render.catalogue_view(self.table)

    def plot(self, ax: Axes | None = None, top: int = ROWS_SHOWN) -> Figure:
        raise InputError("The list of measures has no plot. Save it as .csv, .tsv, .json or .parquet.")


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
