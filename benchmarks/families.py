"""Pairs of variables whose mutual information is known, by formula or by quadrature (in nats)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special, stats

QUANTILES = (np.arange(4000) + 0.5) / 4000


@dataclass
class Family:
    draw: Callable
    information: Callable
    classes: bool
    """Whether the target is categorical."""
    levels: bool = False
    """Whether the column is categorical."""
    discrete: bool = False
    """Whether the column takes few values, so that scikit-learn is told that it is discrete."""

    @cached_property
    def truth(self):
        return max(0.0, float(self.information()))


def _table_information(joint):
    joint = joint / joint.sum()
    return special.rel_entr(joint, np.outer(joint.sum(1), joint.sum(0))).sum()


def class_mixture(shares, parts, change=None, discrete=False):
    """Each class draws the column from its own distribution; `change` is a non-decreasing map."""
    shares = np.array(shares) / np.sum(shares)
    change = change or (lambda values: values)

    def draw(random, rows):
        y = random.choice(len(shares), rows, p=shares)
        x = np.empty(rows)
        for label, part in enumerate(parts):
            x[y == label] = part.rvs(size=(y == label).sum(), random_state=random)
        return change(x), y

    def information():
        edges = np.unique([part.ppf((np.arange(40000) + 0.5) / 40000) for part in parts])
        edges = edges[np.append(np.diff(change(edges)) > 0, True)]
        masses = [np.diff(part.cdf(edges), prepend=0, append=1) for part in parts]
        return _table_information(shares[:, None] * np.array(masses))

    return Family(draw, information, classes=True, discrete=discrete)


def class_response(source, probability, discrete=False):
    """A binary target whose chance is a function of the column."""

    def draw(random, rows):
        x = source.rvs(size=rows, random_state=random).astype(float)
        return x, (random.random(rows) < probability(x)).astype(int)

    def information():
        chance = probability(source.ppf((np.arange(400000) + 0.5) / 400000))
        return _table_information(np.stack([chance, 1 - chance]))

    return Family(draw, information, classes=True, discrete=discrete)


def regression(source, mean, noise, spread=np.ones_like, discrete=False, levels=False):
    """y = mean(x) + spread(x) * noise."""

    def draw(random, rows):
        x = source.rvs(size=rows, random_state=random).astype(float)
        return x, mean(x) + spread(x) * noise.rvs(size=rows, random_state=random)

    def information():
        x = source.ppf(QUANTILES)
        centres, scales = mean(x)[:, None], spread(x)[:, None]
        sample = draw(np.random.default_rng(0), 400000)[1]
        edges = np.unique(np.quantile(sample, np.linspace(0, 1, 3001)))
        return _table_information(np.diff(noise.cdf((edges - centres) / scales), prepend=0, append=1))

    return Family(draw, information, classes=False, discrete=discrete or levels, levels=levels)


def gaussian(correlation, change=lambda values: values):
    """A bivariate normal, both sides through a one-to-one map."""

    def draw(random, rows):
        x, noise = random.normal(size=(2, rows))
        return change(x), change(correlation * x + np.sqrt(1 - correlation**2) * noise)

    return Family(draw, lambda: -0.5 * np.log1p(-(correlation**2)), classes=False)


def student(freedom, correlation):
    def draw(random, rows):
        x, y = gaussian(correlation).draw(random, rows)
        shared = np.sqrt(random.chisquare(freedom, rows) / freedom)
        return x / shared, y / shared

    def term(count):
        return special.gammaln(count / 2) - count / 2 * special.digamma(count / 2)

    def information():
        return term(freedom) + term(freedom + 2) - 2 * term(freedom + 1) + gaussian(correlation).truth

    return Family(draw, information, classes=False)


def ring(blur):
    def draw(random, rows):
        angle = random.uniform(0, 2 * np.pi, rows)
        return np.array([np.cos(angle), np.sin(angle)]) + blur * random.normal(size=(2, rows))

    def information():
        axis = np.linspace(-1 - 6 * blur, 1 + 6 * blur, 1500)
        radius = np.hypot(axis[:, None], axis)
        return _table_information(np.exp(-((radius - 1) ** 2) / (2 * blur**2)) * special.i0e(radius / blur**2))

    return Family(draw, information, classes=False)


def categories(joint):
    """A table of probabilities, with the column's levels in its rows."""
    joint = joint / joint.sum()

    def draw(random, rows):
        return np.divmod(random.choice(joint.size, rows, p=joint.ravel()), joint.shape[1])

    return Family(draw, lambda: _table_information(joint), classes=True, levels=True, discrete=True)


