"""Checks of the settings that some measures take."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from infometer.errors import InputError

_ASYMMETRY_ALLOWED = 1e-6


@dataclass(frozen=True)
class Parameter:
    """A number that picks one member of a family."""

    name: str
    words: str
    low: float = -math.inf
    low_allowed: bool = False
    infinity_allowed: bool = False

    def checked(self, value: Any, measure: str) -> float:
        if value is None:
            raise InputError(f"{measure} needs {self.name}: {self.words}.")
        if isinstance(value, Real) and not isinstance(value, bool):
            number = float(value)
            above = number >= self.low if self.low_allowed else number > self.low
            if above and (self.infinity_allowed or number < math.inf):
                return number
        raise InputError(f"The {self.name} of {measure} must be {self.words}, not {value!r}.")


ANY_ORDER = Parameter("order", "a finite number")
TRIALS = Parameter("trials", "a number above 0", low=0.0)


def refuse_unused(given: Iterable[str], used: Iterable[str], measure: str) -> None:
    taken = sorted(used)
    for name in given:
        if name not in taken:
            takes = f"It takes {', '.join(taken)}." if taken else "Leave it out."
            raise InputError(f"{measure} has no parameter {name!r}. {takes}")


def cholesky_factor(matrix: Any) -> np.ndarray:
    """L with L·Lᵀ = matrix, so that (x − y)ᵀ·matrix·(x − y) is the squared length of (x − y)·L."""
    advice = "mahalanobis_squared needs matrix: a symmetric positive definite array, such as an inverse covariance."
    try:
        square = np.asarray(matrix, dtype=float)
    except (TypeError, ValueError):
        raise InputError(advice) from None
    if square.ndim != 2 or square.shape[0] != square.shape[1] or not square.size or not np.isfinite(square).all():
        raise InputError(advice)
    if np.abs(square - square.T).max() > _ASYMMETRY_ALLOWED * np.abs(square).max():
        raise InputError(f"The matrix is not symmetric. {advice}")
    try:
        return np.linalg.cholesky((square + square.T) / 2)
    except np.linalg.LinAlgError:
        raise InputError(f"The matrix is not positive definite. {advice}") from None
