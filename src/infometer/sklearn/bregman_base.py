"""What the Bregman estimators share: checking input, and choosing and entering the divergence's space."""

from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from infometer.bregman.choosing import compare_families
from infometer.bregman.rows import Rows, Space, dense, rows_to_fit
from infometer.divergences.generators import Generator, generator_for
from infometer.errors import InputError
from infometer.sklearn.parameters import threads_from


class BregmanEstimator(BaseEstimator):
    divergence: Any
    divergence_params: dict | None
    n_jobs: int | None
    _parameter_constraints: ClassVar[dict] = {
        "divergence": [str, Generator],
        "divergence_params": [dict, None],
        "n_jobs": [Integral, None],
    }

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        try:
            tags.input_tags.positive_only = self.divergence != "auto" and self._generator().domain.low >= 0
        except InputError:  # `fit` reports it.
            tags.input_tags.positive_only = False
        return tags

    @property
    def _threads(self) -> int:
        return threads_from(self.n_jobs)

    @property
    def _names(self) -> Any:
        return getattr(self, "feature_names_in_", None)

    def _generator(self) -> Generator:
        return generator_for(self.divergence, **(self.divergence_params or {}))

    def _checked(self, X: Any, reset: bool) -> Any:
        # NaN is found later, in a pass that is made anyway and can name the column.
        return validate_data(self, X, reset=reset, accept_sparse="csr", ensure_all_finite=False)

    def _first_rows(self, X: Any, weights: Any, clusters: int | None) -> Rows:
        """Settle on the divergence, and bring in rows that `_checked` has passed."""
        if self.divergence != "auto":
            space = Space(self._generator())
        elif self.divergence_params:
            raise InputError('divergence_params needs a named divergence, not "auto".')
        else:
            self.evidence_ = compare_families(X, weights, self._names, clusters)
            space = self.evidence_[0].space
        rows = rows_to_fit(space, X, weights, self._names, self._threads)
        self._space, self.divergence_, self.scales_ = rows.space, space.generator.name, space.scales
        return rows

    def _rows(self, X: Any, weights: Any = None) -> Rows:
        check_is_fitted(self)
        return self._space.rows(self._checked(X, reset=False), weights, self._names, self._threads)

    def _given_centres(self, centres: Any, count: int, parameter: str) -> np.ndarray:
        values = dense(centres)
        if values.shape != (count, self.n_features_in_):
            raise InputError(f"{parameter} has shape {values.shape}, but must be {(count, self.n_features_in_)}.")
        try:
            return np.array(self._space.rows(values, names=self._names).values)
        except InputError as error:
            raise InputError(f"In {parameter}: {error}") from None


def require_rows(rows: int, clusters: int, parameter: str) -> None:
    if rows < clusters:
        raise InputError(f"n_samples={rows} should be >= {parameter}={clusters}. Ask for fewer.")
