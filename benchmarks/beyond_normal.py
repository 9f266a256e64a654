"""Accuracy on the 40 tasks of Czyż et al. (2023): python -m benchmarks.beyond_normal"""

import time

import numpy as np
from scipy import special

from infometer.estimators.gaussian import Gaussian
from infometer.estimators.knn import KNN
from infometer.estimators.multivariate import Multivariate
from infometer.estimators.samples import Sample

_STUDENTS = ["1-dof1", "2-dof1", "2-dof2", "3-dof2", "3-dof3", "5-dof2", "5-dof3"]
TASKS = [
    *(f"{warp}normal-1" for warp in ["", "normal_cdf-", "wiggly-", "half_cube-"]),
    *["additive-0.1", "additive-0.75", "bimodal-1", "swissroll"],
    *(f"student-{shape}" for shape in _STUDENTS),
    *(f"asinh-student-{shape}" for shape in ["1-dof1", "2-dof1", "3-dof2", "5-dof2"]),
    *(f"dense-{d}" for d in [2, 3, 5, 25, 50]),
    *(f"2pair-{d}" for d in [2, 3, 5, 25]),
    *(f"{warp}-2pair-{d}" for d in [3, 5, 25] for warp in ["normal_cdf", "half_cube", "spiral", "spiral-normal_cdf"]),
]


def draw(task, rows, generator):
    """x, y and their true mutual information in nats."""
    name, _, rest = task.partition("-")
    if name in _WARPS:
        x, y, truth = draw(rest, rows, generator)
        return *_WARPS[name](x, y), truth
    if name in ("bimodal", "swissroll"):
        x, y, truth = draw("normal_cdf-normal-1", rows, generator)
        if name == "bimodal":
            return _mixture_quantile(x, 0.3, 0, 5), _mixture_quantile(y, 0.5, -1, 3), truth
        angle = 1.5 * np.pi * (1 + 2 * x)
        return np.hstack([angle * np.cos(angle), angle * np.sin(angle)]) / 21, y, truth
    if name == "additive":
        noise, x = float(rest), generator.random((rows, 1))
        truth = noise - np.log(2 * noise) if noise <= 0.5 else 1 / (4 * noise)
        return x, x + generator.uniform(-noise, noise, (rows, 1)), truth
    if name == "student":
        d, freedom = map(int, rest.split("-dof"))
        both = generator.normal(size=(rows, 2 * d)) / np.sqrt(generator.chisquare(freedom, (rows, 1)) / freedom)
        halves = (freedom + np.array([0, 2 * d, d])) / 2
        return (
            both[:, :d],
            both[:, d:],
            (special.gammaln(halves) - halves * special.digamma(halves)) @ [1, 1, -2],
        )
    d = int(rest)
    covariance = np.full((2 * d, 2 * d), {"normal": 0.75, "dense": 0.5, "2pair": 0.0}[name])
    if name == "2pair":
        covariance[[0, 1, d, d + 1], [d, d + 1, 0, 1]] = 0.8
    np.fill_diagonal(covariance, 1)
    both = generator.normal(size=(rows, 2 * d)) @ np.linalg.cholesky(covariance).T
    return (
        both[:, :d],
        both[:, d:],
        np.linalg.slogdet(covariance[:d, :d])[1] - np.linalg.slogdet(covariance)[1] / 2,
    )


def _mixture_quantile(levels, weight, first_mean, second_mean):
    grid = np.linspace(first_mean - 7, second_mean + 7, 20001)
    below = weight * special.ndtr(grid - first_mean) + (1 - weight) * special.ndtr(grid - second_mean)
    return np.interp(levels, below, grid)


def _spiral(points, first):
    turned = (points[:, first] + 1j * points[:, first + 1]) * np.exp(1j * np.mean(points**2, axis=1))
    return np.column_stack([points[:, :first], turned.real, turned.imag, points[:, first + 2 :]])


_WARPS = {
    "normal_cdf": lambda x, y: (special.ndtr(x), special.ndtr(y)),
    "half_cube": lambda x, y: (x * np.sqrt(abs(x)), y * np.sqrt(abs(y))),
    "asinh": lambda x, y: (np.arcsinh(x), np.arcsinh(y)),
    "spiral": lambda x, y: (_spiral(x, 0), _spiral(y, 1)),
    "wiggly": lambda x, y: (
        x + 0.4 * np.sin(x) + 0.2 * np.sin(1.7 * x + 1) + 0.03 * np.sin(3.3 * x - 2.5),
        y - 0.4 * np.sin(0.4 * y) + 0.17 * np.sin(1.3 * y + 3.5) + 0.02 * np.sin(4.3 * y - 2.5),
    ),
}


def run(seeds=3, rows=10_000, threads=None):
    """Print each estimator's mean value on each task, and its mean absolute error over them all."""
    estimators = {
        "auto": Multivariate(),
        "knn": KNN(),
        "copula": Gaussian(copula=True),
        "gaussian": Gaussian(),
    }
    print(f"{'task':28}", *(f"{name:>8}" for name in ["truth", *estimators, "shuffled", "auto, s"]))
    errors, shuffled = {name: [] for name in estimators}, []
    for task in TASKS:
        values, seconds = {name: [] for name in estimators}, {}
        for seed in range(seeds):
            generator = np.random.default_rng(seed)
            x, y, truth = draw(task, rows, generator)
            for name, estimator in estimators.items():
                if name == "knn" and x.shape[1] > 5 and seed:  # Slow, and hardly varies.
                    values[name].append(values[name][0])
                    continue
                started = time.perf_counter()
                values[name].append(estimator.mutual_information(Sample(x), Sample(y), threads=threads))
                seconds[name] = time.perf_counter() - started
        unrelated = Sample(generator.permutation(y))
        shuffled.append(estimators["auto"].mutual_information(Sample(x), unrelated, threads=threads))
        for name in estimators:
            errors[name].append(np.abs(np.array(values[name]) - truth))
        figures = [truth, *map(np.mean, values.values()), shuffled[-1], seconds["auto"]]
        print(f"{task:28}", *(f"{figure:8.3f}" for figure in figures))
    for name in estimators:
        print(f"mean absolute error of {name}, by seed:", np.mean(errors[name], axis=0).round(3))
    print(f"auto with y shuffled: mean {np.mean(shuffled):.4f}, largest {np.max(shuffled):.4f}")


if __name__ == "__main__":
    run()
