"""Estimates that come from held-out rows."""

import math
from dataclasses import dataclass, field
from statistics import NormalDist
from typing import Any, Self

from infometer.estimators.samples import Estimate

_NORMAL = NormalDist()


@dataclass(frozen=True, kw_only=True)
class HeldOut(Estimate):
    """A bound with its standard error. The interval is for the bound: the information itself may be higher."""

    standard_error: float

    @classmethod
    def around(cls, value: float, standard_error: float, n: int, method: str, note: str = "", **more: Any) -> Self:
        margin = _NORMAL.inv_cdf(0.975) * standard_error
        if value <= 0 or not math.isfinite(value):
            p_value = 1.0
        else:
            p_value = _NORMAL.cdf(-value / standard_error) if standard_error > 0 else 0.0
        interval = Estimate.bounded(value, value - margin, value + margin, p_value, n, method, note)
        return cls(**vars(interval), standard_error=standard_error, **more)


@dataclass(frozen=True)
class History:
    """The bound in nats at each check, on the training batches since the last one and on the stopping rows."""

    steps: list[int] = field(default_factory=list)
    training: list[float] = field(default_factory=list)
    stopping: list[float] = field(default_factory=list)
    best_step: int = 0


@dataclass(frozen=True, kw_only=True)
class VariationalFit(HeldOut):
    """`ceiling` is the most that InfoNCE could have shown. `history` is in nats whatever the unit of the rest."""

    ceiling: float = math.inf
    history: History = field(default_factory=History, repr=False, compare=False)
    critic: Any = field(default=None, repr=False, compare=False)


@dataclass(frozen=True, kw_only=True)
class DecoderBound(HeldOut):
    """If `entropy_is_estimated`, the value is a bound only as far as the estimate of `entropy` is right."""

    entropy: float
    entropy_is_estimated: bool
