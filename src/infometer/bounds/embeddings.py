"""InfoNCE without the score matrix."""

import math
from numbers import Integral
from typing import Any

from infometer.bounds import arrays, tiles
from infometer.bounds.arrays import Array
from infometer.bounds.scores import check_batch
from infometer.errors import InputError


def info_nce_from_embeddings(x: Array, y: Array, temperature: Any = 1.0, *, block_size: int = 1024) -> Array:
    """`lower_bound_info_nce(x @ y.T / temperature)`, in memory that grows with the batch and not its square.

    `x` has the shape (..., N, D) and `y` (..., M, D). Row i of each is a jointly drawn pair, and rows of `y`
    past N are further negatives. `temperature` may be a learned scalar. Forward and backward passes hold
    about `block_size`² scores at a time.
    """
    (x, x_dtype), (y, y_dtype) = arrays.widened(x, "x"), arrays.widened(y, "y")
    if min(x.ndim, y.ndim) < 2 or x.shape[:-2] != y.shape[:-2] or x.shape[-1] != y.shape[-1] or not x.shape[-1]:
        raise InputError(
            f"x and y need the shapes (..., N, D) and (..., M, D), not {tuple(x.shape)} and {tuple(y.shape)}."
        )
    rows, columns = x.shape[-2], y.shape[-2]
    check_batch(rows, columns, "The batch")
    if not isinstance(block_size, int | Integral) or block_size < 1:
        raise InputError(f"block_size must be a whole number, 1 or more, not {block_size!r}.")
    xp, y = arrays.namespace(x), arrays.beside(y, x, "y")
    if x.dtype != y.dtype:
        common = xp.result_type(x.dtype, y.dtype)
        x, y = xp.astype(x, common), xp.astype(y, common)
    x = x / _checked_temperature(temperature, x)
    # The sums leave out the positives, which would round differently there and not cancel when large.
    terms = -arrays.softplus(_row_log_sums(x, y, int(block_size)) - xp.sum(x * y[..., :rows, :], axis=-1))
    return arrays.narrowed(arrays.mean(terms) + math.log(columns), x_dtype if x_dtype == y_dtype else x.dtype)


def _checked_temperature(given: Any, x: Array) -> Any:
    if isinstance(given, int | float) and given > 0:
        return float(given)
    temperature = arrays.beside(given, x, "temperature", x.dtype)
    if tuple(temperature.shape) not in ((), (1,)) or arrays.known_to_hold(~(temperature > 0)):
        raise InputError(f"temperature must be one number above 0, not {given!r}.")
    return temperature


def _row_log_sums(x: Array, y: Array, size: int) -> Array:
    if arrays.is_torch(x):
        import infometer.bounds.tiles_torch as tiles_torch

        return tiles_torch.row_log_sums(x, y, size)
    if arrays.is_jax(x):
        from infometer.bounds import tiles_jax

        return tiles_jax.row_log_sums(x, y, size)
    return tiles.row_log_sums(x, y, size)
