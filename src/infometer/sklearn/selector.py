"""`select` as a scikit-learn feature selector."""

from numbers import Integral
from typing import Any, ClassVar

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils._param_validation import StrOptions
from sklearn.utils._set_output import _get_output_config
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d, validate_data

from infometer.estimators.panels.criteria import CRITERIA
from infometer.jobs.select import select
from infometer.measures.frames import offers
from infometer.sklearn.parameters import COUNT, threads_from


def _as_frame(data: Any) -> Any:
    """A pandas or Polars frame, or None for an array."""
    if offers(data, "column_names"):  # Arrow
        return pl.DataFrame(data)
    return data if offers(data, "columns") and offers(data, "shape") else None


class InformationSelector(SelectorMixin, BaseEstimator):
    """Keep the columns that together say the most about the target.

    Takes frames with text, categories, dates and missing values, as well as arrays and sparse matrices.

    Parameters
    ----------
    k : int or None
        How many columns to keep. By default, as many as add more than noise would, which may be none.
    criterion : str
        As for `infometer.select`.
    categorical : list of str or int, or None
        Names or positions of columns whose numbers are really labels.
    n_jobs : int or None
        The number of threads. None and -1 mean every core, -2 all but one, and so on.

    Attributes
    ----------
    selection_ : Selection
        The result of `infometer.select`, with gains, totals and substitutes.
    order_ : ndarray
        The positions of the chosen columns, in the order of their choice.
    """

    _parameter_constraints: ClassVar[dict[str, list]] = {
        "k": [COUNT, None],
        "criterion": [StrOptions(set(CRITERIA))],
        "categorical": ["array-like", None],
        "n_jobs": [Integral, None],
    }

    def __init__(
        self, k: int | None = None, criterion: str = "auto", *, categorical: Any = None, n_jobs: int | None = None
    ) -> None:
        self.k, self.criterion, self.categorical, self.n_jobs = k, criterion, categorical, n_jobs

    def fit(self, X: Any, y: Any) -> "InformationSelector":
        """Choose the columns of X. `y` holds classes or numbers, matched to the rows by position."""
        self._validate_params()
        if (frame := _as_frame(X)) is not None:
            X = frame
            validate_data(self, X, y, skip_check_array=True)
            check_consistent_length(X, y)
            names, y = list(map(str, X.columns)), y if hasattr(y, "to_numpy") else column_or_1d(y, warn=True)
            # By position, as everywhere in scikit-learn, and not by a pandas index.
            y = y.set_axis(X.index) if hasattr(y, "set_axis") and hasattr(X, "index") else y
        else:
            checks = {"accept_sparse": ("csr", "csc"), "dtype": None, "ensure_all_finite": False}
            X, y = validate_data(self, X, y, ensure_min_samples=4, **checks)
            names = [f"x{position}" for position in range(X.shape[1])]
        declared = [] if self.categorical is None else self.categorical
        categorical = [names[at] if at in range(-len(names), len(names)) else at for at in declared]
        threads = threads_from(self.n_jobs)
        self.selection_ = select(X, y, self.k, self.criterion, categorical=categorical, threads=threads)
        positions = {name: position for position, name in enumerate(names)}
        self.order_ = np.array([positions[name] for name in self.selection_.columns], np.intp)
        return self

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.order_)

    def transform(self, X: Any) -> Any:
        """The chosen columns. A frame of mixed types or with gaps keeps its values as they are."""
        check_is_fitted(self)
        if (frame := _as_frame(X)) is None:
            checks = {"accept_sparse": "csr", "dtype": None, "ensure_all_finite": False}
            return self._transform(validate_data(self, X, reset=False, **checks))
        validate_data(self, frame, reset=False, skip_check_array=True)
        kept = self.get_support(indices=True)
        chosen = frame.iloc[:, kept] if offers(frame, "iloc") else frame[:, kept]
        return chosen if self._wants_frames() else chosen.to_numpy().reshape(len(frame), len(kept))

    def _wants_frames(self) -> bool:
        return _get_output_config("transform", self)["dense"] != "default"

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
