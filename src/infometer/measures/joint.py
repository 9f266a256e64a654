"""A discrete joint distribution held as its occupied cells, so that its size is that of the data."""

import math
from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np

from infometer.errors import InputError

Axes = tuple[int, ...]

MOST_DENSE_CELLS = 50_000_000
_MOST_DENSE_AXES = 64  # NumPy's limit.
_ALWAYS_COUNTED_DIRECTLY = 4096
_LARGEST_KEY = 2**62


def union(*groups: Axes) -> Axes:
    """The axes of all groups, each once, in order of appearance."""
    return tuple(dict.fromkeys(sum(groups, ())))


def group_keys(codes: tuple[np.ndarray, ...], shape: tuple[int, ...], axes: Axes) -> np.ndarray:
    """An integer per cell, equal where cells agree on `axes`, ordered like them and fit for `bincount`."""
    cells = len(codes[0])
    if not axes:
        return np.zeros(cells, np.intp)
    keys, span = codes[axes[0]], shape[axes[0]]
    for axis in axes[1:]:
        if span * shape[axis] > _LARGEST_KEY:
            keys, span = np.unique(keys, return_inverse=True)[1], cells
        keys, span = keys * shape[axis] + codes[axis], span * shape[axis]
    if span > _ALWAYS_COUNTED_DIRECTLY + 4 * cells:
        keys = np.unique(keys, return_inverse=True)[1]
    return keys


def one_per_group(keys: np.ndarray) -> np.ndarray:
    """The position of one member of each group, in the order of the keys."""
    members = np.full(keys.max() + 1, -1)
    members[keys] = np.arange(len(keys))
    return members[members >= 0]


class Joint(NamedTuple):
    """The cells of positive probability, each once, in the order of a full array."""

    shape: tuple[int, ...]
    codes: tuple[np.ndarray, ...]  # For each axis, the outcome of every cell.
    probabilities: np.ndarray
    weights: np.ndarray  # As given, since adjusting for chance needs the counts.

    @classmethod
    def from_table(cls, table: np.ndarray) -> Self:
        """From a dense array of valid probabilities or counts."""
        if table.size > _ALWAYS_COUNTED_DIRECTLY and table.all():
            return cls._normalized(table.shape, tuple(np.indices(table.shape).reshape(table.ndim, -1)), table.flatten())
        codes = table.nonzero()
        return cls._normalized(table.shape, codes, table[codes])

    @classmethod
    def from_rows(cls, shape: tuple[int, ...], codes: tuple[np.ndarray, ...], weights: np.ndarray) -> Self:
        """From weighted rows of outcomes, which may repeat."""
        keys = group_keys(codes, shape, tuple(range(len(shape))))
        rows = one_per_group(keys)
        totals = np.bincount(keys, weights)[keys[rows]]
        if totals.max() == math.inf:
            return cls.from_rows(shape, codes, weights / weights.max())
        return cls._normalized(shape, tuple(outcomes[rows] for outcomes in codes), totals)

    @classmethod
    def _normalized(cls, shape: tuple[int, ...], codes: tuple[np.ndarray, ...], weights: np.ndarray) -> Self:
        probabilities = weights / weights.max()  # The plain sum could overflow.
        probabilities /= probabilities.sum()
        if np.count_nonzero(probabilities) < len(probabilities):
            kept = probabilities > 0
            return cls(shape, tuple(outcomes[kept] for outcomes in codes), probabilities[kept], weights[kept])
        return cls(shape, codes, probabilities, weights)

    def keys(self, axes: Axes) -> np.ndarray:
        """For each cell, the group it falls in when only `axes` are seen."""
        return group_keys(self.codes, self.shape, axes)

    def merged(self, axes: Axes) -> tuple[np.ndarray, np.ndarray]:
        """One cell for each outcome of `axes` that occurs, and the probability of that outcome."""
        keys = self.keys(axes)
        cells = one_per_group(keys)
        return cells, np.bincount(keys, self.probabilities)[keys[cells]]

    def marginal_at_cells(self, axes: Axes) -> np.ndarray:
        """For each cell, the probability of its outcome on `axes`, which must not repeat."""
        if len(axes) == len(self.shape):
            return self.probabilities
        if (
            _ALWAYS_COUNTED_DIRECTLY < len(self.weights) == math.prod(self.shape)
            and len(self.shape) <= _MOST_DENSE_AXES
        ):
            summed = tuple(axis for axis in range(len(self.shape)) if axis not in axes)
            marginal = self.probabilities.reshape(self.shape).sum(summed, keepdims=True)
            return np.broadcast_to(marginal, self.shape).reshape(-1)
        keys = self.keys(axes)
        return np.bincount(keys, self.probabilities)[keys]

    def conditional_at_cells(self, axes: Axes, given: Axes) -> np.ndarray:
        """For each cell, the probability of its outcome on `axes`, which must not repeat, given `given`."""
        if not given and len(axes) == len(self.shape):
            return self.probabilities
        return self.marginal_at_cells(union(given, axes)) / self.marginal_at_cells(given)

    def marginal(self, axes: Axes) -> "Joint":
        """The distribution of `axes` alone, in that order."""
        shape = tuple(self.shape[axis] for axis in axes)
        return Joint.from_rows(shape, tuple(self.codes[axis] for axis in axes), self.weights)

    def where(self, outcomes: Mapping[int, int]) -> "Joint | None":
        """The distribution once some axes take these outcomes; `None` if they never do."""
        kept = np.ones(len(self.weights), bool)
        for axis, outcome in outcomes.items():
            kept &= self.codes[axis] == outcome
        if not kept.any():
            return None
        return self._normalized(self.shape, tuple(codes[kept] for codes in self.codes), self.weights[kept])

    def dense(self, axes: Axes) -> np.ndarray:
        """The probabilities of `axes` as a full array."""
        shape = tuple(self.shape[axis] for axis in axes)
        cells = math.prod(shape)
        if cells > MOST_DENSE_CELLS or len(shape) > _MOST_DENSE_AXES:
            raise InputError(
                f"A full table of these {len(shape)} variables is too large: the limits are "
                f"{MOST_DENSE_CELLS:,} cells and {_MOST_DENSE_AXES} axes. Take fewer variables, "
                "or list the outcomes that occur with to_frame()."
            )
        table = np.zeros(shape)
        np.add.at(table, tuple(self.codes[axis] for axis in axes), self.probabilities)
        return table
