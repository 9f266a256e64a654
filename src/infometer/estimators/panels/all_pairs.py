"""The information in every pair of coarse columns, from large-sample formulas."""

import math

import numpy as np

from infometer.compiled import kernel
from infometer.estimators.ladder.summary import believed
from infometer.estimators.ladder.tails import log_gamma_tail
from infometer.estimators.panels.coded import Key, RowCoded

# With this many rows expected in every cell, the chi-square tail holds as far out as it is needed.
_WELL_FILLED = 5.0


@kernel
def _judge(
    counted: np.ndarray, freedom: np.ndarray, rarity: np.ndarray, first: int, rows: int,
    values: np.ndarray, p_values: np.ndarray,
) -> None:  # fmt: skip
    for index in range(len(counted)):
        other = first + 1 + index
        shape = freedom[first] * freedom[other] / 2.0
        values[index], p_values[index] = 0.0, 1.0
        if shape > 0.0:
            # Williams's factor on the statistic, taken twice to keep the far tail on the safe side.
            excess = rarity[first] * rarity[other] / (12.0 * rows * shape)
            surprise = -log_gamma_tail(shape, rows * counted[index] / (1.0 + 2.0 * excess))
            p_values[index] = math.exp(-surprise)
            values[index] = max(counted[index] - shape * (1.0 + excess) / rows, 0.0) * believed(surprise)


class AllPairs:
    """Pairs are numbered as the upper triangle of a matrix, row by row."""

    def __init__(self, coded: RowCoded) -> None:
        self.coded, columns = coded, len(coded.sizes)
        self.starts = np.concatenate([[0], np.cumsum(np.arange(columns - 1, -1, -1))])
        self.values, self.p_values = np.empty((2, self.starts[-1]))
        sizes = np.where(coded.sizes > 0, coded.sizes, np.inf)
        self.freedom, self.rarity = np.count_nonzero(coded.sizes, axis=1) - 1.0, (coded.rows / sizes).sum(axis=1) - 1
        self.smallest = sizes.min(axis=1)

    def measure(self, firsts: range) -> range:
        """Fill in the pairs of these columns with all later ones."""
        coded = self.coded
        for first in firsts:
            width, pairs = int(coded.widths[first]), slice(self.starts[first], self.starts[first + 1])
            key = Key(coded.column(first), coded.sizes[first, :width], width)
            counted = coded.information(np.arange(first + 1, len(coded.sizes)), key, alone=True).gain
            _judge(counted, self.freedom, self.rarity, first, coded.rows, self.values[pairs], self.p_values[pairs])
        return firsts

    def well_filled(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        enough = _WELL_FILLED * np.where(self.freedom[first] * self.freedom[second] < 4, 10, 1)
        return self.smallest[first] * self.smallest[second] >= enough * self.coded.rows
