"""Exact nearest neighbours under any Bregman divergence."""

from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted

from infometer.bregman.neighbours import Search
from infometer.bregman.rows import Rows
from infometer.errors import InputError
from infometer.sklearn.bregman_base import BregmanEstimator
from infometer.sklearn.parameters import COUNT


class BregmanNeighbors(BregmanEstimator):
    """Finds the rows with the least divergence from or to a query. The search is exact.

    Parameters
    ----------
    n_neighbors
        As in scikit-learn's `NearestNeighbors`.
    direction
        "from_query" minimises d(query, row), and "to_query" minimises d(row, query).
    smoothing
        The share of the fitted rows' mean that is mixed into the second argument. With 0, zeros can
        make a divergence infinite; such rows come last, those with the least unmatched mass first.
    divergence, divergence_params, n_jobs
        As in `BregmanKMeans`.
    """

    _parameter_constraints: ClassVar[dict] = {
        **BregmanEstimator._parameter_constraints,
        "n_neighbors": [COUNT],
        "direction": [StrOptions({"from_query", "to_query"})],
        "smoothing": [Interval(Real, 0, 1, closed="left")],
    }

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        divergence: Any = "squared_euclidean",
        divergence_params: dict | None = None,
        direction: str = "from_query",
        smoothing: float = 0.0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors, self.divergence, self.divergence_params = n_neighbors, divergence, divergence_params
        self.direction, self.smoothing, self.n_jobs = direction, smoothing, n_jobs

    def fit(self, X: Any, y: Any = None) -> "BregmanNeighbors":
        """Keep the rows of X to search among. `y` is ignored."""
        self._validate_params()
        self._points = self._refusing_empty(
            self._first_rows(self._checked(X, True).astype(float, copy=False), None, None)
        )
        self.n_samples_fit_ = len(self._points)
        return self

    def _refusing_empty(self, rows: Rows) -> Rows:
        if rows.sizes is not None and not rows.sizes.all():
            raise InputError(
                f"Row {rows.sizes.argmin() + 1:,} sums to 0, so it has no shares for {self.divergence_} to compare. "
                "Leave it out, or use generalized_i."
            )
        return rows

    def kneighbors(self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True) -> Any:
        """Divergences and positions, nearest first. Without X, each fitted row's neighbours, itself left out."""
        check_is_fitted(self)
        count, most = self.n_neighbors if n_neighbors is None else n_neighbors, self.n_samples_fit_ - (X is None)
        if not (isinstance(count, Integral) and 1 <= count <= most):
            raise InputError(f"n_neighbors must be a whole number from 1 to {most:,} for these rows, not {count!r}.")
        queries = self._points
        if X is not None:
            values = self._checked(X, reset=False).astype(float, copy=False)
            queries = self._refusing_empty(self._space.rows(values, None, self._names, self._threads))
        search = Search(self._points, queries, self.direction == "to_query", self.smoothing)
        distances, places = search.nearest(int(count) + (X is None), self._threads)
        if X is None:
            others = places != np.arange(len(places))[:, None]
            others[others.all(1), -1] = False
            distances, places = (each[others].reshape(len(places), -1) for each in (distances, places))
        return (distances, places) if return_distance else places

    def kneighbors_graph(self, X: Any = None, n_neighbors: int | None = None, mode: str = "connectivity") -> Any:
        """A sparse matrix with a row for each query: ones, or with `mode="distance"` the divergences."""
        if mode not in ("connectivity", "distance"):
            raise InputError(f'mode must be "connectivity" or "distance", not {mode!r}.')
        distances, places = self.kneighbors(X, n_neighbors)
        entries = distances.ravel() if mode == "distance" else np.ones(places.size)
        pointers = np.arange(0, places.size + 1, places.shape[1])
        return sparse.csr_matrix((entries, places.ravel(), pointers), (len(places), self.n_samples_fit_))
