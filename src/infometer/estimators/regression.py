"""Flexible fits on the normal scores of some given columns, from their combinations and counts."""

from itertools import combinations as pairs
from statistics import NormalDist

import numpy as np

_MOST_FITTED = 20_000
_MOST_INDICATORS = 30
MOST_BASIS_ENTRIES = 30_000_000
_KNOTS = np.linspace(0, 1, 8193)[1:-1]
_QUANTILES = np.array(list(map(NormalDist().inv_cdf, _KNOTS)))


def normal_scores(codes: np.ndarray, counts: np.ndarray, bins: int) -> np.ndarray:
    """The normal quantile of each code's middle rank; 0 for the missing code, `bins`."""
    sizes = np.bincount(codes, counts, bins + 1)[:bins]
    middles = (np.cumsum(sizes) - sizes / 2) / max(sizes.sum(), 1)
    return np.append(np.interp(middles, _KNOTS, _QUANTILES), 0.0)[codes]


class Regression:
    """Ridge fits on a basis, which has a line for each term and a constant first."""

    def __init__(self, basis: np.ndarray, counts: np.ndarray) -> None:
        self.basis, self.counts, self.penalty = basis, counts, np.diag([1e-9] + [1.0] * (len(basis) - 1))
        weighted = basis * np.sqrt(counts)
        self.inverse = np.linalg.pinv(weighted @ weighted.T + 0.01 * self.penalty, 1e-13, True)

    @classmethod
    def on(cls, scores: list[np.ndarray], groups: np.ndarray, counts: np.ndarray) -> "Regression":
        """On bent lines in each number, products of pairs, and a level and slopes for common groups."""
        rows, room = float(counts.sum()), MOST_BASIS_ENTRIES // len(counts)
        knots = np.linspace(-2.4, 2.4, int(max(min(np.sqrt(rows) / 2 / len(scores), 25, room // len(scores)), 2)))
        terms = [np.ones(len(counts)), *scores, *(np.maximum(score - knot, 0) for score in scores for knot in knots)]
        if rows > 20 * len(scores) ** 2:
            terms += [first * second for first, second in pairs(scores[:8], 2)]
        for group in np.argsort(-np.bincount(groups, counts), kind="stable")[1 : min(_MOST_INDICATORS, room // 4)]:
            terms += [(groups == group) * term for term in (1.0, *scores[:3])]
        return cls(np.array(terms), counts)

    def mean(self, totals: np.ndarray) -> np.ndarray:
        """The fitted mean of a number, from its total in each combination."""
        return self._at(self.inverse @ (self.basis @ totals))

    def log_odds(self, hits: np.ndarray) -> np.ndarray:
        """The fitted log odds of a class, from its count in each combination."""
        sample = slice(None, None, 1 + len(hits) // _MOST_FITTED)
        basis, hits, counts, fit = self.basis[:, sample], hits[sample], self.counts[sample], np.zeros(len(self.basis))
        for _ in range(8):
            chance = 0.5 + 0.5 * np.tanh(fit @ basis / 2)
            weighted = basis * np.sqrt(counts * np.maximum(chance * (1 - chance), 1e-3))
            curvature = weighted @ weighted.T + 3 * self.penalty
            fit += np.linalg.solve(curvature, basis @ (hits - counts * chance) - 3 * self.penalty @ fit)
        return self._at(fit)

    def _at(self, fit: np.ndarray) -> np.ndarray:
        # Rounding keeps equal predictions equal, whatever order the products were summed in.
        return np.round(fit @ self.basis, 7)
