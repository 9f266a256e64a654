"""Choose the family, and the number of clusters, by the Bayesian information criterion of mixtures."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse, special

from infometer.bregman.hard import merged
from infometer.bregman.likelihood import (
    Fitted,
    log_base,
    log_likelihood_of_totals,
    overdispersion,
    parameter_cost,
    quick_mixture,
    rounding_blur,
)
from infometer.bregman.mixture import has_scale, refine
from infometer.bregman.problem import problem_of
from infometer.bregman.profile import spans
from infometer.bregman.rows import BLOCK_CELLS, Names, Rows, Space, dense, rows_to_fit
from infometer.divergences.generators import generator_for

MOST_CLUSTERS = 30
_LADDER = (1, 2, 3, 4, 6, 9, 13)
_ROWS_FOR_FAMILY, _COLUMNS_FOR_FAMILY, _CELLS_FOR_FAMILY = 2000, 300, 200_000
_ROWS_FOR_K = 5000
_MOST_TRIALS = 100_000
_NARROW, _TOO_NARROW = 1e-5, "needs values that vary by more than 0.001% of their size"
_GAUSSIAN = Space(generator_for("squared_euclidean"))


@dataclass(frozen=True)
class Candidate:
    family: str
    space: Space
    clusters: int | None = None
    log_likelihood: float | None = None
    """Per row of the sample, in nats."""
    bic: float | None = None
    note: str = ""


def _search(score: Callable[[int], float], counts: Iterable[int], patience: int) -> dict[int, float]:
    """Score rising numbers of clusters until `patience` in a row have failed to beat the best."""
    found: dict[int, float] = {}
    for count in counts:
        found[count] = score(count)
        if len(found) - 1 - int(np.argmin(list(found.values()))) >= patience:
            break
    return found


def is_whole(values: Any) -> bool:
    cells = values.data if sparse.issparse(values) else values.reshape(-1)
    return all((cells[at] == np.rint(cells[at])).all() for at in spans(len(cells), 1, BLOCK_CELLS))


def _sample_size(rows: Rows, every: Rows) -> float:
    """Whole weights count repeats of rows. Others only say how much each row matters."""
    if len(rows) == len(every) and is_whole(rows.weights):
        return float(rows.weights.sum())
    return float(rows.weights.sum() ** 2 / (rows.weights**2).sum())


def spreads(rows: Rows) -> np.ndarray:
    """Each column's standard deviation, or 1 if it is constant."""
    profile = rows.profile
    variance = profile.mean_square - profile.mean**2
    if (lost := (variance < 1e-8 * profile.mean_square) & (profile.low < profile.high)).any():
        variance[lost] = np.average((dense(rows.values[:, lost]) - profile.mean[lost]) ** 2, 0, rows.weights)
    return np.sqrt(np.where((profile.low < profile.high) & (variance > 0), variance, 1.0))


