"""How often the estimators on rows raise a false alarm, and how often their intervals hold the truth."""

import numpy as np

from infometer.estimators.gaussian import Gaussian
from infometer.estimators.knn import KNN
from infometer.estimators.multivariate import Multivariate
from tests.knn.calibration import DEPENDENT, NULLS, simulate


def run(trials=500, rows=500):
    for estimator in (KNN(), Gaussian(copula=True), Multivariate()):
        print(f"{estimator}\n  share of p-values below 0.05, 0.01, 0.001 with no dependence; mean estimate")
        for name, case in NULLS.items():
            if not isinstance(estimator, Multivariate) or name == "two vectors":
                estimates = simulate(estimator, case, trials, rows)
                shares = [np.mean([each.p_value < level for each in estimates]) for level in (0.05, 0.01, 0.001)]
                print(
                    f"    {name:24}",
                    *(f"{share:.4f}" for share in shares),
                    f"{np.mean([each.value for each in estimates]):8.4f}",
                    flush=True,
                )
        print("  share of 95% intervals that hold the truth; mean error")
        for name, (case, truth) in DEPENDENT.items():
            if not isinstance(estimator, Multivariate) or name == "two vectors":
                estimates = simulate(estimator, case, trials, rows)
                held = np.mean([each.low <= truth <= each.high for each in estimates])
                print(
                    f"    {name:24} {held:.3f} {np.mean([each.value for each in estimates]) - truth:8.4f}",
                    flush=True,
                )
