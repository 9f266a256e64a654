"""Soft clustering: expectation-maximisation for a mixture of one exponential family."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from infometer.bregman.planes import planes_of
from infometer.bregman.problem import Problem
from infometer.bregman.rows import Rows, paired
from infometer.divergences.generators import BINOMIAL, BURG, ENTROPY, Generator

# A component of identical rows would be infinitely sharp; this share of the total spread is the limit.
_LEAST_SPREAD = 1e-12
_NEWTON_STEPS = 4


@dataclass(frozen=True)
class Mixture:
    """Component h has weight mixing[h] · exp(−sharpness · size · d(row, centres[h]))."""

    centres: np.ndarray
    mixing: np.ndarray
    sharpness: float
    history: tuple[float, ...] = ()
    """The objective per unit of weight, at the start and after each step."""
    fit: float = math.nan
    """The objective without the prior. With the family's base measure, it is the mean log-likelihood."""
    converged: bool = False


def has_scale(generator: Generator) -> bool:
    """Families of counts have no scale to estimate: their variance follows from their mean."""
    return generator.kind not in (ENTROPY, BINOMIAL)


def log_scale(generator: Generator, sharpness: float) -> float:
    """What the sharpness adds to the log-density of a cell: exact for Gaussian and gamma, else by saddlepoint."""
    if not has_scale(generator):
        return 0.0
    if generator.kind == BURG and sharpness < 1e6:
        return sharpness * math.log(sharpness) - sharpness - math.lgamma(sharpness)
    return math.log(sharpness / (2 * math.pi if generator.kind == BURG else math.pi)) / 2


def best_sharpness(problem: Problem, loss: float, cells: float) -> float:
    """The most likely sharpness, given the total divergence over that many cells."""
    spread = max(loss, _LEAST_SPREAD * problem.information) / cells or 1.0
    if problem.generator.kind != BURG or spread < 1e-6:
        return 1 / (2 * spread)
    # The gamma's shape s solves ln s − ψ(s) = spread, which is nearly linear in 1/s.
    shape = 1 / (2 * spread)
    for _ in range(_NEWTON_STEPS):
        excess = math.log(shape) - special.digamma(shape) - spread
        shape = 1 / (1 / shape + excess / (shape - shape**2 * special.zeta(2, shape)))
    return float(shape)


def memberships(rows: Rows, mixture: Mixture) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
    """For runs of rows: each component's share of each row, and the log of their sum before normalising."""
    planes = planes_of(rows.generator, mixture.centres)
    with np.errstate(divide="ignore"):
        log_mixing = np.log(mixture.mixing)[:, None]
    for span in rows.spans(len(mixture.mixing)):
        logs = np.add(planes.scores(rows.block(span)).T, rows.phis[span], order="C")
        logs *= -mixture.sharpness * (1.0 if rows.sizes is None else rows.sizes[span])
        logs += log_mixing
        peak = logs.max(0)
        shares = np.exp(logs - peak, out=logs)
        total = shares.sum(0)
        yield span, shares / total, peak + np.log(total)


def probabilities(rows: Rows, mixture: Mixture) -> np.ndarray:
    return np.concatenate([shares.T for _, shares, _ in memberships(rows, mixture)])


def starting_mixture(rows: Rows, problem: Problem, centres: np.ndarray, loss: float, labels: np.ndarray) -> Mixture:
    """From a hard partition and its objective."""
    weights = np.bincount(labels, rows.weights, len(centres))
    cells = rows.weights.sum() * rows.width
    sharpness = best_sharpness(problem, loss, cells) if has_scale(rows.generator) else 1.0
    return Mixture(centres, weights / weights.sum(), sharpness)


def refine(
    rows: Rows,
    problem: Problem,
    mixture: Mixture,
    max_iter: int = 100,
    tol: float = 1e-4,
    fixed_sharpness: bool = False,
    blur: float = 0.0,
) -> Mixture:
    """Run EM. `blur` is a divergence added to every row, which stands for the rounding of its values."""
    generator, weight, history = rows.generator, rows.weights.sum(), list[float]()
    for step in range(max_iter + 1):
        sums, (masses, weights), fit = np.zeros(mixture.centres.shape), np.zeros((2, len(mixture.mixing))), 0.0
        for span, shares, logs in memberships(rows, mixture):
            held = shares * rows.masses[span]
            sums += held @ rows.block(span)
            masses += held.sum(1)
            weights += (shares * rows.weights[span]).sum(1)
            fit += (logs * rows.weights[span]).sum() / weight
        fit += rows.width * log_scale(generator, mixture.sharpness) - mixture.sharpness * blur
        penalty = paired(generator, problem.mean[None], mixture.centres).sum() if problem.prior else 0.0
        history.append(float(fit - mixture.sharpness * problem.prior * penalty / weight))
        converged = step > 0 and history[-1] - history[-2] < tol
        if converged or step == max_iter:
            break
        centres, sharpness = problem.centres(sums, masses, mixture.centres), mixture.sharpness
        if has_scale(generator) and not fixed_sharpness:
            loss = problem.objective(planes_of(generator, centres), sums, masses) + blur * weight
            sharpness = best_sharpness(problem, loss, weight * rows.width)
        mixture = Mixture(centres, weights / weights.sum(), sharpness)
    return replace(mixture, history=tuple(history), fit=float(fit), converged=converged)
