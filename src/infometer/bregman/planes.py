"""Centres as linear scores: d(x, c) = φ(x) + offset(c) − ⟨x, ∇φ(c)⟩."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from infometer.bregman.passes import sparse_scores, take_least
from infometer.bregman.profile import spans
from infometer.bregman.rows import BLOCK_CELLS, Rows, dense, paired
from infometer.divergences.generators import Generator

# Stands for an infinite slope where only the order matters: less of a row beyond a wall is nearer.
STEEP = 1e200
_DIGITS_LOST = 1e-6


@dataclass(frozen=True)
class Planes:
    centres: np.ndarray
    slopes: np.ndarray
    offsets: np.ndarray
    walls: np.ndarray | None
    """−1 or 1 where the gradient is infinite: any row that differs from the centre there is infinitely far."""

    @property
    def walls_decide(self) -> bool:
        """A wall that every centre has cannot make one of them the nearest."""
        return self.walls is not None and bool((self.walls != self.walls[0]).any())

    def linear(self, values: Any) -> np.ndarray:
        """Rows × centres, stored centre by centre, since passes along a few centres are slow."""
        if not isinstance(values, np.ndarray):
            return sparse_scores(values, self.slopes, self.offsets).T
        products = self.slopes @ values.T
        return np.subtract(self.offsets[:, None], products, out=products).T

    def beyond(self, values: Any, shared: bool = True) -> np.ndarray:
        """How much of each row lies beyond each centre's walls."""
        assert self.walls is not None
        walls = self.walls if shared else self.walls * (self.walls != self.walls[0]).any(0)
        found = np.zeros((values.shape[0], len(walls)))
        for side in (-1, 1):
            if len(columns := np.flatnonzero((facing := walls == side).any(0))):
                edge = self.centres[facing[:, columns].argmax(0), columns]
                part = abs(dense(values[:, columns]) - edge) if edge.any() else abs(values[:, columns])
                found += part @ facing[:, columns].T.astype(np.float64)
        return found

    def scores(self, values: Any) -> np.ndarray:
        """Numbers that put the centres in order of divergence, for each row."""
        found = self.linear(values)
        if self.walls_decide:
            found += STEEP * self.beyond(values, shared=False)
        return found


def planes_of(generator: Generator, centres: np.ndarray) -> Planes:
    with np.errstate(all="ignore"):
        slopes, walls = generator.gradient(centres), None
        if (infinite := np.isinf(slopes)).any():
            slopes, walls = np.where(infinite, 0.0, slopes), np.sign(slopes) * infinite
        return Planes(centres, slopes, np.einsum("hj,hj->h", slopes, centres) - generator.total(centres), walls)


def nearest(rows: Rows, planes: Planes) -> tuple[np.ndarray, np.ndarray]:
    """Each row's nearest centre, and its score."""
    labels, least = np.empty(len(rows), np.int32), np.empty(len(rows))
    for span in rows.spans(len(planes.offsets)):
        take_least(planes.scores(rows.block(span)).T, labels[span], least[span])
    return labels, least


def divergences(rows: Rows, centres: np.ndarray) -> np.ndarray:
    """d(row, centre) for every pair. Pairs that lost digits in the product are recomputed directly."""
    planes = planes_of(rows.generator, centres)
    found = np.empty((len(rows), len(centres)))
    for span in rows.spans(len(centres)):
        values, phis = rows.block(span), rows.phis[span, None]
        part = planes.linear(values) + phis
        if planes.walls is not None:
            part[planes.beyond(values) > 0] = np.inf
        close, centre = np.nonzero(part < _DIGITS_LOST * (abs(phis) + abs(planes.offsets)))
        for at in spans(len(close), rows.width, BLOCK_CELLS):
            part[close[at], centre[at]] = paired(rows.generator, dense(values[close[at]]), centres[centre[at]])
        found[span] = part
    return found
