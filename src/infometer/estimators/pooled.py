"""The Cochran-Mantel-Haenszel test, for two categorical variables within many strata.

The ladder looks for any dependence in each stratum, and pays degrees of freedom for each. This looks
for the dependence that the strata have in common, and so finds a weak one far sooner.
"""

import math

import numpy as np

from infometer.estimators.counting import Tables
from infometer.estimators.ladder.scoring import belief, score_tables
from infometer.estimators.ladder.tails import log_gamma_tail
from infometer.estimators.significance import LEVEL

_MOST_CELLS, _MOST_WORK = 150, 20_000_000
_LEAST_VARIANCE = 4.0  # A contrast with less rests on too few rows to be normal, and is left out.


def _spread(margins: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """For each stratum, the covariance of a multinomial's counts, flattened."""
    spread = (margins[:, :, np.newaxis] * (-margins / rows)[:, np.newaxis]).reshape(len(rows), -1)
    spread[:, :: margins.shape[1] + 1] += margins
    return spread


def _statistic(table: np.ndarray) -> tuple[float, int]:
    """From counts by stratum, y and x: the chi-square statistic and its degrees of freedom."""
    table = table[table.sum(axis=(1, 2)) > 1]
    if not len(table):
        return 0.0, 0
    y, x = table.sum(axis=2), table.sum(axis=1)
    rows, height, width = y.sum(axis=1, keepdims=True), y.shape[1], x.shape[1]
    excess = table.sum(axis=0) - (y / rows).T @ x
    covariance = (_spread(y, rows).T @ (_spread(x, rows) / (rows - 1))).reshape(height, height, width, width)
    variances, contrasts = np.linalg.eigh(covariance.transpose(0, 2, 1, 3).reshape(excess.size, -1))
    kept = variances > max(_LEAST_VARIANCE, 1e-10 * variances[-1])
    return round(float(((excess.ravel() @ contrasts[:, kept]) ** 2 / variances[kept]).sum()), 8), int(kept.sum())


def score_strata(tables: Tables) -> np.ndarray:
    """As `score_tables`, with the better of the two tests where both apply."""
    scores, span = score_tables(tables), int(tables.y_axes["bins"][0]) + 1
    strata = int(tables.y.max(initial=0)) // span + 1
    if strata == 1 or tables.y_axes["ordered"][0]:
        return scores
    widths = tables.x_axes["bins"] + 1
    small = (widths * span <= _MOST_CELLS) & (strata * (widths**2 + span**2) <= _MOST_WORK)
    for index in np.flatnonzero(small & ~tables.x_axes["ordered"]):
        cells, score, width = slice(*tables.offsets[index : index + 2]), scores[index], widths[index]
        table = np.bincount(tables.y[cells] * width + tables.x[cells], tables.counts[cells], strata * span * width)
        statistic, freedom = _statistic(table.reshape(strata, span, width))
        if freedom:
            pooled = math.exp(0.95 * log_gamma_tail.py_func(freedom / 2, statistic / 2))
            score["p_value"] = min(2 * min(score["p_value"], pooled), 1.0)
            if score["low"] == 0:  # Where the dependence is this weak, half the statistic is the information.
                score["value"] = belief(score["p_value"]) * max(
                    score["value"], (statistic - freedom) / 2 / score["rows"]
                )
                score["high"] = max(score["high"], score["value"])
            score["low"] *= score["p_value"] < LEVEL
    return scores
