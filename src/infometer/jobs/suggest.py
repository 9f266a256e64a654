"""Find the Bregman divergence whose family fits a table."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Unpack

import polars as pl

from infometer.bregman.choosing import Candidate
from infometer.divergences.generators import BINOMIAL
from infometer.jobs.prepared import prepare
from infometer.jobs.result import ROWS_SHOWN, Result
from infometer.measures.checks import check_whole_number
from infometer.options import Options
from infometer.render import clustering
from infometer.render.view import View
from infometer.sources.sessions import closing_sessions

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class Suggestion(Result):
    """The columns of `table` are described in docs/cluster.md."""

    divergence: str
    family: str
    parameters: dict[str, float]
    """What the divergence needs besides its name, such as `trials`."""
    scale: bool
    """Whether columns are to be divided by their standard deviations."""

    def facts(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("divergence", "family", "parameters", "scale")}

    def view(self, top: int = ROWS_SHOWN) -> View:
        return clustering.evidence_view(self.table.head(top))

    def plot(self, ax: Axes | None = None, top: int = ROWS_SHOWN) -> Figure:
        from infometer.render.clustering_plot import plot_evidence

        return plot_evidence(self.table.head(top), ax)


def suggestion_of(candidates: list[Candidate], notes: list[str]) -> Suggestion:
    schema: dict[str, Any] = {"family": str, "divergence": str, "clusters": int, "log_likelihood": float, "bic": float}
    found = [(c.family, c.space.generator.name, c.clusters, c.log_likelihood, c.bic, c.note) for c in candidates]
    table = pl.DataFrame(found, {**schema, "note": str}, orient="row")
    table = table.select(*schema, (pl.col("bic") - pl.col("bic").min()).alias("bic_above_best"), "note")
    best, generator = candidates[0], candidates[0].space.generator
    parameters = {"trials": generator.parameter} if generator.kind == BINOMIAL and generator.parameter > 1 else {}
    return Suggestion(table, notes, generator.name, best.family, parameters, best.space.scales is not None)


@closing_sessions()
def suggest_divergence(
    data: Any, k: int | None = None, *, weights: Any = None, seed: int = 0, **options: Unpack[Options]
) -> Suggestion:
    """Fit a mixture from each exponential family that the values allow, and compare them by BIC.

    `k` is the number of clusters, if it is known. The other arguments are those of `cluster`.
    """
    if k is not None:
        check_whole_number("k", k, 1)
    check_whole_number("seed", seed, 0)
    prepared = prepare(data, weights, True, options)
    return suggestion_of(prepared.candidates(k, seed), prepared.notes)
