"""How likely the user's rows are under a mixture, on one scale for every family."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from infometer.bregman.hard import Settings, best_of, restarts
from infometer.bregman.mixture import Mixture, has_scale, refine, starting_mixture
from infometer.bregman.problem import Problem, problem_of
from infometer.bregman.profile import spans
from infometer.bregman.rows import BLOCK_CELLS, Rows, dense
from infometer.divergences.generators import BINOMIAL, BURG, ENTROPY, SQUARE

_EM_STEPS = 25
_BINS_OF_TOTALS = 16
_MOST_CORRELATED = 500
# Stop once a step gains this little log-likelihood in all; criteria that differ by less are ties anyway.
_SMALL_GAIN = 0.3


def log_base(rows: Rows) -> np.ndarray:
    """For each row, the part of its log-density that no centre changes; 0 where the family is not known."""
    generator, space, values = rows.generator, rows.space, rows.values
    if generator.kind == SQUARE:
        stretch = 0.0 if generator.linear_map is None else np.linalg.slogdet(generator.linear_map)[1]
        return np.full(len(rows), stretch - (0.0 if space.scales is None else np.log(space.scales).sum()))
    if generator.kind not in (ENTROPY, BINOMIAL):
        return rows.phis * (generator.kind == BURG)
    sizes, trials, parts = np.ones(len(rows)) if rows.sizes is None else rows.sizes, generator.parameter, []
    for span in spans(len(rows), rows.width, BLOCK_CELLS):
        counts = dense(values[span]) * sizes[span, None]
        ways = -special.gammaln(counts + 1)
        if generator.kind == BINOMIAL:
            ways += math.lgamma(trials + 1) - special.gammaln(trials - counts + 1)
        parts.append(ways.sum(1))
    found = np.concatenate(parts) + sizes * rows.phis
    return found if rows.sizes is None else found + sizes + special.gammaln(sizes + 1)


def log_likelihood_of_totals(sizes: np.ndarray, weights: np.ndarray) -> float:
    """A multinomial says nothing of the rows' totals. They get a negative binomial or, if better, a histogram."""
    mean = np.average(sizes, weights=weights)
    variance = np.average((sizes - mean) ** 2, weights=weights)
    if variance < 1e-9:
        return 0.0
    shape = mean**2 / max(variance - mean, 1e-6 * mean)
    logs = special.gammaln(sizes + shape) - math.lgamma(shape) - special.gammaln(sizes + 1)
    smooth = np.average(logs - shape * math.log1p(mean / shape) - sizes * math.log1p(shape / mean), weights=weights)
    edges = np.unique(np.rint(np.geomspace(sizes.min() + 1, sizes.max() + 2, _BINS_OF_TOTALS + 1))) - 1
    shares = np.histogram(sizes, edges - 0.5, weights=weights)[0] / weights.sum()
    binned = special.xlogy(shares, shares / np.diff(edges)).sum()
    return float(max(smooth, binned - len(shares) * math.log(len(sizes)) / (2 * len(sizes))))


def rounding_blur(rows: Rows) -> float:
    """The mean divergence that spreading whole numbers over their unit cells would add to a row.

    With it, a density is a lower bound on a probability, and can be set beside one.
    """
    if rows.generator.kind == SQUARE and rows.generator.linear_map is None:
        return float(rows.width if rows.space.scales is None else (rows.space.scales**-2.0).sum()) / 12
    if rows.generator.kind == BURG:
        return float(np.average((dense(rows.values) ** -2).sum(1), weights=rows.weights)) / 24
    return 0.0


@dataclass(frozen=True)
class Fitted:
    mixture: Mixture
    problem: Problem
    labels: np.ndarray


def quick_mixture(rows: Rows, clusters: int, seed: int, blur: float, starts: int, moves: bool = True) -> Fitted:
    """A mixture that is good enough to compare with others."""
    problem = problem_of(rows)
    count = starts if clusters > 1 else 1
    best = best_of(restarts(rows, problem, clusters, seed, Settings(count, moves=moves, max_iter=30, tol=1e-3)))
    start = starting_mixture(rows, problem, best.centres, best.objective + blur * problem.mass, best.labels)
    return Fitted(refine(rows, problem, start, _EM_STEPS, _SMALL_GAIN / len(rows), blur=blur), problem, best.labels)


def parameter_cost(rows: Rows, fitted: Fitted, sample: float) -> float:
    """Schwarz's penalty: the log of the sample size for each parameter."""
    each = rows.width + 1 - rows.generator.sums_to_one
    return (len(fitted.mixture.mixing) * each - 1 + has_scale(rows.generator)) * math.log(sample)


def _redundancy(rows: Rows, fitted: Fitted) -> float:
    """How many times over the columns tell the same within clusters, where the family takes them to be independent."""
    if rows.is_sparse or rows.width > _MOST_CORRELATED:
        return 1.0
    sums, masses = rows.sums(fitted.labels, len(fitted.mixture.mixing))
    residuals = (rows.values - (sums / np.maximum(masses, 1e-300)[:, None])[fitted.labels]) * np.sqrt(rows.masses)[
        :, None
    ]
    lengths = np.linalg.norm(residuals, axis=0)
    unit = residuals[:, lengths > 0] / lengths[lengths > 0]
    columns, freedom = max(unit.shape[1], 1), max(len(rows) - len(masses), 1)
    return max(float(np.square(unit.T @ unit).sum()) / columns - (columns - 1) / freedom, 1.0)


def overdispersion(rows: Rows, fitted: Fitted) -> float:
    """By how much the likelihood overstates the evidence.

    For counts it is Pearson's ratio of their spread within clusters to what their family allows.
    """
    if has_scale(rows.generator):
        return _redundancy(rows, fitted)
    clusters, ratio, cells = len(fitted.mixture.mixing), 0.0, 0.0
    for cluster in range(clusters):
        members = rows.take(np.flatnonzero((fitted.labels == cluster) & (rows.masses > 0)))
        if len(members) < 2:
            continue
        mean, square = members.profile.mean, members.profile.mean_square
        allowed = mean * (1 - mean / rows.generator.parameter) if rows.generator.kind == BINOMIAL else mean
        varies = allowed > 1e-12
        ratio += ((square - mean**2)[varies] / allowed[varies]).sum() * members.masses.sum() / members.weights.mean()
        cells += (len(members) - 1) * (varies.sum() - rows.generator.sums_to_one)
    return ratio / cells if cells > 0 and ratio > 0 else 1.0
