"""Score a batch of tables."""

import numpy as np

from infometer.compiled import kernel
from infometer.estimators.counting import AXIS, Tables, count_tables
from infometer.estimators.ladder.chance import RECORD_SIZE
from infometer.estimators.ladder.steps import LADDER_COLUMNS, LEVELS, MEMO_BITS
from infometer.estimators.ladder.summary import BELIEF_STEEPNESS, HALF_BELIEVED, SCORE, summarise
from infometer.estimators.ladder.tables import climb
from infometer.estimators.significance import LEVEL


@kernel
def _score(
    x: np.ndarray, y: np.ndarray, counts: np.ndarray, offsets: np.ndarray,
    x_axes: np.ndarray, y_axes: np.ndarray, scratch: np.ndarray, scores: np.ndarray,
) -> None:  # fmt: skip
    tags, memo = np.zeros(1 << MEMO_BITS, np.int64), np.empty((1 << MEMO_BITS, RECORD_SIZE))
    for table in range(len(scores)):
        start, stop, score = offsets[table], offsets[table + 1], scores[table]
        if start == stop:
            score["p_value"] = 1.0
            continue
        x_axis, y_axis = x_axes[table], y_axes[table]
        ladder = np.zeros((LEVELS, LADDER_COLUMNS))
        score["rows"], score["x_entropy"], score["y_entropy"], trend = climb(
            x[start:stop], y[start:stop], counts[start:stop], x_axis, y_axis, ladder, scratch, tags, memo
        )
        summarise(ladder, trend, x_axis, y_axis, score)


def score_tables(tables: Tables) -> np.ndarray:
    """The information in each table, with its interval and p-value, as `SCORE` records."""
    scores = np.zeros(len(tables.x_axes), SCORE)
    scratch = np.zeros(max(tables.x_axes["bins"].max(), tables.y_axes["bins"].max()) + 1, np.int64)
    _score(tables.x, tables.y, tables.counts, tables.offsets, tables.x_axes, tables.y_axes, scratch, scores)
    return scores


def belief(p_values: np.ndarray | float) -> np.ndarray | float:
    """The share of an estimate that is kept at these p-values."""
    return 1.0 / (1.0 + (p_values / HALF_BELIEVED) ** BELIEF_STEEPNESS)


def confirmed(scores: np.ndarray, p_values: np.ndarray) -> np.ndarray:
    """The scores under another test: one that is stricter about what is given."""
    checked = scores.copy()
    checked["p_value"] = p_values
    checked["value"] *= belief(p_values)
    checked["low"] = np.where(p_values < LEVEL, np.minimum(scores["low"], checked["value"]), 0.0)
    return checked


def score_cells(x: np.ndarray, y: np.ndarray, strata: np.ndarray) -> np.void:
    """One score, for rows whose categories and strata are numbered from 0."""
    axes = np.zeros(2, AXIS)
    axes["bins"] = x.max() + 1, y.max() + 1
    span, order = axes["bins"][1] + 1, np.argsort(strata)
    target = (strata * span + y)[order].astype(np.uint32)
    codes = x[np.newaxis, order].astype(np.uint32)
    return score_tables(count_tables(codes, axes[:1], target, axes[1:], int(strata.max()) + 1))[0]
