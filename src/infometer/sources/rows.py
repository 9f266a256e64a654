"""Counting rows that are in memory."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from infometer.estimators.counting import Tables, code_type, count_tables, look_up
from infometer.estimators.encoding import Encoded, Narrow
from infometer.estimators.sparse import Scattered, count_scattered
from infometer.sources.source import Against, Joint


@dataclass(frozen=True)
class RowJoint(Joint):
    combination_of_row: np.ndarray


def codes_of_rows(joint: Joint, codes: np.ndarray, span: int) -> np.ndarray:
    """Each row's code, from a code below `span` for each combination."""
    assert isinstance(joint, RowJoint)
    return look_up(joint.combination_of_row[np.newaxis], codes.astype(code_type(span))[np.newaxis])[0]


class RowCounter:
    """Counts any columns against one target."""

    def __init__(self, against: Against, weights: np.ndarray | None) -> None:
        self.against, self.weights = against, weights
        span = against.strata * (int(against.axis["bins"][0]) + 1)
        self.target = codes_of_rows(against.joint, against.codes, span)
        self.totals = np.bincount(against.codes, against.joint.counts, span).astype(np.int64)
        self.order = np.argsort(self.target) if against.strata > 1 else slice(None)
        self.ordered_target = self.target[self.order]
        self.ordered_weights = None if weights is None else weights[self.order]

    def count(self, prepared: Encoded | Narrow | Scattered) -> tuple[Encoded, Tables]:
        if isinstance(prepared, Scattered):
            return prepared.encoded, count_scattered(
                prepared, self.target, self.totals, self.against.axis, self.weights
            )
        if isinstance(prepared, Narrow):
            return prepared.recoded(self._count(prepared.values, prepared.axes, prepared.lowest))
        return prepared, self._count(prepared.codes, prepared.axes, 0)

    def _count(self, codes: Any, axes: np.ndarray, lowest: int) -> Tables:
        grouped = np.take(codes, self.order, axis=1) if isinstance(self.order, np.ndarray) else codes
        axis, strata = self.against.axis, self.against.strata
        return count_tables(grouped, axes, self.ordered_target, axis, strata, self.ordered_weights, lowest)
