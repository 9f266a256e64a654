"""k-means under any Bregman divergence."""

import warnings
from typing import Any, ClassVar

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils._param_validation import StrOptions

from infometer.bregman import hard
from infometer.bregman.minibatch import Stream
from infometer.bregman.planes import divergences
from infometer.bregman.problem import Problem, problem_of
from infometer.bregman.profile import spans
from infometer.bregman.rows import Rows, checked_weights, dense, paired
from infometer.bregman.seeding import SEEDINGS
from infometer.sklearn.bregman_base import BregmanEstimator, require_rows
from infometer.sklearn.parameters import AMOUNT, AUTO, COUNT, seed_from

_MOST_PASSES = 10
_KEPT_BETWEEN_PASSES = 0.1


class BregmanKMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BregmanEstimator):
    """Hard clustering that minimises Σ weight · d(row, centre) (Banerjee et al. 2005).

    Parameters
    ----------
    n_clusters, init, max_iter, tol, random_state
        As in scikit-learn's `KMeans`.
    divergence
        "auto", a Bregman divergence's name, or an `im.Bregman`.
    divergence_params
        Such as `{"trials": 10}`, `{"order": 0.5}` or `{"matrix": A}`.
    n_init
        The number of starts. "auto" is 10, or 1 for given centres.
    algorithm
        "hartigan" follows Lloyd's iteration with moves of one row at a time; "lloyd" does not.
    smoothing
        How many average rows, equal to the overall mean, each cluster holds as a prior. "auto" is 0.05
        if the data reach the edge of the domain, as counts of 0 do, and otherwise 0.
    batch_size
        If set, `fit` reads this many rows at a time, so X may be a memory map.
    n_jobs
        The number of threads. None and -1 mean every core, -2 all but one, and so on.

    Attributes
    ----------
    cluster_centers_, labels_, inertia_, n_iter_
        As in `KMeans`. The inertia leaves out the prior.
    objective_history_
        The objective, prior included, after each step of the best start.
    divergence_, scales_, evidence_
        The divergence used, what each column was divided by (or None), and with "auto" the candidates.
    """

    _parameter_constraints: ClassVar[dict] = {
        **BregmanEstimator._parameter_constraints,
        "n_clusters": [COUNT],
        "init": [StrOptions(set(SEEDINGS)), callable, "array-like"],
        "n_init": [AUTO, COUNT],
        "max_iter": [COUNT],
        "tol": [AMOUNT],
        "algorithm": [StrOptions({"hartigan", "lloyd"})],
        "smoothing": [AUTO, AMOUNT],
        "batch_size": [COUNT, None],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        divergence: Any = "auto",
        divergence_params: dict | None = None,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        algorithm: str = "hartigan",
        smoothing: float | str = "auto",
        batch_size: int | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters, self.divergence, self.divergence_params = n_clusters, divergence, divergence_params
        self.init, self.n_init, self.max_iter, self.tol, self.algorithm = init, n_init, max_iter, tol, algorithm
        self.smoothing, self.batch_size, self.random_state, self.n_jobs = smoothing, batch_size, random_state, n_jobs

    def _partition(self, X: Any, weights: Any) -> tuple[Rows, Problem, hard.Partition]:
        require_rows(X.shape[0], self.n_clusters, "n_clusters")
        rows, moves = self._first_rows(X, weights, self.n_clusters), self.algorithm == "hartigan"
        if not (isinstance(self.init, str) or callable(self.init)):
            problem, start = problem_of(rows, self.smoothing), self._given_centres(self.init, self.n_clusters, "init")
            return rows, problem, hard.descend(rows, problem, start, moves, self.max_iter, self.tol)

        def own_seeding(_: Rows, __: Problem, clusters: int, random: np.random.Generator) -> np.ndarray:
            state = np.random.RandomState(random.integers(2**31))
            return self._given_centres(self.init(X, clusters, random_state=state), clusters, "init")

        seeding = SEEDINGS[self.init] if isinstance(self.init, str) else own_seeding
        starts = hard.RESTARTS if isinstance(self.n_init, str) else self.n_init
        settings = hard.Settings(starts, seeding, moves, self.max_iter, self.tol)
        problem, best, _ = hard.search(rows, self.n_clusters, seed_from(self.random_state), self.smoothing, settings)
        return rows, problem, best

    def _keep(self, stream: Stream) -> None:
        self._stream, self._centres, self._largest = stream, stream.centres, int(stream.masses.argmax())
        self.cluster_centers_, self._n_features_out = self._space.leave(stream.centres), self.n_clusters

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> "BregmanKMeans":
        """Cluster the rows of X, dense or sparse. `y` is ignored."""
        self._validate_params()
        X = self._checked(X, reset=True)
        if self.batch_size is not None and self.batch_size < X.shape[0]:
            return self._fit_in_batches(X, checked_weights(sample_weight, X.shape[0]), self.batch_size)
        return self._fit_whole(X, sample_weight)

    def _fit_whole(self, X: Any, weights: Any) -> "BregmanKMeans":
        rows, problem, best = self._partition(X, weights)
        masses = np.bincount(best.labels, rows.masses, self.n_clusters)
        self._keep(Stream(problem, best.centres, masses, self.smoothing))
        self.labels_ = best.labels if rows.sizes is None else np.where(rows.sizes > 0, best.labels, self._largest)
        self.inertia_, self.n_iter_ = hard.inertia(rows, problem, best), best.steps
        self.objective_history_ = np.array(best.history)
        if (found := np.count_nonzero(masses)) < self.n_clusters:
            cause = "there are too few distinct rows" if best.converged else "max_iter was reached first"
            message = f"Only {found} of the {self.n_clusters} clusters have rows: {cause}."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def _fit_in_batches(self, X: Any, weights: np.ndarray, size: int) -> "BregmanKMeans":
        """Each batch takes rows at even steps, so that a sorted file does not show one cluster at a time."""
        random, count = np.random.default_rng(seed_from(self.random_state)), -(-X.shape[0] // size)
        usable = np.flatnonzero(weights)
        first = np.sort(random.choice(usable, min(len(usable), max(3 * size, 10 * self.n_clusters)), replace=False))
        if self.divergence == "auto":  # The family must admit the extremes, wherever they are.
            first = np.union1d(first, [dense(X.min(axis=1)).argmin(), dense(X.max(axis=1)).argmax()])
        stream = self._fit_whole(X[first], weights[first])._stream

        def batch(at: slice) -> Rows:
            rows = self._space.rows(X[at], None, self._names, self._threads)
            return Rows(rows.space, rows.values, weights[at], rows.sizes, rows.threads)

        for self.n_iter_ in range(1, min(self.max_iter, _MOST_PASSES) + 1):  # noqa: B020
            before = stream.centres
            for start in random.permutation(count):
                stream.update(batch(slice(start, None, count)))
            spread = paired(self._space.generator, stream.centres, stream.problem.mean).mean()
            if paired(self._space.generator, stream.centres, before).mean() <= self.tol * spread:
                break
            stream.fade(_KEPT_BETWEEN_PASSES)
        self._keep(stream)
        labels, losses = zip(*(self._assess(batch(at)) for at in spans(X.shape[0], 1, size)), strict=True)
        self.labels_, self.inertia_ = np.concatenate(labels), sum(losses)
        return self

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> "BregmanKMeans":
        """Learn from one more batch. The first is clustered in full, and settles the divergence."""
        if not hasattr(self, "cluster_centers_"):
            self._validate_params()
            return self._fit_whole(self._checked(X, reset=True), sample_weight)
        rows = self._rows(X, sample_weight)
        self._stream.update(rows)
        self._keep(self._stream)
        self.labels_, self.inertia_ = self._assess(rows)
        return self

    def _assess(self, rows: Rows) -> tuple[np.ndarray, float]:
        labels, held = hard.labels_for(rows, self._centres, self._largest), rows.masses > 0
        return labels, float(rows.distances(self._centres, labels)[held] @ rows.masses[held])

    def predict(self, X: Any) -> np.ndarray:
        """The cluster with the least d(row, centre) for each row."""
        return hard.labels_for(self._rows(X), self._centres, self._largest)

    def transform(self, X: Any) -> np.ndarray:
        """d(row, centre) for every centre. For `squared_euclidean` this is the square of what `KMeans` gives."""
        return divergences(self._rows(X), self._centres)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The negative of the inertia of X."""
        return -self._assess(self._rows(X, sample_weight))[1]
