"""The f-divergence of a user's own generator."""

import math
import sys
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

from infometer.divergences.elementwise import maximum
from infometer.divergences.records import Form, Kind, Measure, Term
from infometer.errors import InputError

_ROUNDING = 1e-5


class FDivergence:
    """Σ q·f(p/q), for a convex f with f(1) = 0 (Csiszár 1967).

    Parameters
    ----------
    f
        An elementwise function of the ratios p/q, which are above 0.
    at_zero
        The limit of f(t) at t = 0, which a cell with p = 0 adds q times.
    slope_at_infinity
        The limit of f(t)/t, which a cell with q = 0 adds p times. Either limit may be `inf`;
        one that is left out is read from the values of f at extreme ratios.
    name
        What results call it.
    """

    def __init__(
        self,
        f: Callable[[Any], Any],
        *,
        at_zero: float | None = None,
        slope_at_infinity: float | None = None,
        name: str = "f_divergence",
    ) -> None:
        if not callable(f):
            raise InputError(f"f must be a function of an array, not {f!r}.")
        _check_shape(f)
        extremes = 10.0 ** np.array([80, 90, 100] if _probe(f, np.ones(1)).itemsize == 8 else [12, 15, 18])
        self.at_zero = _limit("at_zero", at_zero, lambda: _probe(f, 1 / extremes))
        self.slope_at_infinity = _limit("slope_at_infinity", slope_at_infinity, lambda: _probe(f, extremes) / extremes)
        term = Term(
            f"f_{id(self)}",
            lambda p, q, _: q * f(p / q),
            p_zero=_in_proportion(self.at_zero),
            q_zero=_in_proportion(self.slope_at_infinity),
            compilable=False,
        )
        self.measure = Measure(
            name,
            "own",
            "Σ q f(p/q)",
            Kind.DIVERGENCE,
            Form((term,), lambda total: maximum(total, 0.0)),
            symmetric=False,
            needs_probabilities=True,
            f_divergence=True,
        )


def _in_proportion(limit: float) -> Any:
    return limit if limit == math.inf else lambda value, _: limit * value


def _probe(f: Callable[[Any], Any], ratios: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):
        try:
            return np.asarray(f(ratios))
        except (TypeError, AttributeError) as error:
            if "torch" not in sys.modules:
                raise InputError(f"f must accept an array, as numpy.log does. It failed with: {error}") from error
            return np.asarray(f(sys.modules["torch"].from_numpy(ratios)))


def _check_shape(f: Callable[[Any], Any]) -> None:
    ratios = 2.0 ** np.arange(-4, 5)
    values = _probe(f, ratios)
    if values.shape != ratios.shape or not np.isfinite(values).all():
        raise InputError("f must give one finite number for each ratio above 0.")
    if abs(values[4]) > 1e-12:
        raise InputError(f"f(1) is {values[4]:g}, but must be 0. Subtract that constant from f.")
    slopes = np.diff(values) / np.diff(ratios)
    if np.diff(slopes).min() < -_ROUNDING * np.abs(slopes).max():
        raise InputError("f is not convex, so Σ q·f(p/q) is no divergence. Check its sign.")


def _limit(name: str, given: Any, approach: Callable[[], np.ndarray]) -> float:
    if given is not None:
        if not isinstance(given, Real) or not float(given) > -math.inf:
            raise InputError(f"{name} must be a number or inf, not {given!r}.")
        return float(given)
    first, second, third = map(float, approach())
    if third == math.inf:
        return third
    if abs(third - second) <= 1e-7 * max(abs(third), 1):
        return round(third, 15)
    if third - second >= 0.99 * (second - first) > 0:
        return math.inf
    raise InputError(f"The limit {name} cannot be read from the values of f. Give it as {name}=.")
