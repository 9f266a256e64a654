"""ln Σ_j exp(x_i · y_j) for each i, a tile of the score matrix at a time."""

from functools import reduce

from infometer.bounds.arrays import Array, log_sum_exp, namespace


def spans(length: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, length, size)]


def row_log_sums(x: Array, y: Array, size: int) -> Array:
    xp = namespace(x)
    sums = xp.empty_like(x[..., 0])
    for rows in spans(x.shape[-2], size):
        tiles = (x[..., rows, :] @ y[..., columns, :].mT for columns in spans(y.shape[-2], size))
        sums[..., rows] = reduce(xp.logaddexp, map(log_sum_exp, tiles))
    return sums
