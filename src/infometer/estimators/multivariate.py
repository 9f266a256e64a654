"""What "auto" means when there are several continuous dimensions."""

from dataclasses import dataclass, replace

import numpy as np

from infometer.errors import InputError
from infometer.estimators.gaussian import Gaussian, design_matrix, orthonormal_basis
from infometer.estimators.knn import KNN
from infometer.estimators.samples import Estimate, Sample, common_length

# Beyond this many numeric columns, neighbours are too remote to see much, and slow to find.
_MOST_NEIGHBOUR_DIMENSIONS = 16
_ROWS_PER_GAUSSIAN_COLUMN = 2


@dataclass(frozen=True)
class _Candidate:
    estimator: KNN | Gaussian
    x: Sample
    y: Sample
    method: str


@dataclass(frozen=True)
class Multivariate:
    """The largest of a few estimates, in nats, each of which errs low where its assumptions fail.

    They are nearest neighbours on all columns, which sees any dependence in a few dimensions; the
    Gaussian copula, which sees monotone dependence in many; and nearest neighbours on each vector's
    distance from its centre, which sees dependence through spread and which, by the data processing
    inequality, holds no more information than the vector does.
    """

    k: int = 5
    seed: int = 0

    def __post_init__(self) -> None:
        self._neighbours()

    def entropy(self, x: Sample) -> float:
        """The smaller of the k-NN and Gaussian copula entropies, since both overlook some dependence."""
        common_length(x, None, None, needed=self.k + 2, method="The entropy of several columns")
        if x.dimensions == 1:
            return self._neighbours().entropy(x)
        entropies = []
        if _has_rows_for_gaussian(x):
            entropies.append(Gaussian(copula=True).entropy(x))
        if x.dimensions <= _MOST_NEIGHBOUR_DIMENSIONS or not entropies:
            try:
                entropies.append(self._neighbours().entropy(x))
            except InputError:  # Rounding that defeats joint neighbours leaves the copula usable.
                if not entropies:
                    raise
        return min(entropies)

    def mutual_information(
        self, x: Sample, y: Sample, given: Sample | None = None, threads: int | None = None
    ) -> float:
        """I(x; y | given)."""
        return max(
            each.estimator.mutual_information(each.x, each.y, given, threads) for each in self._candidates(x, y, given)
        )

    def estimate(self, x: Sample, y: Sample, given: Sample | None = None, threads: int | None = None) -> Estimate:
        """The largest estimate with its interval. The p-value is the smallest times the number tried."""
        estimates = [
            replace(each.estimator.estimate(each.x, each.y, given, threads), method=each.method)
            for each in self._candidates(x, y, given)
        ]
        largest = max(estimates, key=lambda estimate: estimate.value)
        return replace(largest, p_value=min(len(estimates) * min(each.p_value for each in estimates), 1.0))

    def _neighbours(self) -> KNN:
        return KNN(k=self.k, seed=self.seed)

    def _candidates(self, x: Sample, y: Sample, given: Sample | None) -> list[_Candidate]:
        neighbours = self._neighbours()
        n = common_length(x, y, given, needed=self.k + 2, method="Mutual information of several columns")
        samples = [x, y] if given is None else [x, y, given]
        few_dimensions = sum(sample.dimensions for sample in samples) <= _MOST_NEIGHBOUR_DIMENSIONS
        candidates = []
        # The copula overshoots with indicators on both sides, and given something that acts non-linearly.
        # It is used for those only when neighbours cannot serve.
        copula_is_safe = given is None and any(
            each.labels is None and np.isfinite(each.numbers).all() for each in samples
        )
        if (copula_is_safe or not few_dimensions) and _has_rows_for_gaussian(*samples):
            candidates.append(_Candidate(Gaussian(copula=True), x, y, "gaussian copula"))
        if few_dimensions or not candidates:
            candidates.append(_Candidate(neighbours, x, y, "knn"))
        few_given = given is None or given.dimensions + 2 <= _MOST_NEIGHBOUR_DIMENSIONS
        if few_given and 1 < max(x.dimensions, y.dimensions) <= n / _ROWS_PER_GAUSSIAN_COLUMN:
            candidates.append(_Candidate(neighbours, _radius(x), _radius(y), "knn on radii"))
        return candidates


def _has_rows_for_gaussian(*samples: Sample) -> bool:
    columns = sum(design_matrix(sample, copula=True).shape[1] for sample in samples)
    return len(samples[0]) >= _ROWS_PER_GAUSSIAN_COLUMN * (columns + 2)


def _radius(sample: Sample) -> Sample:
    """The numbers of a vector reduced to their Mahalanobis distance from the centre, in normal scores."""
    if sample.dimensions <= 1:
        return sample
    squared = np.square(orthonormal_basis(design_matrix(Sample(sample.numbers), copula=True))).sum(axis=1)
    # Rounding keeps equal distances equal, whatever order the matrix product summed in.
    return Sample(np.round(squared * len(sample), 8)[:, None], sample.labels)
