"""ln Σ exp(x_i · y_j) over j ≠ i, for each i, a tile of the score matrix at a time."""

import math
from functools import reduce

from infometer.bounds.arrays import Array, device, log_sum_exp, namespace


def spans(length: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, length, size)]


def negatives(x: Array, y: Array, rows: slice, columns: slice) -> Array:
    """A tile of scores, with −∞ at the jointly drawn pairs."""
    tile = x[..., rows, :] @ y[..., columns, :].mT
    if rows == columns:
        pairs = namespace(x).arange(tile.shape[-2], device=device(x))
        tile[..., pairs, pairs] = -math.inf
    return tile


def row_log_sums(x: Array, y: Array, size: int) -> Array:
    xp = namespace(x)
    sums = xp.empty_like(x[..., 0])
    for rows in spans(x.shape[-2], size):
        tiles = (negatives(x, y, rows, columns) for columns in spans(y.shape[-2], size))
        sums[..., rows] = reduce(xp.logaddexp, map(log_sum_exp, tiles))
    return sums
