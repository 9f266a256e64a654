"""What the row-based estimators take and give."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from infometer.errors import InputError

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

AT_CEILING = "at the estimator's ceiling"
CONSTANT = "constant"


@dataclass(frozen=True, eq=False)
class Sample:
    """One variable, observed in n rows.

    `numbers` is float64 of shape (n, d), where d may be 0. NaN marks a missing value, which is a
    value of its own, as are the two infinities. `labels` holds int64 codes of the categorical
    part, all its columns joined, or is None.
    """

    numbers: Floats
    labels: Integers | None = None

    def __post_init__(self) -> None:
        if self.numbers.ndim != 2:
            raise InputError(f"A sample's numbers need the shape (rows, columns), not {self.numbers.shape}.")
        if self.labels is not None and self.labels.shape != (len(self),):
            raise InputError(
                f"A sample has {len(self):,} rows of numbers but labels of shape {self.labels.shape}."
            )

    def __len__(self) -> int:
        return self.numbers.shape[0]

    @property
    def dimensions(self) -> int:
        """The number of numeric columns."""
        return int(self.numbers.shape[1])


@dataclass(frozen=True)
class Estimate:
    """Mutual information from `n` rows, in nats, with a 95% interval and a p-value against independence."""

    value: float
    low: float
    high: float
    p_value: float
    n: int
    method: str
    note: str = ""


def common_length(x: Sample, y: Sample | None, given: Sample | None, *, needed: int, method: str) -> int:
    """The number of rows, after checking that the variables agree on it and that it is enough."""
    for name, other in (("y", y), ("given", given)):
        if other is not None and len(other) != len(x):
            raise InputError(
                f"x has {len(x):,} rows but {name} has {len(other):,}. Pass one value of each per row."
            )
    if len(x) < needed:
        raise InputError(
            f"{method} needs at least {needed} rows, and there are {len(x):,}. Supply more rows."
        )
    return len(x)
