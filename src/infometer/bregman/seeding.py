"""First centres."""

import numpy as np

from infometer.bregman.planes import planes_of
from infometer.bregman.problem import Problem
from infometer.bregman.rows import Rows, dense

_MOST_ROWS = 20_000
_ROWS_PER_CENTRE = 100


def _seeds(rows: Rows, problem: Problem, chosen: np.ndarray) -> np.ndarray:
    """A row on the domain's edge would be infinitely far from most others, so seeds go halfway to the mean."""
    points = dense(rows.values[chosen])
    return (points + problem.mean) / 2 if problem.reaches_edge else points


def _draw(chances: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    running = np.cumsum(chances)
    return np.minimum(np.searchsorted(running, random.random(count) * running[-1], side="right"), len(chances) - 1)


def random_rows(rows: Rows, problem: Problem, clusters: int, random: np.random.Generator) -> np.ndarray:
    repeats = bool(np.count_nonzero(rows.masses) < clusters)
    return _seeds(rows, problem, random.choice(len(rows), clusters, repeats, rows.masses / rows.masses.sum()))


def plus_plus(rows: Rows, problem: Problem, clusters: int, random: np.random.Generator) -> np.ndarray:
    """Greedy k-means++: draw a few rows in proportion to their divergence, and keep the one that helps most."""
    every, phis = rows, rows.phis
    if len(rows) > (most := max(_MOST_ROWS, _ROWS_PER_CENTRE * clusters)):
        # Rows far from the mean are drawn more often and count for less, so a small, distant group is not missed.
        far = np.maximum(phis + planes_of(rows.generator, problem.mean[None]).linear(rows.values)[:, 0], 0)
        chances = rows.masses * (1 + far * problem.mass / (problem.information or 1.0))
        chosen, times = np.unique(_draw(chances, most, random), return_counts=True)
        rows, phis = every.take(chosen), phis[chosen]
        masses = rows.masses * times / chances[chosen]
    else:
        masses = rows.masses
    values = rows.values if rows.is_sparse else dense(rows.values)
    centres, closest = np.empty((clusters, rows.width)), np.full(len(rows), np.inf)
    for at in range(clusters):
        chances = masses * closest if at and (masses * closest).any() else masses
        seeds = _seeds(rows, problem, _draw(chances, 2 + int(np.log(clusters)) if at else 1, random))
        distances = np.clip(planes_of(rows.generator, seeds).linear(values).T + phis, 0, closest)
        best = (distances * masses).sum(1).argmin()
        centres[at], closest = seeds[best], distances[best]
    return centres


SEEDINGS = {"k-means++": plus_plus, "random": random_rows}
