"""scikit-learn's two mutual information scores, with its arguments and units, on our k-NN estimator."""

import sys
from typing import Any

import numpy as np
from scipy import sparse

from infometer.errors import InputError
from infometer.estimators.knn import KNN
from infometer.estimators.knn.columns import Target
from infometer.estimators.samples import Floats, Integers, Sample, common_length
from infometer.measures.checks import check_whole_number
from infometer.parallel import thread_map
from infometer.sklearn.parameters import threads_from

# The cells that one thread makes dense at a time, and the fewest that repay starting a thread.
_MOST_CELLS = 2**20
_FEWEST_CELLS = 2**13
_TRANSPOSED_ROWS = 2048


def mutual_info_classif(
    X: Any,
    y: Any,
    *,
    discrete_features: Any = "auto",
    n_neighbors: int = 3,
    copy: bool = True,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> Floats:
    """Mutual information between each column of `X` and the classes `y`, in nats.

    On data without ties the values are scikit-learn's (Ross 2014), negative estimates raised to 0.
    Ties are counted exactly where scikit-learn adds noise, and NaN is a value of its own.

    Parameters
    ----------
    X
        An array, data frame or sparse matrix of shape (rows, features). It is never modified.
    y
        One class per row.
    discrete_features
        Which columns are categories: a bool for all, a mask, or indices. "auto" means none but columns
        of text, for sparse and dense storage alike.
    n_neighbors
        More neighbours give less noise and more bias.
    copy, random_state
        Accepted and unused: nothing is overwritten and nothing is random.
    n_jobs
        The number of threads. None and -1 mean every core, -2 all but one, and so on.
    """
    estimator, table, y = _checked(X, y, n_neighbors)
    if y.dtype.kind == "f" and (y != np.rint(y)).any():
        raise InputError("Unknown label type: continuous. y has fractions; use mutual_info_regression.")
    classes = _codes(y)
    if np.bincount(classes).max() == 1:
        raise InputError("Every class of y has only one row. If y is a quantity, use mutual_info_regression.")
    return _scores(table, _categories(classes), estimator, discrete_features, n_jobs)


def mutual_info_regression(
    X: Any,
    y: Any,
    *,
    discrete_features: Any = "auto",
    n_neighbors: int = 3,
    copy: bool = True,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> Floats:
    """Mutual information between each column of `X` and the numbers `y`, in nats.

    On data without ties the values are scikit-learn's (Kraskov, Stögbauer and Grassberger 2004),
    negative estimates raised to 0. The arguments are those of `mutual_info_classif`.
    """
    estimator, table, y = _checked(X, y, n_neighbors)
    try:
        numbers = y.astype(np.float64)
    except (TypeError, ValueError):
        raise InputError("y is not numeric. For classes, use mutual_info_classif.") from None
    if not np.isfinite(numbers).all():
        raise InputError("y contains NaN or infinity. Leave those rows out.")
    return _scores(table, Sample(numbers[:, None]), estimator, discrete_features, n_jobs)


def _checked(X: Any, y: Any, n_neighbors: int) -> tuple[KNN, Any, np.ndarray]:
    check_whole_number("n_neighbors", n_neighbors, 1)
    table: Any = X if sparse.issparse(X) else np.asarray(X)
    if table.ndim != 2 or 0 in table.shape:
        raise InputError(f"X needs the shape (rows, features), not {table.shape}. For one feature, reshape(-1, 1).")
    y = np.asarray(y)
    if y.ndim == 2 and y.shape[1] == 1:
        y = y[:, 0]
    if y.shape != table.shape[:1]:
        raise InputError(f"X has {table.shape[0]:,} rows but y has the shape {y.shape}. Pass one value per row.")
    if "c" in (table.dtype.kind, y.dtype.kind):
        raise InputError("Complex numbers are not supported. Pass their parts as separate columns.")
    if _is_missing(y).any() or (y.dtype.kind == "f" and np.isinf(y).any()):
        raise InputError("y contains NaN, None or infinity. Leave those rows out.")
    return KNN(k=n_neighbors, marginals="standard"), table.tocsc() if sparse.issparse(table) else table, y


def _is_missing(values: np.ndarray) -> np.ndarray:
    if values.dtype != object:
        return values != values
    pandas_missing = getattr(sys.modules.get("pandas"), "NA", None)
    return np.array([value is None or value is pandas_missing or value != value for value in values], bool)


def _codes(values: np.ndarray) -> Integers:
    return np.unique(values.astype(str) if values.dtype == object else values, return_inverse=True)[1]


def _categories(codes: Integers) -> Sample:
    return Sample(np.empty((len(codes), 0)), codes)


def _discrete_mask(discrete_features: Any, features: int) -> np.ndarray:
    if isinstance(discrete_features, bool | np.bool_):
        return np.full(features, discrete_features)
    mask = np.zeros(features, bool)
    if isinstance(discrete_features, str) and discrete_features == "auto":
        return mask
    try:
        chosen = np.asarray(discrete_features)
        mask[chosen if chosen.size else []] = True
    except IndexError:
        raise InputError(
            f'discrete_features must be "auto", a bool, a mask of length {features} or '
            f"indices below {features}, not {discrete_features!r}."
        ) from None
    return mask


def _as_numbers(table: np.ndarray, discrete: np.ndarray) -> Floats:
    """A table of objects or text as numbers. Columns of text become codes, and are marked in `discrete`."""
    numbers = np.empty(table.shape, order="F")
    for index, column in enumerate(table.T):
        try:
            numbers[:, index] = np.where(_is_missing(column), np.nan, column.astype(object))
        except (TypeError, ValueError):
            numbers[:, index], discrete[index] = _codes(column), True
    return numbers


def _dense_columns(table: Any, start: int, stop: int) -> Floats:
    """Some columns as the rows of a new array."""
    block = table[:, start:stop]
    if sparse.issparse(block):
        return np.ascontiguousarray(block.T.toarray(), dtype=np.float64)
    columns = np.empty(block.shape[::-1])
    for first in range(0, len(block), _TRANSPOSED_ROWS):  # In pieces that stay in the cache.
        columns[:, first : first + _TRANSPOSED_ROWS] = block[first : first + _TRANSPOSED_ROWS].T
    return columns


def _scores(table: Any, y: Sample, estimator: KNN, discrete_features: Any, n_jobs: int | None) -> Floats:
    rows, features = table.shape
    discrete, threads = _discrete_mask(discrete_features, features), threads_from(n_jobs)
    if table.dtype.kind not in "biuf":
        table = _as_numbers(table, discrete)
    # As in scikit-learn, a class of one row takes no part in neighbour counts, and k shrinks to fit.
    kept = np.arange(rows) if y.labels is None else np.flatnonzero(np.bincount(y.labels)[y.labels] > 1)
    if y.labels is not None:
        estimator = KNN(k=max(min(estimator.k, len(kept) - 2), 1), marginals=estimator.marginals)
    method = f"Mutual information with n_neighbors={estimator.k}"
    common_length(y, None, None, needed=estimator.k + 2, method=method)
    target = Target(y.select(kept), estimator)

    def score(start: int) -> Floats:
        columns, chosen = _dense_columns(table, start, start + width), discrete[start : start + width]
        if len(kept) == rows and not chosen.any():
            return target.mutual_information(columns)
        values = np.empty(len(columns))
        values[~chosen] = target.mutual_information(columns[~chosen].take(kept, axis=1))
        values[chosen] = [_discrete_score(_codes(column), y, estimator) for column in columns[chosen]]
        return values

    width = max(min(max(-(-features // threads), _FEWEST_CELLS // rows), _MOST_CELLS // rows), 1)
    return np.maximum(np.concatenate(list(thread_map(score, range(0, features, width), threads))), 0.0)


def _discrete_score(codes: Integers, y: Sample, estimator: KNN) -> float:
    sizes = np.bincount(codes)
    shared = np.flatnonzero(sizes[codes] > 1)
    if y.labels is None:
        if len(shared) < estimator.k + 2:
            return 0.0
        return estimator.mutual_information(_categories(codes[shared]), y.select(shared), threads=1)
    if len(shared) < len(codes) / 2:  # The plug-in formula would give an identifier full marks.
        return estimator.mutual_information(_categories(codes), y, threads=1)
    class_sizes = np.bincount(y.labels)
    cells, counts = np.unique(codes * len(class_sizes) + y.labels, return_counts=True)
    expected = sizes[cells // len(class_sizes)] * class_sizes[cells % len(class_sizes)] / len(codes)
    return float(counts @ np.log(counts / expected)) / len(codes)
