"""The k-nearest-neighbour estimator as users see it. Numba and SciPy load on first use."""

from dataclasses import dataclass

from infometer.errors import unknown_name
from infometer.estimators.samples import Estimate, Sample, common_length
from infometer.measures.checks import check_whole_number

MARGINALS = ("normal", "standard")


@dataclass(frozen=True)
class KNN:
    """Estimates from each row's distance to its `k`-th nearest neighbour, in nats.

    Mutual information is the mean over rows of ψ(k) − ψ(n_xz) − ψ(n_yz) + ψ(n_z), where each n
    counts the rows nearer than that neighbour in some of the coordinates. This one formula is
    Kraskov-Stögbauer-Grassberger for numbers, Ross for a class against numbers and Frenzel-Pompe
    with `given`; point masses are counted whole, after Gao et al. Entropy is Kozachenko-Leonenko.
    Noise is not clipped, so independent variables give a small negative estimate half the time.

    Parameters
    ----------
    k
        More neighbours give less noise and more bias.
    marginals
        "normal" replaces each column by the normal scores of its ranks, so scale, skew and outliers
        have no effect. "standard" divides by the standard deviation, as scikit-learn does.
    seed
        For the shuffles behind the interval and the p-value. The value itself is not random.
    """

    k: int = 5
    marginals: str = "normal"
    seed: int = 0

    def __post_init__(self) -> None:
        check_whole_number("k", self.k, 1)
        check_whole_number("seed", self.seed, 0)
        if self.marginals not in MARGINALS:
            raise unknown_name("choice of marginals", self.marginals, MARGINALS)

    def entropy(self, x: Sample) -> float:
        """Differential entropy of the numbers in their own units, plus the entropy of any labels."""
        from infometer.estimators.knn.entropy import entropy

        self._check(x, None, None)
        return entropy(x, int(self.k))

    def mutual_information(
        self, x: Sample, y: Sample, given: Sample | None = None, threads: int | None = None
    ) -> float:
        """I(x; y | given)."""
        from infometer.estimators.knn.problem import pose

        self._check(x, y, given)
        problem = pose(x, y, given, int(self.k), self.marginals)
        return problem.value(problem.tally(threads))

    def estimate(self, x: Sample, y: Sample, given: Sample | None = None, threads: int | None = None) -> Estimate:
        """I(x; y | given) with a 95% interval, and a p-value against (conditional) independence."""
        from infometer.estimators.knn.inference import infer
        from infometer.estimators.knn.problem import pose

        self._check(x, y, given)
        return infer(pose(x, y, given, int(self.k), self.marginals), len(x), self.seed, threads)

    def _check(self, x: Sample, y: Sample | None, given: Sample | None) -> None:
        common_length(x, y, given, needed=self.k + 2, method=f"The k-NN estimator with k={self.k}")
