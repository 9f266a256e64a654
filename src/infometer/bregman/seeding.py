"""First centres."""

from dataclasses import replace

import numpy as np

from infometer.bregman.assigners import assigner_for
from infometer.bregman.lloyd import lloyd
from infometer.bregman.passes import take_best_seed
from infometer.bregman.planes import planes_of
from infometer.bregman.problem import Problem
from infometer.bregman.rows import Rows, dense
from infometer.compiled import read_only

_MOST_ROWS = 20_000
_ROWS_PER_CENTRE = 100
_WORTH_FIRST_STEPS, _FIRST_STEPS, _FIRST_TOLERANCE = 3, 100, 1e-3


def _seeds(rows: Rows, problem: Problem, chosen: np.ndarray) -> np.ndarray:
    """A row on the domain's edge would be infinitely far from most others, so seeds go halfway to the mean."""
    points = dense(rows.values[chosen])
    return (points + problem.mean) / 2 if problem.reaches_edge else points


def _draw(chances: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    running = np.cumsum(chances)
    points = np.sort(random.random(count)) * running[-1]  # In order, they are found several times sooner.
    return np.minimum(np.searchsorted(running, points, side="right"), len(chances) - 1)


def random_rows(rows: Rows, problem: Problem, clusters: int, random: np.random.Generator) -> np.ndarray:
    repeats = bool(np.count_nonzero(rows.masses) < clusters)
    return _seeds(rows, problem, random.choice(len(rows), clusters, repeats, rows.masses / rows.masses.sum()))


def _greedy(rows: Rows, problem: Problem, clusters: int, random: np.random.Generator) -> np.ndarray:
    """Draw a few rows in proportion to their divergence, and keep the one that helps most."""
    values, masses, phis = rows.values if rows.is_sparse else dense(rows.values), rows.masses, read_only(rows.phis)
    centres, closest = np.empty((clusters, rows.width)), np.full(len(rows), np.inf)
    for at in range(clusters):
        chances = gains if at and (gains := masses * closest).any() else masses
        seeds = _seeds(rows, problem, _draw(chances, 2 + int(np.log(clusters)) if at else 1, random))
        scores = planes_of(rows.generator, seeds).linear(values)
        centres[at] = seeds[take_best_seed(scores.T, phis, read_only(masses), closest)]
    return centres


def _stand_ins(rows: Rows, problem: Problem, count: int, random: np.random.Generator) -> Rows:
    """Rows far from the mean are drawn more often and count for less, so a small, distant group is not missed."""
    far = np.maximum(rows.phis + planes_of(rows.generator, problem.mean[None]).linear(rows.values)[:, 0], 0)
    chances = rows.masses * (1 + far * problem.mass / (problem.information or 1.0))
    chosen, times = np.unique(_draw(chances, count, random), return_counts=True)
    sample = rows.take(chosen)
    return replace(sample, weights=sample.weights * times * (chances.sum() / count / chances[chosen]))


def plus_plus(rows: Rows, problem: Problem, clusters: int, random: np.random.Generator) -> np.ndarray:
    """Greedy k-means++. A long table's seeds come from a sample, on which they also take their first steps."""
    most = max(_MOST_ROWS, _ROWS_PER_CENTRE * clusters)
    if len(rows) <= most:
        return _greedy(rows, problem, clusters, random)
    sample = _stand_ins(rows, problem, most, random)
    centres = _greedy(sample, problem, clusters, random)
    if len(rows) < _WORTH_FIRST_STEPS * most or (problem.reaches_edge and not problem.prior):
        return centres  # Without a prior, a zero that only the sample has would shut other rows out for good.
    assigner = assigner_for(sample, problem, planes_of(rows.generator, centres))
    return lloyd(problem, assigner, centres, _FIRST_STEPS, _FIRST_TOLERANCE).centres


SEEDINGS = {"k-means++": plus_plus, "random": random_rows}
