"""Simulated variables whose information is known."""

import numpy as np
from scipy import integrate, stats

from tests.knn.helpers import R, categories, numbers


def two_class_information(shift):
    """For equally likely classes whose unit normals lie `shift` apart."""

    def density(t):
        return (stats.norm.pdf(t) + stats.norm.pdf(t - shift)) / 2

    return integrate.quad(lambda t: -density(t) * np.log(density(t)), -10, 10 + shift)[0] - stats.norm.entropy()


def _normal(correlation):
    return -np.log1p(-(correlation**2)) / 2


# A known failure: both variables follow a function that changes faster than the rows can trace.
BEYOND_LOCAL_SHUFFLES = "given two, closely tied"

# Each case turns six independent normal columns into (x, y) or (x, y, given).
NULLS = {
    "two numbers": lambda a, b, *_: (numbers(a), numbers(b)),
    "number, class": lambda a, b, *_: (numbers(a), categories(b > 0)),
    "number, 2% class": lambda a, b, *_: (numbers(a), categories(b > 2.05)),
    "two binary columns": lambda a, b, *_: (categories(a > 0), categories(b > 0.5)),
    "mostly zero, rounded": lambda a, b, *_: (numbers(np.maximum(a, 1)), numbers(b.round(1))),
    "two vectors": lambda a, b, c, d, *_: (numbers(a, b), numbers(c, d)),
    "given a class": lambda a, b, c, *_: (
        numbers(a + 2 * (c > 0)),
        numbers(b + 2 * (c > 0)),
        categories(c > 0),
    ),
    "given a number": lambda a, b, c, *_: (numbers(a + c), numbers(b + c), numbers(c)),
    "given a number, curved": lambda a, b, c, *_: (numbers(a + c**2), numbers(b + c**2), numbers(c)),
    "given three numbers": lambda a, b, c, d, e, _: (
        numbers(a + c + d),
        numbers(b + c + d),
        numbers(c, d, e),
    ),
    BEYOND_LOCAL_SHUFFLES: lambda a, b, c, d, *_: (
        numbers(0.3 * a + d * np.sin(2 * c)),
        numbers(0.3 * b + d * np.sin(2 * c)),
        numbers(c, d),
    ),
}
DEPENDENT = {
    "correlation 0.3": (lambda a, b, *_: (numbers(a), numbers(0.3 * a + 0.91**0.5 * b)), _normal(0.3)),
    "correlation 0.8": (lambda a, b, *_: (numbers(a), numbers(0.8 * a + 0.6 * b)), _normal(0.8)),
    "number, class": (
        lambda a, b, *_: (numbers(a + 1.5 * (b > 0)), categories(b > 0)),
        two_class_information(1.5),
    ),
    "two binary columns": (
        lambda a, b, *_: (categories(a > 0), categories((a > 0) ^ (b > stats.norm.ppf(0.7)))),
        np.log(2) - stats.entropy([0.3, 0.7]),
    ),
    "two vectors": (lambda a, b, c, d, *_: (numbers(a, b), numbers(a + c, b + d)), np.log(2)),
    "given a number": (lambda a, b, c, *_: (numbers(a + c), numbers(a + b + c), numbers(c)), np.log(2) / 2),
}


def simulate(estimator, case, trials, rows):
    return [estimator.estimate(*case(*R(trial).normal(size=(6, rows))), threads=1) for trial in range(trials)]
