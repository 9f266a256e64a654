"""Every column's information about a target, by the default estimator or by one that needs rows."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from infometer.errors import InputError
from infometer.estimators.classes import class_shifts, one_against_rest
from infometer.estimators.counting import Tables
from infometer.estimators.identifiers import anonymous_tables
from infometer.estimators.ladder.scoring import SCORE, confirmed
from infometer.estimators.pooled import score_strata
from infometer.estimators.samples import Sample
from infometer.estimators.significance import LEVEL
from infometer.jobs.samples import rows_of, sample_of
from infometer.jobs.target import Target
from infometer.sources.source import Columns

Scored = Iterator[tuple[Columns, np.ndarray]]

_ROWS_TO_SPLIT = 10


def _counted_entropies(tables: Tables) -> np.ndarray:
    """Of the classes, over each table's own rows."""
    span = int(tables.y_axes["bins"][0]) + 1
    sizes = np.bincount(tables.table_of_cell * span + tables.y % span, tables.counts, len(tables.y_axes) * span)
    shares = sizes.reshape(-1, span) / np.maximum(sizes.reshape(-1, span).sum(axis=1, keepdims=True), 1)
    return -(shares * np.log(np.where(shares > 0, shares, 1))).sum(axis=1)


def _score(target: Target, columns: Columns, counted: list[Tables], entropy: float, classes: int) -> np.ndarray:
    """`y_entropy` becomes that of the classes as counted, of which `share` is a share; infinite if there are none."""
    counted = [anonymous_tables(tables, columns.identifiers) for tables in counted]
    scores, axes = score_strata(counted[0]), counted[0].x_axes
    if len(counted) > 1:
        scores = confirmed(scores, score_strata(counted[1])["p_value"])
    # Strata of a few rows cannot be split, so for numbers they give only a lower bound.
    strata = int(counted[0].y.max(initial=0)) // (int(counted[0].y_axes["bins"][0]) + 1) + 1
    cramped = (axes["ordered"] | counted[0].y_axes["ordered"]) & (scores["rows"] < _ROWS_TO_SPLIT * strata)
    scores["high"][cramped & (strata > 1) & (scores["p_value"] < LEVEL)] = math.inf
    scores["y_entropy"] = entropy if target.has_classes else math.inf
    if target.has_classes and target.source.drop_missing:
        scores["y_entropy"] = _counted_entropies(counted[0])
    # The unbiased entropies of the estimator can pass the counted ones by half a row's worth.
    levels = axes["bins"] + (columns.profiles["present"] < scores["rows"])
    cap = np.minimum(scores["y_entropy"], np.where(axes["unresolved"] > 0, np.inf, np.log(np.maximum(levels, 1))))
    scores["value"], scores["low"] = np.minimum(scores["value"], cap), np.minimum(scores["low"], cap)
    scores["high"] = np.minimum(scores["high"], math.log(classes) if target.has_classes else math.inf)
    return scores


def counted_scores(target: Target, names: list[str], given: list[str]) -> Scored:
    """Batches of columns with their `SCORE` records."""
    entropy, classes = target.entropy, len(target.joint.counts)
    return target.scan(names, given, lambda columns, counted: _score(target, columns, counted, entropy, classes))


def _class_entropies(target: Target) -> np.ndarray:
    """The entropy of each class against the rest."""
    shares = target.joint.counts / target.joint.counts.sum()
    return -shares * np.log(shares) - (1 - shares) * np.log1p(-shares)


def class_scores(
    target: Target, names: list[str], given: list[str]
) -> Iterator[tuple[Columns, tuple[np.ndarray, np.ndarray]]]:
    """Scores and shifts in rank for each class against the rest, with one row for each column."""
    entropies = _class_entropies(target)

    def work(columns: Columns, counted: list[Tables]) -> tuple[np.ndarray, np.ndarray]:
        scores = np.empty((len(columns.names), len(entropies)), SCORE)
        for code, entropy in enumerate(entropies):
            scores[:, code] = _score(target, columns, [one_against_rest(each, code) for each in counted], entropy, 2)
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
        scores["y_entropy"] = math.inf
        scores["p_value"], scores["rows"] = 1.0, present.sum() if table.drop_missing else table.rows
        if table.drop_missing:
            samples = [each and each.select(np.flatnonzero(present)) for each in samples]
        try:
            estimate = estimator.estimate(*samples, threads=1)
        except InputError:
            if present.all():  # Too few rows in the whole table, not just in this column.
                raise
            return column, scores
        if target.has_classes:
            shares = np.bincount(samples[1].labels) / len(samples[1])  # type: ignore[union-attr, arg-type]
            scores["y_entropy"] = -shares @ np.log(np.where(shares > 0, shares, 1))
        scores["value"] = value = np.clip(estimate.value, 0.0, scores["y_entropy"][0])
        scores["low"], scores["high"] = np.clip(estimate.low, 0.0, value), max(estimate.high, value)
        scores["p_value"] = estimate.p_value
        return column, scores

    return table.map_batches([[name] for name in names], work, heavy=True)
