"""Group a table's rows, under the divergence that suits its values."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import polars as pl

from infometer.bregman import hard
from infometer.bregman.choosing import MOST_CLUSTERS, compare_counts, is_whole
from infometer.bregman.mixture import probabilities, refine, starting_mixture
from infometer.bregman.rows import Rows, Space, dense, rows_to_fit
from infometer.bregman.stability import agreement
from infometer.divergences.generators import ENTROPY, generator_for
from infometer.errors import InputError
from infometer.jobs.labelled import as_written, input_columns
from infometer.jobs.markers import defining, markers_of, summary
from infometer.jobs.prepared import Prepared, prepare
from infometer.jobs.result import ROWS_SHOWN, Result
from infometer.jobs.suggest import Suggestion, suggestion_of
from infometer.measures.checks import check_whole_number
from infometer.options import Options, unused
from infometer.progress import tracked
from infometer.render import clustering, export
from infometer.render.view import View, counted
from infometer.sources.sessions import closing_sessions
from infometer.sources.sums.rule import NO_CLUSTER
from infometer.sources.table import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

LABEL_SUFFIXES = (".csv", ".tsv", ".parquet")
_ROWS_DRAWN = 4000


@dataclass(frozen=True, repr=False, eq=False)
class Clustering(Result):
    """The columns of `table` are described in docs/cluster.md."""

    labels: np.ndarray | None
    """A cluster for each of the input's rows, or −1 for a row that was left out. None if the rows are not in memory."""
    centers: np.ndarray
    """In the input's units, or as shares under `kullback_leibler`. `features` names the columns."""
    features: list[str]
    divergence: str
    scaled: bool
    explained: float
    """The share of the Bregman information that lies between the clusters."""
    stability: float | None
    """The mean adjusted Rand index of the other starts' clusters with these."""
    probabilities: np.ndarray | None
    """With `soft`, each row's probability of each cluster."""
    evidence: Suggestion | None
    criteria: pl.DataFrame | None
    """Where k was chosen, the criterion for each that was tried."""
    markers: pl.DataFrame | None
    """`rank` of every column for each cluster against the rest."""
    label_sql: str | None = field(default=None, kw_only=True)
    """For a database or Spark, the expression that gives a row's cluster."""
    _fetch: Callable[[], tuple[Table, np.ndarray]] | None = field(default=None, kw_only=True)
    _source: tuple[Table, Any, bool] = field(kw_only=True)
    _drawn: tuple[Rows, np.ndarray, list[str]] = field(kw_only=True)

    def facts(self) -> dict[str, Any]:
        facts = {name: getattr(self, name) for name in ("divergence", "scaled", "explained", "stability")}
        evidence = None if self.evidence is None else self.evidence.table.to_dicts()
        labels = {"label_sql": self.label_sql} if self.labels is None else {"labels": self.labels.tolist()}
        return {"k": self.table.height, **facts, "evidence": evidence, **labels}

    def view(self, top: int = ROWS_SHOWN) -> View:
        evidence = None if self.evidence is None else self.evidence.table
        heading = clustering.heading(self.table, self.divergence, self.scaled, self.explained, self.stability)
        return clustering.view(self.table, heading, evidence, self.criteria is not None, top)

    def plot(self, ax: Axes | None = None, top: int = ROWS_SHOWN) -> Figure:
        from infometer.render.clustering_plot import plot_clusters

        return plot_clusters(*self._drawn, self.table.head(top), ax)

    def labelled(self) -> pl.DataFrame:
        """The input's rows, then `cluster` (null for a row left out) and, with `soft`, its `probability`."""
        (table, _, joined_weights), labels = self._source, self.labels
        if self._fetch is not None:
            if self.label_sql is not None:
                raise InputError("The rows stay in the engine. Label them there with `label_sql`, or save it as .sql.")
            table, labels = self._fetch()
        columns = input_columns(table, joined_weights)
        added = {"cluster": pl.Series(labels).replace(NO_CLUSTER, None)}
        if self.probabilities is not None:
            added["probability"] = pl.Series(self.probabilities.max(1), nan_to_null=True)
        taken = [column.name for column in columns]
        return pl.DataFrame([*columns, *(values.alias(unused(name, taken)) for name, values in added.items())])

    def save_labels(self, path: str | os.PathLike[str]) -> None:
        """Write `labelled()` as .csv, .tsv or .parquet, or `label_sql` as .sql."""
        if self.label_sql is not None and os.fspath(path).lower().endswith(".sql"):
            with export.whole_file(path) as file:
                file.write(f"{self.label_sql}\n".encode())
            return
        suffix, frame = export.checked_suffix(path, LABEL_SUFFIXES), self.labelled()
        with export.whole_file(path) as file:
            if suffix == ".parquet":
                frame.write_parquet(file)
            elif nested := [column.name for column in frame if column.dtype.is_nested() or column.dtype == pl.Binary]:
                raise InputError(f"Column {nested[0]!r} cannot be written as text. Save the labels as .parquet.")
            else:
                frame = frame if self._fetch else as_written(frame, *self._source[:2])
                file.write(export.csv_text(frame, ",\t"[suffix == ".tsv"]).encode())


