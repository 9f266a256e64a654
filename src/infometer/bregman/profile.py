"""What one pass over the rows tells about each column."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from infometer.compiled import kernel, read_only
from infometer.parallel import thread_map

_CELLS_PER_TASK = 1 << 22


@dataclass(frozen=True)
class Profile:
    """The mean and the mean square are weighted. A column with NaN or an infinity has no finite mean."""

    mean: np.ndarray
    mean_square: np.ndarray
    low: np.ndarray
    high: np.ndarray


def spans(rows: int, width: float, cells: int) -> list[slice]:
    """Runs of rows with about `cells` values in each."""
    step = max(1, int(cells // max(width, 1)))
    return [slice(start, min(start + step, rows)) for start in range(0, rows, step)]


@kernel
def _scan(values: np.ndarray, weights: np.ndarray, found: np.ndarray) -> None:
    sums, squares, low, high = found[0], found[1], found[2], found[3]
    for row in range(len(values)):
        weight = weights[row]
        for column in range(values.shape[1]):
            value = np.float64(values[row, column])
            sums[column] += weight * value
            squares[column] += weight * value * value
            low[column] = value if value < low[column] else low[column]
            high[column] = value if value > high[column] else high[column]


def profile_of(values: Any, weights: np.ndarray, threads: int | None = None) -> Profile:
    total = weights.sum() or 1.0
    if sparse.issparse(values):
        low, high = (end(axis=0).toarray().ravel() for end in (values.min, values.max))
        return Profile(weights @ values / total, weights @ values.power(2) / total, low, high)

    def scan(span: slice) -> np.ndarray:
        found = np.repeat([[0.0], [0.0], [np.inf], [-np.inf]], values.shape[1], axis=1)
        _scan(read_only(values[span]), read_only(weights[span]), found)
        return found

    parts = np.array(list(thread_map(scan, spans(len(values), values.shape[1], _CELLS_PER_TASK), threads)))
    with np.errstate(invalid="ignore"):
        return Profile(parts[:, 0].sum(0) / total, parts[:, 1].sum(0) / total, parts[:, 2].min(0), parts[:, 3].max(0))
