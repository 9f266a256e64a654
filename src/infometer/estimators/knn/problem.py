"""A mutual information problem in neighbour coordinates, and the choice of algorithm for it."""

from dataclasses import dataclass, replace

import numpy as np

from infometer.errors import InputError
from infometer.estimators.knn.line import tally_classes
from infometer.estimators.knn.marginals import FAR, Axis, marginals_of
from infometer.estimators.knn.plane import tally_plane
from infometer.estimators.knn.repeats import rows_without_repeats
from infometer.estimators.knn.space import tally_space
from infometer.estimators.knn.terms import Tally, digamma_table
from infometer.estimators.samples import Integers, Sample
from infometer.parallel import thread_count

# Over √(k·n), this is about four standard errors of the estimate for independent variables.
_NOISE_LIMIT = 5.0


@dataclass(frozen=True, eq=False)
class Problem:
    """I(x; y | given) over `rows` rows. A constant variable has no axes."""

    x: list[Axis]
    y: list[Axis]
    given: list[Axis]
    k: int
    rows: int

    def tally(self, threads: int | None) -> Tally:
        """The rows' terms, by the fastest algorithm that applies. All give the same answer."""
        threads = thread_count(threads)
        if not self.x or not self.y:
            return Tally(0.0, 0.0)
        axes = self.x + self.y + self.given
        if len(axes) == 2 and all(axis.finite for axis in axes):
            first, second = sorted(axes, key=lambda axis: axis.categorical)
            ordered, psi = first.values[first.order], digamma_table(self.rows)
            if not second.categorical:
                tally = tally_plane(ordered, first.order, second.values[second.order], second.order, self.k, psi)
                if not np.isnan(tally[0]):
                    return Tally(*tally)
            elif not first.categorical:
                classes = (second.values[first.order] / FAR).astype(np.int64)
                return Tally(*tally_classes(ordered, classes, np.bincount(classes), self.k, psi))
        return tally_space(self.x, self.y, self.given, self.k, threads)

    def value(self, tally: Tally) -> float:
        """The estimate. Noise may take it below 0. Far below, as for rows on a grid, it is 0."""
        return 0.0 if tally.mean < -_NOISE_LIMIT / np.sqrt(self.k * self.rows) else tally.mean

    def select(self, rows: Integers) -> "Problem":
        """The same problem on some distinct rows, in a new order."""
        x, y, given = ([axis.select(rows) for axis in axes] for axes in (self.x, self.y, self.given))
        return replace(self, x=x, y=y, given=given, rows=len(rows))


def pose(x: Sample, y: Sample, given: Sample | None, k: int, marginals: str) -> Problem:
    """Rescale the variables, counting repeated rows once."""
    samples = (x, y, given)
    axes = [marginals_of(sample, marginals) for sample in samples]
    kept = rows_without_repeats(*axes) if axes[0] and axes[1] else None
    if kept is None:
        return Problem(axes[0], axes[1], axes[2], k, len(x))
    if len(kept) < k + 2:
        raise InputError(f"k={k} needs {k + 2} distinct rows, and there are {len(kept):,}. Lower k.")
    axes = [marginals_of(sample.select(kept), marginals) if sample else [] for sample in samples]
    return Problem(axes[0], axes[1], axes[2], k, len(kept))
