"""An interval and a p-value for a k-NN estimate, from a few shuffles and a fitted tail."""

from dataclasses import replace

import numpy as np
from scipy.special import chdtrc, stdtrit

from infometer.estimators.knn.marginals import Axis, row_codes, stratum_codes
from infometer.estimators.knn.problem import Problem
from infometer.estimators.knn.terms import Tally
from infometer.estimators.knn.tree import CHILD, START, build_tree
from infometer.estimators.samples import AT_CEILING, CONSTANT, IDENTIFIER, Estimate, Floats, Integers
from infometer.parallel import thread_map

METHOD = "knn"
REPEATS = "repeated rows counted once"
TOO_REGULAR = "estimate far below zero, as for rows on a grid; reported as 0"

_SHUFFLES = 40
_CELL_ROWS = 8
_ROWS_WORTH_THREADS = 2000


def infer(problem: Problem, n: int, seed: int, threads: int | None) -> Estimate:
    """Estimate with error bars. `n` is the number of rows before any repeats were set aside."""
    observed = problem.tally(threads)
    if not problem.x or not problem.y:
        return Estimate(0.0, 0.0, 0.0, 1.0, n, METHOD, CONSTANT)
    if any(stratum_codes(axes, problem.rows).max() == problem.rows - 1 for axes in (problem.x, problem.y)):
        return Estimate(0.0, 0.0, 0.0, 1.0, n, METHOD, IDENTIFIER)

    shuffled = np.array(_shuffled_tallies(problem, seed, threads))
    null_values, null_term_variance = shuffled[:, 0], shuffled[:, 1].mean()
    # Shuffles show the noise of the neighbour counts. Dependence adds the variance of the pointwise
    # information, which is what the rows' terms have beyond that of shuffled rows.
    variance = null_values.var(ddof=1) + max(observed.variance - null_term_variance, 0) / problem.rows
    margin = float(stdtrit(_SHUFFLES - 1, 0.975) * np.sqrt(variance))
    numeric = all(any(not axis.categorical for axis in axes) for axes in (problem.x, problem.y))
    notes = [AT_CEILING] * (numeric and observed.saturated > 0.5) + [REPEATS] * (problem.rows < n)
    value = problem.value(observed)
    notes += [TOO_REGULAR] * (value != observed.mean)
    p_value = tail_probability(observed.mean, null_values, problem.rows)
    return Estimate.bounded(value, value - margin, value + margin, p_value, n, METHOD, "; ".join(notes))


def _shuffled_tallies(problem: Problem, seed: int, threads: int | None) -> list[Tally]:
    """Tallies with x shuffled among rows that are alike in what is given."""
    # Sorting first makes the shuffles the same for every order of the input.
    codes = row_codes([axis.values for axis in problem.given + problem.y + problem.x], problem.rows)
    problem = problem.reordered(np.argsort(codes))
    cells = _cells(problem.given, problem.rows)
    by_cell = np.argsort(cells, kind="stable")

    def shuffled(repeat: int) -> Tally:
        generator = np.random.default_rng([seed, repeat])
        if problem.given:
            donors = np.empty_like(by_cell)
            donors[by_cell] = np.argsort(cells + generator.random(problem.rows))
        else:
            donors = generator.permutation(problem.rows)
        return replace(problem, x=[axis.select(donors) for axis in problem.x]).tally(threads=1)

    return list(thread_map(shuffled, range(_SHUFFLES), threads if problem.rows >= _ROWS_WORTH_THREADS else 1))


def _cells(given: list[Axis], rows: int) -> Integers:
    """Number small groups of rows with nearly the same given values. Equal rows share a group."""
    if not given:
        return np.zeros(rows, np.int64)
    tree = build_tree([axis.values for axis in given], _CELL_ROWS)
    starts_leaf = np.zeros(rows)
    starts_leaf[tree.nodes[tree.nodes[:, CHILD] == 0, START]] = 1
    leaves = np.empty(rows)
    leaves[tree.rows] = np.cumsum(starts_leaf)
    return row_codes([leaves, stratum_codes(given, rows).astype(np.float64)], rows)


def tail_probability(value: float, null_values: Floats, rows: int) -> float:
    """The chance of a value this large under the null, well beyond the range of `null_values`.

    Like a likelihood ratio, 2n times the estimate is a shifted χ² whose degrees of freedom follow
    from its variance: few for a small table or a rare class, so many for continuous data that it is
    normal. The variance is itself estimated, so the tail is averaged over its likely values, as
    Student's t does for a normal.
    """
    shuffles = len(null_values)
    excess = 2 * rows * (value - null_values.mean())
    if excess < 1e-6 and np.ptp(null_values) * rows < 1e-6:
        return 1.0
    freedom = max(2 * rows**2 * null_values.var(ddof=1) * (1 + 1 / shuffles), 1.0)
    certainty = 1 / (1 / (shuffles - 1) + 6 / (freedom * shuffles))  # Less, the heavier the tails.
    log_factors = np.linspace(-3, 12, 301)
    weights = np.exp(-certainty / 2 * (log_factors + np.expm1(-log_factors)))
    freedoms = freedom * np.exp(log_factors)
    return min(float(weights @ chdtrc(freedoms, np.maximum(excess + freedoms, 0)) / weights.sum()), 1.0)
