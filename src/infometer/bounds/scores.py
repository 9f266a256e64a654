"""A checked score matrix, and its split into jointly drawn pairs and negatives."""

import math
from typing import Any

from infometer.bounds import arrays
from infometer.bounds.arrays import Array
from infometer.errors import InputError


def check_batch(rows: int, columns: int, name: str) -> None:
    if rows == 0 or columns < 2:
        raise InputError(
            f"{name} sets {rows} x against {columns} y, which leaves no negatives. Use a batch of at least 2 pairs; "
            "in a training loop, drop a last batch of one."
        )
    if rows > columns:
        raise InputError(
            f"{name} sets {rows} x against only {columns} y, but each x needs its own y. "
            "Rows are x and columns are y: swap them, or pass every y."
        )


class Scores:
    def __init__(self, logu: Any, mask: Any = None, validate: bool = False, name: str = "logu") -> None:
        self.values, self._dtype = arrays.widened(logu, name)
        self.xp = arrays.namespace(self.values)
        if self.values.ndim < 2:
            raise InputError(
                f"{name} needs the shape (..., N, M), with a score for every x (rows) against every y (columns), "
                f"not {tuple(self.values.shape)}."
            )
        self.rows, self.columns = self.values.shape[-2], self.values.shape[-1]
        check_batch(self.rows, self.columns, name)
        if validate and arrays.known_to_hold(self.xp.isnan(self.values)):
            raise InputError(f"{name} holds NaN. Check the critic's input and weights.")
        self._mask: Array = None
        if mask is not None:
            self._mask, self._misfits = self._checked(mask)

    def _checked(self, given: Any) -> tuple[Array, Array]:
        xp, shape = self.xp, tuple(self.values.shape)
        marks = arrays.beside(given, self.values, "joint_sample_mask")
        if tuple(marks.shape[-2:]) != shape[-2:]:
            raise InputError(f"joint_sample_mask has the shape {tuple(marks.shape)}, but the scores have {shape}.")
        arrays.check_fits(marks, shape, "joint_sample_mask", "a mark for each score")
        mask = marks if marks.dtype == xp.bool else marks != 0
        misfits = xp.count_nonzero(mask, axis=-1) != 1
        if marks.dtype != xp.bool:
            misfits = misfits | xp.any(mask & (marks != 1), axis=-1)
        if arrays.known_to_hold(misfits):
            raise InputError(
                "joint_sample_mask must have exactly one True (or 1) in each row, at the y drawn with that row's x, "
                f"and False (or 0) elsewhere. Rows that do not: {int(xp.count_nonzero(misfits))}."
            )
        return mask, misfits

    def positives(self, matrix: Array = None) -> Array:
        """Each row's entry for its jointly drawn pair, from the scores or a matrix of their shape."""
        xp, matrix = self.xp, self.values if matrix is None else matrix
        if self._mask is None:
            return matrix.diagonal(0, -2, -1)
        return xp.where(self._misfits, math.nan, xp.sum(xp.where(self._mask, matrix, 0.0), axis=-1))

    def negatives(self, matrix: Array = None) -> Array:
        """The matrix with −∞ at the jointly drawn pairs, which so drop out of sums of exponentials."""
        mask, matrix = self._mask, self.values if matrix is None else matrix
        if mask is None and arrays.is_torch(matrix) and not arrays.is_compiling_torch():
            # No gradient comes back to −∞, so the backward pass needs no mask either.
            copy = matrix.clone()
            copy.detach().diagonal(0, -2, -1).fill_(-math.inf)
            return copy
        if mask is None:
            mask = self.xp.eye(self.rows, self.columns, dtype=self.xp.bool, device=arrays.device(self.values))
        return self.xp.where(mask, -math.inf, matrix)

    def row_log_means(self) -> Array:
        """ln mean exp over the negatives of each row."""
        return arrays.log_sum_exp(self.negatives()) - math.log(self.columns - 1)

    def log_mean(self, matrix: Array = None) -> Array:
        """ln mean exp over all negatives."""
        flat = self.xp.reshape(self.negatives(matrix), (*self.values.shape[:-2], self.rows * self.columns))
        return arrays.log_sum_exp(flat) - math.log(self.rows * (self.columns - 1))

    def per_row(self, given: Any, name: str) -> Array:
        array = arrays.beside(given, self.values, name, self.values.dtype)
        arrays.check_fits(array, tuple(self.values.shape[:-1]), name, "one number, or one for each row")
        return array

    def result(self, value: Array) -> Array:
        return arrays.narrowed(value, self._dtype)
