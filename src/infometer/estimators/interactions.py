"""Further terms for a fit on several given numbers, where they act together in ways that sums and products miss.

What a fit misses of the target is shared by any column with the same causes, and would be credited to it.
"""

from typing import NamedTuple

import numpy as np

from infometer.estimators.regression import MOST_BASIS_ENTRIES, Regression

_CLEAR = 4.0  # Standard errors by which further terms must beat chance.
_LEAST_CLASS_ERROR = 0.05  # What is left of nearly separate classes is the ridge's doing, and looks like structure.
_COMBINATIONS_TRIED = 2000
_ROWS_PER_BUMP, _FEWEST_BUMPS, _MOST_BUMPS, _MOST_BUMP_DIMENSIONS = 8, 8, 150, 6
_OUTCOME_KNOTS, _INDEX_KNOTS, _TURNS = 10, 25, 4


class Outcome(NamedTuple):
    """A number or a class's indicator for each of some cells, their combinations of the given, and their rows."""

    values: np.ndarray
    place: np.ndarray
    rows: np.ndarray

    def fitted(self, model: Regression) -> np.ndarray:
        return model.mean(np.bincount(self.place, self.rows * self.values, len(model.counts)))

    def log_odds(self, model: Regression) -> np.ndarray:
        return model.log_odds(np.bincount(self.place, self.rows * self.values, len(model.counts)))

    def beyond_odds(self, model: Regression) -> "Outcome":
        return self._replace(values=self.values - (0.5 + 0.5 * np.tanh(self.log_odds(model) / 2))[self.place])

    def every(self, step: int) -> "Outcome":
        """In every `step`-th combination."""
        kept = self.place % step == 0
        return Outcome(self.values[kept], self.place[kept] // step, self.rows[kept])

    def error(self, model: Regression) -> float:
        return float(self.rows @ (self.values - self.fitted(model)[self.place]) ** 2)


def _bent_lines(values: np.ndarray, rows: np.ndarray, knots: int) -> np.ndarray:
    """The values on a standard scale, and their excess over each of some quantiles."""
    values = values - np.average(values, weights=rows)
    values /= np.sqrt(np.average(values**2, weights=rows)) or 1.0
    levels = (1 - np.cos(np.linspace(0, np.pi, knots + 2)[1:-1])) / 2  # Closer in the tails, which bend most.
    places = np.unique(np.quantile(values, levels, weights=rows, method="inverted_cdf"))
    return np.vstack([values, np.maximum(values - places[:, np.newaxis], 0)])


def _bumps(model: Regression, scores: np.ndarray) -> np.ndarray:
    """Smooth distances from centres that are spread over the combinations."""
    combinations = len(model.counts)
    room = MOST_BASIS_ENTRIES // combinations - len(model.basis)
    count = int(min(model.counts.sum() / _ROWS_PER_BUMP, combinations / 2, _MOST_BUMPS, room))
    if count < _FEWEST_BUMPS or len(scores) > _MOST_BUMP_DIMENSIONS:
        return np.empty((0, combinations))
    squares, nearest = np.empty((count, combinations)), np.square(scores).sum(0)
    density = np.exp(-nearest / (len(scores) + 2))
    for line in squares:
        gaps = scores - scores[:, (nearest * density).argmax(), np.newaxis]
        np.minimum(nearest, np.einsum("ij,ij->j", gaps, gaps, out=line), out=nearest)
    squares += 4 * np.average(nearest, weights=model.counts)
    return np.sqrt(squares, out=squares)


def _along_the_fit(model: Regression, outcome: Outcome) -> np.ndarray:
    """The outcome may be any rising function of what the model can fit, so the two are fitted to each other in turn."""
    bends = np.vstack([np.ones(len(outcome.rows)), _bent_lines(outcome.values, outcome.rows, _OUTCOME_KNOTS)])
    back, index = Regression(bends, outcome.rows), outcome.fitted(model)
    for _ in range(_TURNS):
        index = outcome._replace(values=back.mean(outcome.rows * index[outcome.place])).fitted(model)
    return _bent_lines(index, model.counts, int(min(np.sqrt(model.counts.sum()) / 2, _INDEX_KNOTS)))


def _widened(model: Regression, terms: np.ndarray, outcomes: list[Outcome], least: float = 0.0) -> Regression:
    """With these terms, if they clearly explain more. The error of an outcome counts as at least `least` a row."""
    freedom = model.counts.sum() - len(model.basis) - len(terms)
    if not len(terms) or freedom < len(terms):
        return model
    wider, chance = Regression(np.vstack([model.basis, terms]), model.counts), len(terms) / freedom
    bar = chance * (1 + _CLEAR * np.sqrt(2 / len(terms)))
    before, after = (sum(outcome.error(each) for outcome in outcomes) for each in (model, wider))
    return wider if before - after > bar * max(after, least * len(outcomes) * model.counts.sum()) else model


def with_interactions(model: Regression, scores: np.ndarray, outcomes: list[Outcome]) -> Regression:
    """`scores` has a line for each given number. Mostly no term is needed, which a sample shows sooner."""
    if (step := len(model.counts) // _COMBINATIONS_TRIED) > 1:
        trial = Regression(model.basis[:, ::step], model.counts[::step])
        if with_interactions(trial, scores[:, ::step], [each.every(step) for each in outcomes]) is trial:
            return model
    if outcomes[0].values.dtype == bool:  # Straight lines fit no class well, so its log odds go first.
        return _widened(
            model, _bumps(model, scores), [each.beyond_odds(model) for each in outcomes], _LEAST_CLASS_ERROR
        )
    model = _widened(model, _bumps(model, scores), outcomes)
    return _widened(model, _along_the_fit(model, outcomes[0]), outcomes)
