"""Kullback-Leibler and Jensen-Shannon divergences between two samples, from nearest neighbours, in nats."""

import math

import numpy as np
from scipy.special import digamma

from infometer.estimators.knn.marginals import marginals_of, row_codes
from infometer.estimators.knn.problem import pose
from infometer.estimators.knn.space import count_within, in_tasks, neighbour_distances
from infometer.estimators.knn.terms import INSIDE, SHELL
from infometer.estimators.knn.tree import Tree, build_tree, kth_distances
from infometer.estimators.samples import Floats, Sample

_MOST_PARTS = 16


def _log_mass(tree: Tree, slots: np.ndarray, radii: Floats, own: bool, threads: int | None) -> Floats:
    """The logarithm of the number of the tree's rows to be expected in each ball.

    A ball that ends at a row of the tree has ψ(count). One that ends elsewhere, or at a tie, has ψ(count + 1).
    """
    counts = np.zeros((2, len(radii)), np.int64)
    count_within(tree, slots, radii, counts, threads)
    return digamma(counts[INSIDE] + counts[SHELL] - own + (counts[SHELL] != 1))


def kullback_leibler(both: Sample, cut: int, k: int, marginals: str, threads: int | None) -> float:
    """D(P ‖ Q), where the rows before `cut` are from P.

    Each of P's rows takes the smallest ball that holds k rows of each sample, and compares their
    shares in it (after Wang, Kulkarni and Verdú, 2009). Counting, in place of a ratio of distances,
    also serves ties, labels and data that fill fewer dimensions than they have.
    """
    axes = marginals_of(both, marginals)
    if not axes:
        return 0.0
    own = build_tree([axis.values[:cut] for axis in axes])
    other = build_tree([axis.values[cut:] for axis in axes])
    size = len(both) - cut
    # P's rows are put after Q's, where no node reaches: they can search that tree, and are never found.
    visited = other._replace(points=np.hstack([other.points, own.points]), rows=np.append(other.rows, own.rows))
    visitors = np.arange(size, size + cut)
    reach, found = np.empty(cut), np.empty(cut, np.int64)
    # The search expects to meet the row itself first, so its (k - 1)-th neighbour is a visitor's k-th.
    in_tasks(lambda slots: kth_distances(visited, slots, k - 1, reach, found), visitors, threads)
    radii = np.maximum(neighbour_distances(own, k, threads)[0], reach)
    ratios = _log_mass(own, np.arange(cut), radii, True, threads) - _log_mass(visited, visitors, radii, False, threads)
    return max(float(ratios.mean()) + math.log(size / (cut - 1)), 0.0)


def jensen_shannon(both: Sample, cut: int, k: int, marginals: str, seed: int, threads: int | None) -> float:
    """The information that a row gives about its sample, between the smaller one and equal parts of the larger."""
    codes = row_codes([axis.values for axis in marginals_of(both, marginals)], len(both))
    # Sorting first makes the parts the same for every order of the rows.
    smaller, larger = sorted((np.argsort(codes[:cut]), cut + np.argsort(codes[cut:])), key=len)
    size = len(smaller)
    larger = np.random.default_rng(seed).permutation(larger)
    side = Sample(np.empty((2 * size, 0)), np.repeat([0, 1], size))
    values = []
    for part in np.linspace(0, len(larger) - size, min(-(-len(larger) // size), _MOST_PARTS)).astype(int):
        problem = pose(both.select(np.append(smaller, larger[part : part + size])), side, None, k, marginals)
        values.append(problem.value(problem.tally(threads)))
    return min(max(float(np.mean(values)), 0.0), math.log(2))
