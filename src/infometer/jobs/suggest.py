"""Find the Bregman divergence whose family fits a table."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import polars as pl

from infometer.bregman.choosing import Candidate, compare_families, spreads
from infometer.bregman.rows import Space
from infometer.divergences.generators import BINOMIAL, generator_for
from infometer.errors import InputError
from infometer.jobs.features import Features, features_of, varying
from infometer.jobs.remote_rows import RemoteRows, sample_of_source
from infometer.jobs.result import ROWS_SHOWN, Result
from infometer.measures.checks import check_whole_number
from infometer.options import Options
from infometer.render import clustering
from infometer.render.view import View, listed
from infometer.sources.opening import open_source
from infometer.sources.sessions import closing_sessions
from infometer.sources.source import Source
from infometer.sources.sums.offers import summer_of
from infometer.sources.table import Table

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


@dataclass(frozen=True)
class Prepared:
    """A table, and the columns of its features that vary."""

    table: Table
    features: Features
    varies: np.ndarray
    values: Any
    names: list[str]
    weights: np.ndarray | None
    notes: list[str]
    remote: RemoteRows | None = None
    """If `table` is only a sample, the rows that it stands for."""

    @property
    def numbers(self) -> int:
        return int(self.varies[: self.features.numbers].sum())

    def standardised(self) -> Space:
        """Numbers get a variance of 1. The indicators of one category have at most that between them."""
        plain = Space(generator_for("squared_euclidean"))
        scales = spreads(plain.rows(self.values, self.weights, self.names))
        scales[self.numbers :] = 1
        return replace(plain, scales=scales)

    def candidates(self, clusters: int | None, seed: int) -> list[Candidate]:
        if not self.numbers:
            why = "every column is a category, so this is latent class analysis"
            return [Candidate("categorical", Space(generator_for("generalized_i")), note=why)]
        if self.numbers < len(self.names):
            return [Candidate("Gaussian, scaled columns", self.standardised(), note="the table mixes numbers and text")]
        found = compare_families(self.values, self.weights, self.names, clusters, seed)
        return [each for each in found if self.remote is None or self.remote.allows(each.space)]


def prepare(
    data: Any, weights: Any, mix: bool, options: Options, constants: bool = False, soft: bool = False
) -> Prepared:
    """Open a table for clustering. Of one in an engine, only a sample is loaded, unless the clustering is `soft`.

    `mix` lets categories join numbers unasked, and `constants` keeps the columns that do not vary.
    """
    source, names = open_source(data, options, weights=[] if weights is None else [weights])
    summer = None if soft else summer_of(source)
    if summer is not None:
        table: Source = sample_of_source(source, names, options)
    else:
        table = source if isinstance(source, Table) else source.loaded("Soft clustering" if soft else "Clustering")
    assert isinstance(table, Table)
    notes: list[str] = []
    features = features_of(table, names["columns"], options.get("columns") is not None, mix, notes)
    if not (varies := varying(features)).any():
        raise InputError("All the rows are the same in the columns used, so there are no clusters to find.")
    varies |= constants
    if constant := [features.names[at] for at in np.flatnonzero(~varies)]:
        notes.append(f"Not used to form clusters (constant): {listed(constant)}.")
    remote = None if summer is None else RemoteRows.behind(source, summer, table, features, varies, notes)
    return Prepared(
        table,
        features,
        varies,
        features.values if varies.all() else features.values[:, varies],
        [features.names[at] for at in np.flatnonzero(varies)],
        None if table.weights is None else table.weights[features.usable],
        [*dict.fromkeys([*source.notes, *table.notes]), *notes],
        remote,
    )


def suggestion_of(candidates: list[Candidate], notes: list[str]) -> Suggestion:
    schema: dict[str, Any] = {"family": str, "divergence": str, "clusters": int, "log_likelihood": float, "bic": float}
    found = [(c.family, c.space.generator.name, c.clusters, c.log_likelihood, c.bic, c.note) for c in candidates]
    table = pl.DataFrame(found, {**schema, "note": str}, orient="row")
    table = table.select(*schema, (pl.col("bic") - pl.col("bic").min()).alias("bic_above_best"), "note")
    best, generator = candidates[0], candidates[0].space.generator
    parameters = {"trials": generator.parameter} if generator.kind == BINOMIAL and generator.parameter > 1 else {}
    return Suggestion(table, notes, generator.name, best.family, parameters, best.space.scales is not None)


def checked_count(k: Any, name: str, least: int = 1) -> None:
    check_whole_number(name, k, least)


@closing_sessions()
def suggest_divergence(
    data: Any, k: int | None = None, *, weights: Any = None, seed: int = 0, **options: Unpack[Options]
) -> Suggestion:
    """Fit a mixture from each exponential family that the values allow, and compare them by BIC.

    `k` is the number of clusters, if it is known. The other arguments are those of `cluster`.
    """
    if k is not None:
        checked_count(k, "k")
    checked_count(seed, "seed", 0)
    prepared = prepare(data, weights, True, options)
    return suggestion_of(prepared.candidates(k, seed), prepared.notes)
