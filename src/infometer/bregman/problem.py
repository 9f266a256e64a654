"""The objective of clustering as a function of per-cluster sums, wherever the rows are kept."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Real

import numpy as np

from infometer.bregman.planes import Planes
from infometer.bregman.rows import Rows
from infometer.divergences.generators import Generator
from infometer.errors import InputError

DEFAULT_SMOOTHING = 0.05


@dataclass(frozen=True, eq=False)
class Problem:
    """Minimise Σ mass · d(row, its centre) + prior · Σ d(mean, centre)."""

    generator: Generator
    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray
    mass: float
    phi_sum: float
    """Σ mass · φ(row)."""
    prior: float = 0.0
    """The mass of an extra row, equal to the overall mean, that every cluster holds."""

    @cached_property
    def phi_of_mean(self) -> float:
        return float(self.generator.total(self.mean[None])[0])

    @property
    def information(self) -> float:
        """The objective with one cluster."""
        return max(self.phi_sum - self.mass * self.phi_of_mean, 0.0)

    @cached_property
    def reaches_edge(self) -> bool:
        """Whether some centre could have an infinite gradient where the overall mean has none."""
        with np.errstate(all="ignore"):
            slopes = self.generator.gradient(np.array([self.low, self.high]))
        return bool((~np.isfinite(slopes) & (self.low < self.high)).any())

    def with_prior(self, sums: np.ndarray, masses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return (sums + self.prior * self.mean, masses + self.prior) if self.prior else (sums, masses)

    def centres(self, sums: np.ndarray, masses: np.ndarray, previous: np.ndarray | None = None) -> np.ndarray:
        """The best centres for these sums. A cluster with no mass at all stays where it was."""
        sums, masses = self.with_prior(sums, masses)
        if masses.min() > 0:
            means = sums / masses[:, None]
        else:
            held = masses[:, None] > 0
            means = np.where(
                held, sums / np.where(held, masses[:, None], 1), self.mean if previous is None else previous
            )
        return np.minimum(np.maximum(means, self.low), self.high)

    def objective(self, planes: Planes, sums: np.ndarray, masses: np.ndarray) -> float:
        sums, masses = self.with_prior(sums, masses)
        constant = self.phi_sum + self.prior * len(masses) * self.phi_of_mean
        return max(float(constant + (masses * planes.offsets).sum() - (sums * planes.slopes).sum()), 0.0)


def problem_of(rows: Rows, smoothing: float | str = "auto") -> Problem:
    """`smoothing` is the prior in average rows. "auto" uses one only if the data reach the domain's edge."""
    if smoothing != "auto" and not (isinstance(smoothing, Real) and 0 <= smoothing < np.inf):
        raise InputError(f'smoothing must be "auto" or a number of rows, 0 or more, not {smoothing!r}.')
    profile, mass = rows.profile, float(rows.masses.sum())
    facts = rows.generator, np.clip(profile.mean, profile.low, profile.high), profile.low, profile.high
    plain = Problem(*facts, mass, rows.phi_sum)
    strength = DEFAULT_SMOOTHING * plain.reaches_edge if isinstance(smoothing, str) else smoothing
    return Problem(*facts, mass, rows.phi_sum, strength * mass / np.count_nonzero(rows.masses)) if strength else plain
