"""A table opened for clustering, or a sample of one that stays in its engine."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from infometer.bregman.choosing import Candidate, compare_families, spreads
from infometer.bregman.rows import Space
from infometer.divergences.generators import generator_for
from infometer.errors import InputError
from infometer.jobs.features import Features, features_of, varying
from infometer.jobs.remote_rows import RemoteRows, sample_of_source
from infometer.options import Options
from infometer.render.view import listed
from infometer.sources.opening import open_source
from infometer.sources.source import Source
from infometer.sources.sums.offers import summer_of
from infometer.sources.table import Table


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
    notes += features.gap_notes if summer is None else []  # Of a sample, they are counted again in the whole table.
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