class _Contest:
    """Fits mixtures to one sample of the rows and columns."""

    def __init__(self, given: Rows, clusters: int | None, whole: bool, seed: int) -> None:
        random, varies = np.random.default_rng(seed), np.flatnonzero(given.profile.low < given.profile.high)
        self.columns = varies
        if len(varies) > _COLUMNS_FOR_FAMILY:  # Columns that are nearly all 0 look alike to every family of counts.
            filled = np.asarray((given.values != 0).sum(axis=0))[varies]
            self.columns = np.sort(random.choice(varies, _COLUMNS_FOR_FAMILY, replace=False, p=filled / filled.sum()))
        every = merged(given)
        sample = every.sample(min(_ROWS_FOR_FAMILY, _CELLS_FOR_FAMILY // len(self.columns)), random)
        self.values, self.weights = dense(sample.values[:, self.columns]), sample.weights
        self.size, self.whole, self.seed = _sample_size(sample, every), whole, seed
        most = max(1, len(sample) // 4)
        wanted = _LADDER if clusters is None else (min(clusters, 32), min(2 * clusters, 32))
        self.counts = sorted({min(count, most) for count in wanted})
        self.fits: dict[str, Fitted] = {}

    def rows(self, space: Space) -> Rows:
        narrow = space if space.scales is None else replace(space, scales=space.scales[self.columns])
        return rows_to_fit(narrow, self.values, self.weights, threads=1)

    def judge(self, family: str, space: Space, parameters: int = 0) -> Candidate:
        rows, fits = self.rows(space), {}
        base, blur = np.average(log_base(rows), weights=rows.weights), rounding_blur(rows) if self.whole else 0.0
        if rows.sizes is not None:
            base += log_likelihood_of_totals(rows.sizes, rows.weights)

        def bic(count: int) -> float:
            fits[count] = fitted = quick_mixture(rows, count, self.seed, blur, 2, moves=False)
            cost = parameter_cost(rows, fitted, self.size) + parameters * math.log(self.size)
            return cost - 2 * self.size * (fitted.mixture.fit + base)

        scores = _search(bic, self.counts, 2)
        best = min(scores, key=scores.__getitem__)
        self.fits[family] = fits[best]
        return Candidate(family, space, best, float(fits[best].mixture.fit + base), float(scores[best]))

    def trials(self, highest: float) -> float:
        """The likeliest of the highest count and the round numbers above it, starting from the Poisson fit."""

        def likelihood(count: float) -> float:
            rows = self.rows(Space(generator_for("binomial", trials=count)))
            problem, start = problem_of(rows), self.fits["Poisson"].mixture
            start = replace(start, centres=0.999 * start.centres + 0.001 * problem.mean)
            return refine(rows, problem, start, 3).fit + np.average(log_base(rows), weights=rows.weights)

        round_numbers = [step * 10**power for power in range(1, 6) for step in (1, 1.5, 2, 3, 5)]
        return max([highest, *(each for each in round_numbers if highest < each <= 8 * highest)], key=likelihood)


def _by_rule(given: Rows, whole: bool) -> Candidate | None:
    """The family of data to which no comparison of likelihoods applies."""
    profile, values = given.profile, given.values
    if len(given) < 4 or (profile.low == profile.high).all():
        return Candidate("Gaussian", _GAUSSIAN, note="there is too little data to compare families")
    if whole or profile.low.min() < 0 or given.width < 2:
        return None
    shares, totals = Space(generator_for("kullback_leibler")), values.sum(axis=1)
    # Columns far from 0, such as coordinates, have nearly equal totals too. Only in shares do the changes cancel.
    if totals.min() > 0 and np.ptp(totals) < min(1e-3 * totals.max(), 0.1 * (profile.high - profile.low).max()):
        return Candidate("multinomial", shares, note="every row has the same total, so rows are shares")
    filled = values.count_nonzero() if given.is_sparse else np.count_nonzero(values)
    # Measurements beside one-hot columns are mostly 0 too, but are not parts of a total.
    indicators = np.count_nonzero((profile.high == 1) & np.isclose(profile.mean, profile.mean_square, 1e-6, 0))
    if given.width >= 20 and 2 * filled < len(given) * given.width and 2 * indicators < given.width:
        return Candidate("multinomial", shares, note="the values are amounts, mostly 0, which no density fits")
    return None


def compare_families(
    values: Any, weights: Any = None, names: Names = None, clusters: int | None = None, seed: int = 0
) -> list[Candidate]:
    """Every family, best first. Those that cannot apply come last, with the reason."""
    given = _GAUSSIAN.rows(values, weights, names)
    whole, low, high = is_whole(given.values), given.profile.low.min(), given.profile.high.max()
    if ruled := _by_rule(given, whole):
        return [ruled]
    contest, counts = _Contest(given, clusters, whole, seed), whole and low >= 0
    several = len(contest.columns) > 1
    entries: list[tuple[str, str, bool, str]] = [
        ("Gaussian", "squared_euclidean", True, ""),
        ("Poisson", "generalized_i", counts, "needs counts"),
        ("multinomial", "kl", counts and several and bool(contest.values.any()), "needs counts in several columns"),
        ("gamma", "itakura_saito", low > 0, "needs positive numbers"),
        ("Bernoulli", "logistic", counts and high == 1, "needs zeros and ones"),
    ]
    # Rounding swamps the other families' arithmetic there, and could make any of them look perfect.
    if ((given.profile.high - given.profile.low) < _NARROW * given.profile.low)[contest.columns].all():
        entries[1:] = [(family, name, False, _TOO_NARROW) for family, name, _, _ in entries[1:]]
    judged = [contest.judge(family, Space(generator_for(name))) for family, name, fits, _ in entries if fits]
    barred = [
        Candidate(family, Space(generator_for(name)), note=why) for family, name, fits, why in entries if not fits
    ]
    if several:
        standard = replace(_GAUSSIAN, scales=spreads(given))
        judged.append(contest.judge("Gaussian, scaled columns", standard, len(contest.columns) - 1))
    if counts and 1 < high <= _MOST_TRIALS:
        trials = contest.trials(float(high))
        # The trials are paid for twice, so that a near tie goes to the Poisson, which has no ceiling.
        binomial = contest.judge("binomial", Space(generator_for("binomial", trials=trials)), 2)
        judged.append(replace(binomial, note=f"{trials:g} trials"))
    else:
        why = f"needs counts whose highest is 2 to {_MOST_TRIALS:,}"
        barred.append(Candidate("binomial", Space(generator_for("binomial", trials=1)), note=why))
    return [*sorted(judged, key=lambda each: each.bic or 0.0), *barred]


def compare_counts(rows: Rows, whole: bool, seed: int = 0, most: int = MOST_CLUSTERS) -> dict[int, float]:
    """The criterion for 1, 2, … clusters; the least is best.

    Counts that vary more than their family allows have their likelihood divided by the excess.
    """
    every = merged(rows)
    sample = every.sample(_ROWS_FOR_K, np.random.default_rng(seed))
    size, blur = _sample_size(sample, every), rounding_blur(sample) if whole else 0.0
    fits: dict[int, tuple[float, float, float, float]] = {}

    def criteria() -> dict[int, float]:
        excess = min(each[2] for each in fits.values())
        # Amounts in arbitrary units are not counts: their spread is all that says how precise they are.
        excess = max(excess, 1.0) if whole else excess
        # Repeated columns overstate the fit, but not what it costs to name each row's cluster.
        naming = (1 - 1 / excess) * has_scale(sample.generator)
        return {
            count: cost - 2 * size * (fit / excess - naming * entropy)
            for count, (fit, cost, _, entropy) in fits.items()
        }

    for count in range(1, max(1, min(most, int(size) // 3, len(sample))) + 1):
        fitted = quick_mixture(sample, count, seed, blur, 3)
        cost, entropy = parameter_cost(sample, fitted, size), special.entr(fitted.mixture.mixing).sum()
        fits[count] = fitted.mixture.fit, cost, overdispersion(sample, fitted), entropy
        scores = criteria()
        if count - min(scores, key=scores.__getitem__) >= 3:
            break
    return scores
