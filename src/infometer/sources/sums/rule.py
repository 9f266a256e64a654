"""What a source is asked to add up. Every Bregman divergence assigns rows by scores that are linear in them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from infometer.sources.values import Levels

NO_CLUSTER = -1


@dataclass(frozen=True)
class Quantity:
    """A column of numbers, less `origin`."""

    column: str
    fill: float
    """What stands in for a missing value."""
    origin: float = 0.0


@dataclass(frozen=True)
class Indicator:
    """1 where a column has one of `labels`, or with `outside` none of them. The label None is a missing value."""

    column: str
    labels: tuple[str | None, ...]
    outside: bool = False


@dataclass(frozen=True)
class Sums:
    sizes: np.ndarray
    """Each cluster's rows, as their weights count them."""
    totals: np.ndarray
    """Clusters × features."""
    rows: int
    """How many rows have a cluster, whatever their weights."""
    survey: np.ndarray | None = None
    """For each quantity, in three rows: its least value, its greatest, and how often it was filled in."""
    bulk = 1

    def merged(self, later: "Sums") -> "Sums":
        survey = self.survey
        if survey is not None and later.survey is not None:
            ways = (np.minimum, np.maximum, np.add)
            survey = np.array([way(own, other) for way, own, other in zip(ways, survey, later.survey, strict=True)])
        return Sums(self.sizes + later.sizes, self.totals + later.totals, self.rows + later.rows, survey)


@dataclass(frozen=True)
class Rule:
    """A row goes to the first cluster with the least `offsets − slopes · features`."""

    quantities: tuple[Quantity, ...]
    indicators: tuple[Indicator, ...]
    offsets: np.ndarray
    slopes: np.ndarray
    numbers: tuple[int, ...]
    """What each cluster is called."""
    complete_rows: bool
    """Whether one missing value leaves a row without a cluster. Otherwise it takes all of them."""
    positive_total: bool = False
    """Whether a row of zeros has no cluster."""
    surveys: bool = False

    @property
    def columns(self) -> list[str]:
        return list(
            dict.fromkeys([each.column for each in self.quantities] + [each.column for each in self.indicators])
        )

    def _features(self, columns: Mapping[str, np.ndarray | Levels]) -> tuple[np.ndarray, np.ndarray]:
        """One row for each feature, and for each column where it is missing."""
        gaps = np.array([each.codes < 0 if isinstance(each, Levels) else np.isnan(each) for each in columns.values()])
        features = np.empty((self.slopes.shape[1], gaps.shape[1]))
        for row, gap, quantity in zip(features, gaps, self.quantities, strict=False):
            row[:] = columns[quantity.column]
            row[gap] = quantity.fill
            row -= quantity.origin
        for row, indicator in zip(features[len(self.quantities) :], self.indicators, strict=True):
            levels = columns[indicator.column]
            assert isinstance(levels, Levels)
            named = levels.labels.is_in([each for each in indicator.labels if each is not None]).to_numpy()
            row[:] = (np.append(named, None in indicator.labels) ^ indicator.outside)[levels.codes]
        return features, gaps

    def _places(self, features: np.ndarray, gaps: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            places = (self.offsets - features.T @ self.slopes.T).argmin(1)
        places[gaps.any(0) if self.complete_rows else gaps.all(0)] = NO_CLUSTER
        if self.positive_total:
            places[~features.any(0)] = NO_CLUSTER
        return places

    def labels(self, read: Callable[[str], np.ndarray | Levels]) -> np.ndarray:
        """Of rows in memory. `read` gives a column: floats with NaN for missing, or levels."""
        places = self._places(*self._features({name: read(name) for name in self.columns}))
        return np.array([*self.numbers, NO_CLUSTER], np.int32)[places]

    def sums(self, read: Callable[[str], np.ndarray | Levels], weights: np.ndarray | None) -> Sums:
        features, gaps = self._features({name: read(name) for name in self.columns})
        places, count = self._places(features, gaps) + 1, len(self.offsets) + 1
        totals = [np.bincount(places, row if weights is None else row * weights, count)[1:] for row in features]
        survey, held = None, places > 0
        if self.surveys:
            own = slice(len(self.quantities))
            low = features[own].min(1, where=held, initial=np.inf)
            high = features[own].max(1, where=held, initial=-np.inf)
            survey = np.array([low, high, (gaps[own] & held).sum(1)])
        return Sums(np.bincount(places, weights, count)[1:], np.array(totals).T, int(held.sum()), survey)


class Summer(Protocol):
    def sums(self, rule: Rule) -> Sums:
        """One pass over the table."""

    def label_sql(self, rule: Rule) -> str | None:
        """The expression that gives a row's cluster, if the table is in an engine that reads SQL."""
