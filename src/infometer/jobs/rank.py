"""Rank a table's columns by what each tells about a target."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import polars as pl

from infometer.errors import InputError
from infometer.estimators.choice import chosen_estimator, works_on_counts
from infometer.estimators.samples import AT_CEILING, Sample
from infometer.estimators.significance import q_values
from infometer.jobs import notes, scores
from infometer.jobs.result import ROWS_SHOWN, Result
from infometer.jobs.target import Target, prepare_target, share_of
from infometer.options import Options
from infometer.progress import tracked
from infometer.render import ranking
from infometer.render.view import View
from infometer.sources.opening import members, open_source
from infometer.sources.sessions import closing_sessions
from infometer.sources.source import Columns

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_LEAK_SHARE_OF_ENTROPY = 0.95
_LEAK_SHARE_OF_VARIANCE = 0.99
_MOST_CLASS_ROWS = 20_000_000


@dataclass(frozen=True, repr=False, eq=False)
class Ranking(Result):
    """The columns of `table` are described in docs/rank.md."""

    target: str
    given: list[str]
    rows: int
    classes: int | None
    """The number of the target's classes; None for a continuous target."""
    target_bits: float | None
    """The entropy of those classes, which no column can exceed."""
    encodings: list[Columns]

    @cached_property
    def edges(self) -> dict[str, np.ndarray]:
        """For each numeric column, the lowest value in each bin of the grid that it was counted on."""
        return {
            name: edges[:bins]
            for each in self.encodings
            if each.edges is not None
            for name, edges, bins in zip(each.names, each.edges, each.axes["bins"], strict=True)
        }

    def facts(self) -> dict[str, Any]:
        return {"target": self.target, "given": self.given, "n": self.rows, "target_bits": self.target_bits}

    def view(self, top: int = ROWS_SHOWN) -> View:
        set_aside = self.table["note"].str.contains(f"^({'|'.join(notes.SET_ASIDE)})") & (self.table["p_value"] == 1)
        heading = ranking.heading(self.target, self.given, self.rows, self.classes, self.target_bits)
        return ranking.view(self.table, set_aside, heading, self.classes is not None, top)

    def plot(self, ax: Axes | None = None, top: int = ROWS_SHOWN) -> Figure:
        from infometer.render.ranking_plot import plot_ranking

        return plot_ranking(self.table, ranking.subject(self.target, self.given), top, ax)


@closing_sessions()
def rank(
    data: Any,
    target: Any,
    *,
    given: Any = None,
    per_class: bool = False,
    weights: Any = None,
    estimator: Any = None,
    **options: Unpack[Options],
) -> Ranking:
    """Rank columns by their mutual information with `target`, in bits, with intervals and p-values.

    Parameters
    ----------
    data
        A path or glob, a Polars, pandas or Arrow table, a 2-D array or sparse matrix, or an AnnData.
    target
        A column's name, or a value for each row. Rows without one are left out.
    given
        Known columns, by name or as arrays. Each column is then scored by what it adds to them.
    per_class
        Score each class against the rest, with the direction of the difference.
    weights
        A column or an array that says how many times each row was seen.
    estimator
        "binned" (the default), "knn", "gaussian", "copula", or one with settings such as `im.KNN(k=3)`.
    **options
        `columns`, `exclude`, `categorical`, `missing`, `na_values`, `threads`, and how to read a file.
    """
    estimator = chosen_estimator(estimator)
    roles = {"target": [target], "given": members(given), "weights": [] if weights is None else [weights]}
    source, names = open_source(data, options, **roles)
    if names["target"][0] in names["given"]:
        raise InputError(f"{names['target'][0]!r} cannot be both the target and given.")
    prepared = prepare_target(source, names["target"][0])
    return rank_columns(prepared, names["columns"], names["given"], per_class, estimator)


def rank_columns(
    target: Target, names: list[str], given: list[str], per_class: bool = False, estimator: Any = None
) -> Ranking:
    shifts = None
    if per_class:
        batches, found, shifts = _by_class(target, names, given, estimator)
    elif works_on_counts(estimator):
        batches, found = _gathered(scores.counted_scores(target, names, given), len(names))
    else:
        batches, found = _gathered(scores.row_scores(target, names, given, estimator, lambda y: y), len(names))
    table = _table(target, batches, np.concatenate(found), shifts)
    classes = len(target.joint.counts) if target.has_classes else None
    return Ranking(
        table,
        notes.table_notes(target.source, batches) + target.notes,
        target.name,
        given,
        target.source.rows,
        classes,
        target.entropy / math.log(2) if classes else None,
        batches,
    )


