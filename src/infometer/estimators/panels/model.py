"""A small classifier on the panel, for when its joint table is too sparse to be counted.

It is a multinomial logit with one term for each column or pair, fitted a term at a time. Each row is
judged as if it had been left out of the fit, so the information that the model shows is a lower bound.
"""

import math

import numpy as np

from infometer.compiled import kernel

_NEWTON_STEPS, _SETTLED = 5, 0.15
_RIDGE = 0.7
_MOST_STATES = 48
_ROWS_PER_STATE = 60


@kernel
def _fit_term(
    odds: np.ndarray, feature: np.ndarray, outcome: np.ndarray, factors: np.ndarray, pull: np.ndarray
) -> None:
    """Fit the `factors` on the odds for each value of `feature`, and the `pull` that one row has on their logs."""
    values, classes = factors.shape
    damping = (classes - 1.0) / classes
    for _ in range(_NEWTON_STEPS):
        slope, curvature = np.zeros((values, classes)), np.zeros((values, classes))
        for row in range(len(feature)):
            value, total = feature[row], 0.0
            for label in range(classes):
                total += odds[row, label] * factors[value, label]
            slope[value, outcome[row]] += 1.0
            for label in range(classes):
                chance = odds[row, label] * factors[value, label] / total
                slope[value, label] -= chance
                curvature[value, label] += chance * (1.0 - chance)
        largest = 0.0
        for value in range(values):
            for label in range(classes):
                pull[value, label] = damping / (curvature[value, label] + _RIDGE * damping)
                step = pull[value, label] * (slope[value, label] - _RIDGE * math.log(factors[value, label]))
                factors[value, label] *= math.exp(min(max(step, -1.5), 1.5))
                largest = max(largest, abs(step))
        if largest < _SETTLED:
            break


@kernel
def _apply_term(
    fitted: np.ndarray, held_out: np.ndarray, feature: np.ndarray, outcome: np.ndarray, factors: np.ndarray,
    pull: np.ndarray,
) -> None:  # fmt: skip
    """Update the probabilities, and the logarithms of the left-out odds up to those of the probabilities."""
    for row in range(len(feature)):
        value, total = feature[row], 0.0
        for label in range(fitted.shape[1]):
            total += fitted[row, label] * factors[value, label]
        for label in range(fitted.shape[1]):
            chance = fitted[row, label] = fitted[row, label] * factors[value, label] / total
            residual, own_pull = (label == outcome[row]) - chance, pull[value, label]
            held_out[row, label] -= residual * own_pull / max(1.0 - own_pull * chance * (1.0 - chance), 0.5)


@kernel
def _assign_states(fitted: np.ndarray, limits: np.ndarray, state: np.ndarray) -> None:
    for row in range(len(fitted)):
        best, sureness = 0, 0.0
        for label in range(fitted.shape[1]):
            best = label if fitted[row, label] > sureness + 1e-12 else best
            sureness = max(sureness, fitted[row, label])
        place = best * (len(limits) + 1)
        for limit in limits:
            place += sureness > limit
        state[row] = place


class PanelModel:
    def __init__(self, outcome: np.ndarray, classes: int) -> None:
        self.outcome, self._own = outcome, np.arange(len(outcome)) * classes + outcome
        shares = (np.bincount(outcome, minlength=classes) + 1e-9) / len(outcome)
        self.fitted, self.shift = np.tile(shares, (len(outcome), 1)), np.zeros((len(outcome), classes))
        self.start = self.loss = self._loss(self.fitted, self.shift)

    def _loss(self, fitted: np.ndarray, shift: np.ndarray) -> float:
        odds = np.exp(shift) * fitted
        return round(float(np.log((odds @ np.ones(odds.shape[1])) / np.take(odds, self._own)).mean()), 12)

    @property
    def information(self) -> float:
        return self.start - self.loss

    def offer(self, feature: np.ndarray, values: int) -> None:
        """Add a term in `feature`, if left-out rows are the better for it."""
        feature, shape = feature.astype(np.uint32), (values, self.fitted.shape[1])
        factors, pull, fitted, shift = np.ones(shape), np.empty(shape), self.fitted.copy(), self.shift.copy()
        _fit_term(fitted, feature, self.outcome, factors, pull)
        _apply_term(fitted, shift, feature, self.outcome, factors, pull)
        if (loss := self._loss(fitted, shift)) < self.loss:
            self.fitted, self.shift, self.loss = fitted, shift, loss

    def slope_gains(self, codes: np.ndarray) -> np.ndarray:
        """What a straight line in each row of `codes` would add for each class: a score test, in nats."""
        centred = codes - codes.mean(axis=1, keepdims=True)
        scores, variance = centred / (centred.std(axis=1, keepdims=True) + 1e-9), self.fitted * (1 - self.fitted)
        residuals = -self.fitted
        residuals.ravel()[self._own] += 1
        weight = variance.sum(axis=0) + 1e-9
        means = scores @ variance / weight
        slopes = scores @ residuals - means * residuals.sum(axis=0)
        return (slopes**2 / (scores**2 @ variance - weight * means**2 + 2)).sum(axis=1) / (2 * len(residuals))

    def states(self) -> tuple[np.ndarray, int]:
        """Groups of rows with like predictions: the likeliest class, and how sure the model is of it."""
        rows, classes = self.fitted.shape
        steps = int(np.clip(min(rows / _ROWS_PER_STATE, _MOST_STATES) / classes, 2, 16))
        # Even in the angle whose sine squared is the probability, which spaces the states evenly in information.
        lowest = math.asin(math.sqrt(1 / classes))
        limits = np.sin(np.linspace(lowest, math.pi / 2, steps + 1)[1:-1]) ** 2
        _assign_states(self.fitted, limits + 1e-9, state := np.empty(rows, np.uint32))
        return state, classes * steps