def _space(
    prepared: Prepared, divergence: Any, parameters: dict, scale: bool | None, k: int | None, seed: int
) -> tuple[Space, Suggestion | None]:
    if divergence == "auto" and parameters:
        raise InputError('divergence_params needs a named divergence, not "auto".')
    if divergence == "auto" and not scale:
        candidates = prepared.candidates(k, seed)
        candidates = [each for each in candidates if scale is None or each.space.scales is None]
        return (
            (candidates[0].space, suggestion_of(candidates, []))
            if candidates
            else (Space(generator_for("sqeuclidean")), None)
        )
    generator = generator_for("squared_euclidean" if divergence == "auto" else divergence, **parameters)
    if scale and generator.name != "squared_euclidean":
        raise InputError(f"scale applies to squared_euclidean, not to {generator.name}.")
    mixed = 0 < prepared.numbers < len(prepared.names) and generator.name == "squared_euclidean"
    return prepared.standardised() if scale or (mixed and scale is None) else Space(generator), None


def _chosen_count(rows: Rows, whole: bool, seed: int, notes: list[str]) -> tuple[int, pl.DataFrame]:
    scores = compare_counts(rows, whole, seed)
    k = min(scores, key=scores.__getitem__)
    if k == 1:
        notes.append("One cluster fits best: the rows show no groups under this divergence. Give k to split them.")
    elif k > MOST_CLUSTERS - 3:
        notes.append(f"The fit still improves near the limit of {MOST_CLUSTERS} clusters, so no k stands out. Give k.")
    return k, pl.DataFrame({"k": list(scores), "bic": list(scores.values())})


