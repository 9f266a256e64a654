"""Everything is computed in nats and converted once, at the boundary."""

import math
from numbers import Real
from typing import NamedTuple, TypeVar

import numpy as np

from infometer.errors import InputError

Amount = TypeVar("Amount", float, np.ndarray)

_UNIT_NAMES = {None: "nats", math.e: "nats", 2: "bits", 3: "trits", 10: "hartleys"}


class Unit(NamedTuple):
    nats: float
    """What divides an amount in nats."""
    name: str | None
    """None for a measure that is no logarithm."""


def nats_per_unit(base: float | None) -> float:
    """ln(base): the size in nats of one unit. `None` means nats."""
    if base is None:
        return 1.0
    if not isinstance(base, (int, float, Real)) or not 1 < base < math.inf:
        raise InputError(f"base must be a number above 1, not {base!r}. Use 2 for bits or None for nats.")
    return math.log(base)


def in_base(nats: Amount, base: float | None) -> Amount:
    """An amount in nats, converted to logarithms of that base."""
    return nats / nats_per_unit(base)


def unit_name(base: float | None) -> str:
    """What the unit is called: "nats", "bits", ..."""
    nats_per_unit(base)
    return _UNIT_NAMES.get(base) or f"base-{base:g} units"
