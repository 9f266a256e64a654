"""What the row-based estimators take and give."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from infometer.errors import InputError

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

AT_CEILING = "at the estimator's ceiling"
CONSTANT = "constant"
IDENTIFIER = "an identifier: every row has its own value"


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
            raise InputError(f"A sample has {len(self):,} rows of numbers but labels of shape {self.labels.shape}.")

    def __len__(self) -> int:
        return self.numbers.shape[0]

    @property
    def dimensions(self) -> int:
        """The number of numeric columns."""
        return int(self.numbers.shape[1])

    def select(self, rows: Integers) -> "Sample":
        """Some of the rows."""
        return Sample(self.numbers[rows], None if self.labels is None else self.labels[rows])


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

    @classmethod
    def bounded(
        cls, value: float, low: float, high: float, p_value: float, n: int, method: str, note: str
    ) -> "Estimate":
        """An estimate whose interval reaches up to 0, and goes below 0 only as far as the value does."""
        return cls(value, min(value, max(low, 0.0)), max(high, 0.0), p_value, n, method, note)


def dense_codes(labels: Integers) -> Integers:
    """The labels renumbered 0, 1, 2, … in their own order."""
    lowest = int(labels.min())
    if int(labels.max()) - lowest < 4 * len(labels):
        labels = labels - np.int64(lowest) if lowest else labels
        return (np.cumsum(np.bincount(labels) > 0) - 1)[labels]
    return np.unique(labels, return_inverse=True)[1]


def common_length(x: Sample, y: Sample | None, given: Sample | None, *, needed: int, method: str) -> int:
    """The number of rows, after checking that the variables agree on it and that it is enough."""
    for name, other in (("y", y), ("given", given)):
        if other is not None and len(other) != len(x):
            raise InputError(f"x has {len(x):,} rows but {name} has {len(other):,}. Pass one value of each per row.")
    if len(x) < needed:
        raise InputError(f"{method} needs at least {needed} rows, and there are {len(x):,}. Supply more rows.")
    return len(x)


def mixed_entropy(x: Sample, differential_entropy: Callable[[Floats], float]) -> float:
    """H(stratum) + h(finite numbers | stratum), a stratum being one pattern of labels, NaNs and infinities.

    A stratum too small for an estimate of its own borrows one from all rows with the same finite columns.
    """
    finite = np.isfinite(x.numbers)
    if x.labels is None and x.dimensions and finite.all():
        return differential_entropy(x.numbers)
    strata = np.zeros(len(x), np.int64) if x.labels is None else dense_codes(x.labels)
    for column in x.numbers.T[~finite.all(axis=0)]:
        kinds = np.isnan(column) + 2 * np.isposinf(column) + 3 * np.isneginf(column)
        strata = dense_codes(4 * strata + kinds)
    sizes = np.bincount(strata)
    total = float(sizes @ np.log(len(x) / sizes))
    if not x.dimensions:
        return total / len(x)
    borrowed: dict[bytes, float] = {}
    for rows in np.split(np.argsort(strata), np.cumsum(sizes)[:-1]):
        present = finite[rows[0]]
        if not present.any():
            continue
        needed = int(present.sum()) + 5
        if len(rows) >= needed:
            total += len(rows) * differential_entropy(x.numbers[rows][:, present])
            continue
        if present.tobytes() not in borrowed:
            donors = x.numbers[finite[:, present].all(axis=1)][:, present]
            if len(donors) < needed:
                raise InputError(
                    f"Entropy needs at least {needed} rows with finite numbers, and there are {len(donors)}."
                )
            borrowed[present.tobytes()] = differential_entropy(donors)
        total += len(rows) * borrowed[present.tobytes()]
    return total / len(x)
