"""Every column's information about a target, by the default estimator or by one that needs rows."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from infometer.errors import InputError
from infometer.estimators.classes import class_shifts, one_against_rest
from infometer.estimators.counting import Tables
from infometer.estimators.ladder.scoring import SCORE, confirmed
from infometer.estimators.pooled import score_strata
from infometer.estimators.samples import Sample
from infometer.jobs.samples import rows_of, sample_of
from infometer.jobs.target import Target
from infometer.sources.source import Columns

Scored = Iterator[tuple[Columns, np.ndarray]]


def presence_only(tables: Tables, identifiers: np.ndarray) -> Tables:
    """All that an identifier can tell about a new row is whether it has one."""
    axes, table = tables.x_axes.copy(), tables.table_of_cell
    x = np.where(identifiers[table], tables.x == axes["bins"][table], tables.x)
    axes["bins"][identifiers] = 1
    return replace(tables, x=x, x_axes=axes)


def _score(columns: Columns, counted: list[Tables], most: float) -> np.ndarray:
    if (identifiers := columns.identifiers).any():
        counted = [presence_only(tables, identifiers) for tables in counted]
    scores = score_strata(counted[0])
    if len(counted) > 1:
        scores = confirmed(scores, score_strata(counted[1])["p_value"])
    # The unbiased entropies of the estimator can pass the counted ones by half a row's worth.
    axes = counted[0].x_axes
    levels = axes["bins"] + (columns.profiles["present"] < scores["rows"])
    cap = np.minimum(most, np.where(axes["unresolved"] > 0, np.inf, np.log(np.maximum(levels, 1))))
    scores["value"], scores["low"] = np.minimum(scores["value"], cap), np.minimum(scores["low"], cap)
    return scores


def counted_scores(target: Target, names: list[str], given: list[str]) -> Scored:
    """Batches of columns with their `SCORE` records."""
    most = target.entropy if target.has_classes else math.inf
    ceiling = math.log(len(target.joint.counts)) if target.has_classes else math.inf

    def work(columns: Columns, counted: list[Tables]) -> np.ndarray:
        scores = _score(columns, counted, most)
        scores["high"] = np.minimum(scores["high"], ceiling)
        return scores

    return target.scan(names, given, work)


def class_entropies(target: Target) -> np.ndarray:
    """The entropy of each class against the rest."""
    shares = target.joint.counts / target.joint.counts.sum()
    return -shares * np.log(shares) - (1 - shares) * np.log1p(-shares)


def class_scores(
    target: Target, names: list[str], given: list[str]
) -> Iterator[tuple[Columns, tuple[np.ndarray, np.ndarray]]]:
    """Scores and shifts in rank for each class against the rest, with one row for each column."""
    entropies = class_entropies(target)

    def work(columns: Columns, counted: list[Tables]) -> tuple[np.ndarray, np.ndarray]:
        scores = np.empty((len(columns.names), len(entropies)), SCORE)
        for code, entropy in enumerate(entropies):
            scores[:, code] = _score(columns, [one_against_rest(tables, code) for tables in counted], entropy)
        scores["high"] = np.minimum(scores["high"], math.log(2))
        return scores, class_shifts(counted[0])

    return target.scan(names, given, work)


def row_scores(
    target: Target, names: list[str], given: list[str], estimator: Any, outcome: Callable[[Sample], Sample]
) -> Scored:
    """`SCORE` records from an estimator that works on rows; `outcome` picks what to predict."""
    table = rows_of(target.source, type(estimator).__name__)
    y = outcome(sample_of(table, [target.name], as_labels=target.has_classes))
    condition = sample_of(table, given) if given else None

    def work(batch: list[str]) -> tuple[Columns, np.ndarray]:
        column, x = table.encode_column(batch[0])[0], sample_of(table, batch)
        present = x.labels >= 0 if x.labels is not None else ~np.isnan(x.numbers[:, 0])
        samples = [x, y, condition]
        scores = np.zeros(1, SCORE)
        scores["p_value"], scores["rows"] = 1.0, present.sum() if table.drop_missing else table.rows
        if table.drop_missing:
            samples = [each and each.select(np.flatnonzero(present)) for each in samples]
        try:
            estimate = estimator.estimate(*samples, threads=1)
        except InputError:
            if present.all():  # Too few rows in the whole table, not just in this column.
                raise
            return column, scores
        scores["value"] = value = max(estimate.value, 0.0)
        scores["low"], scores["high"] = np.clip(estimate.low, 0.0, value), max(estimate.high, value)
        scores["p_value"] = estimate.p_value
        return column, scores

    return table.map_batches([[name] for name in names], work, heavy=True)
