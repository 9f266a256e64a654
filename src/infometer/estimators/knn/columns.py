"""Many columns against one target, with the target prepared once and no Python per column."""

import numpy as np

from infometer.compiled import kernel
from infometer.estimators.knn.line import tally_classes
from infometer.estimators.knn.marginals import numeric_axis, rescale, score_table
from infometer.estimators.knn.plane import tally_plane
from infometer.estimators.knn.repeats import ties_are_repeats
from infometer.estimators.knn.settings import KNN
from infometer.estimators.knn.terms import digamma_table
from infometer.estimators.samples import Floats, Integers, Sample, dense_codes


class Target:
    """One column of labels or of finite numbers, ready to meet many numeric columns."""

    def __init__(self, sample: Sample, estimator: KNN) -> None:
        self.sample, self.estimator = sample, estimator
        n = len(sample)
        self._tables = int(estimator.k), score_table(n, estimator.marginals), digamma_table(n)
        if sample.labels is not None:
            codes = dense_codes(sample.labels)
            self._kernel = _against_classes
            self._prepared: tuple = codes, np.bincount(codes), codes.astype(np.float64)
        else:
            axis = numeric_axis(sample.numbers[:, 0], estimator.marginals)
            self._kernel = _against_numbers
            self._prepared = axis.values[axis.order], axis.order, axis.values

    def mutual_information(self, columns: Floats) -> Floats:
        """The estimator's value for each row of `columns`, a C-ordered array, on one thread."""
        values = np.empty(len(columns))
        self._kernel(columns, np.argsort(columns, axis=1), *self._prepared, *self._tables, values)
        for unusual in np.flatnonzero(np.isnan(values)):
            column = Sample(columns[unusual, :, None])
            values[unusual] = self.estimator.mutual_information(column, self.sample, threads=1)
        return values


@kernel
def _sort_into(column: Floats, order: Integers, scores: Floats, ordered: Floats) -> bool:
    """Sort and rescale a column, if it is finite and not constant."""
    for place in range(len(order)):
        ordered[place] = column[np.uint64(order[place])]
    if not -np.inf < ordered[0] < ordered[-1] < np.inf:
        return False
    rescale(ordered, scores)
    return True


@kernel
def _against_classes(
    columns: Floats,
    orders: Integers,
    codes: Integers,
    sizes: Integers,
    target: Floats,
    k: int,
    scores: Floats,
    psi: Floats,
    values: Floats,
) -> None:
    """Fill in `values`, with NaN for the columns that need the general route."""
    n = len(codes)
    ordered, classes = np.empty(n), np.empty(n, np.int64)
    for i in range(len(columns)):
        order = orders[i]
        if not _sort_into(columns[i], order, scores, ordered):
            values[i] = 0.0 if ordered[0] == ordered[-1] else np.nan
        elif ties_are_repeats(ordered, order, target):
            values[i] = np.nan
        else:
            for place in range(n):
                classes[place] = codes[np.uint64(order[place])]
            values[i] = tally_classes(ordered, classes, sizes, k, psi)[0]


@kernel
def _against_numbers(
    columns: Floats,
    orders: Integers,
    ordered_target: Floats,
    target_order: Integers,
    target: Floats,
    k: int,
    scores: Floats,
    psi: Floats,
    values: Floats,
) -> None:
    """Fill in `values`, with NaN for the columns that need the general route."""
    ordered = np.empty(len(target))
    constant_target = ordered_target[0] == ordered_target[-1]
    for i in range(len(columns)):
        order = orders[i]
        if not _sort_into(columns[i], order, scores, ordered) or constant_target:
            values[i] = 0.0 if ordered[0] == ordered[-1] or constant_target else np.nan
        elif ties_are_repeats(ordered, order, target) or ties_are_repeats(ordered_target, target_order, columns[i]):
            values[i] = np.nan
        else:
            values[i] = tally_plane(ordered, order, ordered_target, target_order, k, psi)[0]
