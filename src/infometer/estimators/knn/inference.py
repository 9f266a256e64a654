"""An interval and a p-value for a k-NN estimate, from a few halvings and shuffles of the rows."""

import numpy as np
from scipy.special import chdtrc, stdtrit

from infometer.estimators.knn.marginals import row_codes, stratum_codes
from infometer.estimators.knn.problem import Problem
from infometer.estimators.knn.shuffles import shuffled_values
from infometer.estimators.samples import AT_CEILING, CONSTANT, IDENTIFIER, Estimate, Floats
from infometer.parallel import thread_map

METHOD = "knn"
REPEATS = "repeated rows counted once"
TOO_REGULAR = "estimate far below zero, as for rows on a grid; reported as 0"

_HALVINGS = 16
_ROWS_WORTH_THREADS = 2000


def infer(problem: Problem, n: int, seed: int, threads: int | None) -> Estimate:
    """Estimate with error bars. `n` is the number of rows before any repeats were set aside."""
    observed = problem.tally(threads)
    if not problem.x or not problem.y:
        return Estimate(0.0, 0.0, 0.0, 1.0, n, METHOD, CONSTANT)
    if any(stratum_codes(axes, problem.rows).max() == problem.rows - 1 for axes in (problem.x, problem.y)):
        return Estimate(0.0, 0.0, 0.0, 1.0, n, METHOD, IDENTIFIER)

    # Sorting first makes the random draws the same for every order of the input.
    codes = row_codes([axis.values for axis in problem.given + problem.y + problem.x], problem.rows)
    problem = problem.select(np.argsort(codes))
    threads = threads if problem.rows >= _ROWS_WORTH_THREADS else 1
    null_values = shuffled_values(problem, seed, threads)
    below, above = _margins(problem, observed.mean, float(null_values.var(ddof=1)), seed, threads)
    numeric = all(any(not axis.categorical for axis in axes) for axes in (problem.x, problem.y))
    notes = [AT_CEILING] * (numeric and observed.saturated > 0.5) + [REPEATS] * (problem.rows < n)
    value = problem.value(observed)
    notes += [TOO_REGULAR] * (value != observed.mean)
    p_value = tail_probability(observed.mean, null_values, problem.rows)
    return Estimate.bounded(value, value - below, value + above, p_value, n, METHOD, "; ".join(notes))


def _margins(
    problem: Problem, value: float, null_variance: float, seed: int, threads: int | None
) -> tuple[float, float]:
    """How far the interval reaches below and above the value.

    Two halves of the rows are independent samples, so their difference shows the noise; a bootstrap
    would repeat rows. How the estimate moves from half the rows to all of them shows the bias.
    """
    half = problem.rows // 2
    if half < problem.k + 2:
        return np.inf, np.inf

    def halves(repeat: int) -> list[float]:
        rows = np.random.default_rng([seed, 1, repeat]).permutation(problem.rows)
        return [problem.select(part).tally(threads=1).mean for part in (rows[:half], rows[half:])]

    pairs = np.array(list(thread_map(halves, range(_HALVINGS), threads)))
    variance = max(np.square(np.diff(pairs)).mean() / 4, null_variance)
    margin = float(stdtrit(_HALVINGS, 0.975) * np.sqrt(variance))
    dimensions = sum(not axis.categorical for axis in problem.x + problem.y + problem.given)
    if dimensions <= 2:
        return margin, margin
    shortfall = float(value - pairs.mean()) / (2 ** (2 / dimensions) - 1)  # The bias falls as n^(−2/d).
    return margin + max(-shortfall, 0), margin + max(shortfall, 0)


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
