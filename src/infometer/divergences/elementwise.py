"""The few functions in which terms are written. They take numbers, arrays of any library, or symbols.

A `Symbol` builds an expression instead of computing: machine code, or SQL. It overloads Python's
arithmetic, comparisons, `abs`, `&` and `|`, and receives the functions here through `call`.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import numpy as np

_NUMPY_TYPES = (np.ndarray, np.generic, float, int)
_WIDE_RATIO = 1e30


class Symbol(ABC):
    @abstractmethod
    def call(self, name: str, *arguments: Any) -> Any:
        """The function of that name, or `NotImplemented` to have it spelled out in simpler ones."""


def is_numpy(array: Any) -> bool:
    return isinstance(array, _NUMPY_TYPES)


def namespace(*arrays: Any) -> Any:
    """The array API namespace of these arrays."""
    foreign = [array for array in arrays if not is_numpy(array)]
    if not foreign:
        return np
    from array_api_compat import array_namespace

    return array_namespace(*foreign)


def _overloaded(on_numpy: Callable[..., Any] | None) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """The decorated function serves other array libraries, whose gradients it must keep free of NaN."""

    def decorate(general: Callable[..., Any]) -> Callable[..., Any]:
        numpy_form = on_numpy or general

        @wraps(general)
        def function(*arguments: Any) -> Any:
            chosen = numpy_form
            for argument in arguments:
                if not isinstance(argument, _NUMPY_TYPES):
                    chosen = general
                    if isinstance(argument, Symbol):
                        built = argument.call(general.__name__, *arguments)
                        return general(*arguments) if built is NotImplemented else built
            return chosen(*arguments)

        return function

    return decorate


@_overloaded(np.where)
def where(condition: Any, chosen: Any, otherwise: Any) -> Any:
    return namespace(condition, chosen, otherwise).where(condition, chosen, otherwise)


@_overloaded(np.maximum)
def maximum(a: Any, b: Any) -> Any:
    return where(a < b, b, a)


@_overloaded(np.minimum)
def minimum(a: Any, b: Any) -> Any:
    return where(a < b, a, b)


@_overloaded(np.sqrt)
def sqrt(x: Any) -> Any:
    return where(x == 0, 0.0, namespace(x).sqrt(where(x == 0, 1.0, x)))


@_overloaded(np.log)
def log(x: Any) -> Any:
    return where(x == 0, -math.inf, namespace(x).log(where(x == 0, 1.0, x)))


@_overloaded(np.log1p)
def log1p(x: Any) -> Any:
    return namespace(x).log1p(x)


@_overloaded(np.exp)
def exp(x: Any) -> Any:
    return namespace(x).exp(x)


@_overloaded(np.expm1)
def expm1(x: Any) -> Any:
    return namespace(x).expm1(x)


@_overloaded(np.power)
def power(x: Any, exponent: Any) -> Any:
    """For x > 0."""
    return exp(exponent * log(x))


@_overloaded(None)
def log_ratio(p: Any, q: Any) -> Any:
    """ln(p/q) for p, q > 0, with every digit when they are close and no overflow when they are not."""
    rising = p >= q
    high, low = where(rising, p, q), where(rising, q, p)
    narrow = high < low * _WIDE_RATIO
    size = where(narrow, log1p((high - low) / where(narrow, low, high)), log(high) - log(low))
    return where(rising, size, -size)


def _numpy_ratio(top: Any, bottom: Any, otherwise: float) -> Any:
    return top / bottom if bottom.all() else np.where(bottom == 0, otherwise, top / bottom)


@_overloaded(_numpy_ratio)
def ratio(top: Any, bottom: Any, otherwise: float) -> Any:
    """top / bottom, or `otherwise` where bottom is 0."""
    return where(bottom == 0, otherwise, top / where(bottom == 0, 1.0, bottom))


def polynomial(x: Any, coefficients: Sequence[Any]) -> Any:
    """The constant comes first."""
    value = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        value = value * x + coefficient
    return value
