"""Checks of the numbers that users give."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np

from infometer.errors import InputError
from infometer.measures.frames import offers


def real_array(values: Any, what: str, remedy: str = "") -> np.ndarray:
    """`values` as a rectangular array of floats, which may be the caller's own. Masked entries become NaN."""
    try:
        array = np.asarray(values)
        if array.dtype.kind in "biufO":
            array = array.astype(float, copy=False)
            masked = type(values) is not np.ndarray and offers(values, "filled")
            return np.where(values.mask, np.nan, array) if masked else array
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"{what} must hold real numbers only, in rows of equal length. {remedy}".strip())


def refuse_entries(array: np.ndarray, bad: np.ndarray, what: str, rule: str) -> None:
    """Raise an error that names the first bad entry, if there is one."""
    if bad.any():
        position = np.argwhere(bad)[0].tolist()
        found = f"holds {array[tuple(position)]:g} at {position}" if position else f"is {array:g}"
        raise InputError(f"{what} {found}. {rule}")


def check_weights(weights: np.ndarray, what: str) -> None:
    """Probabilities, counts and weights are finite, not negative, and not all zero."""
    if weights.size == 0:
        raise InputError(f"{what} is empty. Give at least one outcome with a positive probability or count.")
    largest = weights.max()
    if not (weights.min() >= 0 and largest < math.inf):
        bad = ~np.isfinite(weights) | (weights < 0)
        refuse_entries(weights, bad, what, "Probabilities and counts must be finite and not negative.")
    if largest == 0:
        raise InputError(f"{what} is all zero. Give at least one outcome a positive probability or count.")


def check_whole_number(name: str, value: object, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}.")


def checked_order(order: Any) -> float:
    """The order of a Rényi or Tsallis entropy."""
    if not isinstance(order, (int, float, Real)) or not float(order) >= 0:
        raise InputError(f"order must be a number from 0 to infinity, not {order!r}.")
    return float(order)
