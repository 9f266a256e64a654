"""Estimators by name."""

from typing import Any

from infometer.errors import InputError, unknown_name
from infometer.estimators.binned import Binned
from infometer.estimators.gaussian import Gaussian
from infometer.estimators.knn import KNN
from infometer.estimators.variational import Variational

_BY_NAME: dict[str, Any] = {
    "binned": Binned,
    "knn": KNN,
    "gaussian": Gaussian,
    "copula": lambda: Gaussian(copula=True),
    "variational": Variational,
}


def chosen_estimator(estimator: Any) -> Any:
    """The estimator that a name or an object stands for; None for "auto"."""
    if estimator is None or estimator == "auto":
        return None
    if isinstance(estimator, str):
        if estimator.lower() not in _BY_NAME:
            raise unknown_name("estimator", estimator, ["auto", *_BY_NAME])
        return _BY_NAME[estimator.lower()]()
    if isinstance(estimator, type) or not hasattr(estimator, "estimate"):
        raise InputError(f"estimator must be a name or an object such as im.KNN(k=3), not {estimator!r}.")
    return estimator


def works_on_counts(estimator: Any) -> bool:
    """Whether this is the default estimator, which sources serve by counting."""
    return estimator is None or (isinstance(estimator, Binned) and estimator.is_adaptive)