def random_levels(levels, shares, concentration, skew=0.0, seed=0):
    """Levels whose class shares scatter around `shares`, and whose sizes follow a power law."""
    chances = np.random.default_rng(seed).dirichlet(concentration * np.array(shares), levels)
    return categories(chances / np.arange(1, levels + 1)[:, None] ** skew)


def _positive_part(values):
    return np.maximum(values, 0)


norm, uniform = stats.norm, stats.uniform
FAMILIES = {
    "none, classes": class_mixture([1, 1], [norm(), norm()]),
    "none, rare class": class_mixture([49, 1], [stats.lognorm(1), stats.lognorm(1)]),
    "none, numbers": gaussian(0),
    "none, 50 levels": categories(np.ones((50, 3))),
    "weak shift": class_mixture([1, 1], [norm(), norm(0.3)]),
    "strong shift": class_mixture([1, 1], [norm(), norm(3)]),
    "four classes": class_mixture([35, 30, 20, 15], [norm(centre, 1.5) for centre in (2, 4, 5, 7)]),
    "spread only": class_mixture([1, 1], [norm(), norm(0, 2)]),
    "Cauchy shift": class_mixture([1, 1], [stats.cauchy(), stats.cauchy(1.5)]),
    "rare class": class_mixture([49, 1], [norm(), norm(1.5)]),
    "zero-inflated": class_mixture([2, 1], [norm(-1), norm(0)], _positive_part),
    "rounded": class_mixture([1, 1], [norm(), norm(1)], lambda values: np.round(values, 1)),
    "counts": class_mixture([1, 1, 1], [stats.poisson(mean) for mean in (1, 2, 4)], discrete=True),
    "threshold": class_response(norm(), lambda x: np.where(x > 0.4, 0.9, 0.1)),
    "stripes": class_response(uniform(), lambda x: 0.5 + 0.4 * np.sin(6 * np.pi * x)),
    "8 levels": random_levels(8, [0.5, 0.3, 0.2], 10),
    "500 levels": random_levels(500, [0.7, 0.3], 4),
    "correlation 0.15": gaussian(0.15),
    "correlation 0.5": gaussian(0.5),
    "correlation 0.9": gaussian(0.9),
    "correlation 0.99": gaussian(0.99),
    "log-normal 0.7": gaussian(0.7, np.exp),
    "Student, 3 degrees": student(3, 0.5),
    "parabola": regression(norm(), np.square, norm(0, 0.7)),
    "weak parabola": regression(uniform(-1, 2), np.square, norm()),
    "sine": regression(uniform(), lambda x: np.sin(4 * np.pi * x), norm(0, 0.4)),
    "fan": regression(norm(), np.zeros_like, norm(), lambda x: np.exp(0.5 * x)),
    "ring": ring(0.15),
    "uniform noise": regression(uniform(), lambda x: x, uniform(-0.25, 0.5)),
    "heavy noise": regression(norm(), lambda x: x, stats.t(2)),
    "five-point scale": regression(stats.binom(4, 0.5), lambda x: x, norm(0, 1.5), discrete=True),
    "30 levels, numbers": regression(stats.randint(0, 30), lambda x: np.sin(x * x), norm(), levels=True),
}
