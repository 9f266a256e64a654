"""Mixtures of any exponential family, by its Bregman divergence."""

import math
import warnings
from dataclasses import replace
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from sklearn.base import DensityMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import ClassifierTags
from sklearn.utils._param_validation import Interval, StrOptions

from infometer.bregman import hard
from infometer.bregman.likelihood import log_base
from infometer.bregman.mixture import (
    Mixture,
    has_scale,
    log_scale,
    memberships,
    probabilities,
    refine,
    starting_mixture,
)
from infometer.bregman.planes import divergences, nearest, planes_of
from infometer.bregman.problem import problem_of
from infometer.bregman.seeding import plus_plus, random_rows
from infometer.errors import InputError
from infometer.sklearn.bregman_base import BregmanEstimator, require_rows
from infometer.sklearn.parameters import AMOUNT, AUTO, COUNT, seed_from

_SEEDINGS = {"k-means++": plus_plus, "random_from_data": random_rows}


class BregmanMixture(DensityMixin, BregmanEstimator):
    """Soft clustering by EM: a row belongs to h in proportion to weight_h · exp(−sharpness · d(row, mean_h)).

    Parameters
    ----------
    n_components, tol, max_iter, n_init, weights_init, means_init, random_state
        As in scikit-learn's `GaussianMixture`.
    init_params
        "kmeans" starts from the best of ten hard clusterings; "k-means++" and "random_from_data" from rows.
    sharpness
        1/(2σ²) for the Gaussian and the shape for the gamma. "auto" estimates it, and is 1 for counts.
        Under `kullback_leibler` it is multiplied by each row's total.
    divergence, divergence_params, smoothing, n_jobs
        As in `BregmanKMeans`.

    Attributes
    ----------
    means_, weights_, converged_, n_iter_, lower_bound_, lower_bounds_
        As in `GaussianMixture`. The bounds include the prior and leave out the family's base measure.
    sharpness_, divergence_, scales_, evidence_
        What was estimated or chosen.
    """

    _parameter_constraints: ClassVar[dict] = {
        **BregmanEstimator._parameter_constraints,
        "n_components": [COUNT],
        "sharpness": [AUTO, Interval(Real, 0, None, closed="neither")],
        "tol": [AMOUNT],
        "max_iter": [COUNT],
        "n_init": [COUNT],
        "init_params": [StrOptions({"kmeans", *_SEEDINGS})],
        "weights_init": ["array-like", None],
        "means_init": ["array-like", None],
        "smoothing": [AUTO, AMOUNT],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        n_components: int = 2,
        *,
        divergence: Any = "auto",
        divergence_params: dict | None = None,
        sharpness: float | str = "auto",
        tol: float = 1e-5,
        max_iter: int = 500,
        n_init: int = 1,
        init_params: str = "kmeans",
        weights_init: Any = None,
        means_init: Any = None,
        smoothing: float | str = "auto",
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components, self.divergence, self.divergence_params = n_components, divergence, divergence_params
        self.sharpness, self.tol, self.max_iter, self.n_init = sharpness, tol, max_iter, n_init
        self.init_params, self.weights_init, self.means_init = init_params, weights_init, means_init
        self.smoothing, self.random_state, self.n_jobs = smoothing, random_state, n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # scikit-learn's checks of sparse input read this tag from anything that has `predict_proba`.
        tags.classifier_tags = ClassifierTags(multi_class=self.n_components != 2)
        return tags

    def _given_weights(self) -> np.ndarray:
        weights = np.asarray(self.weights_init, np.float64)
        if weights.shape != (self.n_components,) or not (weights.min() >= 0 and abs(weights.sum() - 1) < 1e-6):
            raise InputError(f"weights_init must be {self.n_components} numbers of 0 or more that sum to 1.")
        return weights

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> "BregmanMixture":
        """Run EM on the rows of X, dense or sparse. `y` is ignored."""
        self._validate_params()
        X, count = self._checked(X, reset=True), self.n_components
        require_rows(X.shape[0], count, "n_components")
        rows = self._first_rows(X, sample_weight, count)
        rows = hard.merged(rows) if self.means_init is None else rows
        problem, fixed = problem_of(rows, self.smoothing), not isinstance(self.sharpness, str)

        def run(seed: int) -> Mixture:
            if self.means_init is not None:
                centres = self._given_centres(self.means_init, count, "means_init")
            elif self.init_params == "kmeans":
                centres = hard.search(rows, count, seed, self.smoothing)[1].centres
            else:
                centres = _SEEDINGS[self.init_params](rows, problem, count, np.random.default_rng(seed))
            planes = planes_of(rows.generator, centres)
            labels = nearest(rows, planes)[0]
            start = starting_mixture(
                rows, problem, centres, problem.objective(planes, *rows.sums(labels, count)), labels
            )
            if self.weights_init is not None:
                start = replace(start, mixing=self._given_weights())
            elif self.means_init is not None or self.init_params != "kmeans":
                start = replace(start, mixing=np.full(count, 1 / count))
            start = replace(start, sharpness=float(self.sharpness)) if fixed else start
            return refine(rows, problem, start, self.max_iter, self.tol, fixed)

        first, starts = seed_from(self.random_state), self.n_init if self.means_init is None else 1
        self._mixture = best = max(map(run, range(first, first + starts)), key=lambda each: each.history[-1])
        self.means_, self.weights_, self.sharpness_ = self._space.leave(best.centres), best.mixing, best.sharpness
        self.converged_, self.n_iter_ = bool(best.converged), len(best.history) - 1
        self.lower_bound_, self.lower_bounds_ = best.history[-1], list(best.history)
        if not best.converged:
            message = f"EM had not converged after {self.max_iter} steps. Raise max_iter or tol."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> np.ndarray:
        """Fit, and give each row's likeliest component."""
        return self.fit(X, sample_weight=sample_weight).predict(X)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each row's probability of belonging to each component."""
        return probabilities(self._rows(X), self._mixture)

    def predict(self, X: Any) -> np.ndarray:
        """Each row's likeliest component."""
        return np.concatenate([shares.argmax(0) for _, shares, _ in memberships(self._rows(X), self._mixture)])

    def score_samples(self, X: Any) -> np.ndarray:
        """Each row's log-likelihood; for the multinomial, given its total. Up to a constant for other generators."""
        rows, mixture = self._rows(X), self._mixture
        logs = np.concatenate([each for _, _, each in memberships(rows, mixture)])
        if planes_of(rows.generator, mixture.centres).walls is not None:
            logs[np.isinf(divergences(rows, mixture.centres)).all(1)] = -np.inf
        return logs + log_base(rows) + rows.width * log_scale(rows.generator, mixture.sharpness)

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log-likelihood of the rows."""
        return float(self.score_samples(X).mean())

    def _free_parameters(self) -> int:
        generator = self._space.generator
        means = self.n_components * (self.n_features_in_ - generator.sums_to_one)
        sharpness = has_scale(generator) and self.sharpness == "auto"
        scales = 0 if self.scales_ is None else self.n_features_in_ - 1
        return means + (self.n_components - 1) + sharpness + scales

    def bic(self, X: Any) -> float:
        """The Bayesian information criterion on X. Lower is better."""
        logs = self.score_samples(X)
        return float(self._free_parameters() * math.log(len(logs)) - 2 * logs.sum())

    def aic(self, X: Any) -> float:
        """Akaike's information criterion on X. Lower is better."""
        logs = self.score_samples(X)
        return float(2 * self._free_parameters() - 2 * logs.sum())