@closing_sessions()
def cluster(
    data: Any,
    k: int | None = None,
    divergence: Any = "auto",
    soft: bool = False,
    *,
    divergence_params: dict[str, Any] | None = None,
    scale: bool | None = None,
    weights: Any = None,
    restarts: int = hard.RESTARTS,
    seed: int = 0,
    **options: Unpack[Options],
) -> Clustering:
    """Cluster the rows of a table, and say how stable the clusters are and which columns define them.

    Parameters
    ----------
    data
        A path or glob, a Polars, pandas or Arrow table, a 2-D array or sparse matrix, an AnnData, an `im.database`
        or a Spark DataFrame.
    k
        The number of clusters. By default an information criterion chooses it.
    divergence, divergence_params
        "auto", a Bregman divergence's name with any parameter (`{"trials": 10}`), or an `im.Bregman`.
    soft
        Fit a mixture, and give each row a probability for each cluster.
    scale
        Whether to divide columns by their standard deviations. By default "auto" does so if that fits better.
    weights
        A column or an array that says how many times each row was seen.
    restarts, seed
        How many starts to make, and their seed.
    **options
        `columns`, `exclude`, `categorical`, `missing`, `na_values`, `threads`, and how to read a file.
    """
    check_whole_number("k", 1 if k is None else k, 1)
    check_whole_number("restarts", restarts, 1)
    check_whole_number("seed", seed, 0)
    # A matrix, or a generator of the user's own, refers to the columns by position.
    by_position = "matrix" in (divergence_params or {}) or not isinstance(divergence, str)
    prepared = prepare(data, weights, divergence == "auto", options, by_position, soft)
    table, features, notes = prepared.table, prepared.features, prepared.notes
    if (k or 1) > prepared.values.shape[0]:
        raise InputError(f"k is {k:,}, but there are only {counted(prepared.values.shape[0], 'row')} to cluster.")
    space, evidence = _space(prepared, divergence, divergence_params or {}, scale, k, seed)
    rows = rows_to_fit(space, prepared.values, prepared.weights, prepared.names, table.threads)
    places = (np.arange(table.length) if table.kept is None else table.kept)[features.usable]
    if not (held := rows.masses > 0).all():
        notes += [f"{counted(int((~held).sum()), 'row')} with a total of 0 got no cluster."] * (not prepared.remote)
        rows, places = rows.take(np.flatnonzero(held)), places[held]
    criteria = None
    if k is None:
        k, criteria = _chosen_count(rows, is_whole(prepared.values), seed, notes)

    watch = partial(tracked, total=restarts, label="Clustering")
    problem, best, starts = hard.search(rows, k, seed, "auto", hard.Settings(restarts), watch)
    labels, centres, shares = best.labels, best.centres, None
    if soft:
        mixture = refine(rows, problem, starting_mixture(rows, problem, centres, best.objective, labels), 500, 1e-5)
        shares, centres = probabilities(rows, mixture), mixture.centres
        labels = shares.argmax(1)
    sizes, inertia = np.bincount(labels, rows.weights, k).astype(np.int64), hard.inertia(rows, problem, best)
    if remote := prepared.remote:
        centres, sizes, rule = remote.fit(rows.space, problem, centres, notes)
        labels = hard.labels_for(rows, centres, 0)
        inertia = float(rows.distances(centres, labels) @ rows.masses)
    order = np.argsort(-sizes, kind="stable")
    if (filled := np.count_nonzero(sizes)) < k:
        notes.append(f"Only {filled} of the {k} clusters have any rows.")
    labels, order = np.argsort(order).astype(np.int32)[labels], order[: k if soft else filled]

    def spread(values: np.ndarray, gap: float) -> np.ndarray:
        every = np.full((table.storages[0].rows, *values.shape[1:]), gap, values.dtype)
        every[places] = values
        return every

    all_labels = spread(labels, NO_CLUSTER)
    each, overall = agreement(labels, len(order), [start.labels for start in starts if start is not best])
    markers = markers_of(prepared, all_labels, len(order), notes)
    full_centres = np.tile(dense(features.values[:1]) * (not space.generator.sums_to_one), (len(order), 1))
    full_centres[:, prepared.varies] = rows.space.leave(centres[order])
    drawn = np.sort(np.random.default_rng(seed).permutation(len(rows))[:_ROWS_DRAWN])
    counts = space.generator.kind == ENTROPY
    result = Clustering(
        summary(sizes[order], each).hstack(defining(table, all_labels, len(order), markers, counts)),
        notes,
        all_labels,
        full_centres,
        features.names,
        space.generator.name,
        space.scales is not None,
        max(1 - inertia / (problem.information or 1.0), 0.0),
        overall,
        None if shares is None else spread(shares[:, order], np.nan),
        evidence,
        criteria,
        markers,
        _source=(table, data, weights is not None and not isinstance(weights, str | int | np.integer)),
        _drawn=(rows.take(drawn), labels[drawn], prepared.names),
    )
    if remote is None:
        return result
    rule = replace(rule, numbers=tuple(np.argsort(np.argsort(-sizes, kind="stable")).tolist()))
    return replace(result, labels=None, label_sql=remote.summer.label_sql(rule), _fetch=partial(remote.labelled, rule))