def _gathered(scored: Iterable[tuple[Columns, Any]], total: int) -> tuple[list[Columns], list[Any]]:
    batches, found = zip(*tracked(scored, total, "Scoring columns", lambda each: len(each[0].names)), strict=True)
    return list(batches), list(found)


def _by_class(
    target: Target, names: list[str], given: list[str], estimator: Any
) -> tuple[list[Columns], list[np.ndarray], np.ndarray]:
    if not target.has_classes:
        raise InputError(
            f"per_class needs classes, and {target.name!r} is continuous. If its numbers are labels, "
            "name it in `categorical`."
        )
    classes = len(target.joint.counts)
    if classes * len(names) > _MOST_CLASS_ROWS:
        raise InputError(
            f"{classes:,} classes by {len(names):,} columns is above the limit of {_MOST_CLASS_ROWS:,} results. "
            "Choose fewer with `columns`."
        )
    batches, found = _gathered(scores.class_scores(target, names, given), len(names))
    scored, shifts = [each[0] for each in found], np.concatenate([each[1] for each in found])
    if not works_on_counts(estimator):
        scanned = [name for each in batches for name in each.names]

        def one_class(code: int) -> np.ndarray:
            rest = scores.row_scores(
                target, scanned, given, estimator, lambda y: Sample(y.numbers, np.where(y.labels == code, 1, 0))
            )
            return np.concatenate(_gathered(rest, len(names))[1])

        scored = [np.column_stack([one_class(code) for code in range(classes)])]
    return batches, scored, shifts


def _table(target: Target, batches: list[Columns], found: np.ndarray, shifts: np.ndarray | None) -> pl.DataFrame:
    """`found` has a score for each column, or with `shifts` a row of scores, one for each class."""
    described = pl.DataFrame(
        {
            "column": [name for each in batches for name in each.names],
            "kind": [each.kind for each in batches for _ in each.names],
            "note": [note for each in batches for note in notes.column_notes(each, target.source.rows)],
        },
        schema=dict.fromkeys(("column", "kind", "note"), pl.String),
    )
    found = found.ravel()
    share = share_of(found["value"], found["y_entropy"])
    column_of_row = np.arange(len(found)) // (len(found) // described.height)
    leak = share >= (_LEAK_SHARE_OF_ENTROPY if target.has_classes else _LEAK_SHARE_OF_VARIANCE)
    table = described[column_of_row].with_columns(
        n=found["rows"],
        mi_bits=found["value"] / math.log(2),
        low_bits=found["low"] / math.log(2),
        high_bits=found["high"] / math.log(2),
        share=share,
        p_value=found["p_value"],
        q_value=q_values(found["p_value"]),
    )
    remarks = [
        pl.when(pl.col("note") != "").then("note"),
        pl.when(pl.col("high_bits") == math.inf).then(pl.lit(AT_CEILING)),
    ]
    if shifts is None:  # A perfect marker of one class is no sign of a leak.
        remarks.insert(1, pl.when(pl.Series(leak) & (pl.col("q_value") < 0.001)).then(pl.lit(notes.LEAK)))
    note = pl.concat_str(remarks, separator="; ", ignore_nulls=True)
    table = table.select(pl.exclude("note"), note=note)
    order: list[Any] = [-pl.col("mi_bits"), "p_value", -pl.col("high_bits"), "column"]
    if shifts is None:
        return table.sort(order)
    code = pl.Series(np.arange(len(found)) % shifts.shape[1])
    shift, has_order = pl.Series(shifts.ravel()), pl.col("kind") == "numeric"
    direction = pl.when(has_order & (shift > 0)).then(pl.lit("up")).when(has_order & (shift < 0)).then(pl.lit("down"))
    labels = pl.Series("class", target.classes).gather(code)
    table = table.select(labels, "column", direction.alias("direction"), pl.exclude("column"))
    # A marker is mostly wanted for being present, and the other classes' markers are all down in this one.
    return table.sort(code, order[0] * pl.when(pl.col("direction") == "down").then(0.5).otherwise(1.0), *order[1:])
